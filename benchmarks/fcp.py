"""FCP and its audits in the library, in CPU time."""

from itertools import product

import numpy as np
from sklearn.metrics import cohen_kappa_score
from threadpoolctl import threadpool_limits

import pellucid
from benchmarks.baselines import batched_fcp
from benchmarks.common import ACTIVATIONS, MIDDLE, NETWORKS, Line, best_time, label, random_rows
from benchmarks.models import trained_layers
from pellucid.methods.fcp import FcpOptions, explain, warm_up
from pellucid.methods.passes import sample
from pellucid.reader import read_network
from pellucid.tables import bind
from tests import nets

BATCHES = (4, 32, 256)
"""The baseline gets the best of these."""


def compare(layers, activation, rows, about=""):
    network = read_network(nets.chain(layers, activation, "Sigmoid" if about else "Softmax"))
    ours, result = best_time(lambda: explain(network, bind(network, rows), FcpOptions()))
    runs = [best_time(lambda b=b: batched_fcp(layers, activation, rows, b)) for b in BATCHES]
    np.testing.assert_allclose(result.compositions, runs[0][1], atol=2e-4)
    theirs = min(seconds for seconds, _ in runs)
    name = (
        f"FCP, library, a row, {about}{label([each.width for each in network.layers], activation)}"
    )
    return Line(name, ours / len(rows), theirs / len(rows))


def with_zeros(rows=4000):
    """Against dense rows of the same width, and checked against batched NumPy."""
    layers, dense = nets.random_layers([500, 128, 64, 2]), random_rows(rows, 500)
    sparse = dense * (np.argsort(dense, axis=1) < 24)
    network = read_network(nets.chain(layers))
    (ours, result), (theirs, _) = (
        best_time(lambda x=x: pellucid.fcp(network, x)) for x in (sparse, dense)
    )
    np.testing.assert_allclose(
        result.compositions[:32], batched_fcp(layers, "Relu", sparse[:32], 4), atol=2e-4
    )
    return Line(
        "FCP, a row with 24 of 500 features not 0, against dense", ours / rows, theirs / rows
    )


def importance_of(network, rows):
    """FCP's part of the audit, checked against the rows' own compositions."""
    seconds, result = best_time(lambda: pellucid.importance(network, rows, shapley_rows=0))
    alone, each = best_time(lambda: pellucid.fcp(network, rows))
    np.testing.assert_allclose(result.group_importance, abs(each.grouped).mean(axis=0), atol=1e-4)
    return seconds, alone


def audits(rows=25_000):
    widths, groups = (
        [600, 128, 64, 2],
        {f"c{i}": list(range(30 * i, 30 * i + 30)) for i in range(20)},
    )
    one_hot = np.eye(30)[np.random.default_rng(0).integers(30, size=(4000, 20))].reshape(4000, -1)
    ours, _ = importance_of(nets.network(widths, groups=groups), one_hot)
    theirs, _ = importance_of(nets.network(widths), random_rows(4000, 600))
    yield Line("Importance, 20 categories of 30 levels, against dense", ours, theirs)
    values = random_rows(rows, MIDDLE[0])
    for activation in ACTIVATIONS:
        ours, alone = importance_of(nets.network(MIDDLE, activation), values)
        name = f"Importance, {rows:,} rows, {label(MIDDLE, activation)}, against FCP"
        yield Line(name, ours, alone, f"{ours / alone:.1f} times as long")
    network = nets.network(MIDDLE)
    yield flipping(network, values, shapley_rows=0)
    yield flipping(network, values)


def flipping(network, values, **options):
    """Against a whole run of the model for each point. One point is checked in scikit-learn."""
    ours, result = best_time(lambda: pellucid.faithfulness(network, values, **options))
    scored, first = values[sample(len(values), result.scored_rows, 0)], result.rankings[0]

    def predict():
        return np.concatenate([t.output.argmax(axis=1) for _, t in network.stream(scored)])

    one, before = best_time(predict)
    gone = [network.features.index(name) for name in first.order[: result.removed[10]]]
    scored[:, gone] = values[:, gone].mean(axis=0)
    assert abs(cohen_kappa_score(before, predict()) - first.curve[10]) < 1e-3
    curves = sum(each.importance is not None for each in result.rankings) + result.options.repeats
    name = (
        f"Faithfulness, {len(values):,} rows, {'with' if result.shapley else 'no'} Shapley values"
    )
    return Line(name, ours, curves * len(result.removed) * one)


def lines():
    warm_up()
    with threadpool_limits(1):  # idle BLAS threads spin, which would count as our CPU time
        for widths, activation in product(NETWORKS, ACTIVATIONS):
            rows = random_rows(max(256, 4_000_000 // widths[0] ** 2), widths[0])
            yield compare(nets.random_layers(widths), activation, rows)
        for activation in ACTIVATIONS:
            layers, rows = trained_layers(activation, 10_000)
            yield compare(layers, activation, rows.astype("f"), "real-shaped, trained ")
        yield with_zeros()
        yield from audits()
