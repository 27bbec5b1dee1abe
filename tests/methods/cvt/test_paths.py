import numpy as np
import pytest
from numpy.testing import assert_allclose

from pellucid.methods.cvt.graph import Panel
from pellucid.methods.cvt.paths import Paths
from pellucid.methods.cvt.search import best_paths


def chain(*matrices, shared=False):
    widths = [len(matrices[0]), *(matrix.shape[1] for matrix in matrices)]
    measured = {
        Panel(i, i + 1, *(np.arange(side)[None] for side in matrix.shape)): matrix[None]
        for i, matrix in enumerate(matrices)
    }
    return Paths(widths, measured, np.arange(widths[0]), shared=shared)


def test_the_first_row_of_the_papers_table():
    ccc = np.array([[-0.00801, 0.047293, 0.69013]])
    [(*_, score)] = best_paths(chain(np.ones((1, 1)), ccc), 1)
    assert score == pytest.approx(0.150615, abs=2e-6)


def test_a_lone_output_scores_as_two_complementary_outputs():
    rng = np.random.default_rng(0)
    first, last = rng.uniform(-1, 1, (3, 4)), rng.uniform(-1, 1, (4, 1))
    lone, both = (best_paths(chain(first, end), 12) for end in (last, np.hstack([last, -last])))
    assert [path for path, *_ in lone] == [path for path, *_ in both]
    assert_allclose([score for *_, score in lone], [score for *_, score in both])


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("tau", [1e-3, 0.99])
def test_depth_neither_underflows_nor_overflows_the_importances(tau, shared):
    first = np.repeat([[0.1], [0.2]], 40, axis=1)
    paths = chain(first, *[np.full((40, 40), tau)] * 250, np.full((40, 1), 0.5), shared=shared)
    assert paths.count == 2 * 40**251
    assert_allclose(paths.feature_importance(), [0.2, 0.8])
    assert_allclose(paths.neuron_importance()[1:-1], 1 / 40)
    assert all(np.isfinite(paths.edge_importance(panel)).all() for panel in list(paths.steps)[:-1])
    assert [path[0] for path, *_ in best_paths(paths, 3)] == [(0, 1)] * 3


def test_tied_paths_come_in_the_order_of_their_neurons():
    paths = chain(np.full((2, 2), 0.5), np.full((2, 2), 0.5), np.full((2, 1), 0.5))
    found = [tuple(index for _, index in path) for path, *_ in best_paths(paths, 8)]
    assert found == list(np.ndindex(2, 2, 2))
