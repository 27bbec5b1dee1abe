"""Equations 2 and 3 of the FCP paper as one compiled loop over rows.

For a row, `theta` holds a line for each neuron: its composition times the size of its
activation, which is all that later layers need. Four things make this faster than a matrix
product a layer. The input layer's compositions are the identity, so its weights are only scaled.
A neuron whose activation is 0 adds nothing later, so it is never read, and is computed only if
it was asked for. A feature that is 0 is in no composition, so a row with many has shorter lines.
And the weights are read where they lie, so skipping neurons copies nothing.
"""

from typing import Any

import numpy as np
from numba import uint64

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.fcp.packing import Packed
from pellucid.methods.fcp.products import TILE, add_inputs, add_layer, add_wires, gather_inputs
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
from pellucid.methods.fcp.totals import Totals, add_line, add_turned, cancel, list_clashes, settle
from pellucid.methods.jit import borrowing, compiled, inlined

_SPARSE = 2
"""Gathering a row's weights pays when its lines become this many times shorter."""
_RUNNING_ROWS = 256
"""A float32 sum of this many is good to about seven digits."""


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
    active = np.empty((len(layers), layers[1:, 1].max() + TILE), np.uint32)
    counts = np.zeros(len(layers), np.int64)
    room = theta, sizes, active, counts, np.empty(active.shape[1], np.uint32)
    by_feature = np.zeros((3, stride), np.uint32), np.zeros(stride)
    summed = totals.sums.shape[1] * stride
    adders = aligned_zeros(2 * summed, weights), np.empty(summed // _SPARSE, weights.dtype)
    return _propagate(trace, packed, places, out, totals, room, by_feature, adders)


@borrowing
def _propagate(
    trace: Floats,
    packed: Packed,
    places: Indices,
    out: Floats,
    totals: Totals,
    room: tuple[Array, ...],
    by_feature: tuple[Array, ...],
    adders: tuple[Array, ...],
) -> int:
    weights, connections, layers, wires, embedded = packed
    theta, sizes, active, counts, targets = room
    (lists, pooled), (running, turned), (sums, pools) = by_feature, adders, totals
    present, slots, clashing = lists[0], lists[1], lists[2]
    features, adding, unsettled, clashes = layers[0, 1], len(sums) > 0, 0, 0
    for row in range(len(trace)):
        values = trace[row]
        kept = _list_features(values[:features], embedded, sizes, present, slots)
        stride, sparse = max(1, -(-kept // LANES)) * LANES, kept < features
        if len(sums) > 2 * features:
            clashes = list_clashes(pools, embedded, present[:kept], sizes, pooled, clashing)
        for layer in range(1, len(layers)):
            offset, width = layers[layer, 0], layers[layer, 1]
            wanted = places[layer] >= 0
            count = firing = 0
            for j in range(width):  # without branches, which a ReLU would make unpredictable
                fires = values[uint64(offset + j)] != 0
                targets[uint64(count)] = active[layer, uint64(firing)] = j
                count += fires | wanted | adding
                firing += fires
            targets[count : count + TILE] = width
            counts[layer], chosen = firing, targets[:count]

            base = _first_line(layers, layer) * stride
            for c in range(layers[layer, 2], layers[layer, 3]):
                source, start, line = connections[c, 0], connections[c, 1], connections[c, 2]
                gain, fresh = values[connections[c, 3]], c == layers[layer, 2]
                block = weights[start:], line, gain, fresh
                if source:
                    sources = active[source, : counts[source]]
                    origin = _first_line(layers, source) * stride
                    add_layer(theta, stride, base, targets, count, block, origin, sources)
                    continue
                if sparse:
                    gather_inputs(theta, stride, base, chosen, block, sizes, present[:kept], width)
                else:
                    add_inputs(theta, stride, base, chosen, block, sizes)
                add_wires(theta, stride, base, chosen, block, values, wires, slots, features)

            keeping = wanted | adding
            for j in chosen:
                at = base + j * stride
                norm = _norm(theta, at, stride)
                if not 1e-15 < norm < 1e15:  # its reciprocal could overflow
                    if not np.isfinite(norm):
                        return row
                    for k in range(at, at + stride):
                        theta[k] = theta[k] / norm if norm else 0
                    norm = theta.dtype.type(1)
                share = np.reciprocal(norm)
                if keeping:
                    own, neuron = theta[at : at + kept], offset - layers[1, 0] + j
                    if wanted:
                        _write(out[row, places[layer] + j], own, share, present)
                    if adding and sparse:
                        for k in range(kept):
                            turned[uint64(k * sums.shape[1] + neuron)] = own[uint64(k)] * share
                    elif adding:
                        add_line(running, neuron, theta, at, stride, share)
                    if clashes:
                        lost = sums[2 * features :, neuron]
                        cancel(lost, own, share, pools, present, clashing[:clashes], pooled)
                scale = abs(values[uint64(offset + j)]) * share
                for k in range(at, at + stride, LANES):
                    store(theta, k, add_product(zeros(theta), scale, load(theta, k)))
        if adding and sparse:
            add_turned(sums, turned, present[:kept], features)
        unsettled += adding and not sparse
        if unsettled == _RUNNING_ROWS or (unsettled and row + 1 == len(trace)):
            settle(sums, running, len(present), features)
            unsettled = 0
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
        kept += (values[uint64(k)] != 0) | embedded[uint64(k)]
    if len(values) <= LANES or _SPARSE * max(1, -(-kept // LANES)) > -(-len(values) // LANES):
        for k in range(len(values)):
            sizes[uint64(k)] = values[uint64(k)] if embedded[uint64(k)] else abs(values[uint64(k)])
        for k in range(len(values)):
            present[uint64(k)] = slots[uint64(k)] = k
        return len(values)
    kept = 0
    for k in range(len(values)):
        present[uint64(kept)] = k
        kept += (values[uint64(k)] != 0) | embedded[uint64(k)]
    for place in range(kept):
        k = present[place]
        sizes[place], slots[k] = values[k] if embedded[k] else abs(values[k]), place
    return kept


@inlined
def _write(composition: Floats, line: Floats, share: Any, present: Indices) -> None:
    if len(line) == len(composition):
        for k in range(len(line)):
            composition[uint64(k)] = line[uint64(k)] * share
    else:
        composition[:] = 0
        for k in range(len(line)):
            composition[present[k]] = line[uint64(k)] * share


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
