"""Equations 2 and 3 of the FCP paper as one compiled loop over rows.

For a row, `theta` holds a line for each neuron: its composition times the size of its
activation, which is all that later layers need. Four things make this faster than a matrix
product a layer. The input layer's compositions are the identity, so its weights are only scaled.
A neuron whose activation is 0 adds nothing later, so it is never read, and is computed only if
it was asked for. A feature that is 0 is in no composition, so a row with many has shorter lines.
And the weights are read where they lie, so skipping neurons copies nothing.
"""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numba import uint64

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.fcp.simd import (
    LANES,
    add_absolute,
    add_product,
    add_up,
    aligned_zeros,
    load,
    store,
    zeros,
)
from pellucid.methods.jit import borrowing, compiled, inlined
from pellucid.model.network import Network

_TILE = 6
"""Neurons summed at once: their twelve registers leave room for the operands on AVX2."""
_SPARSE = 2
"""Gathering a row's weights pays when its lines become this many times shorter."""
_PADDING = 32
"""A multiple of any `LANES`, so that packed weights suit a kernel compiled for any processor."""

_Block = tuple[Floats, int, Any, bool]
"""A connection: its weights, the length of a line in them, its gain, and whether it is its
layer's first, which overwrites the previous row's sums."""


class Packed(NamedTuple):
    """A network in the flat arrays that the kernel reads."""

    weights: Floats
    """Each connection's [to + 1, from] matrix. The extra neuron, all zeros, fills up a tile."""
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
            padding = 0 if connection.source else -len(connection.weights) % _PADDING
            matrices.append(np.pad(connection.weights.T, ((0, 1), (0, padding))).ravel())
            line, gain = len(connection.weights) + padding, network.gains_offset + connection.gain
            connections.append((connection.source, start, line, gain))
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


class Totals(NamedTuple):
    """Where to add up every neuron's compositions over the rows; with no lines, nowhere."""

    sums: Floats
    """[neurons, 2N + pools]: with their signs, without, and how much cancels within each pool."""
    pools: Indices
    """Each feature's group of several features, or -1."""


NO_TOTALS = Totals(np.zeros((0, 0)), np.zeros(0, np.int64))


