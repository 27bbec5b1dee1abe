import numpy as np
import pytest

from pellucid.methods.cvt import Cvt, CvtOptions
from pellucid.methods.cvt.graph import find_panels
from pellucid.methods.cvt.plan import plan_blocks, variables_of
from pellucid.model.columns import Rows
from tests import nets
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


@pytest.mark.parametrize("rows", [50_000, 200_000, 1_000_000, 10_000_000])
@pytest.mark.parametrize("widths", [(64, 128, 128, 10), (90, 256, 96, 5)])
def test_two_workers_get_about_equal_shares_of_a_long_job(widths, rows):
    network = nets.network(widths)
    values = np.broadcast_to(np.zeros(widths[0]), (rows, widths[0]))
    job, shares = Cvt(network, Rows(network.columns, values), CvtOptions()), [0, 0]
    for block in job._plan:
        shares[np.argmin(shares)] += sum(job._stages(block))
    assert sum(shares) > 1.9 * max(shares)


def test_edges_between_relus_are_estimated_at_about_half_of_others():
    values = np.broadcast_to(np.zeros(64), (1_000_000, 64))
    relu, tanh = (
        Cvt(network, Rows(network.columns, values), CvtOptions())
        for network in (nets.network((64, 128, 128, 10), name) for name in ("Relu", "Tanh"))
    )
    assert 1.5 < tanh.seconds / relu.seconds < 2.5
