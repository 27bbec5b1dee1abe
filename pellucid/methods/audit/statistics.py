"""Measures of agreement. Each is None where it is undefined."""

import numpy as np

from pellucid.arrays import Array, Floats, Indices


def kappa(first: Indices, second: Indices) -> float | None:
    """Cohen's kappa between two series of class indices."""
    classes = 1 + int(max(first.max(initial=0), second.max(initial=0)))
    by_chance = int(np.bincount(first, minlength=classes) @ np.bincount(second, minlength=classes))
    rows, agreed = len(first), int(np.count_nonzero(first == second))
    return (rows * agreed - by_chance) / (rows**2 - by_chance) if rows**2 > by_chance else None


def pearson(first: Floats, second: Floats) -> float | None:
    if not (varies(first) and varies(second)):
        return None
    x, y = (v / np.abs(v).max() for v in (first.astype(float), second.astype(float)))
    return float(np.corrcoef(x, y)[0, 1])


def spearman(first: Floats, second: Floats) -> float | None:
    return pearson(_ranks(first), _ranks(second))


def kendall(first: Floats, second: Floats) -> float | None:
    """Tau-b, pair by pair: for short series, where importing SciPy would take far longer."""
    products = np.zeros((2, 2))
    both = np.array([first, second])
    for place in range(len(first)):
        signs = np.sign(both[:, place:] - both[:, place, None])
        products += signs @ signs.T
    untied = products.diagonal().prod()
    return float(products[0, 1] / np.sqrt(untied)) if untied else None


def r_squared(truth: Floats, predicted: Floats) -> float | None:
    if not varies(truth):
        return None
    truth = truth.astype(float)
    return float(1 - np.square(truth - predicted).mean() / truth.var())


def varies(values: Array) -> bool:
    return bool((values != values[:1]).any())


def _ranks(values: Floats) -> Floats:
    """Tied values get their mean rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2
