"""Kendall's tau for data in which few rows are distinct. Each is run once, and has a weight."""

import numpy as np
from numba import uint64

from pellucid.arrays import Array, Indices
from pellucid.methods.cvt.instructions import NODE_WIDTH, add_to_node
from pellucid.methods.cvt.ranks import INDEX, REPEAT, Ranking, give_levels
from pellucid.methods.cvt.tree import aligned
from pellucid.methods.jit import compiled

_LEAST_ROWS, _LEAST_REPEATS = 256, 4
"""A weighted row costs about as much as three that are not."""
_BITS = NODE_WIDTH.bit_length() - 1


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


@compiled
def untied(ranking: Ranking, weights: Indices) -> Array:
    """How many pairs of all the rows differ in each variable."""
    levels, pairs = np.empty(len(weights), np.uint32), np.empty(len(ranking.lengths), np.int64)
    for variable in range(len(pairs)):
        totals = _totals(ranking, variable, weights, levels)
        pairs[variable] = (weights.sum() ** 2 - (totals * totals).sum()) // 2
    return pairs


def sum_signs(ranking: Ranking, firsts: Indices, seconds: Indices, weights: Indices) -> Array:
    """For each pair of variables, the concordant pairs of all rows less the discordant ones."""
    # In this tree a level's balance, the weight below it less that above it, is one lookup at
    # each depth: a node holds, for each child, the balance of the other children.
    children = np.arange(NODE_WIDTH, dtype=np.int32)
    steps = aligned(np.sign(children - children[:, None]))
    highest = int(ranking.levels[seconds].max(initial=1))
    nodes = [1 + (highest >> shift + _BITS) for shift in range(0, highest.bit_length() or 1, _BITS)]
    starts = NODE_WIDTH * np.cumsum([0, *nodes])
    tree = aligned(np.zeros(starts[-1], np.int32))
    return _sum_signs(ranking, firsts, seconds, weights, tree, starts[:-1], steps)


@compiled
def _sum_signs(
    ranking: Ranking,
    firsts: Indices,
    seconds: Indices,
    weights: Indices,
    tree: Array,
    starts: Indices,
    steps: Array,
) -> Array:
    """Down the order of x, a row is weighed against all rows but those already passed.

    Those that tie with it in x are among them, and cancel in pairs. So the floor is never walked.
    """
    levels, balances = np.empty(len(weights), np.uint32), np.empty(0, np.int64)
    sums = np.empty(len(firsts), np.int64)
    for pair in range(len(firsts)):
        x, y = firsts[pair], seconds[pair]
        if pair == 0 or y != seconds[pair - 1]:
            totals = _totals(ranking, y, weights, levels)
            balances = 2 * np.cumsum(totals) - totals - totals.sum()
        order, tree[:] = ranking.orders[x], 0
        signs, passed = 0, ranking.lengths[x]
        for place in range(passed - 1, -1, -1):
            row = uint64(order[uint64(place)] & INDEX)
            balance = balances[levels[row]]
            for depth in range(len(starts)):
                balance -= tree[uint64(starts[depth] + (levels[row] >> _BITS * depth))]
            signs += weights[row] * balance
            while passed > place and not order[uint64(place)] & REPEAT:
                passed -= 1
                row = uint64(order[uint64(passed)] & INDEX)
                for depth in range(len(starts)):
                    index = levels[row] >> _BITS * depth
                    child = index & NODE_WIDTH - 1
                    node = starts[depth] + index - child
                    add_to_node(tree, node, steps, child * NODE_WIDTH, weights[row])
        sums[pair] = signs
    return sums


@compiled
def _totals(ranking: Ranking, variable: int, weights: Indices, levels: Array) -> Array:
    """Fill in each row's level, and return the weight at each level."""
    give_levels(ranking.orders[variable, : ranking.lengths[variable]], levels)
    totals = np.zeros(ranking.levels[variable] + 1, np.int64)
    for row in range(len(weights)):
        totals[levels[row]] += weights[row]
    return totals
