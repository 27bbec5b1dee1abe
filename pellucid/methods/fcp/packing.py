"""A network in the flat arrays that the kernel reads."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.fcp.simd import PADDING
from pellucid.model.network import Network


class Packed(NamedTuple):
    weights: Floats
    """Each connection's [to + 1, from] matrix. The extra neuron, all zeros, fills up a tile.
    One from the input layer is followed by its transpose, for rows in which most features are 0."""
    connections: Indices
    """Rows of: source layer, start in `weights`, length of a line there, gain's column."""
    layers: Indices
    """Rows of: start in a trace, width, first connection, end of its connections."""
    wires: Indices
    embedded: Array


_PACKED: WeakKeyDictionary[Network, Packed] = WeakKeyDictionary()


def pack(network: Network) -> Packed:
    if (packed := _PACKED.get(network)) is not None:
        return packed
    connections: list[tuple[int, ...]] = []
    matrices, layers, start = [], [], 0
    for index, layer in enumerate(network.layers):
        first = len(connections)
        for connection in layer.connections:
            padding = 0 if connection.source else -len(connection.weights) % PADDING
            matrices.append(np.pad(connection.weights.T, ((0, 1), (0, padding))).ravel())
            line, gain = len(connection.weights) + padding, network.gains_offset + connection.gain
            connections.append((connection.source, start, line, gain))
            start += len(matrices[-1])
            if not connection.source:
                matrices.append(connection.weights.ravel())
                start += len(matrices[-1])
        layers.append((network.columns_of(index).start, layer.width, first, len(connections)))
    packed = _PACKED[network] = Packed(
        np.concatenate(matrices),
        np.array(connections),
        np.array(layers),
        np.array(network.wires, np.int64),
        np.isin(np.arange(len(network.features)), list(network.embedded)),
    )
    return packed
