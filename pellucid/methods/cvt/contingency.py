"""Kendall's numerator for variables with few distinct values, as after binning.

Going through their contingency table, one line at a time, is then cheaper than a counting tree.
"""

import numpy as np

from pellucid.arrays import Array, Indices
from pellucid.methods.cvt.ranks import INDEX, REPEAT, Ranking
from pellucid.methods.jit import compiled

_MOST_LEVELS = 1 << 13
_CELLS_A_ROW = 4
"""About how many cells of the table cost as much as one row in the tree."""


def is_small(ranking: Ranking, firsts: Indices, seconds: Indices) -> Array:
    """Whether each pair's table is small enough to be the faster way."""
    cells = ranking.levels[firsts] * ranking.levels[seconds]
    few_cells = cells <= _CELLS_A_ROW * ranking.lengths[firsts]
    small: Array = few_cells & (ranking.levels[seconds] <= _MOST_LEVELS)
    return small


@compiled
def sum_signs(ranking: Ranking, firsts: Indices, seconds: Indices) -> Array:
    """For each pair of variables, the concordant pairs of rows less the discordant ones."""
    levels, totals = np.empty(ranking.orders.shape[1], np.uint16), np.empty(0, np.int64)
    sums = np.empty(len(firsts), np.int64)
    for pair in range(len(firsts)):
        x, y = firsts[pair], seconds[pair]
        if pair == 0 or y != seconds[pair - 1]:
            totals = np.zeros(ranking.levels[y] + 1, np.int64)
            _give_levels(ranking.orders[y, : ranking.lengths[y]], levels, totals)
        sums[pair] = _sum_lines(ranking.orders[x, : ranking.lengths[x]], levels, totals.copy())
    return sums


@compiled
def _give_levels(order: Array, levels: Array, totals: Array) -> None:
    """Number the distinct values from 0, the floor. Note each row's, and count each one's rows."""
    levels[:], totals[0] = 0, len(levels) - len(order)
    level = 0
    for entry in order:
        level += not entry & REPEAT
        levels[entry & INDEX] = level
        totals[level] += 1


@compiled
def _sum_lines(order: Array, levels: Array, remaining: Array) -> int:
    """Take away the rows of each value of x, highest first, and compare them with the rest."""
    line = np.zeros_like(remaining)
    signs, rest = 0, len(levels)
    for entry in order[::-1]:
        line[levels[entry & INDEX]] += 1
        rest -= 1
        if not entry & REPEAT:
            below = 0
            for level in range(len(line)):
                remaining[level] -= line[level]
                above = rest - below - remaining[level]
                signs += line[level] * (below - above)
                below += remaining[level]
                line[level] = 0
    return signs
