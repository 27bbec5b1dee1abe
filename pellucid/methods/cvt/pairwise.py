"""Kendall's numerator for few rows, from one bit for each pair of rows.

The work grows with the square of the rows, but a processor compares hundreds of pairs at once.
Row i is paired with row i + d, round a circle, for each distance d up to half of it.
"""

import numpy as np
from numba import uint64

from pellucid.arrays import Array, Indices
from pellucid.methods.cvt.instructions import WORD, aligned, bit_count, greater
from pellucid.methods.cvt.ranks import Ranked
from pellucid.methods.jit import compiled, inlined

_WORDS = 256
"""Of each variable at a time, so that all stay in cache."""
_EDGE, _VARIABLE = 0.7, 9
"""Nanoseconds for 512 pairs of rows."""
_PAIR, _LISTED, _SPLIT = 280, 0.2, 0.65
"""Nanoseconds of splitting: for an edge, for a row above one floor, and more for one above both."""


def is_faster(ranking: Ranked, firsts: Indices, seconds: Indices) -> bool:
    """Than splitting."""
    rows = ranking.ranks.shape[1]
    variables = np.count_nonzero(np.bincount(np.append(firsts, seconds)))
    listed = ranking.lengths[seconds] @ (_LISTED + _SPLIT / rows * ranking.lengths[firsts])
    splitting = len(firsts) * _PAIR + listed
    return bool(rows * rows / 1024 * (len(firsts) * _EDGE + variables * _VARIABLE) < splitting)


def sum_signs(ranking: Ranked, firsts: Indices, seconds: Indices) -> Array:
    """For each pair of variables, the concordant pairs of rows less the discordant ones."""
    rows, used = ranking.ranks.shape[1], np.zeros(len(ranking.ranks), np.bool_)
    used[firsts] = used[seconds] = True
    places, pairs = np.cumsum(used) - 1, rows * (rows - 1) // 2
    levels = np.zeros((np.count_nonzero(used), 2 * rows + WORD), np.uint16)
    levels[:, :rows] = levels[:, rows : 2 * rows] = ranking.ranks[used]
    tied = np.minimum(ranking.untied[firsts], ranking.untied[seconds]) < pairs
    planes = aligned(2 * len(levels) * _WORDS, np.uint64).reshape(2, -1, _WORDS)
    return np.where(tied, 0, pairs) + _count(levels, places[firsts], places[seconds], tied, planes)


@compiled
def _count(levels: Array, firsts: Indices, seconds: Indices, tied: Array, planes: Array) -> Array:
    rows, sums = (levels.shape[1] - WORD) // 2, np.zeros(len(firsts), np.int64)
    falls, differs = planes[0], planes[1]
    distances = _WORDS // ((rows + WORD - 1) // WORD)
    for nearest in range(1, rows // 2 + 1, distances):
        beyond, words = min(nearest + distances, rows // 2 + 1), 0
        for place in range(len(levels)):
            words = _compare(levels[place], rows, nearest, beyond, falls[place], differs[place])
        for pair in range(len(firsts)):
            x, y = uint64(firsts[pair]), uint64(seconds[pair])
            counted = against = 0
            if tied[pair]:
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
        for row in range(0, stop, WORD):
            inside = ~uint64(0) >> uint64(max(0, row + WORD - stop))
            down, up = greater(levels, row, row + distance), greater(levels, row + distance, row)
            falls[uint64(word)], differs[uint64(word)] = down & inside, (down | up) & inside
            word += 1
    # Whole vectors spare the counting loops a slow end.
    padded = (word + 31) // 32 * 32
    falls[word:padded] = differs[word:padded] = 0
    return padded
