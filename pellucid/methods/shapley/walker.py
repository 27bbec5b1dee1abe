"""Runs pairs of walks (see `kernel`) from reference rows to an explained row."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.shapley.game import Game
from pellucid.methods.shapley.kernel import draw
from pellucid.methods.shapley.mixers import Columns, Sums
from pellucid.methods.shapley.tally import tally

_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Walker:
    """Its random numbers come from the row's values and the seed alone."""

    game: Game
    mixer: Columns | Sums
    row: Floats
    described: Floats
    """The row as the mixer takes it."""
    end: Floats
    """Its score and level."""
    random: Array

    def walk(self, strata: Indices, guesses: Floats, totals: Floats) -> None:
        """`tally` one more pair for each of `strata`."""
        game = self.game
        picks, orders, lengths = _draw(game, self.random, self.row, strata)
        starts = game.starts.take(picks, axis=1)
        if isinstance(self.mixer, Columns):
            reference = game.reference
        elif game.single:
            reference = game.described
        else:
            reference, picks = self.mixer.describe(game.reference[picks]), np.arange(len(picks))
        inner = _read(game, self.mixer, self.described, reference, picks, orders, lengths)
        tally((inner, starts, self.end), (strata, orders, lengths), guesses, totals)


def walkers(game: Game, rows: Floats, ends: Floats, seed: int) -> list[Walker]:
    """One for each row, given their `Game.run`."""
    randoms = np.array([[seed << 32 | crc32(row.tobytes())] for row in rows], np.uint64)
    mixer, described = _checked(game, rows, ends[1, 0], randoms[0].copy())
    return [
        Walker(game, mixer, *own)
        for own in zip(rows, described, ends.T.copy(), randoms, strict=True)
    ]


def _checked(
    game: Game, rows: Floats, level: float, random: Array
) -> tuple[Columns | Sums, Floats]:
    """The shortcut, if it suits the rows and gives what the model does on pairs of the first."""
    if shortcut := game.shortcut:
        picks, *walks = _draw(game, random, rows[0], np.array([0, game.strata - 1]))
        described = shortcut.describe(np.vstack([game.reference[picks], rows]))
        fast = _read(game, shortcut, described[2], described, np.arange(2), *walks)[1]
        slow = _read(game, game.columns, rows[0], game.reference, picks, *walks)[1]
        close = np.abs(fast - slow) <= _TOLERANCE * np.abs(slow).max(initial=abs(level))
        if close.all() and shortcut.suits(described):
            return shortcut, described[2:]
    return game.columns, rows


def _draw(
    game: Game, random: Array, row: Floats, strata: Indices
) -> tuple[Indices, Indices, Indices]:
    ranked = game.order, game.edges, strata
    return draw(random, row, game.reference, game.owners, *ranked, len(game.players))


def _read(game: Game, mixer: Columns | Sums, *pairs: Array) -> Floats:
    return game.read(mixer.mix(*pairs)) if pairs[-1].max() > 1 else np.empty((2, 0))
