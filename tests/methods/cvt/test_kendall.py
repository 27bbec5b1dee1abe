import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

from pellucid.methods.cvt import instructions, kendall, pairwise, ranks, repeats, warm_up
from pellucid.methods.cvt.sample import Sample
from pellucid.methods.pool import Pool
from tests.methods.cvt.reference import dependence


@pytest.fixture(params=["splitting", "bits"])
def _counting(request, monkeypatch):
    monkeypatch.setattr(pairwise, "is_faster", lambda *_: request.param == "bits")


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
            (z[8] * rows * 4).round(),
            np.maximum(z[9], 2),
            (z[1] * 20).round(),
        ],
        dtype,
    )


def taus(values, pairs, threads=1, weights=None):
    sample = Sample(values.copy(), np.arange(len(values)), pairs, weights)
    return kendall.kendall(sample, Pool(threads))


def expected_taus(values, pairs):
    return [dependence(values[x], values[y]) for x, y in pairs.T]


@pytest.mark.usefixtures("_counting")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [2, 3, 64, 65, 2050])
def test_tau_b_is_scipys_for_every_kind_of_tie(rows, dtype):
    values = awkward_variables(rows, dtype)
    pairs = np.indices((len(values),) * 2).reshape(2, -1)[::-1]
    assert_allclose(taus(values, pairs, threads=2), expected_taus(values, pairs), 0, 1e-14)


@pytest.mark.parametrize("rows", [256, 257, 3073, 3074, 2**16, 2**16 + 1])
def test_rows_on_either_side_of_a_plane_and_of_a_short_part(rows):
    values = awkward_variables(rows, np.float32)
    values[0] = np.random.default_rng(0).permutation(rows)
    values[1] = -values[0]
    pairs = np.array([[0, 1, 2, 6, 7, 0, 3, 5, 0, 14, 2], [0, 0, 0, 0, 0, 4, 4, 7, 12, 14, 13]])
    assert_allclose(taus(values, pairs), expected_taus(values, pairs), 0, 1e-14)


def test_ranks_of_four_bytes():
    """x rises with the row, and y is at its floor in all rows but a few."""
    rows, rng = 2**24 + 2**22, np.random.default_rng(0)
    above = rng.choice(rows - 1, 5000, replace=False) + 1
    both = np.zeros((2, rows), np.uint32)
    both[0], both[1, above] = np.arange(0, 2 * rows, 2, np.uint32), 2 * np.arange(1, 5001)
    lengths = np.array([rows - 1, 5000])
    ranking = ranks.Ranked(both, lengths, lengths, lengths, both[:, :2].copy())
    among = sum(np.sign(above[i:] - above[i]).sum() for i in range(5000))
    against_floor = (2 * above - (rows - 1)).sum()
    assert kendall._by_splitting(ranking, np.array([0]), np.array([1])) == [among + against_floor]


@pytest.mark.parametrize("features", ["+ssse3", "+sse2"])
def test_a_processor_that_cannot_pack_bytes_gets_the_same_by_other_means(features, monkeypatch):
    monkeypatch.setattr(numba.config, "CPU_FEATURES", features)
    pack = numba.njit(lambda values, mask, to: instructions.pack(values, 1, 8, mask, to, 3))
    rng, target = np.random.default_rng(0), np.zeros(80, np.uint8)
    values = rng.integers(2**32, size=65, dtype=np.uint32)
    for share in np.linspace(0, 1, 200):
        kept = rng.random(64) < share
        end = pack(values, np.packbits(kept, bitorder="little").view(np.uint64)[0], target)
        assert target[:end].tolist() == [0, 0, 0, *(values[1:][kept] >> 8 & 255)]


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
    kernels = (kendall._sum_signs, ranks._single_keys, ranks._read_keys)
    kernels += (pairwise._count, repeats._sum_signs, repeats._tally)
    warm_up()
    before = [kernel.signatures for kernel in kernels]
    for rows, dtype in [(2, np.float32), (50, np.float64), (40_000, np.float32)]:
        taus(awkward_variables(rows, dtype), np.array([[0, 1], [1, 2]]))
    taus(awkward_variables(9, dtype), np.array([[0], [1]]), weights=np.arange(1, 10))
    repeats.distinct_rows(np.ones((300, 2)))
    assert [kernel.signatures for kernel in kernels] == before
