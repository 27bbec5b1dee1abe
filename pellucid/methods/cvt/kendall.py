"""Kendall's tau-b, exact with ties, for many pairs of variables.

The numerator is the sum over pairs of rows of sign(x - x') sign(y - y'). Walking the rows in the
order of x, a counting tree over the ranks of y tells how many earlier rows are lower and higher.
Pairs with a row at the floor of x or of y have closed forms, so only the rows above both floors,
a quarter for two ReLUs, reach the tree.

Many short ties in x, as rounded measurements have, would make every branch of the walk a guess.
They are walked as if they did not tie, and the pairs within them are then taken off again.
"""

import numpy as np
from numba import int64, uint64

from pellucid.arrays import Array, Floats, Indices, runs
from pellucid.methods.cvt import contingency, pairwise, repeats
from pellucid.methods.cvt.instructions import prefetch
from pellucid.methods.cvt.ranks import INDEX, REPEAT, TIED, Ranking, give_levels, rank
from pellucid.methods.cvt.sample import Sample
from pellucid.methods.cvt.tree import Tree, clear, count_below, insert, new_tree
from pellucid.methods.jit import compiled, inlined
from pellucid.methods.pool import Pool

# What a row is in y: its slot in the tree, or `_SHARED` with the number of its tie, or `_FLOOR`.
_SHARED = 1 << 30
_FLOOR = (1 << 32) - 1
# The columns of a tie in y: its first slot, its next empty one, and the sum of its first and last.
_FIRST, _NEXT, _ENDS = range(3)

_LOOK_AHEAD = 64
_SHORT_TIE = 24
_TASK_STEPS, _MOST_TASK_PAIRS = 1 << 25, 1 << 16
_LEAST_TASK_PAIRS = 96
"""Enough to be worth looking up the ranks of y."""


def kendall(sample: Sample, pool: Pool) -> Floats:
    """Each pair's tau-b; 0 where a variable is constant."""
    ranking_pool, counting_pool = pool.split(0.15)
    ranking = rank(sample.values, ranking_pool)
    (firsts, seconds), weights = sample.pairs, sample.weights
    untied = ranking.untied if weights is None else repeats.untied(ranking, weights)
    untied = np.maximum(untied, 1).astype(float)

    def measure(some: slice) -> Floats:
        x, y = firsts[some].astype(np.intp), seconds[some].astype(np.intp)
        signs = (
            _signs(ranking, x, y) if weights is None else repeats.sum_signs(ranking, x, y, weights)
        )
        tau: Floats = (signs / np.sqrt(untied[x] * untied[y])).clip(-1, 1)
        return tau

    longest = np.clip(_TASK_STEPS / sample.values.shape[1], _LEAST_TASK_PAIRS, _MOST_TASK_PAIRS)
    return np.concatenate(counting_pool.map(measure, runs(len(firsts), longest)))


def warm_up() -> None:
    """Run the kernels with every depth of tree that up to 2^30 rows need."""
    ranking, none = rank(np.zeros((1, 2), np.float32), Pool()), np.zeros(0, np.intp)
    pairwise.sum_signs(ranking, none, none)
    contingency.sum_signs(ranking, none, none)
    repeats.distinct_rows(np.zeros((1 << 10, 1)))
    repeats.untied(ranking, weights := np.ones(2, np.intp))
    repeats.sum_signs(ranking, none, none, weights)
    for bits in (15, 20, 25, 26):
        _sum_signs(ranking, none, none, new_tree(1 << bits))


def _signs(ranking: Ranking, x: Indices, y: Indices) -> Array:
    """The numerators, each by the fastest way."""
    if pairwise.is_faster(ranking, x, y):
        return pairwise.sum_signs(ranking, x, y)
    small, sums = contingency.is_small(ranking, x, y), np.empty(len(x), np.int64)
    sums[small] = contingency.sum_signs(ranking, x[small], y[small])
    sums[~small] = _sum_signs(
        ranking, x[~small], y[~small], new_tree(int(ranking.lengths[y].max()))
    )
    return sums


