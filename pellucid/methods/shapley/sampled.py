"""Shapley values from random orders of the players, with their standard errors.

The reference rows are cut into strata, each a single row unless there are many. A round draws
about one pair of walks (see `kernel`) for each stratum, every one with an order of its own.
Estimates of one stratum are uncorrelated and have one mean, so their spread gives the error.

Rounds are played in waves. A wave gives more pairs to the strata that have been noisy, but each
stratum's mean in it counts for the wave's number of rounds, so that this choice brings no bias.
"""

import math

import numpy as np

from pellucid.arrays import Floats
from pellucid.methods.analysis import Progress
from pellucid.methods.shapley.cost import Plan
from pellucid.methods.shapley.tally import RISE, SQUARE, SUM
from pellucid.methods.shapley.walker import Walker

_LARGEST_RISE = 6.0


class Sampler:
    """The work on one row."""

    def __init__(self, walker: Walker, plan: Plan) -> None:
        game = walker.game
        self._walker, self._game, self._plan = walker, game, plan
        self._totals = np.zeros((plan.strata, len(game.players), 3))
        self._pairs, self._rounds = np.zeros((plan.strata, 1), np.int64), 0
        self._sums = np.zeros((plan.strata, len(game.players)))
        self._noise = np.zeros((plan.strata, 1))
        """Over the waves: each one's mean times its rounds, and what that does to a variance."""

    def run(self, error: float, progress: Progress) -> tuple[Floats, Floats]:
        """The contributions and their standard errors."""
        plan, sizes = self._plan, np.diff(self._game.edges)[:, None]
        shares = sizes / sizes.sum()
        even = np.ones((plan.strata, 1))
        self._play(plan.least_rounds // 2, even, progress)
        wanted, needs = plan.least_rounds, even
        while wanted > self._rounds:
            self._play(wanted - self._rounds, needs, progress)
            sums, squares = self._totals[..., SUM], self._totals[..., SQUARE]
            spreads = shares**2 * np.maximum(squares - sums**2 / self._pairs, 0) / (self._pairs - 1)
            contributions = (shares * self._sums).sum(axis=0) / self._rounds
            variances = (spreads * self._noise).sum(axis=0) / self._rounds**2
            needs = spreads.sum(axis=1, keepdims=True)
            needs = np.sqrt(needs + needs.mean() / self._rounds)  # a few pairs can be quiet by luck
            # Noise adds its own variance to the sum of squares.
            allowed = error**2 * max((contributions**2 - variances).sum(), 1e-300)
            if (excess := variances.sum() / allowed) > 1:
                # The first rounds are the noisiest, so the first forecast is too high.
                growth = min(excess, 8) ** (0.8 if self._rounds == plan.least_rounds else 1)
                wanted = min(math.ceil(self._rounds * growth), plan.most_rounds)
        if not self._game.single:
            # A column may differ only in a few rows that were not drawn. Allow for one of them.
            one = ((sizes > 1) * shares * squares / self._pairs).sum() / self._pairs.sum() ** 2
            variances += one * self._game.varied(self._walker.row)
        return contributions, np.sqrt(variances)

    def _play(self, rounds: int, needs: Floats, progress: Progress) -> None:
        guesses, before = self._guesses(), self._totals[..., SUM].copy()
        counts = np.maximum(np.rint(rounds * needs / needs.mean()), 1).astype(np.int64)
        ends, step = counts.cumsum(), self._game.pairs
        for start in range(0, ends[-1], step):
            progress((self._rounds + rounds * start / ends[-1]) / self._plan.most_rounds)
            strata = ends.searchsorted(np.arange(start, min(start + step, ends[-1])), "right")
            self._walker.walk(strata, guesses, self._totals)
        self._sums += (self._totals[..., SUM] - before) * (rounds / counts)
        self._noise += rounds**2 / counts
        self._pairs += counts
        self._rounds += rounds

    def _guesses(self) -> Floats:
        """For the control variate, where the next rounds meet the same rows as those so far."""
        if not (self._rounds and self._game.single and self._game.score.squashed):
            return np.empty((self._plan.strata, 0, 2))
        rises = np.clip(self._totals[..., RISE] / self._pairs, -_LARGEST_RISE, _LARGEST_RISE)
        return np.stack([np.exp(rises), rises**2], axis=-1)
