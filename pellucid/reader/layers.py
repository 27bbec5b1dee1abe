"""Finds the hidden layers.

A layer ends at an activation. A weighted sum, a product or a softmax without one is a layer too
when a dense node or a product reads it, or when it feeds more than one layer, as the stream of a
residual network does.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pellucid.arrays import Array
from pellucid.model.program import Step, reached
from pellucid.reader.activations import Neurons, follows_activation, read_activation
from pellucid.reader.algebra import Algebra
from pellucid.reader.linear import Linear

_Feeds = frozenset[Step | None]


@dataclass(frozen=True, eq=False)
class RawLayer:
    """The neurons of a hidden layer or of a head."""

    neurons: Neurons
    read: Step
    scale: Array
    """Later steps read `read`, which is the neurons' activations times `scale`."""


_Between = tuple[dict[Step, Linear], dict[Step, RawLayer | None]]


class Layers:
    """The layers behind some output neurons."""

    def __init__(self, algebra: Algebra, outputs: list[Neurons]) -> None:
        self._algebra = algebra
        self._ends: dict[Step, RawLayer] = {}
        self._readers: dict[Step, list[Step | None]] = defaultdict(list)
        self._between: dict[RawLayer, _Between] = {}
        self._explore([neurons.sums for neurons in outputs])
        self._close_linear_layers()
        self.hidden = [self._ends[end] for end in sorted(self._ends, key=lambda step: step.order)]
        self.heads = [RawLayer(neurons, neurons.values, np.ones(())) for neurons in outputs]

    @cached_property
    def plain(self) -> bool:
        """Whether constant matrices are all that lies between the layers."""
        everyone = [*self.hidden, *self.heads]
        steps = (linear for found in everyone for linear in self.between(found)[0].values())
        return not any(found.neurons.even for found in everyone) and all(s.folds for s in steps)

    @cached_property
    def numbered(self) -> bool:
        """Whether the layers are best known by their order, as a multi-layer perceptron's are."""
        return self.plain and not any(found.neurons.values.node.role for found in self.hidden)

    def inputs(self) -> list[Step]:
        """The preprocessing that the layers read, and then any that only their choices go by."""
        parts = [self.between(found) for found in (*self.hidden, *self.heads)]
        inputs = [step for _, sources in parts for step, layer in sources.items() if layer is None]
        read = np.concatenate([step.cells for step in inputs])
        waiting = [one.test for steps, _ in parts for one in steps.values() if one.test]
        seen, program = set(self._readers), self._algebra.program
        while waiting:
            if (step := waiting.pop()) in seen or np.isin(step.cells, read).all():
                continue
            seen.add(step)
            if self._algebra.origins.is_source(step) and step.dtype != bool:
                inputs.append(step)
            elif step.op == "Select":
                pieces = [owner.cells[columns] for owner, columns, _ in program.owners(step.cells)]
                whole = len(pieces) == 1
                waiting += step.inputs if whole else [program.select(c, step.node) for c in pieces]
            else:
                waiting += step.inputs
        return inputs

    def between(self, found: RawLayer) -> _Between:
        """The linear steps that make some neurons' sums, in running order, and their sources.

        A source is a hidden layer, or else (None) a step of preprocessing.
        """
        if found not in self._between:
            self._between[found] = self._walk_back(found)
        return self._between[found]

    def _walk_back(self, found: RawLayer) -> _Between:
        def is_source(step: Step) -> bool:
            prepared = self._algebra.origins.is_source(step) and step.op != "Rounded"
            return prepared or self._ends.get(step, found) is not found

        def terms(step: Step) -> list[Step]:
            return [] if is_source(step) else [x for x, _ in self._linear(step).terms]

        steps = reached([found.neurons.sums], terms)
        sources = {step: self._ends.get(step) for step in steps if is_source(step)}
        return {step: self._linear(step) for step in steps if step not in sources}, sources

    def _explore(self, outputs: list[Step]) -> None:
        """Walk back to the preprocessing, noting the activations and who reads each step."""
        waiting: list[tuple[Step, Step | None]] = [(step, None) for step in outputs]
        while waiting:
            step, reader = waiting.pop()
            self._readers[step].append(reader)
            if len(self._readers[step]) > 1 or self._algebra.origins.is_source(step):
                continue
            if self._algebra.bent(step) and not follows_activation(step):
                neurons, scale = read_activation(self._algebra, step)
                self._ends[step] = RawLayer(neurons, step, scale)
                waiting.append((neurons.sums, step))
            else:
                waiting += [(operand, step) for operand, _ in self._linear(step).terms]

    def _close_linear_layers(self) -> None:
        steps = [step for step in self._readers if not self._algebra.origins.is_source(step)]
        steps.sort(key=lambda step: step.order)
        feeds: dict[Step, list[_Feeds]] = {}
        for step in reversed(steps):
            feeds[step] = [self._fed_through(reader, feeds) for reader in self._readers[step]]

        pending: set[Step] = set()  # what is in no layer yet
        for step in steps:
            if step in self._ends:
                continue
            linear = self._linear(step)
            starts = self._weighs(step) or linear.kind == "softmax"
            if not starts and pending.isdisjoint(operand for operand, _ in linear.terms):
                continue
            readers = zip(self._readers[step], feeds[step], strict=True)
            if len(set(feeds[step])) > 1 or any(
                self._reads_a_layer(step, *pair) for pair in readers
            ):
                neurons = Neurons.between(self._algebra.program, step, step)
                self._ends[step] = RawLayer(neurons, step, np.ones(()))
            else:
                pending.add(step)

    def _fed_through(self, reader: Step | None, feeds: dict[Step, list[_Feeds]]) -> _Feeds:
        """The weights, products, activations and outputs (None) that a reader leads to first."""
        if reader is None or reader in self._ends or self._weighs(reader):
            return frozenset([reader])
        return frozenset().union(*feeds[reader])

    def _reads_a_layer(self, step: Step, reader: Step | None, feeds: _Feeds) -> bool:
        """Whether a reader weighs what it reads, or joins or repeats it for one that does."""
        if reader is None or not any(one and self._weighs(one) for one in feeds):
            return False
        if reader.op != "Select":
            return self._weighs(reader)
        joins = sum(operand.op != "Constant" for operand in reader.inputs) > 1
        own = reader.cells[np.isin(reader.cells, step.cells)]
        return joins or (len(np.unique(own)) < len(own) and not step.reduces)

    def _weighs(self, step: Step) -> bool:
        linear = self._algebra.linear(step)
        return step.op == "Dense" or (linear is not None and linear.kind == "product")

    def _linear(self, step: Step) -> Linear:
        if linear := self._algebra.linear(step):
            return linear
        raise step.node.refuse(
            "joins neurons by something other than sums, products, a softmax, a maximum or a "
            "norm, so there are no weights to follow through it. If it only prepares the inputs, "
            "upload it as a `preprocessor`. If it comes after the scores, export those too, and "
            "name them in the metadata's `outputs`."
        )
