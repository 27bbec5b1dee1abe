"""From the scores along pairs of walks to estimates of the Shapley values.

A walk credits each player with the change in the score at its own step.
"""

from typing import Any

import numpy as np
from numba import uint64

from pellucid.arrays import Floats, Indices
from pellucid.methods.fcp.simd import LANES, add_product, load, store, zeros
from pellucid.methods.jit import borrowing, compiled, inlined, intrinsic

SUM, SQUARE, RISE = range(3)
"""The totals: of estimates, of their squares, and of changes in the score's level."""
ODDS, SHARE = range(2)
"""The guesses: the factor by which a player multiplies the odds, and its weight."""

_STRENGTH = 0.85
"""Of the control variate; about what least squares gives on trained classifiers."""


@intrinsic
def _divide(_: Any, above: Any, below: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fdiv(*arguments)

    return above(above, below), write


@compiled
def tally(
    scores: tuple[Floats, Floats, Floats],
    pairs: tuple[Indices, Indices, Indices],
    guesses: Floats,
    totals: Floats,
) -> None:
    """Add the pairs (strata, orders, lengths) to `totals` [stratum, player, 3].

    `scores` holds scores and their levels: [2, lines] for the lines, [2, pairs] for the reference
    rows and [2] for the explained row. `guesses` is [stratum, player, 2], or has no players.
    """
    room = (pairs[1].shape[1] // LANES + 1) * LANES
    passed = (np.arange(2 * room) < room).astype(np.float32)
    singles = np.ones((4, room + 1), np.float32)
    _tally(scores, pairs, guesses, totals, np.empty((4, room + 1)), singles, passed)


@borrowing
def _tally(
    scores: tuple[Floats, Floats, Floats],
    pairs: tuple[Indices, Indices, Indices],
    guesses: Floats,
    totals: Floats,
    doubles: Floats,
    singles: Floats,
    passed: Floats,
) -> None:
    (inner, starts, end), (strata, orders, lengths) = scores, pairs
    forwards, backwards, levels, estimate = doubles[0], doubles[1], doubles[2], doubles[3]
    line = 0
    for pair in range(len(strata)):
        n, order = lengths[pair], orders[pair]
        guess, total = guesses[strata[pair]], totals[strata[pair]]
        if not n:
            continue
        forwards[0] = backwards[n] = starts[0, pair]
        backwards[0] = forwards[n] = end[0]
        levels[0], levels[n] = starts[1, pair] - end[1], end[1] - starts[1, pair]
        for k in range(1, n):
            here, at = uint64(k), uint64(line + 2 * k - 2)
            forwards[here], backwards[here] = inner[0, at], inner[0, at + uint64(1)]
            levels[here] = inner[1, at] - inner[1, at + uint64(1)]
        line += 2 * (n - 1)
        for i in range(n):
            after = uint64(i + 1)
            estimate[i] = forwards[after] - forwards[i] + backwards[i] - backwards[after]
        if len(guess) and n > 2:
            _smooth(forwards, backwards, order, n, guess, singles, passed, estimate)
        for i in range(n):
            player, value = uint64(order[i]), estimate[i] / 2
            total[player, SUM] += value
            total[player, SQUARE] += value * value
            total[player, RISE] += (levels[uint64(i + 1)] - levels[i]) / 2


@inlined
def _smooth(
    forwards: Floats,
    backwards: Floats,
    order: Indices,
    n: int,
    guess: Floats,
    singles: Floats,
    passed: Floats,
    estimate: Floats,
) -> None:
    """A control variate for probabilities, which a walk credits to whoever crosses the steep part.

    Say that a player multiplies the odds by e. At a point with probability p = 1 - q, it would
    add h = (e - 1)pq / (q + pe), or has added (e - 1)pq / (p + qe). The mean of h over all n + 1
    points has the same expectation as a blend of h at the two ends of the player's own step,
    whatever e is. Adding the one and taking away the other therefore brings no bias. What that
    adds to the total is given back in fixed shares.
    """
    factors, changes, ps, rs = singles[0], singles[1], singles[2], singles[3]
    room, one, ones = len(passed) // 2, np.float32(1), load(passed, 0)
    for i in range(n):
        factors[i] = guess[uint64(order[i]), ODDS]
    for k in range(n + 1):
        ps[k], rs[k] = forwards[k], 1 - backwards[k]
    for lane in range(0, n, LANES):
        slack, total = add_product(ones, -one, load(factors, lane)), zeros(ps)
        for k in range(n + 1):
            turned = add_product(zeros(ps), load(passed, room - k + lane), slack)
            for p in (ps[k], rs[k]):
                below = add_product(add_product(ones, -p, slack), p + p - one, turned)
                total = add_product(total, p * (one - p), _divide(ones, below))
        store(changes, lane, total)
    for i in range(n):
        e, after = factors[i], uint64(i + 1)
        early = _added(ps[i], e) + _added(rs[i], e)
        late = _added(one - ps[after], e) + _added(one - rs[after], e)
        own = np.float32(n - i) * early + np.float32(i + 1) * late
        changes[i] = (e - one) * (changes[i] - own)
    gap, shares, strength = 0.0, 1e-300, _STRENGTH / (n + 1)
    for i in range(n):
        gap += changes[i]
        shares += guess[uint64(order[i]), SHARE]
    gap /= shares
    for i in range(n):
        estimate[i] += strength * (changes[i] - gap * guess[uint64(order[i]), SHARE])


@inlined
def _added(p: Any, e: Any) -> Any:
    q = np.float32(1) - p
    return p * q / (q + p * e)