@compiled
def propagate(trace: Floats, packed: Packed, places: Indices, out: Floats, totals: Totals) -> int:
    """Fill `out` [rows, neurons, N]; layer l goes to neuron `places[l]` on, unless that is -1.

    Returns the first row whose sums overflow, or -1.
    """
    weights, layers = packed.weights, packed.layers
    stride = -(-layers[0, 1] // LANES) * LANES
    lines = layers[-1, 0] - layers[1, 0] + layers[-1, 1] + len(layers)
    theta = aligned_zeros((lines + 1) * stride, weights)
    sizes = aligned_zeros(stride, weights)
    active = np.empty((len(layers), layers[1:, 1].max() + _TILE), np.uint32)
    counts = np.zeros(len(layers), np.int64)
    room = theta, sizes, active, counts, np.empty(active.shape[1], np.uint32)
    by_feature = np.zeros((3, stride), np.uint32), np.zeros(stride)
    return _propagate(trace, packed, places, out, totals, room, by_feature)


@borrowing
def _propagate(
    trace: Floats,
    packed: Packed,
    places: Indices,
    out: Floats,
    totals: Totals,
    room: tuple[Array, ...],
    by_feature: tuple[Array, ...],
) -> int:
    weights, connections, layers, wires, embedded = packed
    theta, sizes, active, counts, targets = room
    lists, pooled = by_feature
    present, slots, clashing = lists[0], lists[1], lists[2]
    features, adding = layers[0, 1], len(totals.sums) > 0
    for row in range(len(trace)):
        values = trace[row]
        kept = _list_features(values[:features], embedded, sizes, present, slots)
        stride, sparse = max(1, -(-kept // LANES)) * LANES, kept < features
        clashes = (
            _list_clashes(totals.pools, embedded, present[:kept], sizes, pooled, clashing)
            if adding
            else 0
        )
        for layer in range(1, len(layers)):
            offset, width = layers[layer, 0], layers[layer, 1]
            wanted = places[layer] >= 0
            count = firing = 0
            for j in range(width):  # without branches, which a ReLU would make unpredictable
                fires = values[uint64(offset + j)] != 0
                targets[uint64(count)] = active[layer, uint64(firing)] = j
                count += fires | wanted | adding
                firing += fires
            targets[count : count + _TILE] = width
            counts[layer] = firing

            base = _first_line(layers, layer) * stride
            for c in range(layers[layer, 2], layers[layer, 3]):
                source, start, line = connections[c, 0], connections[c, 1], connections[c, 2]
                gain, fresh = values[connections[c, 3]], c == layers[layer, 2]
                block = weights[start:], line, gain, fresh
                if source:
                    sources = active[source, : counts[source]]
                    origin = _first_line(layers, source) * stride
                    _add_layer(theta, stride, base, targets, count, block, origin, sources)
                    continue
                if sparse:
                    _gather_inputs(theta, stride, base, targets[:count], block, sizes, present)
                else:
                    _add_inputs(theta, stride, base, targets[:count], block, sizes)
                _add_wires(
                    theta, stride, base, targets[:count], block, values, wires, slots, features
                )

            for j in targets[:count]:
                at = base + j * stride
                norm = _norm(theta, at, stride)
                if not np.isfinite(norm):
                    return row
                if not 1e-15 < norm < 1e15:  # its reciprocal could overflow
                    for k in range(at, at + stride):
                        theta[k] = theta[k] / norm if norm else 0
                    norm = theta.dtype.type(1)
                share = np.reciprocal(norm)
                if wanted:
                    composition = out[row, places[layer] + j]
                    if sparse:
                        composition[:] = 0
                        for k in range(kept):
                            composition[present[k]] = theta[uint64(at + k)] * share
                    else:
                        for k in range(features):
                            composition[uint64(k)] = theta[uint64(at + k)] * share
                if adding:
                    sums, own = totals.sums[offset - layers[1, 0] + j], theta[at : at + kept]
                    _add_up(sums, own, share, present, features)
                    _cancel(
                        sums[2 * features :],
                        own,
                        share,
                        totals.pools,
                        present,
                        clashing[:clashes],
                        pooled,
                    )
                scale = abs(values[uint64(offset + j)]) / norm
                for k in range(at, at + stride, LANES):
                    store(theta, k, add_product(zeros(theta), scale, load(theta, k)))
    return -1


@inlined
def _list_features(
    values: Floats, embedded: Array, sizes: Floats, present: Indices, slots: Indices
) -> int:
    """How many features a row's lines hold: all, or those that are not 0 if they are few.

    For each place in a line, fills in its size and its feature. `slots` gets the inverse.
    """
    kept = 0
    for k in range(len(values)):
        kept += (values[k] != 0) | embedded[k]
    few = _SPARSE * -(-kept // LANES) <= -(-len(values) // LANES) and len(values) > LANES
    kept = 0
    for k in range(len(values)):
        sizes[uint64(kept)] = values[k] if embedded[k] else abs(values[k])
        present[uint64(kept)], slots[k] = k, kept
        kept += (values[k] != 0) | embedded[k] | (not few)
    sizes[kept : kept + LANES] = 0
    return kept


@inlined
def _list_clashes(
    pools: Indices,
    embedded: Array,
    present: Indices,
    sizes: Floats,
    pooled: Floats,
    clashing: Indices,
) -> int:
    """The places of the features that share their pool with another; a one-hot row has none."""
    count = 0
    for k in range(len(present)):
        if pools[present[k]] >= 0:
            pooled[pools[present[k]]] += (sizes[k] != 0) | embedded[present[k]]
    for k in range(len(present)):
        if pools[present[k]] >= 0 and pooled[pools[present[k]]] > 1:
            clashing[count] = k
            count += 1
    pooled[:] = 0
    return count


@inlined
def _add_up(sums: Floats, line: Floats, share: Any, present: Indices, features: int) -> None:
    signed, absolute = sums[:features], sums[features:]
    if len(line) == features:
        for k in range(features):
            signed[k] += line[k] * share
        for k in range(features):
            absolute[k] += abs(line[k] * share)
    else:
        for k in range(len(line)):
            signed[present[k]] += line[k] * share
            absolute[present[k]] += abs(line[k] * share)


@inlined
def _cancel(
    cancelled: Floats,
    line: Floats,
    share: Any,
    pools: Indices,
    present: Indices,
    clashing: Indices,
    pooled: Floats,
) -> None:
    for k in clashing:
        pooled[pools[present[k]]] += line[k] * share
        cancelled[pools[present[k]]] += abs(line[k] * share)
    for k in clashing:
        cancelled[pools[present[k]]] -= abs(pooled[pools[present[k]]])
        pooled[pools[present[k]]] = 0


@inlined
def _first_line(layers: Indices, layer: int) -> Any:
    """Each layer has a spare line after its own, for the neuron that fills up a tile."""
    return layers[layer, 0] - layers[1, 0] + layer


@inlined
def _norm(theta: Floats, at: int, stride: int) -> Any:
    total = zeros(theta)
    for k in range(at, at + stride, LANES):
        total = add_absolute(total, load(theta, k))
    return add_up(total)


@inlined
def _add_inputs(
    theta: Floats, stride: int, base: int, targets: Indices, block: _Block, sizes: Floats
) -> None:
    weights, line, gain, fresh = block
    for k in range(0, stride, LANES):
        size = add_product(zeros(theta), gain, load(sizes, k))
        for j in targets:
            at = base + j * stride + k
            before = zeros(theta) if fresh else load(theta, at)
            store(theta, at, add_product(before, size, load(weights, j * line + k)))


@inlined
def _gather_inputs(
    theta: Floats,
    stride: int,
    base: int,
    targets: Indices,
    block: _Block,
    sizes: Floats,
    present: Indices,
) -> None:
    """`_add_inputs` for a line that holds only some features."""
    weights, line, gain, fresh = block
    for j in targets:
        own, sums = weights[j * line :], theta[base + j * stride :]
        for k in range(stride):
            sums[k] = gain * sizes[k] * own[present[k]] + (
                theta.dtype.type(0) if fresh else sums[k]
            )


@inlined
def _add_wires(
    theta: Floats,
    stride: int,
    base: int,
    targets: Indices,
    block: _Block,
    values: Floats,
    wires: Indices,
    slots: Indices,
    features: int,
) -> None:
    """The rest of each embedding row, whose first entry `_add_inputs` took."""
    weights, line, gain, _ = block
    for wire in range(features, len(wires)):
        size, at = gain * values[wire], base + slots[wires[wire]]
        for j in targets:
            theta[uint64(at + j * stride)] += size * weights[uint64(j * line + wire)]


@inlined
def _add_layer(
    theta: Floats,
    stride: int,
    base: int,
    targets: Indices,
    count: int,
    block: _Block,
    origin: int,
    sources: Indices,
) -> None:
    """Equation 2 for `_TILE` neurons and `LANES` features at a time."""
    weights, line, gain, fresh = block
    for k in range(0, stride, LANES):
        for t in range(0, count, _TILE):
            j0, j1, j2 = targets[t], targets[t + 1], targets[t + 2]
            j3, j4, j5 = targets[t + 3], targets[t + 4], targets[t + 5]
            s0 = s1 = s2 = s3 = s4 = s5 = zeros(theta)
            for i in sources:
                source = load(theta, origin + k + i * stride)
                s0 = add_product(s0, weights[uint64(j0 * line + i)], source)
                s1 = add_product(s1, weights[uint64(j1 * line + i)], source)
                s2 = add_product(s2, weights[uint64(j2 * line + i)], source)
                s3 = add_product(s3, weights[uint64(j3 * line + i)], source)
                s4 = add_product(s4, weights[uint64(j4 * line + i)], source)
                s5 = add_product(s5, weights[uint64(j5 * line + i)], source)
            _put(theta, base + k + j0 * stride, gain, s0, fresh)
            _put(theta, base + k + j1 * stride, gain, s1, fresh)
            _put(theta, base + k + j2 * stride, gain, s2, fresh)
            _put(theta, base + k + j3 * stride, gain, s3, fresh)
            _put(theta, base + k + j4 * stride, gain, s4, fresh)
            _put(theta, base + k + j5 * stride, gain, s5, fresh)


@inlined
def _put(theta: Floats, at: int, gain: float, sums: Any, fresh: bool) -> None:
    store(theta, at, add_product(zeros(theta) if fresh else load(theta, at), gain, sums))
