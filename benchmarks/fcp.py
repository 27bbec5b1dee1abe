"""FCP in the library, on one core, against batched NumPy."""

from itertools import product

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.baselines import batched_fcp
from benchmarks.common import ACTIVATIONS, NETWORKS, Line, best_time, label, random_rows
from pellucid.methods.fcp import FcpOptions, explain, warm_up
from pellucid.reader import read_network
from pellucid.tables import bind
from tests import nets

BATCHES = (4, 32, 256)
"""The baseline gets the best of these."""


def compare(widths, activation):
    layers = nets.random_layers(widths)
    network = read_network(nets.chain(layers, activation))
    rows = random_rows(max(256, 4_000_000 // widths[0] ** 2), widths[0])
    ours, result = best_time(lambda: explain(network, bind(network, rows), FcpOptions()))
    with threadpool_limits(1):
        runs = [best_time(lambda b=b: batched_fcp(layers, activation, rows, b)) for b in BATCHES]
    np.testing.assert_allclose(result.compositions, runs[0][1], atol=2e-4)
    theirs = min(seconds for seconds, _ in runs)
    name = f"FCP, library, a row, {label(widths, activation)}"
    return Line(name, ours / len(rows), theirs / len(rows))


def lines():
    warm_up()
    for widths, activation in product(NETWORKS, ACTIVATIONS):
        yield compare(widths, activation)
