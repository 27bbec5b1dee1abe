import numpy as np
import pytest
from numpy.testing import assert_allclose

from pellucid.methods.cvt import contingency, kendall, pairwise, ranks, repeats, tree, warm_up
from pellucid.methods.cvt.sample import Sample
from pellucid.methods.pool import Pool
from tests.methods.cvt.reference import dependence


@pytest.fixture(params=["tree", "tables where small", "bits where few"], autouse=True)
def _counting(request, monkeypatch):
    by_bits = request.param == "bits where few"
    monkeypatch.setattr(pairwise, "is_faster", lambda r, *_: by_bits and r.orders.shape[1] < 3000)
    if request.param == "tree":
        monkeypatch.setattr(contingency, "_MOST_LEVELS", -1)


def awkward_variables(rows, dtype):
    rng = np.random.default_rng(rows)
    z = (rng.normal(size=(10, rows)) + rng.normal(size=rows)).astype(dtype)
    return np.array(
        [
            z[0],
            -z[0],
            np.maximum(z[1], 0),
            np.maximum(z[2], 0).round(1),
            np.minimum(z[3], 0),
            np.tanh(8 * z[4]),
            z[5].round(),  # has both 0.0 and -0.0
            (z[6] * rows / 4).round(),
            z[7] > 0,
            np.sign(z[8]) * np.finfo(dtype).max,
            z[9] * np.finfo(dtype).smallest_subnormal,
            np.full(rows, 3),
        ],
        dtype,
    )


def taus(values, pairs, threads=1, weights=None):
    sample = Sample(values.copy(), np.arange(len(values)), pairs, weights)
    return kendall.kendall(sample, Pool(threads))


def expected_taus(values, pairs):
    return [dependence(values[x], values[y]) for x, y in pairs.T]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [2, 3, 64, 65, 2050])
def test_tau_b_is_scipys_for_every_kind_of_tie(rows, dtype):
    values = awkward_variables(rows, dtype)
    pairs = np.indices((len(values),) * 2).reshape(2, -1)[::-1]
    assert_allclose(taus(values, pairs, threads=2), expected_taus(values, pairs), atol=1e-14)


@pytest.mark.parametrize("rows", [2**15 + 1, 2**15 + 2, 70_000])
def test_rows_on_either_side_of_a_full_tree(rows):
    values = awkward_variables(rows, np.float32)
    values[0] = np.arange(rows)
    pairs = np.array([[0, 2, 6, 7, 0, 3, 5], [0, 0, 0, 0, 4, 4, 7]])
    assert_allclose(taus(values, pairs), expected_taus(values, pairs), atol=1e-14)


@pytest.mark.parametrize("size", [2**20, 2**20 + 1, 2**25 + 1])
def test_deeper_trees_count_the_same(size, monkeypatch):
    values = awkward_variables(3000, np.float32)
    pairs = np.array([[0, 2, 6, 7], [1, 3, 5, 7]])
    shallow = taus(values, pairs)
    deep = tree.new_tree(size)._replace(spacing=size // 3000)
    monkeypatch.setattr(kendall, "new_tree", lambda _: deep)
    assert (taus(values, pairs) == shallow).all()


@pytest.mark.parametrize("rows", [1, 2, 33, 1100])
def test_a_weighted_row_counts_as_its_copies(rows):
    values = awkward_variables(rows, np.float32)
    weights = np.random.default_rng(0).geometric(0.2, rows) + (rows == 1)
    pairs = np.indices((len(values),) * 2).reshape(2, -1)[::-1]
    assert (taus(values, pairs, weights=weights) == taus(values.repeat(weights, 1), pairs)).all()


def test_doubles_that_single_precision_would_tie_stay_apart():
    values = 1 + 1e-12 * np.array([[0, 1, 2, 3], [0, 1, 3, 2]])
    assert taus(values, np.array([[0], [1]])) == pytest.approx([4 / 6])


def test_nothing_compiles_after_warm_up():
    kernels = (kendall._sum_signs, contingency.sum_signs, ranks._single_keys, ranks._read_keys)
    kernels += (pairwise.sum_signs, repeats._sum_signs, repeats._tally, repeats.untied)
    warm_up()
    before = [kernel.signatures for kernel in kernels]
    for rows, dtype in [(2, np.float32), (50, np.float64), (40_000, np.float32)]:
        taus(awkward_variables(rows, dtype), np.array([[0, 1], [1, 2]]))
    taus(awkward_variables(9, dtype), np.array([[0], [1]]), weights=np.arange(1, 10))
    repeats.distinct_rows(np.ones((300, 2)))
    assert [kernel.signatures for kernel in kernels] == before
