"""Measures of agreement. Each is None where it is undefined."""

import numpy as np

from pellucid.arrays import Array, Floats, Indices


def kappa(first: Indices, second: Indices) -> float | None:
    """Cohen's kappa between two series of class indices."""
    classes = 1 + int(max(first.max(initial=0), second.max(initial=0)))
    ours, theirs = (np.bincount(own, minlength=classes) for own in (first, second))
    return kappa_of_counts(len(first), int(np.count_nonzero(first == second)), ours, theirs)


def kappa_of_counts(rows: int, agreed: int, first: Indices, second: Indices) -> float | None:
    """The same, given how often each series has each class."""
    by_chance = int(first @ second)
    return (rows * agreed - by_chance) / (rows**2 - by_chance) if rows**2 > by_chance else None


def spearman(first: Floats, second: Floats) -> float | None:
    from scipy.stats import spearmanr

    return float(spearmanr(first, second).statistic) if varies(first) and varies(second) else None


def kendall(first: Floats, second: Floats) -> float | None:
    from scipy.stats import kendalltau

    return float(kendalltau(first, second).statistic) if varies(first) and varies(second) else None


def r_squared(truth: Floats, predicted: Floats) -> float | None:
    if not varies(truth):
        return None
    truth = truth.astype(float)
    return float(1 - np.square(truth - predicted).mean() / truth.var())


def varies(values: Array) -> bool:
    return bool((values != values[:1]).any())
