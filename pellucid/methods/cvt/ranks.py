"""Each row's rank in each variable: all that Kendall's tau needs to know of it.

The rows at a variable's lowest value, its floor, have the rank 0. For a ReLU they are about half.
The others have places from 1, and a rank is the sum of the first and the last place of its tie.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from pellucid.arrays import Array, Floats, runs
from pellucid.methods.cvt import room
from pellucid.methods.jit import compiled, inlined
from pellucid.methods.pool import Pool

FEW_LEVELS, TASK_VALUES = 256, 1 << 17
_ROW_BITS = 31


class Ranked(NamedTuple):
    ranks: Array
    """[variables, rows]."""
    lengths: Array
    """How many rows of each variable are above its floor."""
    levels: Array
    """How many distinct values those rows have."""
    untied: Array
    """How many pairs of rows differ in each variable."""
    lowest: Array
    """[variables, FEW_LEVELS]: the first few of the distinct ranks above the floor."""


def rank(values: Floats, pool: Pool) -> Ranked:
    """Rank [variables, rows]. Single-precision values give up their memory to the ranks."""
    single = values.dtype == np.float32
    ranks = values.view(np.uint32) if single else room.empty(values.shape, np.uint32)
    counts, lowest = np.empty((3, len(values)), np.int64), np.empty((len(values), FEW_LEVELS), "u4")
    ranking = Ranked(ranks, counts[0], counts[1], counts[2], lowest)

    def rank_some(some: slice) -> None:
        keys = _single_keys(ranks[some].view(np.int32)) if single else _double_keys(values[some])
        keys.sort(axis=1)
        _read_keys(keys, *(field[some] for field in ranking))

    pool.map(rank_some, runs(len(values), TASK_VALUES / values.shape[1]))
    return ranking


@compiled
def arrange(ranks: Array, order: Array, sizes: Array) -> None:
    """Fill in the row at each place, and at the middle place of each tie its size."""
    sizes[:] = 0
    for row in range(len(ranks)):
        middle = np.intp(ranks[row] >> 1)
        seen = np.intp(sizes[uint64(middle)]) * (middle > 0)
        sizes[uint64(middle)] += 1
        order[uint64(middle - (seen >> 1 ^ -(seen & 1)))] = row  # 0, 1, -1, 2, -2 from the middle


# A key has the value's order in its high half and the row in its low half, because NumPy sorts
# integers several times faster than it argsorts. Every row at the floor has the key 0.


@compiled
def _single_keys(bits: Array) -> Array:
    keys = np.empty(bits.shape, np.int64)
    for variable in range(len(bits)):
        values, own = bits[variable], keys[variable]
        floor = 1 << 31
        for row in range(len(values)):
            floor = min(floor, _ordinal(values[row]))
        for row in range(len(values)):
            height = _ordinal(values[row]) - floor
            own[row] = (height << _ROW_BITS | row) if height else 0
    return keys


@inlined
def _ordinal(bits: int) -> int:
    """An integer that orders floats by their bits. Both zeros get the same."""
    magnitude = bits & 0x7FFFFFFF
    return -magnitude if bits < 0 else magnitude


def _double_keys(values: Floats) -> Array:
    heights = np.array([np.unique(own, return_inverse=True)[1] for own in values], np.int64)
    return np.where(heights, heights << _ROW_BITS | np.arange(values.shape[1]), 0)


@compiled
def _read_keys(
    keys: Array, ranks: Array, lengths: Array, levels: Array, untied: Array, lowest: Array
) -> None:
    for variable in range(len(keys)):
        floor = int(np.searchsorted(keys[variable], 1))
        above, own = keys[variable, floor:], ranks[variable]
        own[:] = distinct = pairs = first = 0
        for stop in range(1, len(above) + 1):
            if stop == len(above) or (above[uint64(stop)] ^ above[uint64(first)]) >> _ROW_BITS:
                for place in range(first, stop):
                    own[uint64(above[uint64(place)] & (1 << _ROW_BITS) - 1)] = first + 1 + stop
                if distinct < FEW_LEVELS:
                    lowest[variable, distinct] = first + 1 + stop
                pairs += (floor + first) * (stop - first)
                distinct, first = distinct + 1, stop
        lengths[variable], levels[variable], untied[variable] = len(above), distinct, pairs
