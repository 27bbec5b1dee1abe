"""Tests of whether two samples differ. Each gives p-values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.phrases import show

_FEW_VALUES, _LEAST_EXPECTED = 10, 5


def flagged(p_values: Sequence[float] | Floats, alpha: float) -> Array:
    """Holm's rule: the chance of any false flag among them is at most `alpha`."""
    values = np.asarray(p_values, float)
    order, flags = np.argsort(values), np.zeros(len(values), bool)
    flags[order] = np.logical_and.accumulate(values[order] * np.arange(len(values), 0, -1) <= alpha)
    return flags


class Spread(NamedTuple):
    """Of each column of a sample."""

    rows: int
    mean: Floats
    variance: Floats


def means_differ(first: Floats, second: Floats, paired: bool) -> Floats:
    """For each column: Student's test of paired rows, or Welch's."""
    samples = [first - second] if paired else [first, second]
    spreads = [Spread(len(own), own.mean(axis=0), own.var(axis=0)) for own in samples]
    return spreads_differ(first.mean(axis=0) - second.mean(axis=0), spreads)


def spreads_differ(gap: Floats, samples: Sequence[Spread]) -> Floats:
    """The same, given the paired rows' differences or else both samples."""
    from scipy.special import stdtr

    spreads = [(own.variance / max(own.rows - 1, 1), max(own.rows - 1, 1)) for own in samples]
    variance = sum(spread for spread, _ in spreads)
    with np.errstate(all="ignore"):
        freedom = variance**2 / sum(spread**2 / rows for spread, rows in spreads)
        p_values = 2 * stdtr(np.nan_to_num(freedom, nan=1), -np.abs(gap) / np.sqrt(variance))
    return np.where(min(own.rows for own in samples) > 1, np.nan_to_num(p_values, nan=1), 1.0)


def shares_differ(marked: Indices, lengths: Sequence[int], moved: Indices | None) -> float:
    """Fisher's exact test, or McNemar's given how many paired rows lost the mark and gained it."""
    if moved is not None:
        from scipy.special import bdtr  # importing scipy.stats takes longer than a small repair

        return min(1.0, 2 * float(bdtr(moved.min(), moved.sum(), 0.5)))
    from scipy.stats import fisher_exact

    return float(fisher_exact(np.column_stack([marked, lengths - marked])).pvalue)


def columns_differ(first: Array, second: Array, coded: bool) -> tuple[float, float, str]:
    """The p-value, the largest difference of two shares, and where that is.

    Words and `coded` numbers get the chi-squared test, and quantities Kolmogorov and Smirnov's.
    """
    from scipy.stats import ks_2samp

    values, codes = np.unique(np.concatenate([first, second]), return_inverse=True)
    samples = np.split(codes, [len(first)])
    counts = np.array([np.bincount(own, minlength=len(values)) for own in samples])
    if ordered := not coded and first.dtype.kind == "f" and len(values) > _FEW_VALUES:
        p_value, counts = ks_2samp(*samples, method="asymp").pvalue, counts.cumsum(axis=1)
    else:
        p_value = _chi_squared(counts)
    shares = counts / [[len(first)], [len(second)]]
    place = np.abs(shares[0] - shares[1]).argmax()
    value = values[place].item()
    name = "missing" if value != value or value == "" else "up to " * ordered + show(value)
    ours, theirs = shares[:, place]
    return (
        float(np.nan_to_num(p_value, nan=1)),
        abs(ours - theirs),
        f"{name}: {ours:.1%} against {theirs:.1%}",
    )


def _chi_squared(counts: Array) -> float:
    """Rare categories count as one, since the test needs a few of each."""
    from scipy.stats import chi2_contingency, fisher_exact

    sizes = counts.sum(axis=1)
    rare = counts.sum(axis=0) * sizes.min() < _LEAST_EXPECTED * sizes.sum()
    common, others = counts[:, ~rare], counts[:, rare].sum(axis=1)
    p_values = [
        chi2_contingency(common).pvalue if common.shape[1] > 1 and common.any(axis=1).all() else 1.0
    ]
    if others.any():
        p_values.append(fisher_exact([others, sizes - others]).pvalue)
    return min(1.0, len(p_values) * float(min(p_values)))
