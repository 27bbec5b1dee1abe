"""Kendall's tau-b, exact with ties, for many pairs of variables.

The numerator is the sum over pairs of rows of sign(x - x') sign(y - y'). Walking the rows in the
order of x, a counting tree over the ranks of y tells how many earlier rows are lower and higher.
Pairs with a row at the floor of x or of y have closed forms, so only the rows above both floors,
a quarter for two ReLUs, reach the tree.
"""

import numpy as np
from numba import njit

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.cvt.pool import Pool, runs
from pellucid.methods.cvt.ranks import INDEX, TIED, Ranking, rank
from pellucid.methods.cvt.sample import Sample
from pellucid.methods.cvt.tree import Tree, clear, count_below, insert, new_tree

_FLOOR = np.uint32(0xFFFFFFFF)
_TASK_STEPS = 1 << 24
_LEAST_TASK_PAIRS = 48
"""Enough to be worth looking up the ranks of y."""


def kendall(sample: Sample, pool: Pool) -> Floats:
    """Each pair's tau-b; 0 where a variable is constant."""
    ranking_pool, counting_pool = pool.split(0.15)
    ranking = rank(sample.values, ranking_pool)
    firsts, seconds = np.ascontiguousarray(sample.pairs)

    def count(some: slice) -> Array:
        tree = new_tree(int(ranking.lengths[seconds[some]].max()))
        sums: Array = _sum_signs(ranking, firsts[some], seconds[some], tree)
        return sums

    tasks = runs(len(firsts), max(_LEAST_TASK_PAIRS, _TASK_STEPS / sample.values.shape[1]))
    signs = np.concatenate(counting_pool.map(count, tasks))
    untied = np.maximum(ranking.untied, 1).astype(float)
    tau: Floats = (signs / np.sqrt(untied[firsts] * untied[seconds])).clip(-1, 1)
    return tau


def warm_up() -> None:
    """Run the kernels with every depth of tree that up to 2^30 rows need."""
    ranking, pair = rank(np.zeros((1, 2), np.float32), Pool()), np.zeros(1, np.intp)
    for bits in (10, 15, 20, 25):
        _sum_signs(ranking, pair[:0], pair[:0], new_tree(1 << bits))


@njit(cache=True, nogil=True)
def _sum_signs(ranking: Ranking, firsts: Indices, seconds: Indices, tree: Tree) -> Array:
    rows = ranking.orders.shape[1]
    ranks, spans = np.empty(rows, np.uint32), np.empty((rows, 2), np.uint32)
    walk, earlier = np.empty(rows, np.uint32), np.empty(rows + 1, np.uint32)
    sums = np.empty(len(firsts), np.int64)
    for pair in range(len(firsts)):
        x, y = firsts[pair], seconds[pair]
        above_x, above_y = ranking.lengths[x], ranking.lengths[y]
        if pair == 0 or y != seconds[pair - 1]:
            _look_up_ranks(ranking.orders[y, :above_y], ranks, spans)
        kept, at_floor_of_y = _walk(ranking.orders[x, :above_x], ranks, walk, earlier)
        inside, rank_sum = _count(walk[:kept], earlier, spans, tree)
        # Against the floor of x, a row counts the rows below it in y less those above it. It may
        # count them among all rows, because pairs above that floor cancel.
        at_floor_of_x = rank_sum + kept * (rows - above_y) - above_x * above_y
        sums[pair] = inside + at_floor_of_x + at_floor_of_y
    return sums


@njit(cache=True, nogil=True)
def _look_up_ranks(order: Array, ranks: Array, spans: Array) -> None:
    """Give each row a rank of its own. One that is `TIED` has its tie's range in `spans`."""
    ranks[:] = _FLOOR
    start = 0
    for stop in range(1, len(order) + 1):
        if stop < len(order) and order[stop] & TIED:
            continue
        if stop == start + 1:
            ranks[order[start]] = start
        else:
            for place in range(start, stop):
                ranks[order[place] & INDEX] = place | TIED
                spans[place, 0], spans[place, 1] = start, stop
        start = stop


@njit(cache=True, nogil=True)
def _walk(order: Array, ranks: Array, walk: Array, earlier: Array) -> tuple[int, int]:
    """List in `walk` the ranks in y of the rows above both floors, in the order of x.

    `earlier` gets how many of them are strictly lower in x than each. Returns their number, and
    the sum of signs between them and the rows that are above the floor of x alone.
    """
    kept = kept_earlier = all_earlier = signs = 0
    for place in range(len(order)):
        entry = order[place]
        own = ranks[entry & INDEX]
        all_earlier = all_earlier if entry & TIED else place
        kept_earlier = kept_earlier if entry & TIED else kept
        walk[np.uint64(kept)], earlier[np.uint64(kept)] = own, kept_earlier
        keep = np.int64(own != _FLOOR)
        signs += (all_earlier & -keep) - kept_earlier
        kept += keep
    earlier[kept] = kept
    return kept, signs


@njit(cache=True, nogil=True)
def _count(walk: Array, earlier: Array, spans: Array, tree: Tree) -> tuple[int, int]:
    """The sum of signs within a walk, and twice the sum of its mid-ranks in y."""
    root = clear(tree)
    signs = rank_sum = start = 0
    while start < len(walk):
        own = np.int64(walk[np.uint64(start)])
        if own < TIED and earlier[np.uint64(start + 1)] != start:
            signs += 2 * count_below(tree, root, own) - start
            rank_sum += 2 * own + 1
            root = insert(tree, root, own)
            start += 1
            continue
        # Rows that tie in x must not see one another: all ask before any is inserted.
        stop = start
        while earlier[np.uint64(stop)] == start:
            own = np.int64(walk[np.uint64(stop)])
            low, high = own, own + 1
            if own >= TIED:
                low, high = np.int64(spans[own & INDEX, 0]), np.int64(spans[own & INDEX, 1])
            signs += count_below(tree, root, low) + count_below(tree, root, high) - start
            rank_sum += low + high
            stop += 1
        for place in range(start, stop):
            root = insert(tree, root, np.int64(walk[np.uint64(place)] & INDEX))
        start = stop
    return signs, rank_sum
