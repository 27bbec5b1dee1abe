"""The rank correlations, against SciPy's."""

import numpy as np
import pytest
from scipy import stats

from pellucid.methods.audit.statistics import kendall, spearman


@pytest.mark.parametrize(("length", "levels"), [(2, 99), (13, 3), (40, 10**6), (1500, 50)])
def test_rank_correlations_are_scipys_with_any_ties(length, levels):
    first, noise = np.random.default_rng(0).integers(levels, size=(2, length)).astype(np.float32)
    second = first + noise

    assert spearman(first, second) == pytest.approx(stats.spearmanr(first, second).statistic)
    assert kendall(first, second) == pytest.approx(stats.kendalltau(first, second).statistic)
    assert spearman(first, 0 * second) is kendall(first, 0 * second) is None
