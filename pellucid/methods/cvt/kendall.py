"""Kendall's tau-b, exact with ties, for many pairs of variables.

The numerator is the sum over pairs of rows of sign(x - x') sign(y - y'). With the rows in the order
of y, that is how many pairs rise in x less how many fall. Pairs with a row at the floor of x or of
y have a closed form, so only the rows above both floors, a quarter for two ReLUs, are listed.

Pairs that tie in y must not count. Reversing each tie turns their signs and no others, so they are
half of what the tied rows lose by that.
"""

import numpy as np
from numba import int64, uint32

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.cvt import pairwise, repeats
from pellucid.methods.cvt.ranks import FEW_LEVELS, Ranked, arrange, rank
from pellucid.methods.cvt.sample import Sample
from pellucid.methods.cvt.splitting import Scratch, new_scratch, sum_signs
from pellucid.methods.jit import borrowing, compiled
from pellucid.methods.pool import Pool

_TASK_STEPS, _MOST_TASK_PAIRS = 1 << 25, 1 << 16


def kendall(sample: Sample, pool: Pool) -> Floats:
    """Each pair's tau-b; 0 where a variable is constant."""
    ranking_pool, weighing_pool, counting_pool = pool.stages([15, 1, 84])
    ranking = rank(sample.values, ranking_pool)
    (firsts, seconds), weights = sample.pairs, sample.weights
    weighed = None if weights is None else repeats.weigh(ranking, weights, weighing_pool)
    untied = np.maximum(ranking.untied, 1).astype(float)

    def measure(some: slice) -> Floats:
        x, y = firsts[some].astype(np.intp), seconds[some].astype(np.intp)
        if weighed:
            signs = repeats.sum_signs(ranking, x, y, weighed)
        elif pairwise.is_faster(ranking, x, y):
            signs = pairwise.sum_signs(ranking, x, y)
        else:
            signs = _by_splitting(ranking, x, y)
        tau: Floats = (signs / np.sqrt(untied[x] * untied[y])).clip(-1, 1)
        return tau

    # A task takes all the pairs of a y, so that its rows are put in order once.
    starts = np.flatnonzero(np.diff(seconds, prepend=-1))
    longest = min(1 + _TASK_STEPS // sample.values.shape[1], _MOST_TASK_PAIRS)
    cuts = starts[np.diff(starts // longest, prepend=-1) > 0]
    tasks = map(slice, cuts, [*cuts[1:], None])
    return np.concatenate(counting_pool.map(measure, tasks))


def warm_up() -> None:
    """Run every kernel."""
    ranking, none = rank(np.zeros((1, 2), np.float32), Pool()), np.zeros(0, np.intp)
    pairwise.sum_signs(ranking, none, none)
    _by_splitting(ranking, none, none)
    repeats.distinct_rows(np.zeros((1 << 10, 1)))
    repeats.sum_signs(ranking, none, none, repeats.weigh(ranking, np.ones(2, np.intp), Pool()))


def _by_splitting(ranking: Ranked, firsts: Indices, seconds: Indices) -> Array:
    rows = ranking.ranks.shape[1]  # NumPy allocates, because it asks for huge pages
    lists = *np.empty((4, rows + 1), np.uint32), np.empty(2 * rows + 1, np.uint32)
    return _sum_signs(ranking, firsts, seconds, lists, new_scratch(rows))


@compiled
def _sum_signs(
    ranking: Ranked, firsts: Indices, seconds: Indices, lists: tuple[Array, ...], scratch: Scratch
) -> Array:
    ranks, lengths, levels, _, lowest = ranking
    order, sizes, tied, turned, line = lists
    sums, count = np.empty(len(firsts), np.int64), int64(0)
    for pair in range(len(firsts)):
        x, y = firsts[pair], seconds[pair]
        if pair == 0 or y != seconds[pair - 1]:
            arrange(ranks[y], order, sizes[: lengths[y] + 1])
            # If most rows tie, listing the others too lets one count serve twice.
            least = 1 if 4 * levels[y] < 3 * lengths[y] else 2
            count = _list_ties(order, sizes[: lengths[y] + 1], least, tied, turned)
        sums[pair] = _with_floors(ranks[x], ranks[y], lengths[x], lengths[y])
        if min(levels[x], levels[y]) < 2:
            continue
        if levels[x] <= FEW_LEVELS and levels[x] * levels[y] <= lengths[y]:
            known = lowest[x, : levels[x]]
            sums[pair] += _by_table(ranks[x], ranks[y], order[: lengths[y] + 1], known, line)
        else:
            whole = within = sum_signs(ranks[x], order[1 : lengths[y] + 1], lengths[x], scratch)
            if count < lengths[y]:
                within = sum_signs(ranks[x], tied[:count], lengths[x], scratch)
            within -= sum_signs(ranks[x], turned[:count], lengths[x], scratch)
            sums[pair] += whole - within // 2
    return sums


@borrowing
def _list_ties(order: Array, sizes: Array, least: int, tied: Array, turned: Array) -> int:
    """List the rows of the ties of at least this size, and again with each tie reversed."""
    count = 0
    for middle in range(1, len(sizes)):
        size = int64(sizes[middle])
        if size >= least:
            rows = order[middle - (size - 1) // 2 :]
            for place in range(size):
                tied[count + place] = turned[count + size - 1 - place] = rows[place]
            count += size
    return count


@compiled
def _by_table(x: Array, y: Array, order: Array, known: Array, line: Array) -> int:
    """For few distinct values, as after binning: their contingency table, a line at a time."""
    passed, first = np.zeros(len(known), np.int64), 1
    signs = count = 0
    for own in known:
        line[own] = 0
    while first < len(order):
        stop = int64(y[order[first]]) - first + 1
        for row in order[first:stop]:
            line[x[row]] += 1
        below, above, first = 0, count, stop
        for level in range(len(known)):
            found, line[known[level]] = int64(line[known[level]]), 0
            above -= passed[level]
            signs += found * (below - above)
            below += passed[level]
            passed[level] += found
            count += found
    return signs


@borrowing
def _with_floors(x: Array, y: Array, above_x: int, above_y: int) -> int:
    """The sum of signs over the pairs of rows that are not both above both floors.

    A row above both scores, against the rows above one floor alone, those that it exceeds less
    those that exceed it. Its rank tells that, since the pairs among its like cancel.
    """
    both = total = 0
    for row in range(len(x)):
        above = min(x[row], y[row]) != 0
        both += above
        total += uint32(x[row] + y[row]) if above else 0
    only_x, only_y = above_x - both, above_y - both
    neither = len(x) - both - only_x - only_y
    return total - both * (above_x + above_y + 2) + both * neither - only_x * only_y
