"""Feature flipping: the model's score as groups of features are replaced by their mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.analysis import Part
from pellucid.methods.audit.statistics import kappa, r_squared, varies
from pellucid.methods.cost import forward_seconds
from pellucid.methods.passes import gather, spans, sweep, traces
from pellucid.methods.pool import Pool
from pellucid.model.heads import Head
from pellucid.model.network import Network, Trace


@dataclass(frozen=True, eq=False)
class Bench:
    """The rows that are scored, past the preprocessing, where a mean can stand in a category."""

    network: Network
    head: Head
    wires: Floats
    predicted: Array
    """Of all rows."""
    truth: Array
    """Their labels, or the model's own predictions."""
    means: Floats
    """Of each wire, over all rows."""

    @property
    def can_tell(self) -> bool:
        """Whether there is any score to lose."""
        return varies(self.truth) and varies(self.predicted)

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


def prepare(
    network: Network, head: Head, values: Floats, scored: Indices, truth: Array | None, pool: Pool
) -> Bench:
    """One pass over all rows, for the means, which keeps the `scored` ones."""

    def visit(span: slice) -> Part:
        return gather(read(chunk, trace) for chunk, trace in traces(network, values, span))

    def read(chunk: slice, trace: Trace) -> Part:
        own = scored[slice(*np.searchsorted(scored, [chunk.start, chunk.stop]))] - chunk.start
        wires, predicted = trace.layer(0), head.predict(trace).copy()
        return {"sum": wires.sum(axis=0, dtype=float), "wires": wires[own], "predicted": predicted}

    found = gather(sweep(pool, visit, spans(len(values), forward_seconds(network))))
    against = (found["predicted"] if truth is None else truth)[scored]
    return Bench(
        network, head, found["wires"], found["predicted"], against, found["sum"] / len(values)
    )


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
