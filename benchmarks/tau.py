"""CVT in the library, on one core, against SciPy and wdm."""

from itertools import product

import numpy as np
from pyvinecopulib import Bicop, BicopFamily, FitControlsBicop
from pyvinecopulib.utils import wdm
from scipy.stats import kendalltau

import pellucid
from benchmarks.common import ACTIVATIONS, LARGE, MIDDLE, SMALL, Line, best_time, label, wall_time
from benchmarks.models import trained_layers
from pellucid.methods.cvt import Cvt, CvtOptions, warm_up
from pellucid.methods.cvt.graph import find_panels
from pellucid.methods.cvt.paths import Paths
from pellucid.methods.cvt.search import best_paths
from pellucid.reader import read_network
from pellucid.tables import bind
from tests import nets

BASELINES = (lambda x, y: kendalltau(x, y).statistic, lambda x, y: wdm(x, y, "kendall"))


def timed(network, values, **options):
    """The seconds and the result of CVT without its probes."""
    warm_up()
    rows, chosen = bind(network, values), CvtOptions(probe_paths=False, **options)
    return best_time(lambda: Cvt(network, rows, chosen).run())


def run_job(widths, activation, rows):
    """A random network, its rows, and the seconds and result of CVT on them."""
    network = nets.network(widths, activation)
    values = np.random.default_rng(0).normal(size=(rows, widths[0]))
    return network, values, *timed(network, values)


def trained(activation, rows, hidden=(64, 32)):
    layers, values = trained_layers(activation, rows, hidden)
    network = read_network(nets.chain(layers, activation, "Sigmoid"))
    seconds, result = timed(network, values)
    widths = values.shape[1], *hidden, 1
    name = f"Tau, {rows:,} one-hot, skewed and tied rows, trained {label(widths, activation)}"
    return Line(name, seconds, baseline_seconds(network, values, result.correlations))


def repeated_rows(activation, rows=100_000, distinct=2000):
    """Against our own time for as many distinct rows. The peers check the taus."""
    network, values, all_distinct, _ = run_job(SMALL, activation, rows)
    values = values[np.random.default_rng(0).integers(distinct, size=rows)]
    seconds, result = timed(network, values)
    baseline_seconds(network, values, result.correlations, sample=10)
    name = f"CVT, {rows:,} rows of which {distinct:,} differ, {label(SMALL, activation)}"
    return Line(name, seconds, all_distinct)


def copulas(activation, rows=1000, sample=200):
    """Ours on every core, against a loop of pyvinecopulib on ranks with ties broken alike."""
    network, values, _, _ = run_job(SMALL, activation, rows)
    seconds, result = wall_time(
        lambda: pellucid.cvt(network, values, estimator="copula", probe_paths=False), 5
    )
    families = [getattr(BicopFamily, name) for name in result.options.families]
    controls = FitControlsBicop(family_set=families, parametric_method="itau")
    uniform = np.empty((network.trace_width, rows))
    for column, own in enumerate(network.run(values).values.T):
        shuffled = np.random.default_rng([0, column]).permutation(rows)
        order = shuffled[np.argsort(own[shuffled], kind="stable")]
        uniform[column, order] = np.arange(1, rows + 1) / (rows + 1)
    ours, columns, edges = some_edges(network, result.correlations, sample)
    pairs = uniform[columns].reshape(sample, 2, -1)
    loop, theirs = best_time(lambda: [Bicop.from_data(u.T, controls).tau for u in pairs])
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
    name = f"CVT with copulas, {rows:,} rows, {label(SMALL, activation)}"
    return Line(name, seconds, loop / sample * edges)


def some_edges(network, correlations, sample):
    """Their taus, the two columns of the trace for each, and how many edges there are in all."""
    edges = [(k, *edge) for k, taus in enumerate(correlations) for edge in np.ndindex(taus.shape)]
    chosen = np.random.default_rng(0).choice(edges, sample, replace=False)
    columns = [
        network.columns_of(k + end).start + at
        for k, i, j in chosen
        for end, at in enumerate((i, j))
    ]
    return [correlations[k][i, j] for k, i, j in chosen], columns, len(edges)


def edge_values(network, values, correlations, sample):
    """Of some edges, our taus and the [edges, 2, rows] values; and how many edges there are."""
    ours, columns, edges = some_edges(network, correlations, sample)
    picked = np.vstack([trace.values[:, columns] for _, trace in network.stream(values)])
    return ours, np.ascontiguousarray(picked.T, float).reshape(sample, 2, -1), edges


def baseline_seconds(network, values, correlations, sample=60):
    """The faster baseline's time for every edge, from a sample on which it must agree with ours."""
    ours, pairs, edges = edge_values(network, values, correlations, sample)
    times = []
    for baseline in BASELINES:
        seconds, theirs = best_time(lambda tau=baseline: [tau(x, y) for x, y in pairs], 0.3)
        # A constant neuron's tau is NaN for them.
        np.testing.assert_allclose(ours, np.nan_to_num(theirs), atol=1e-9)
        times.append(seconds)
    return min(times) / sample * edges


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
    for activation in ACTIVATIONS:
        yield trained(activation, 25_000)
        yield repeated_rows(activation)
        yield copulas(activation)
    yield top_paths()
