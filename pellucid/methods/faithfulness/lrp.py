"""Layer-wise relevance propagation with the epsilon rule, over the graph of layers.

A neuron hands its relevance to its sources in proportion to their parts of its weighted sum. The
FCP paper compares with this rule, and gives the value of epsilon.
"""

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.methods.audit.base import deciding_neurons
from pellucid.model.heads import Head
from pellucid.model.network import Trace

EPSILON = 1e-9


def group_relevance(head: Head, trace: Trace, groups: Indices) -> Floats:
    """[rows, groups], given the group of each wire."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return np.add.reduceat(relevance(head, trace)[:, order], starts, axis=1)


def relevance(head: Head, trace: Trace) -> Floats:
    """[rows, wires]: each wire's part of the predicted class's weighted sum. Biases keep theirs."""
    layers, last = trace.network.layers, len(trace.network.layers) - 1
    received = [np.zeros_like(trace.layer(index)) for index in range(len(layers))]
    for index in range(last, 0, -1):
        sums = trace.sums(index)
        if index == last:
            chosen = np.arange(len(sums)), deciding_neurons(head, trace)
            received[last][chosen] = sums[chosen]
        shares = received[index] / (sums + np.copysign(EPSILON, sums))
        for connection in layers[index].connections:
            pulled = shares @ connection.weights.T
            if connection.gain:
                pulled *= trace.gains[:, connection.gain, None]
            received[connection.source] += pulled * trace.layer(connection.source)
    return received[0]
