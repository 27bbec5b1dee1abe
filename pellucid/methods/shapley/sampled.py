"""Shapley values from random orders of the players, with their standard errors.

The reference rows are cut into strata, each a single row unless there are many. A round draws
about one pair of walks (see `kernel`) for each stratum, every one with an order of its own.
Estimates of one stratum are uncorrelated and have one mean, so their spread gives the error.

Rounds are played in waves. A wave gives more pairs to the strata that have been noisy, but each
stratum's mean in it counts for the wave's number of rounds, so that this choice brings no bias.
"""

import math
from zlib import crc32

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.analysis import Progress
from pellucid.methods.shapley.cost import Plan
from pellucid.methods.shapley.game import Game
from pellucid.methods.shapley.kernel import draw
from pellucid.methods.shapley.mixers import Columns, Sums
from pellucid.methods.shapley.tally import RISE, SQUARE, SUM, tally

_LARGEST_RISE = 6.0
_TOLERANCE = 1e-4


class Sampler:
    """The work on one row. Its random numbers come from the row's values and the seed alone."""

    def __init__(self, game: Game, plan: Plan, row: Floats, end: Floats, seed: int) -> None:
        self._game, self._plan, self._row, self._end = game, plan, row, end
        self._random = np.array([seed << 32 | crc32(row.tobytes())], np.uint64)
        self._single = plan.strata == len(game.reference)
        self._totals = np.zeros((plan.strata, len(game.players), 3))
        self._pairs, self._rounds = np.zeros((plan.strata, 1), np.int64), 0
        self._sums = np.zeros((plan.strata, len(game.players)))
        self._noise = np.zeros((plan.strata, 1))
        """Over the waves: each one's mean times its rounds, and what that does to a variance."""
        self._mixer = self._checked(game.shortcut)
        self._described = self._mixer.describe(row[None])[0]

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
        if not self._single:
            # A column may differ only in a few rows that were not drawn. Allow for one of them.
            one = ((sizes > 1) * shares * squares / self._pairs).sum() / self._pairs.sum() ** 2
            variances += one * self._game.varied(self._row)
        return contributions, np.sqrt(variances)

    def _play(self, rounds: int, needs: Floats, progress: Progress) -> None:
        game, guesses, before = self._game, self._guesses(), self._totals[..., SUM].copy()
        counts = np.maximum(np.rint(rounds * needs / needs.mean()), 1).astype(np.int64)
        ends, step = counts.cumsum(), max(1, game.batch // (2 * len(game.players)))
        for start in range(0, ends[-1], step):
            progress((self._rounds + rounds * start / ends[-1]) / self._plan.most_rounds)
            strata = ends.searchsorted(np.arange(start, min(start + step, ends[-1])), "right")
            picks, orders, lengths = self._draw(self._random, strata)
            starts = game.starts.take(picks, axis=1)
            if self._mixer is game.columns:
                reference = game.reference
            elif self._single:
                reference = game.described
            else:
                reference = self._mixer.describe(game.reference[picks])
                picks = np.arange(len(picks))
            inner = self._read(self._mixer, self._described, reference, picks, orders, lengths)
            tally((inner, starts, self._end), (strata, orders, lengths), guesses, self._totals)
        self._sums += (self._totals[..., SUM] - before) * (rounds / counts)
        self._noise += rounds**2 / counts
        self._pairs += counts
        self._rounds += rounds

    def _draw(self, random: Array, strata: Indices) -> tuple[Indices, Indices, Indices]:
        game = self._game
        return draw(
            random,
            self._row,
            game.reference,
            game.owners,
            game.order,
            game.edges,
            strata,
            len(game.players),
        )

    def _read(self, mixer: Columns | Sums, *pairs: Array) -> Floats:
        return self._game.read(mixer.mix(*pairs)) if pairs[-1].max() > 1 else np.empty((2, 0))

    def _guesses(self) -> Floats:
        """For the control variate, where the next rounds meet the same rows as those so far."""
        if not (self._rounds and self._single and self._game.score.squashed):
            return np.empty((self._plan.strata, 0, 2))
        rises = np.clip(self._totals[..., RISE] / self._pairs, -_LARGEST_RISE, _LARGEST_RISE)
        return np.stack([np.exp(rises), rises**2], axis=-1)

    def _checked(self, shortcut: Sums | None) -> Columns | Sums:
        """The shortcut, if it gives what the whole model does on a pair of this row's."""
        game, plain = self._game, self._game.columns
        if shortcut is None:
            return plain
        picks, *walks = self._draw(self._random.copy(), np.array([0, self._plan.strata - 1]))
        described = shortcut.describe(np.vstack([game.reference[picks], self._row]))
        fast = self._read(shortcut, described[2], described, np.arange(2), *walks)[1]
        slow = self._read(plain, self._row, game.reference, picks, *walks)[1]
        close = np.abs(fast - slow) <= _TOLERANCE * np.abs(slow).max(initial=abs(self._end[1]))
        return shortcut if close.all() and shortcut.suits(described) else plain
