"""Shapley values from the worth of every coalition."""

from functools import lru_cache
from math import comb

import numpy as np

from pellucid.arrays import Floats, runs
from pellucid.methods.analysis import Progress
from pellucid.methods.shapley.game import Game


def enumerate_all(game: Game, row: Floats, progress: Progress) -> Floats:
    """The contribution of each player. One that changes no reference row is left out, with 0."""
    same = (game.reference == row) | (np.isnan(game.reference) & np.isnan(row))
    playing = np.setdiff1d(game.owners[~same.all(axis=0)], len(game.players))
    bits = np.zeros(len(game.players) + 1, np.int64)
    bits[playing] = 1 << np.arange(len(playing))

    worth = np.zeros(1 << len(playing))
    for part in runs(len(worth), game.batch / len(game.reference)):
        progress(part.start / len(worth))
        taken = np.arange(part.start, part.stop)[:, None, None] & bits[game.owners] > 0
        for rows in runs(len(game.reference), game.batch):
            mixed = np.where(taken, row, game.reference[rows]).reshape(-1, len(row))
            scores = game.read(game.columns.run(mixed))[0]
            worth[part] += scores.reshape(len(taken), -1).sum(axis=1)

    contributions = np.zeros(len(game.players))
    for bit, player in enumerate(playing):
        halves = worth.reshape(-1, 2, 1 << bit)
        gains = (halves[:, 1] - halves[:, 0]).ravel()
        contributions[player] = (gains * _weights(len(playing))).sum() / len(game.reference)
    return contributions


@lru_cache(maxsize=4)
def _weights(players: int) -> Floats:
    """How often each coalition of the other players comes before a player."""
    by_size = np.array([1 / (players * comb(players - 1, size)) for size in range(players)])
    weights: Floats = by_size[np.bitwise_count(np.arange(1 << (players - 1)))]
    return weights
