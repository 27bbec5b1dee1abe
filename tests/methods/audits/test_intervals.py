"""The fairness audit's intervals against SciPy's, and their coverage by simulation."""

import numpy as np
import pytest
from scipy import stats

from pellucid.methods.fairness.intervals import Means, difference, ratio
from pellucid.methods.fairness.outcomes import Decisions, Outcomes

TRIALS = 4000


def bounds(values, weights=None):
    """Of each line of [trials, rows]."""
    codes = np.repeat(np.arange(len(values)), values.shape[1])
    weights = np.ones(values.size) if weights is None else weights.ravel()
    return Means.of(values.ravel(), codes, len(values), weights).bounds(0.95)


def coverage(found, truth):
    return np.mean((found.low <= truth) & (truth <= found.high))


@pytest.mark.parametrize(("marked", "rows"), [(0, 5), (5, 5), (3, 9), (40, 200)])
def test_a_share_has_wilsons_interval(marked, rows):
    found = bounds(np.arange(rows)[None] < marked)

    expected = stats.binomtest(marked, rows).proportion_ci(method="wilson")
    assert (found.low[0], found.high[0]) == pytest.approx(expected)


def test_a_mean_has_students_interval():
    values = np.random.default_rng(0).normal(size=(1, 6))

    found, expected = bounds(values), stats.ttest_1samp(values[0], 0).confidence_interval()

    assert (found.low[0], found.high[0]) == pytest.approx(expected)


@pytest.mark.parametrize("sizes", [(5, 5), (5, 200), (12, 30), (100, 100)])
@pytest.mark.parametrize("rates", [(0.5, 0.5), (0.97, 0.9), (0.03, 0.3), (0.6, 0.8), (0.9, 0.2)])
def test_shares_and_their_gaps_are_covered(sizes, rates):
    random = np.random.default_rng(0)

    first, second = (
        bounds(random.random((TRIALS, n)) < p) for n, p in zip(sizes, rates, strict=True)
    )

    assert coverage(first, rates[0]) > 0.92
    assert coverage(difference(first, second), rates[0] - rates[1]) > 0.92
    assert coverage(ratio(first, second), rates[0] / rates[1]) > 0.92
    if sizes == (100, 100) and rates == (0.6, 0.8):
        assert coverage(ratio(first, second), 0.75) < 0.965


@pytest.mark.parametrize("rows", [5, 40])
def test_the_difference_of_means_is_covered(rows):
    random = np.random.default_rng(0)

    first, second = (
        bounds(random.normal(1, 3, (TRIALS, rows))),
        bounds(random.normal(size=(TRIALS, 30))),
    )

    assert 0.94 < coverage(difference(first, second), 1) < 0.97


def test_a_weighted_share_is_covered_when_the_heavy_rows_are_the_marked_ones():
    marked = np.random.default_rng(0).random((TRIALS, 200)) < 0.1

    assert coverage(bounds(marked, np.where(marked, 5.0, 1.0)), 0.5 / 1.4) > 0.92


def test_many_equal_groups_seldom_show_a_gap():
    random, codes, alarms = np.random.default_rng(0), np.arange(600) % 30, 0
    for _ in range(200):
        predicted = random.integers(0, 2, 600)
        decisions = Decisions(predicted, None, np.ones(600), np.array([False, True]))
        alarms += (
            Outcomes(range(30), decisions.tally(codes, 30), 0.95).widest().impact_ratio.high < 1
        )

    assert alarms <= 16
