"""Random networks of any graph, computed in NumPy."""

from functools import partial
from types import SimpleNamespace

import numpy as np

import pellucid
from pellucid.model.columns import Column, Input, Rows
from pellucid.model.heads import Head
from pellucid.model.layers import Connection, Group, Layer
from pellucid.model.network import Network

ACTIVATIONS = {"relu": lambda z: np.maximum(z, 0), "tanh": np.tanh, "none": lambda z: z}
CATEGORIES, EMBEDDING_WIDTH = 4, 3


cvt = partial(pellucid.cvt, probe_paths=False)
"""These networks have no program in which to hold a neuron still."""


def build(weights, activation="relu", biases=None, embedded=(), gained=(), dtype=np.float32):
    """A network from {(source, target): [from, to]}. The layers in `gained` have a row's gain."""
    depth = max(target for _, target in weights)
    wire_count = next(len(matrix) for (source, _), matrix in weights.items() if source == 0)
    width = wire_count - len(embedded) * (EMBEDDING_WIDTH - 1)
    wires = np.concatenate([np.arange(width), np.repeat(embedded, EMBEDDING_WIDTH - 1)]).astype(int)
    table = np.random.default_rng(0).normal(size=(CATEGORIES, wire_count))
    layers = [Layer("input", width, "", (), np.zeros((2, width)))]
    for index in range(1, depth + 1):
        connections = tuple(
            Connection(source, matrix, int(index in gained))
            for (source, target), matrix in weights.items()
            if target == index
        )
        bias = np.zeros((2, connections[0].weights.shape[1]))
        bias[0] = (biases or {}).get(index, 0)
        layers.append(Layer(f"h{index}", bias.shape[1], activation, connections, bias))

    def from_columns(values):
        entering = values[:, wires]
        for wire in np.flatnonzero(np.isin(wires, embedded)):
            entering[:, wire] = table[entering[:, wire].astype(int), wire]
        return from_wires(entering)

    def from_wires(entering):
        gains = np.stack([np.ones(len(entering)), 1 / (1 + np.abs(entering).mean(axis=1))], axis=1)
        values = [entering]
        for layer in layers[1:]:
            sums = layer.bias[0] + sum(
                gains[:, [c.gain]] * (values[c.source][:, :, None] * c.weights).sum(axis=1)
                for c in layer.connections
            )
            values.append(sums if layer is layers[-1] else ACTIVATIONS[activation](sums))
        return np.hstack([*values, gains, values[-1]]).astype(dtype)

    names, outputs = tuple(f"x{i}" for i in range(width)), range(layers[-1].width)
    return Network(
        inputs=(Input("x", "float32", (width,), 0),),
        columns=tuple(Column(name, True, "number", -np.inf, np.inf) for name in names),
        features=names,
        groups=tuple(Group(name, (i,), (i,)) for i, name in enumerate(names)),
        wires=wires,
        embedded=frozenset(embedded),
        layers=tuple(layers),
        heads=(Head("y", outputs, outputs),),
        circuit=SimpleNamespace(
            from_columns=from_columns, from_wires=from_wires, dtype=np.dtype(dtype)
        ),
    )


def random_weights(rng, widths, skips=()):
    pairs = [*((layer, layer + 1) for layer in range(len(widths) - 1)), *skips]
    return {(a, b): rng.normal(size=(widths[a], widths[b])) for a, b in pairs}


def random_case(seed, rows=40):
    """A small network and rows, with some of everything that is awkward."""
    rng = np.random.default_rng(seed)
    widths = rng.integers(1, 5, size=rng.integers(2, 6)).tolist()
    values = rng.normal(size=(rows, widths[0]))
    if rng.random() < 0.5:
        values = values.round()
    values[rng.random(rows) < 0.1] = 0
    embedded = np.flatnonzero(rng.random(widths[0]) < 0.25).tolist()
    values[:, embedded] = rng.integers(CATEGORIES, size=(rows, len(embedded)))
    values[:, rng.random(widths[0]) < 0.1] = 1
    widths[0] += len(embedded) * (EMBEDDING_WIDTH - 1)
    skips = [(a, b) for b in range(len(widths)) for a in range(b - 1) if rng.random() < 0.3]
    weights = random_weights(rng, widths, skips)
    for matrix in weights.values():
        matrix[rng.random(len(matrix)) < 0.1] = 0
        matrix[:, rng.random(matrix.shape[1]) < 0.1] = 0
    network = build(
        weights,
        rng.choice(["relu", "tanh"]),
        biases={i: np.where(rng.random(width) < 0.1, -1e3, 0.1) for i, width in enumerate(widths)},
        embedded=embedded,
        gained=[i for i in range(len(widths)) if rng.random() < 0.2],
        dtype=rng.choice([np.float32, np.float64]),
    )
    return network, Rows(network.columns, values)
