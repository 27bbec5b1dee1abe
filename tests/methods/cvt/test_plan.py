import numpy as np
import pytest

from pellucid.methods.cvt.graph import find_links
from pellucid.methods.cvt.plan import plan_blocks
from tests.methods.cvt.networks import random_case
from tests.methods.cvt.reference import list_edges


@pytest.mark.parametrize(("edges", "variables"), [(1, 2), (5, 100), (100, 5), (9, 7)])
@pytest.mark.parametrize("seed", range(15))
def test_blocks_cover_each_edge_once_within_their_limits(seed, edges, variables):
    network, _ = random_case(seed)
    covered = []
    for block in plan_blocks(network, find_links(network), edges, variables):
        pairs = np.hstack([tile.pairs(network) for tile in block])
        assert pairs.shape[1] <= edges
        assert len(np.unique(pairs)) <= variables
        covered += [
            ((tile.link.source, i), (tile.link.target, j))
            for tile in block
            for i in tile.senders
            for j in tile.receivers
        ]
    assert sorted(covered) == sorted(list_edges(network))
