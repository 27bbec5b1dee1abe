"""Kendall's tau for data in which few rows are distinct. Each is run once, and has a weight."""

import numpy as np
from numba import uint64

from pellucid.arrays import Array, Indices, runs
from pellucid.methods.cvt import room
from pellucid.methods.cvt.instructions import NODE_WIDTH, add_to_node, aligned
from pellucid.methods.cvt.ranks import TASK_VALUES, Ranked, arrange
from pellucid.methods.jit import compiled
from pellucid.methods.pool import Pool

_LEAST_ROWS, _LEAST_REPEATS = 256, 4
"""A weighted row costs about as much as three that are not."""
_BITS = NODE_WIDTH.bit_length() - 1
Weighed = tuple[Indices, Array]
"""The weights, and each row's balance in each variable: the weight below it less that above."""


def distinct_rows(values: Array) -> tuple[Indices, Indices] | None:
    """Where each distinct row first is and how often it occurs, or None if they are too many."""
    if len(values) < _LEAST_ROWS:
        return None
    words = np.ascontiguousarray(values, float).view(np.uint64)
    words.flags.writeable = False  # as mapped rows are, so that one compiled kernel serves both
    firsts, counts = _tally(words, len(values) // _LEAST_REPEATS)
    return (firsts, counts) if len(firsts) else None


@compiled
def _tally(words: Array, most: int) -> tuple[Indices, Indices]:
    table = np.full(2 * most + 1, -1, np.int32)
    firsts, counts, found = np.empty(most, np.intp), np.zeros(most, np.intp), 0
    for row in range(len(words)):
        digest = uint64(0)
        for word in words[row]:
            digest = (digest ^ word ^ word >> uint64(32)) * uint64(0x9E3779B97F4A7C15)
            digest ^= digest >> uint64(29)
        slot = np.intp(digest % uint64(len(table)))
        while table[slot] >= 0:
            other, differing = words[firsts[table[slot]]], uint64(0)
            for column in range(len(other)):
                differing |= other[column] ^ words[row, column]
            if not differing:
                break
            slot = (slot + 1) % len(table)
        if table[slot] < 0:
            if found == most:
                return firsts[:0], counts[:0]
            table[slot], firsts[found] = found, row
            found += 1
        counts[table[slot]] += 1
    return firsts[:found], counts[:found]


def weigh(ranking: Ranked, weights: Indices, pool: Pool) -> Weighed:
    """`ranking.untied` becomes that of all the rows."""
    balances = room.empty(ranking.ranks.shape, np.int32)

    def weigh_some(some: slice) -> None:
        for variable, ranks in enumerate(ranking.ranks[some], some.start):
            totals = np.bincount(ranks, weights).astype(np.int64)
            reached = totals.cumsum()
            balances[variable] = (2 * reached - totals - reached[-1])[ranks]
            ranking.untied[variable] = totals @ (reached - totals)

    pool.map(weigh_some, runs(len(balances), TASK_VALUES / len(weights)))
    return weights, balances


def sum_signs(ranking: Ranked, firsts: Indices, seconds: Indices, weighed: Weighed) -> Array:
    """For each pair of variables, the concordant pairs of all rows less the discordant ones."""
    # In this tree a rank's balance is one lookup at each depth: a node holds, for each child, the
    # balance of the other children.
    children, steps = np.arange(NODE_WIDTH), aligned(NODE_WIDTH**2, np.int32)
    steps[:] = np.sign(children - children[:, None]).ravel()
    highest = int(ranking.lengths[firsts].max(initial=1))
    nodes = [1 + (highest >> shift + _BITS) for shift in range(0, highest.bit_length(), _BITS)]
    starts = NODE_WIDTH * np.cumsum([0, *nodes])
    tree = aligned(starts[-1], np.int32), starts[:-1], steps
    return _sum_signs(ranking, firsts, seconds, weighed, tree)


@compiled
def _sum_signs(
    ranking: Ranked, firsts: Indices, seconds: Indices, weighed: Weighed, parts: tuple[Array, ...]
) -> Array:
    """Down the order of y, a row is weighed in x against all rows but those already passed.

    Those that tie with it in y are among them, and cancel in pairs. So the floor is never walked.
    """
    (weights, balances), (tree, starts, steps) = weighed, parts
    ranks, sums = ranking.ranks, np.empty(len(firsts), np.int64)
    order, sizes = np.empty(len(weights) + 1, np.uint32), np.empty(len(weights) + 1, np.uint32)
    for pair in range(len(firsts)):
        x, y, balance_of = ranks[firsts[pair]], ranks[seconds[pair]], balances[firsts[pair]]
        if pair == 0 or seconds[pair] != seconds[pair - 1]:
            arrange(y, order, sizes)
        signs = tree[:] = 0
        last = ranking.lengths[seconds[pair]]
        while last:
            first = y[order[uint64(last)]] - last
            for place in range(uint64(first), uint64(last + 1)):
                row = order[place]
                balance = balance_of[row]
                for depth in range(len(starts)):
                    balance -= tree[uint64(starts[depth] + (x[row] >> 1 + _BITS * depth))]
                signs += weights[row] * balance
            for place in range(uint64(first), uint64(last + 1)):
                row = order[place]
                for depth in range(len(starts)):
                    index = x[row] >> 1 + _BITS * depth
                    child = index & NODE_WIDTH - 1
                    node = starts[depth] + index - child
                    add_to_node(tree, node, steps, child * NODE_WIDTH, weights[row])
            last = first - 1
        sums[pair] = signs
    return sums
