"""Shapley's formula as it is written, and networks to try it on."""

from itertools import combinations
from math import factorial

import numpy as np
import onnxruntime

from pellucid.model.metadata import Metadata
from pellucid.reader import read_network
from tests import nets


def by_formula(score, row, reference, players=None):
    """`score` takes a matrix of rows. Each player is a list of columns."""
    players = players or [[column] for column in range(len(row))]
    n, worth = len(players), {}
    for size in range(n + 1):
        for coalition in combinations(range(n), size):
            mixed, columns = reference.copy(), [c for p in coalition for c in players[p]]
            mixed[:, columns] = row[columns]
            worth[frozenset(coalition)] = score(mixed).astype(float).mean()
    return np.array(
        [
            sum(
                factorial(len(s))
                * factorial(n - len(s) - 1)
                / factorial(n)
                * (worth[s | {p}] - value)
                for s, value in worth.items()
                if p not in s
            )
            for p in range(n)
        ]
    )


def runner(model):
    """The file's first output in plain onnxruntime."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    return lambda rows: session.run(None, {"x": rows.astype(np.float32)})[0]


def steep(widths, last, activation="Relu", seed=0):
    """The bytes of a random network that is as sure of itself as a trained one."""
    layers = [(2 * weights, bias) for weights, bias in nets.random_layers(widths, seed)]
    return nets.chain(layers, activation, last)


def load(model, **metadata):
    return read_network(model, metadata=Metadata(**metadata))


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32).astype(float)
