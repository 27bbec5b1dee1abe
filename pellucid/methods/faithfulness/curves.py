"""Feature flipping: the model's score as groups of features are replaced by their mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.audit.statistics import kappa, r_squared
from pellucid.methods.passes import sweep
from pellucid.methods.pool import Pool
from pellucid.model.heads import Head
from pellucid.model.network import Network


@dataclass(frozen=True, eq=False)
class Bench:
    """The rows that are scored, past the preprocessing, where a mean can stand in a category."""

    network: Network
    head: Head
    wires: Floats
    truth: Array
    """Their labels, or the model's own predictions."""
    means: Floats
    """Of each wire, over all rows."""

    @cached_property
    def wire_groups(self) -> Indices:
        return wire_groups(self.network)

    def score(self, removed: frozenset[int]) -> float | None:
        gone = np.isin(self.wire_groups, list(removed))
        kept, fill = (~gone).astype(self.wires.dtype), (self.means * gone).astype(self.wires.dtype)
        predicted = [
            self.head.predict(self.network.run_wires(self.wires[chunk] * kept + fill))
            for chunk in self.network.chunks(len(self.wires))
        ]
        measure = r_squared if self.head.classes is None else kappa
        return measure(self.truth, np.concatenate(predicted))

    def curves(self, orders: Sequence[Indices], removed: Sequence[int], pool: Pool) -> Floats:
        """[orders, removed]. Orders that have taken the same features away share a run."""
        points = [[frozenset(order[:count].tolist()) for count in removed] for order in orders]
        distinct = list(dict.fromkeys(point for curve in points for point in curve))
        scores = dict(zip(distinct, sweep(pool, self.score, distinct), strict=True))
        return np.array([[scores[point] for point in curve] for curve in points])


def wire_groups(network: Network) -> Indices:
    """The group of each wire."""
    by_feature = np.empty(len(network.features), np.intp)
    for index, group in enumerate(network.groups):
        by_feature[list(group.features)] = index
    return by_feature[network.wires]


def removal_counts(groups: int, steps: int) -> list[int]:
    """From 0 to `groups`. Steps start at one feature and widen, as a good curve falls early."""
    taken = np.arange(min(steps, groups) + 1)
    counts: list[int] = (taken + (groups - taken[-1]) * taken**3 // taken[-1] ** 3).tolist()
    return counts
