import numpy as np
import pytest

from pellucid.methods.cvt.graph import find_panels
from pellucid.methods.cvt.plan import plan_blocks, variables_of
from tests.methods.cvt.networks import random_case
from tests.methods.cvt.reference import list_edges


@pytest.mark.parametrize(("edges", "variables"), [(1, 2), (5, 100), (100, 5), (9, 7)])
@pytest.mark.parametrize("seed", range(15))
def test_blocks_cover_each_edge_once_within_their_limits(seed, edges, variables):
    network, _ = random_case(seed)
    covered = []
    for block in plan_blocks(network, find_panels(network), edges, variables):
        assert sum(tile.panel.edges for tile in block) <= edges
        assert len(variables_of(network, block)) <= variables
        covered += [
            ((tile.panel.source, i), (tile.panel.target, j))
            for tile in block
            for i, j in np.broadcast(*tile.panel.ends)
        ]
    assert sorted(covered) == sorted(list_edges(network))
