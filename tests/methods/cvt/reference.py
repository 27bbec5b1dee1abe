"""CVT as the paper states it: SciPy's dependence for each edge, and every path listed."""

from collections import defaultdict
from itertools import pairwise, product

import numpy as np
from scipy import stats

MEASURES = {"kendall": stats.kendalltau, "spearman": stats.spearmanr, "pearson": stats.pearsonr}


def dependence(x, y, estimator="kendall", bins=None):
    if x.min() == x.max() or y.min() == y.max():
        return 0.0
    x, y = (histogram_cdf(v.astype(float), bins) if bins else v.astype(float) for v in (x, y))
    return MEASURES[estimator](x, y).statistic


def histogram_cdf(values, bins):
    counts, edges = np.histogram(values, bins)
    return np.array([counts[edges[:-1] <= value].sum() / len(values) for value in values])


def measure_edges(network, values, **options):
    """{((layer, neuron), (layer, neuron)): dependence}."""
    trace = network.run(values)
    edges = {}
    for (a, i), (b, j) in list_edges(network):
        x = trace.layer(a)[:, i]
        if a == 0 and i in network.embedded:
            x = contribution(trace, i, b, j)
        edges[(a, i), (b, j)] = dependence(x, trace.layer(b)[:, j], **options)
    return edges


def contribution(trace, feature, layer, neuron):
    own = trace.network.wires == feature
    wires = trace.layer(0)[:, own].astype(float)
    if (wires == wires[0]).all():
        return np.zeros(len(wires))
    if not trace.network.plain:
        widths = np.diff(trace.network.offsets)
        sources = trace.network.layers[layer].sources
        sent = {source: np.zeros((widths[source], 1, len(wires))) for source in sources}
        sent[0][own, 0] = wires.T
        return trace.push(layer, sent)[neuron, 0].astype(np.float32)
    return sum(
        trace.gains[:, c.gain] * (wires * c.weights[own, neuron]).sum(axis=1)
        for c in trace.network.layers[layer].connections
        if c.source == 0
    ).astype(trace.values.dtype)


def list_edges(network):
    return dense_edges(network) if network.plain else block_edges(network)


def block_edges(network):
    return {
        ((a, int(network.wires[i] if a == 0 else i)), (b, int(j)))
        for b, block in network.blocks.items()
        for a in block.sources
        for i, j in zip(*block.wiring(a).nonzero(), strict=True)
    }


def dense_edges(network):
    sends_to, receives_from = defaultdict(set), defaultdict(set)
    for b, layer in enumerate(network.layers):
        for c in layer.connections:
            for i, j in np.argwhere(c.weights):
                sends_to[c.source, network.wires[i] if c.source == 0 else i].add(b)
                receives_from[b, j].add(c.source)

    def members(layer, partners, other):
        neurons = [(layer, i) for i in range(network.layers[layer].width)]
        if not any(other in partners[neuron] for neuron in neurons):
            return neurons
        return [neuron for neuron in neurons if other in partners[neuron] or not partners[neuron]]

    for b, layer in enumerate(network.layers):
        for a in layer.sources:
            yield from product(members(a, sends_to, b), members(b, receives_from, a))


def list_paths(network, edges):
    """{path: (CCCs, score)}."""
    outputs = [(len(network.layers) - 1, m) for m in range(network.layers[-1].width)]
    leaving = defaultdict(list)
    for start, end in edges:
        leaving[start].append(end)
    growing, paths = [((0, i),) for i in range(len(network.features))], {}
    while growing:
        path = growing.pop()
        following = leaving[path[-1]]
        growing += [(*path, end) for end in following if end not in outputs]
        if any(end in outputs for end in following):
            along = np.prod([edges[edge] for edge in pairwise(path)])
            ccc = [along * edges.get((path[-1], output), 0) for output in outputs]
            paths[path] = ccc, np.var(ccc if len(ccc) > 1 else [ccc[0], -ccc[0]], ddof=1)
    return paths
