"""Each variable's rows in ascending order: all that Kendall's tau needs to know of it.

The rows at a variable's lowest value, its floor, are left out. For a ReLU they are about half.
"""

from typing import NamedTuple

import numpy as np

from pellucid.arrays import Array, Floats, runs
from pellucid.methods.cvt import room
from pellucid.methods.jit import compiled, inlined
from pellucid.methods.pool import Pool

# An entry of `Ranking.orders` is a row's index and two flags.
TIED = 1 << 31
"""Another row has the same value."""
REPEAT = 1 << 30
"""The row before it has the same value."""
INDEX = REPEAT - 1

_TASK_VALUES = 1 << 17


class Ranking(NamedTuple):
    orders: Array
    """[variables, rows]: the rows above the floor in ascending order, and then padding."""
    lengths: Array
    """How many rows of each variable are above its floor."""
    levels: Array
    """How many distinct values those rows have."""
    untied: Array
    """How many pairs of rows differ in each variable."""
    longest: Array
    """The most rows above the floor that share a value."""


def rank(values: Floats, pool: Pool) -> Ranking:
    """Rank [variables, rows]. Single-precision values give up their memory to the orders."""
    single = values.dtype == np.float32
    orders = values.view(np.uint32) if single else room.empty(values.shape, np.uint32)
    ranking = Ranking(orders, *np.empty((4, len(values)), np.int64))

    def rank_some(some: slice) -> None:
        keys = _single_keys(orders[some].view(np.int32)) if single else _double_keys(values[some])
        keys.sort(axis=1)
        _read_keys(keys, *(field[some] for field in ranking))

    pool.map(rank_some, runs(len(values), _TASK_VALUES / values.shape[1]))
    return ranking


@compiled
def give_levels(order: Array, levels: Array) -> None:
    """Number a variable's distinct values from 0, the floor, and fill in each row's."""
    levels[:] = level = 0
    for entry in order:
        level += not entry & REPEAT
        levels[entry & INDEX] = level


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
            own[row] = (height << 31 | row) if height else 0
    return keys


@inlined
def _ordinal(bits: int) -> int:
    """An integer that orders floats by their bits. Both zeros get the same."""
    magnitude = bits & 0x7FFFFFFF
    return -magnitude if bits < 0 else magnitude


def _double_keys(values: Floats) -> Array:
    heights = np.array([np.unique(own, return_inverse=True)[1] for own in values], np.int64)
    return np.where(heights, heights << 31 | np.arange(values.shape[1]), 0)


@compiled
def _read_keys(
    keys: Array, orders: Array, lengths: Array, levels: Array, untied: Array, longest: Array
) -> None:
    for variable in range(len(keys)):
        floor = int(np.searchsorted(keys[variable], 1))
        above, order = keys[variable, floor:], orders[variable]
        distinct = pairs = lower = previous = most = 0
        for place in range(len(above)):
            height = above[place] >> 31
            order[place] = above[place] & INDEX
            if height == previous:
                order[place - 1] |= TIED
                order[place] |= TIED | REPEAT
            else:
                distinct += 1
                lower = floor + place
            pairs += lower
            most = max(most, floor + place - lower + 1)
            previous = height
        lengths[variable], levels[variable], untied[variable] = len(above), distinct, pairs
        longest[variable] = most
