"""Random walks from a reference row to the explained row, as lines for the model to run.

A *pair* is a random order of the n players in which the explained row differs from one reference
row, walked forwards and backwards. Both walks start at the reference row and end at the explained
one, so a pair needs 2(n - 1) runs of the model: line 2(k - 1) takes the first k players from the
explained row, and the next line takes all the others from it.
"""

from typing import Any

import numpy as np
from numba import uint64

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.fcp.simd import LANES, PADDING, add_product, load, store, zeros
from pellucid.methods.jit import compiled, inlined


def read_only(values: Floats) -> Floats:
    """A view of the type that a mapped file has, so that one compiled kernel serves all rows."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


@inlined
def _below(state: Any, bound: int) -> tuple[Any, Any]:
    """The next state of SplitMix64, and a number in `range(bound)`."""
    state += uint64(0x9E3779B97F4A7C15)
    mixed = (state ^ (state >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> uint64(27))) * uint64(0x94D049BB133111EB)
    return state, np.int64(((mixed >> uint64(32)) * uint64(bound)) >> uint64(32))


@compiled
def draw(
    random: Array,
    row: Floats,
    reference: Floats,
    owners: Indices,
    ranked: Indices,
    edges: Indices,
    strata: Indices,
    players: int,
) -> tuple[Indices, Indices, Indices]:
    """For each of `strata`, one of its reference rows, an order of players, and their number.

    Stratum s is `ranked[edges[s]:edges[s + 1]]`. A column whose owner is `players` is ignored.
    """
    picks, lengths = np.empty(len(strata), np.int64), np.empty(len(strata), np.int64)
    orders = np.empty((len(strata), players + 1), np.int64)
    differs, state = np.zeros(players + 1, np.int64), random[0]
    for pair, stratum in enumerate(strata):
        state, offset = _below(state, edges[stratum + 1] - edges[stratum])
        picks[pair] = pick = ranked[edges[stratum] + offset]
        for column in range(len(row)):
            ours, theirs = row[column], reference[uint64(pick), column]
            same = (ours == theirs) | ((ours != ours) & (theirs != theirs))
            differs[uint64(owners[column])] |= not same
        length = 0
        for player in range(players):
            orders[pair, uint64(length)] = player
            length += differs[player]
            differs[player] = 0
        for i in range(1, length):
            state, j = _below(state, i + 1)
            orders[pair, i], orders[pair, uint64(j)] = orders[pair, uint64(j)], orders[pair, i]
        lengths[pair] = length
    random[0] = state
    return picks, orders, lengths


@inlined
def _lines(lengths: Indices) -> int:
    lines = 0
    for length in lengths:
        lines += 2 * max(length - 1, 0)
    return lines


@compiled
def mix_columns(
    row: Floats,
    reference: Floats,
    picks: Indices,
    orders: Indices,
    lengths: Indices,
    owners: Indices,
) -> Floats:
    """The pairs' lines as raw columns."""
    out, line = np.empty((_lines(lengths), len(row))), 0
    turns, places = np.empty(orders.shape[1], np.int64), np.empty(len(row), np.int64)
    for pair in range(len(picks)):
        turns[:] = 0
        for turn in range(lengths[pair]):
            turns[orders[pair, turn]] = turn
        for column in range(len(row)):
            places[column] = turns[owners[column]]
        other = reference[picks[pair]]
        for k in range(1, lengths[pair]):
            for column in range(len(row)):
                ours, theirs, taken = row[column], other[column], places[column] < k
                out[uint64(line), column] = ours if taken else theirs
                out[uint64(line + 1), column] = theirs if taken else ours
            line += 2
    return out


@compiled
def mix_sums(
    row: Floats,
    reference: Floats,
    picks: Indices,
    orders: Indices,
    lengths: Indices,
    starts: Indices,
    weights: Floats,
    width: int,
    like: Floats,
) -> Floats:
    """The pairs' lines as the `width` sums of the first layer, each from the line before.

    A row here is its sums, padded as a line of `weights` is, and then its wires; player p has
    wires `starts[p]:starts[p + 1]`. The sums run in float64, so that an outlier which is added
    and taken away again leaves no trace.
    """
    lines, padded, flat = _lines(lengths), weights.shape[1], weights.ravel()
    out, line = np.empty(lines * width + PADDING, like.dtype), 0
    for pair in range(len(picks)):
        other, steps = reference[picks[pair]], max(lengths[pair] - 1, 0)
        # Lanes past the end of a line spill into the next, so the end is written first.
        for lane in range((width - 1) // LANES * LANES, -1, -LANES):
            forwards, backwards = load(other, lane), load(row, lane)
            at = line * width + lane
            for k in range(steps):
                player, change = uint64(orders[pair, k]), zeros(flat)
                for wire in range(starts[player], starts[player + uint64(1)]):
                    step = row[uint64(padded + wire)] - other[uint64(padded + wire)]
                    if step != 0:
                        change = add_product(change, step, load(flat, wire * padded + lane))
                forwards = add_product(forwards, 1.0, change)
                backwards = add_product(backwards, -1.0, change)
                store(out, at, forwards)
                store(out, at + width, backwards)
                at += 2 * width
        line += 2 * steps
    return out[: lines * width].reshape(lines, width)
