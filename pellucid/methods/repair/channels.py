"""What has to go when a hidden neuron does.

A *channel* is all the cells that are computed from one another cell by cell: a neuron's sum, its
norm, its activation and, along a skip connection, the same neuron of other layers.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pellucid.arrays import Array, Indices
from pellucid.methods.repair.trunk import Trunk
from pellucid.model.program import Step, ancestors

_NORMS = ("ReduceMean", "ReduceSum")
_LEAST_NORMALISED = 3
"""A LayerNorm of fewer neurons passes on little more than a sign."""


@dataclass(frozen=True, eq=False)
class Bundle:
    """Channels that run through the same steps, so that any of them could stand in for another."""

    channels: Indices
    neurons: int
    """How many hidden neurons each one holds."""
    least: int
    """How many have to stay."""


class Channels:
    """A network's channels, and those among them that may be dropped."""

    def __init__(self, trunk: Trunk) -> None:
        circuit = trunk.network.circuit
        ends = [*trunk.scores, *(output.step for output in circuit.outputs)]
        steps = [step for step in ancestors([*ends, *trunk.steps]) if step.op != "Select"]
        spreads, dense = set(ancestors(circuit.gains)), set(trunk.dense)
        ties: list[Indices] = [np.zeros((2, 0), np.intp)]
        fixed, normalised = [*ends], list[Step]()
        for step in steps:
            if step.op == "Constant" or step in dense:
                continue
            if step in trunk.varying and step.cellwise:
                for operand in step.inputs:
                    ties.append(np.array([step.cells, operand.cells])[:, ~_repeated(operand)])
                continue
            is_norm = step.op in _NORMS and step.width == 1 and step in spreads
            fixed += [step] if is_norm else [step, *step.inputs]
            normalised += step.inputs * is_norm
        self.of = _components(np.hstack(ties), trunk.program.size)
        """Each cell's channel."""

        self.hidden = circuit.traced[1 : len(trunk.network.layers) - 1]
        self.neurons = sum(step.width for step in self.hidden)
        held = self._in(self.hidden)
        free = np.setdiff1d(held, self._in([*fixed, *(s for s in trunk.steps if s.repeats)]))
        routes = np.array([np.isin(free, self.of[step.cells]) for step in trunk.steps])
        marks = np.vstack([routes, np.bincount(held)[free]])
        kinds = np.unique(marks, axis=1, return_inverse=True)[1]
        self.bundles = []
        for own in (free[kinds == kind] for kind in np.unique(kinds)):
            least = _LEAST_NORMALISED if own[0] in self._in(normalised) else 1
            self.bundles.append(Bundle(own, int((held == own[0]).sum()), min(least, len(own))))

    @property
    def least(self) -> int:
        """The fewest hidden neurons that the network can have."""
        return self.neurons - sum((len(b.channels) - b.least) * b.neurons for b in self.bundles)

    def sizes(self, neurons: int) -> list[int]:
        """How many channels of each bundle stay, in equal shares, for at most so many neurons."""
        sizes, left = [len(bundle.channels) for bundle in self.bundles], self.neurons
        turns = sorted(
            (-kept / len(bundle.channels), index)
            for index, bundle in enumerate(self.bundles)
            for kept in range(bundle.least, len(bundle.channels))
        )
        for _, index in turns:
            if left > neurons:
                sizes[index] -= 1
                left -= self.bundles[index].neurons
        return sizes

    def cells(self, channels: Indices) -> Indices:
        return np.flatnonzero(np.isin(self.of, channels))

    def _in(self, steps: Sequence[Step]) -> Indices:
        return self.of.take(np.concatenate([np.zeros(0, np.intp), *(s.cells for s in steps)]))


def _repeated(step: Step) -> Array:
    """Which of a step's cells it holds more than once, as when a norm's spread is broadcast."""
    _, places, counts = np.unique(step.cells, return_inverse=True, return_counts=True)
    return counts[places] > 1


def _components(pairs: Indices, size: int) -> Indices:
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(size, size))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])