@compiled
def _sum_signs(ranking: Ranking, firsts: Indices, seconds: Indices, tree: Tree) -> Array:
    rows = ranking.orders.shape[1]
    slots, tie_room = np.empty(rows, np.uint32), np.empty((rows // 2, 3), np.uint32)
    walk, places = np.empty(rows + 1, np.uint32), np.empty(rows + 1, np.uint32)
    heights, depths = np.empty((2, rows), np.int32), np.empty(rows, np.int32)
    sums, ties = np.empty(len(firsts), np.int64), tie_room
    measured = -1
    for pair in range(len(firsts)):
        x, y = firsts[pair], seconds[pair]
        above_x, above_y = ranking.lengths[x], ranking.lengths[y]
        if pair == 0 or y != seconds[pair - 1]:
            ties = _give_slots(ranking.orders[y, :above_y], tree.spacing, slots, tie_room)
        order = ranking.orders[x, :above_x]
        untie = ranking.longest[x] <= _SHORT_TIE and 16 * ranking.levels[x] < 15 * above_x
        flags = 0 if untie else TIED | REPEAT
        kept = _walk(order, flags, slots, walk, places)
        signs, ranks_x, ranks_y = _count(order, flags, walk, places, kept, ties, tree)
        if untie:
            if measured != y:
                measured = y
                give_levels(ranking.orders[y, :above_y], heights[0])
            signs -= _signs_within_ties(order, ranking.longest[x], heights[0], heights[1], depths)
        # Against a floor, a row scores the rows below it less those above it, which its mid-rank
        # tells. That counts the pairs above the floor as well, but once with each sign.
        floor_x = ranks_y + kept * (rows - above_y) - above_x * above_y
        floor_y = ranks_x - kept * above_x
        sums[pair] = signs + floor_x + floor_y
    return sums


@compiled
def _give_slots(order: Array, spacing: int, slots: Array, ties: Array) -> Array:
    """Fill in what each row is in y, and return the part of `ties` that is used."""
    slots[:] = _FLOOR
    tie = -1
    for place in range(len(order)):
        entry, slot = order[place], place * spacing
        if entry & TIED:
            if not entry & REPEAT:
                tie += 1
                ties[tie, _FIRST] = slot
            ties[tie, _ENDS] = ties[tie, _FIRST] + slot
            slot = _SHARED | tie
        slots[entry & INDEX] = slot
    return ties[: tie + 1]


@compiled
def _walk(order: Array, flags: int, slots: Array, walk: Array, places: Array) -> int:
    """List the rows above both floors in the order of x, and return their number.

    `walk` gets what each is in y, with `TIED` if it ties in x; `places` gets its place in x.
    """
    kept = 0
    for place in range(len(order)):
        prefetch(slots, order[uint64(min(place + _LOOK_AHEAD, len(order) - 1))] & INDEX)
        entry = order[place]
        slot = slots[entry & INDEX]
        walk[uint64(kept)], places[uint64(kept)] = slot | entry & TIED & flags, place
        kept += slot != _FLOOR
    walk[kept], places[kept] = _FLOOR, len(order)  # stops the loops of `_count`
    return kept


@compiled
def _count(
    order: Array, flags: int, walk: Array, places: Array, kept: int, ties: Array, tree: Tree
) -> tuple[int, int, int]:
    """The sum of signs within a walk, and twice the sums of its mid-ranks in x and in y.

    Of the `pairs` that differ in x, the earlier row is `lower` in y, `level` with the later one,
    or else higher. Mid-ranks count from the floor, and the lowest is 1/2.
    """
    root = clear(tree)
    for tie in range(len(ties)):
        ties[tie, _NEXT] = ties[tie, _FIRST]
    lower, level, pairs = 0, 0, kept * (kept - 1) // 2
    place_sum = slot_sum = step = 0
    for place in range(kept):
        place_sum += 2 * places[place]
    while True:
        while walk[uint64(step)] < _SHARED:  # tied in neither
            slot = int64(walk[uint64(step)])
            lower += count_below(tree, root, slot)
            root = insert(tree, root, slot)
            slot_sum += 2 * slot
            step += 1
        if step == kept:
            signs = 2 * lower + level // tree.spacing - pairs
            return signs, place_sum + kept, slot_sum // tree.spacing + kept

        # Rows that tie in x must not see one another: all ask before any is inserted.
        first, last = _tie_around(order, flags & REPEAT, places[uint64(step)])
        start = step
        while places[uint64(step)] <= last:
            entry = walk[uint64(step)]
            slot = entry & INDEX
            if entry & _SHARED:
                level += int64(ties[slot, _NEXT] - ties[slot, _FIRST])
                slot_sum += ties[slot, _ENDS]
                slot = int64(ties[slot, _FIRST])
            else:
                slot_sum += 2 * slot
            lower += count_below(tree, root, slot)
            place_sum += first + last - 2 * places[uint64(step)]
            step += 1
        pairs -= (step - start) * (step - start - 1) // 2
        for again in range(start, step):
            entry = walk[uint64(again)]
            slot = tie = entry & INDEX
            if entry & _SHARED:
                slot = int64(ties[tie, _NEXT])
                ties[tie, _NEXT] += tree.spacing
            root = insert(tree, root, slot)


@compiled
def _signs_within_ties(
    order: Array, longest: int, heights: Array, in_order: Array, depths: Array
) -> int:
    """The sum of signs in y over the pairs that tie in x, one vector pass for each distance."""
    depth = total = 0
    for place in range(len(order)):
        depth = (depth + 1) * ((order[place] & REPEAT) != 0)
        in_order[place], depths[place] = heights[order[place] & INDEX], depth
    for distance in range(1, longest):
        later, deep = in_order[distance:], depths[distance:]
        for place in range(len(order) - distance):
            sign = (later[place] > in_order[place]) - (later[place] < in_order[place])
            total += sign if deep[place] >= distance else 0
    return total


@inlined
def _tie_around(order: Array, repeat: int, place: int) -> tuple[int, int]:
    """The first and the last place that have the same value as this one."""
    first = last = int64(place)
    while order[uint64(first)] & repeat:
        first -= 1
    while last + 1 < len(order) and order[uint64(last + 1)] & repeat:
        last += 1
    return first, last
