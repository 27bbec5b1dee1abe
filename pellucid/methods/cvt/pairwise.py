"""Kendall's numerator for few rows, from one bit for each pair of rows.

The work grows with the square of the rows, but a processor compares hundreds of pairs at once.
Row i is paired with row i + d, round a circle, for each distance d up to half of it.
"""

import numpy as np
from numba import uint64

from pellucid.arrays import Array, Indices
from pellucid.methods.cvt.instructions import CACHE_LINE, COUNTS_VECTORS, bit_count, greater
from pellucid.methods.cvt.ranks import Ranking, give_levels
from pellucid.methods.jit import compiled, inlined

_WORDS = 256
"""Of each variable at a time, so that all stay in cache."""
_MOST_ROWS = 4096
_EDGE, _VARIABLE = 1.0 if COUNTS_VECTORS else 4.0, 12.0
"""Nanoseconds for 512 pairs of rows."""
_WALKED, _COUNTED = 1.0, 1.8
"""Nanoseconds, in the counting tree, for a row above one floor and more for one above both."""


def is_faster(ranking: Ranking, firsts: Indices, seconds: Indices) -> bool:
    """Than the counting tree."""
    if (rows := ranking.orders.shape[1]) > _MOST_ROWS:
        return False
    variables = np.count_nonzero(np.bincount(np.append(firsts, seconds)))
    tree = ranking.lengths[firsts] @ (_WALKED + _COUNTED / rows * ranking.lengths[seconds])
    return bool(rows * rows / 1024 * (len(firsts) * _EDGE + variables * _VARIABLE) < tree)


@compiled
def sum_signs(ranking: Ranking, firsts: Indices, seconds: Indices) -> Array:
    """For each pair of variables, the concordant pairs of rows less the discordant ones."""
    rows = ranking.orders.shape[1]
    used = np.zeros(len(ranking.lengths), np.bool_)
    used[firsts] = used[seconds] = True
    variables, places = np.flatnonzero(used), np.cumsum(used) - 1
    levels = np.zeros((len(variables), 2 * rows + 64), np.uint16)
    for own, variable in zip(levels, variables):  # noqa: B905
        give_levels(ranking.orders[variable, : ranking.lengths[variable]], own[:rows])
        own[rows : 2 * rows] = own[:rows]

    pairs = rows * (rows - 1) // 2
    tied = ranking.untied < pairs
    sums = np.where(tied[firsts] | tied[seconds], 0, pairs)
    room = np.empty(2 * len(variables) * _WORDS + CACHE_LINE, np.uint64)
    room = room[-np.intp(room.ctypes.data) % CACHE_LINE // 8 :][: len(room) - CACHE_LINE]
    planes = room.reshape(2, len(variables), _WORDS)
    falls, differs = planes[0], planes[1]
    distances = _WORDS // ((rows + 63) // 64)
    for nearest in range(1, rows // 2 + 1, distances):
        beyond, words = min(nearest + distances, rows // 2 + 1), 0
        for place in range(len(variables)):
            words = _compare(levels[place], rows, nearest, beyond, falls[place], differs[place])
        for pair in range(len(firsts)):
            x, y = uint64(places[firsts[pair]]), uint64(places[seconds[pair]])
            counted = against = 0
            if tied[firsts[pair]] or tied[seconds[pair]]:
                for word in range(uint64(words)):
                    both = differs[x, word] & differs[y, word]
                    counted += bit_count(both)
                    against += bit_count(both & (falls[x, word] ^ falls[y, word]))
            else:
                for word in range(uint64(words)):
                    against += bit_count(falls[x, word] ^ falls[y, word])
            sums[pair] += counted - 2 * against
    return sums


@inlined
def _compare(
    levels: Array, rows: int, nearest: int, beyond: int, falls: Array, differs: Array
) -> int:
    """Fill in the bits of some distances, and return how many words that takes."""
    word = 0
    for distance in range(nearest, beyond):
        stop = rows if 2 * distance < rows else distance  # opposite rows would meet twice
        for row in range(0, stop, 64):
            inside = ~uint64(0) >> uint64(max(0, row + 64 - stop))
            down, up = greater(levels, row, row + distance), greater(levels, row + distance, row)
            falls[uint64(word)], differs[uint64(word)] = down & inside, (down | up) & inside
            word += 1
    # Whole vectors spare the counting loops a slow end.
    padded = (word + 31) // 32 * 32
    falls[word:padded] = differs[word:padded] = 0
    return padded
