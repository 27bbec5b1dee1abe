"""Layer-wise relevance propagation with the epsilon rule, over the graph of layers.

A neuron hands its relevance to its sources in proportion to their parts of its weighted sum. The
FCP paper compares with this rule, and gives the value of epsilon.
"""

import numpy as np

from pellucid.arrays import Floats
from pellucid.methods.audit.base import deciding_neurons
from pellucid.methods.faithfulness.curves import wire_groups
from pellucid.model.heads import Head
from pellucid.model.maps import Varying
from pellucid.model.network import Trace

EPSILON = 1e-9


def group_relevance(head: Head, trace: Trace) -> Floats:
    """[rows, groups]"""
    groups = wire_groups(trace.network)
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return np.add.reduceat(relevance(head, trace)[:, order], starts, axis=1)


def relevance(head: Head, trace: Trace) -> Floats:
    """[rows, wires]: each wire's part of the predicted class's weighted sum. Biases keep theirs."""
    network, last = trace.network, len(trace.network.layers) - 1
    chosen = np.arange(len(trace.values)), deciding_neurons(head, trace)
    received = {last: np.zeros_like(trace.layer(last))}
    received[last][chosen] = trace.sums(last)[chosen]
    for index in range(last, 0, -1):
        if index not in received:
            continue
        sums = _whole(trace, index)
        shares = received.pop(index) / (sums + np.copysign(EPSILON, sums))
        for source, pulled in trace.pull(index, _as_vectors(shares)).items():
            received[source] = received.get(source, 0) + pulled[:, 0].T * trace.layer(source)
    return received.get(0, np.zeros((len(trace.values), len(network.wires))))


def _whole(trace: Trace, index: int) -> Floats:
    """What a neuron's sources share. Each side of a product makes all of it, and so gets half."""
    block = trace.network.layers[index].block
    terms = [term for stage in block.stages for term in stage] if block else []
    if not any(isinstance(one, Varying) for term in terms for one in term.maps):
        return trace.sums(index)
    sources = trace.network.layers[index].sources
    return trace.push(index, {s: _as_vectors(trace.layer(s)) for s in sources})[:, 0].T


def _as_vectors(values: Floats) -> Floats:
    return np.ascontiguousarray(values.T)[:, None]
