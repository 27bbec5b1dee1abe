"""Measures of agreement. Each is None where it is undefined."""

import numpy as np

from pellucid.arrays import CHUNK_VALUES, Array, Floats, Indices, runs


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
    """Without scipy.stats, whose import takes far longer than a small audit."""
    ranks = np.array([_centred_ranks(first), _centred_ranks(second)])
    return _correlation(ranks @ ranks.T)


def kendall(first: Floats, second: Floats) -> float | None:
    """Tau-b, pair by pair, for the same reason."""
    both, products = np.array([first, second]), np.zeros((2, 2))
    for part in runs(len(first), CHUNK_VALUES / len(first)):
        signs = np.sign(both[:, part, None] - both[:, None]).reshape(2, -1)
        products += signs @ signs.T
    return _correlation(products)


def _centred_ranks(values: Floats) -> Floats:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (counts.cumsum() - (counts + len(values)) / 2)[places]
    return ranks


def _correlation(products: Floats) -> float | None:
    """From the [2, 2] sums of products of two centred series."""
    spreads = products.diagonal().prod()
    return float(products[0, 1] / np.sqrt(spreads)) if spreads else None


def r_squared(truth: Floats, predicted: Floats) -> float | None:
    if not varies(truth):
        return None
    truth = truth.astype(float)
    return float(1 - np.square(truth - predicted).mean() / truth.var())


def varies(values: Array) -> bool:
    return bool((values != values[:1]).any())
