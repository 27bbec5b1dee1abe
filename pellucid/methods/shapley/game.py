"""One score against one set of reference rows."""

from functools import cached_property

import numpy as np

from pellucid.arrays import Floats
from pellucid.methods.shapley.mixers import Sums, columns_to
from pellucid.methods.shapley.players import Players
from pellucid.methods.shapley.scores import Score
from pellucid.model.network import Network

_BATCH_VALUES = 3 << 18


class Game:
    """A coalition's worth is the mean score of the reference rows, with its columns from a row."""

    def __init__(self, network: Network, players: Players, score: Score, reference: Floats) -> None:
        self.players, self.score = players, score
        self.columns = columns_to(network, score.cells, players.owners)
        self._places = self.columns.places(score.cells)
        self.batch = max(16, _BATCH_VALUES // network.trace_width)
        """How many mixed rows to run at a time."""
        used = [column.used for column in network.columns]
        self.owners = np.where(used, players.owners, len(players))
        """Each raw column's player; one past the last for a column that is never read."""

        chunks = network.chunks(len(reference))
        scores = np.hstack([self.read(self.columns.run(reference[chunk])) for chunk in chunks])
        order = np.argsort(scores[1], kind="stable")
        self.reference, self.starts = reference[order], scores.take(order, axis=1)
        """The reference rows by rising score, and what `read` gives for them."""
        self.base = float(self.starts[0].mean())

    def read(self, wanted: Floats) -> Floats:
        """[2, rows]: the scores and the levels, from what a mixer gives."""
        levels = self.score.level(wanted.T[self._places])
        return np.array([self.score.of(levels), levels], float)

    @cached_property
    def shortcut(self) -> Sums | None:
        """Running sums, if they suit the reference rows that hold each column's extremes."""
        if sums := self.columns.shortcut:
            sizes = np.abs(np.nan_to_num(self.reference))
            extremes = self.reference[np.unique(sizes.argmax(axis=0))]
            return sums if sums.suits(sums.describe(extremes)) else None
        return None

    @cached_property
    def described(self) -> Floats:
        """The reference rows as the fastest mixer takes them."""
        return (self.shortcut or self.columns).describe(self.reference)
