"""One score against one set of reference rows."""

from functools import cached_property

import numpy as np

from pellucid.arrays import Array, Floats, Indices, runs
from pellucid.methods.shapley.mixers import Sums, columns_to
from pellucid.methods.shapley.players import Players
from pellucid.methods.shapley.scores import Score
from pellucid.model.network import Network

_BATCH_VALUES = 3 << 18
_BY_SCORE = 0.25
"""The share of the strata that is placed by the gaps between scores, and not by rank."""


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

    def __init__(
        self, network: Network, players: Players, score: Score, reference: Floats, strata: int
    ) -> None:
        super().__init__(network, players, score)
        used = [column.used for column in network.columns]
        self.owners = np.where(used, players.owners, len(players))
        """Each raw column's player; one past the last for a column that is never read."""
        self.reference, self.starts = reference, self.run(reference)
        self.order = np.argsort(self.starts[1], kind="stable")
        """The reference rows by rising score."""
        self.strata, self.single = strata, strata == len(reference)
        """How many strata there are, and whether each is one row."""
        self.pairs = max(1, self.batch // (2 * len(players)))
        """How many pairs of walks to run at a time."""
        self.base = float(self.starts[0].mean())

    @cached_property
    def edges(self) -> Indices:
        """Where each stratum starts in `order`, and the last one ends."""
        if self.single:
            return np.arange(self.strata + 1)
        return _edges(self.starts[0, self.order], self.strata)

    def varied(self, row: Floats) -> Array:
        """Which players differ between a row and any of the reference rows."""
        differs = (self._extremes != row).any(axis=0)
        return np.bincount(self.owners, differs, len(self.players) + 1)[:-1] > 0

    @cached_property
    def _extremes(self) -> Floats:
        return np.array([self.reference.min(axis=0), self.reference.max(axis=0)])

    @cached_property
    def shortcut(self) -> Sums | None:
        """Running sums, if they suit the extremes of the reference rows."""
        sums = self.columns.shortcut
        extremes = np.array([np.fmin.reduce(self.reference), np.fmax.reduce(self.reference)])
        return sums if sums and sums.suits(sums.describe(extremes)) else None

    @cached_property
    def described(self) -> Floats:
        """The reference rows as the fastest mixer takes them."""
        return self.shortcut.describe(self.reference) if self.shortcut else self.reference


def _edges(scores: Floats, strata: int) -> Indices:
    """Strata are smaller where sorted scores are far apart, by Dalenius and Hodges's rule.

    An outlier then has its own. Among others it could be missed, with no sign in the errors.
    """
    places, gaps = np.arange(strata + 1), np.sqrt(np.abs(np.diff(scores, prepend=scores[0])))
    by_rank = np.arange(len(scores)) / len(scores)
    by_score = np.nan_to_num(gaps.cumsum() / gaps.sum()) if gaps.any() else by_rank
    wanted = (by_rank + _BY_SCORE * (by_score - by_rank)).searchsorted(places / strata)
    return places + np.minimum(np.maximum.accumulate(wanted - places), len(scores) - strata)
