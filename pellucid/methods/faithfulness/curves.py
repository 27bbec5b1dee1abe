"""Feature flipping: the model's score as groups of features are replaced by their mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.audit.statistics import kappa, r_squared
from pellucid.methods.pool import Pool
from pellucid.model.emit import Evaluator
from pellucid.model.heads import Head
from pellucid.model.network import Network, Trace

_PART_ROWS, _RARER_ROWS = 1000, 100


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
    predict: "Predictor"

    def part(self, index: int, parts: int) -> "Bench":
        """One of some equal parts of the rows, each with the outcomes in proportion."""
        own = np.sort(np.argsort(self.truth, kind="stable")[index % parts :: parts])
        return replace(self, wires=self.wires[own], truth=self.truth[own]) if parts > 1 else self

    @property
    def most_parts(self) -> int:
        """How many such parts still have enough rows, and enough with a rarer outcome."""
        rarer = len(self.truth) - np.unique(self.truth, return_counts=True)[1].max()
        return max(1, min(len(self.truth) // _PART_ROWS, int(rarer) // _RARER_ROWS))

    def curve(self, order: Indices, removed: Sequence[int], pool: Pool) -> Floats:
        """The score after each number of groups in `order` has been taken away."""
        turns = np.argsort(order)[wire_groups(self.network)]
        steps = [
            np.flatnonzero((start <= turns) & (turns < stop))
            for start, stop in pairwise([0, *removed])
        ]

        def walk(rows: slice) -> Array:
            wires, predicted = self.wires[rows].copy(), []
            for gone in steps:
                wires[:, gone] = self.means[gone]
                predicted.append(self.predict(wires))
            return np.array(predicted)

        by_step = np.hstack(pool.map(walk, self.network.chunks(len(self.wires))))
        measure = r_squared if self.head.classes is None else kappa
        return np.array([measure(self.truth, predicted) for predicted in by_step])


class Predictor:
    """`Head.predict` from the wires, by a session that gives out no hidden neuron."""

    def __init__(self, network: Network, head: Head) -> None:
        self._network, self._head, circuit = network, head, network.circuit
        numbered = Trace(network, np.arange(network.trace_width, dtype=float)[None])
        read = np.hstack([numbered.layer(-1), numbered.output, numbered.labels])
        owners = np.repeat(np.arange(len(circuit.traced)), [step.width for step in circuit.traced])
        wanted = np.unique(owners[read.astype(np.intp)])
        self._columns = np.flatnonzero(np.isin(owners, wanted))
        steps = [circuit.traced[index] for index in wanted]
        self._run = Evaluator(circuit.program, circuit.traced[0], steps, circuit.dtype)

    def __call__(self, wires: Floats) -> Array:
        if not np.isfinite(found := self._run(wires)).all():
            self._network.run_wires(wires)  # which says what is wrong
        values = np.empty((self._network.trace_width, len(wires)), found.dtype)
        values[self._columns] = found.T
        return self._head.predict(Trace(self._network, values.T)).copy()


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
