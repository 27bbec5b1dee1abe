"""Pearson's r and Spearman's rho."""

import numpy as np

from pellucid.arrays import Floats, Indices, runs
from pellucid.methods.cvt.sample import Sample
from pellucid.methods.pool import Pool

_CHUNK_ROWS = 2048
_TASK_VARIABLES = 64


def spearman(sample: Sample, pool: Pool) -> Floats:
    """Each pair's rho: Pearson's r of the ranks, with tied values at their mean rank."""
    from scipy.stats import rankdata

    def rank(values: Floats) -> None:
        values[:] = rankdata(values)

    ranking, correlating = pool.split(0.8)
    ranking.map(rank, sample.values)
    return pearson(sample, correlating)


def pearson(sample: Sample, pool: Pool) -> Floats:
    """Each pair's r, in double precision; 0 where a variable is constant."""
    values, (firsts, seconds) = sample.values, sample.pairs
    scaling, multiplying = pool.split(0.3)
    means, scales = np.array(scaling.map(_standardiser, values)).T[:, :, None]

    def correlate(edges: Indices) -> Floats:
        left, in_left = np.unique(firsts[edges], return_inverse=True)
        right, in_right = np.unique(seconds[edges], return_inverse=True)
        products = np.zeros((len(left), len(right)))
        for chunk in runs(values.shape[1], _CHUNK_ROWS):
            x, y = ((values[side, chunk] - means[side]) * scales[side] for side in (left, right))
            products += x @ y.T
        return products[in_left, in_right]

    batch = seconds // _TASK_VARIABLES
    tasks = [np.flatnonzero(batch == number) for number in np.unique(batch)]
    r = np.empty(len(seconds))
    r[np.concatenate(tasks)] = np.concatenate(multiplying.map(correlate, tasks))
    return r.clip(-1, 1)


def _standardiser(values: Floats) -> tuple[float, float]:
    """The mean, and the factor that gives the deviations length 1 (0 for a constant)."""
    span = float(values.max()) - float(values.min())
    if span < np.finfo(float).tiny:
        return 0.0, 0.0
    mean = values.mean(dtype=np.float64)
    return mean, 1 / (span * np.sqrt(np.square((values - mean) / span).sum()))
