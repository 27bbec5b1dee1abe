"""One score against one set of reference rows."""

from functools import cached_property

import numpy as np

from pellucid.arrays import Floats, runs
from pellucid.methods.shapley.mixers import Sums, columns_to
from pellucid.methods.shapley.players import Players
from pellucid.methods.shapley.scores import Score
from pellucid.model.network import Network

_BATCH_VALUES = 3 << 18


class Scorer:
    """Computes one score."""

    def __init__(self, network: Network, players: Players, score: Score) -> None:
        self.players, self.score = players, score
        self.columns = columns_to(network, score.cells, players.owners)
        self._places = self.columns.places(score.cells)
        self.batch = max(16, _BATCH_VALUES // network.trace_width)
        """How many rows to run at a time."""

    def read(self, wanted: Floats) -> Floats:
        """[2, rows]: the scores and the levels, from what a mixer gives."""
        levels = self.score.level(wanted.T[self._places])
        with np.errstate(over="ignore"):
            return np.array([self.score.of(levels), levels], float)

    def run(self, values: Floats) -> Floats:
        """`read` for any number of `Rows.values`."""
        parts = runs(len(values), self.batch)
        return np.hstack([self.read(self.columns.run(values[part])) for part in parts])


class Game(Scorer):
    """A coalition's worth is the mean score of the reference rows, with its columns from a row."""

    def __init__(self, network: Network, players: Players, score: Score, reference: Floats) -> None:
        super().__init__(network, players, score)
        used = [column.used for column in network.columns]
        self.owners = np.where(used, players.owners, len(players))
        """Each raw column's player; one past the last for a column that is never read."""
        self.reference, self.starts = reference, self.run(reference)
        self.order = np.argsort(self.starts[1], kind="stable")
        """The reference rows by rising score."""
        self.base = float(self.starts[0].mean())

    @cached_property
    def shortcut(self) -> Sums | None:
        """Running sums, if they suit the extremes of the reference rows."""
        sums = self.columns.shortcut
        extremes = np.array([np.fmin.reduce(self.reference), np.fmax.reduce(self.reference)])
        return sums if sums and sums.suits(sums.describe(extremes)) else None

    @cached_property
    def described(self) -> Floats:
        """The reference rows as the fastest mixer takes them."""
        return (self.shortcut or self.columns).describe(self.reference)
