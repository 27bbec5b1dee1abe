"""CVT in the library, on one core, against SciPy and wdm."""

from itertools import product

import numpy as np
from pyvinecopulib.utils import wdm
from scipy.stats import kendalltau

from benchmarks.common import ACTIVATIONS, LARGE, MIDDLE, SMALL, Line, best_time, label
from pellucid.methods.cvt import Cvt, CvtOptions, warm_up
from pellucid.methods.cvt.graph import find_panels
from pellucid.methods.cvt.paths import Paths
from pellucid.methods.cvt.search import best_paths
from pellucid.tables import bind
from tests import nets

BASELINES = (lambda x, y: kendalltau(x, y).statistic, lambda x, y: wdm(x, y, "kendall"))


def run_job(widths, activation, rows):
    """A random network, its rows, and the seconds and result of CVT on them."""
    warm_up()
    network = nets.network(widths, activation)
    bound = bind(network, np.random.default_rng(0).normal(size=(rows, widths[0])))
    return (
        network,
        bound.values,
        *best_time(lambda: Cvt(network, bound, CvtOptions(probe_paths=False)).run()),
    )


def baseline_seconds(network, values, correlations, sample=60):
    """The faster baseline's time for every edge, from a sample on which it must agree with ours."""
    edges = [(k, *edge) for k, taus in enumerate(correlations) for edge in np.ndindex(taus.shape)]
    chosen = np.random.default_rng(0).choice(edges, sample, replace=False)
    columns = [
        network.columns_of(k + end).start + at
        for k, i, j in chosen
        for end, at in enumerate((i, j))
    ]
    picked = np.vstack([trace.values[:, columns] for _, trace in network.stream(values)])
    pairs = np.ascontiguousarray(picked.T, float).reshape(sample, 2, -1)
    ours = [correlations[k][i, j] for k, i, j in chosen]
    times = []
    for baseline in BASELINES:
        seconds, theirs = best_time(lambda tau=baseline: [tau(x, y) for x, y in pairs], 0.3)
        # A constant neuron's tau is NaN for them.
        np.testing.assert_allclose(ours, np.nan_to_num(theirs), atol=1e-9)
        times.append(seconds)
    return min(times) / sample * len(edges)


def tau_stage(widths, activation, rows):
    """Our job, with its forward passes and paths but not their probes, against the taus alone."""
    network, values, seconds, result = run_job(widths, activation, rows)
    name = f"Tau, {rows:,} rows, {label(widths, activation)}"
    return Line(name, seconds, baseline_seconds(network, values, result.correlations))


def top_paths(widths=(100, 512, 512, 512, 10), activation="Relu", rows=1000, count=100):
    """The search for the best paths. Listing them is impossible, so the baseline is the job."""
    network, _, job, result = run_job(widths, activation, rows)
    measured = {p: d[None] for p, d in zip(find_panels(network), result.correlations, strict=True)}
    starts = np.arange(widths[0])
    seconds, best = best_time(lambda: best_paths(Paths(widths, measured, starts), count))

    # Keeping each neuron's best prefixes is slow, but plainly right.
    *inner, last = result.correlations
    kept = np.ones((widths[0], 1))
    for taus in inner:
        kept = np.array([np.sort(kept * into[:, None] ** 2, None)[-count:] for into in taus.T])
    expected = np.sort(kept * last.var(axis=1, ddof=1)[:, None], None)[::-1][:count]
    np.testing.assert_allclose([found.score for found in best], expected, rtol=1e-9)
    name = f"Top {count} of {result.path_count:,} paths, against the job of {rows:,} rows"
    return Line(name, seconds, job, f"{seconds / job:.1%}")


def lines():
    """Every comparison, with each network at the row counts that keep the run short."""
    sizes = [(SMALL, 1000), (SMALL, 100_000), (MIDDLE, 25_000), (LARGE, 4000)]
    for (widths, rows), activation in product(sizes, ACTIVATIONS):
        yield tau_stage(widths, activation, rows)
    yield top_paths()
