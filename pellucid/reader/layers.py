"""Finds the hidden layers, and folds all that lies between two layers into weights.

A layer ends at an activation. A weighted sum without one is a layer too when a dense node reads
it, or when it feeds more than one layer, as the stream of a residual network does.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from pellucid.arrays import Array
from pellucid.model.program import Step
from pellucid.reader.activations import Neurons, follows_activation, read_activation
from pellucid.reader.algebra import Algebra, full, scaled

Key = TypeVar("Key")


@dataclass
class Sums:
    """Some neurons' weighted sums, in terms of earlier layers. A gain of None is 1."""

    neurons: Neurons
    read: tuple[Step, Array] | None = None
    """For a hidden layer: the step at which it is read, and the scale that this has on top."""
    weights: dict[tuple[Step, Step | None], Array] = field(default_factory=dict)
    """By source and gain. A source is a hidden layer's `values`, or a step of preprocessing."""
    bias: dict[Step | None, Array] = field(default_factory=dict)


class Layers:
    """The layers behind some output neurons."""

    def __init__(self, algebra: Algebra, outputs: list[Neurons]) -> None:
        self._algebra = algebra
        self._ends: dict[Step, tuple[Neurons, Array]] = {}
        """The steps at which a layer is read, each with the scale that it has on top."""
        self._readers: dict[Step, list[Step | None]] = defaultdict(list)
        self._products: dict[tuple[Step, Step], Step] = {}
        self._explore([neurons.sums for neurons in outputs])
        self._close_linear_layers()
        ends = sorted(self._ends, key=lambda step: step.order)
        self.hidden = [self._fold(self._ends[end][0], end) for end in ends]
        self.outputs = [self._fold(neurons, None) for neurons in outputs]

    def _explore(self, outputs: list[Step]) -> None:
        """Walk back to the preprocessing, noting the activations and who reads each step."""
        waiting: list[tuple[Step, Step | None]] = [(step, None) for step in outputs]
        while waiting:
            step, reader = waiting.pop()
            self._readers[step].append(reader)
            if len(self._readers[step]) > 1 or step in self._algebra.origins:
                continue
            if self._algebra.bent(step) and not follows_activation(step):
                self._ends[step] = read_activation(self._algebra, step)
                waiting.append((self._ends[step][0].sums, step))
            else:
                waiting += [(operand, step) for operand in self._operands(step)]

    def _close_linear_layers(self) -> None:
        steps = sorted(self._readers, key=lambda step: step.order)
        feeds: dict[Step, list[frozenset[Step | None]]] = {}
        for step in reversed(steps):
            feeds[step] = [self._fed_through(reader, feeds) for reader in self._readers[step]]

        pending: set[Step] = set()  # weighted sums that are in no layer yet
        for step in steps:
            if step in self._ends or step in self._algebra.origins:
                continue
            if step.op != "Dense" and pending.isdisjoint(self._operands(step)):
                continue
            readers = zip(self._readers[step], feeds[step], strict=True)
            if len(set(feeds[step])) > 1 or any(_reads_a_layer(*pair) for pair in readers):
                self._ends[step] = Neurons.between(self._algebra.program, step, step), np.ones(())
            else:
                pending.add(step)

    def _fed_through(
        self, reader: Step | None, feeds: dict[Step, list[frozenset[Step | None]]]
    ) -> frozenset[Step | None]:
        """The dense nodes, activations and outputs (None) that a reader leads to first."""
        if reader is None or reader.op == "Dense" or reader in self._ends:
            return frozenset([reader])
        return frozenset().union(*feeds[reader])

    def _operands(self, step: Step) -> list[Step]:
        if linear := self._algebra.linear(step):
            return [operand for operand, _ in linear.terms]
        if step.cellwise:
            raise step.node.refuse(
                "combines two learned branches other than by adding them, as a gate or a cross "
                "layer does. FCP and CVT have no rule for that."
            )
        raise step.node.refuse(
            "mixes the neurons of a hidden layer. Between dense layers, only sums, LayerNorm, "
            "RMSNorm and operators that act on each neuron alone are supported."
        )

    def _fold(self, neurons: Neurons, end: Step | None) -> Sums:
        """Pull the identity back from the sums, latest step first, until it reaches layers."""
        sums = Sums(neurons, (end, self._ends[end][1]) if end else None)
        pulled: dict[Step, dict[Step | None, Array]] = {neurons.sums: {None: neurons.direction}}
        while pulled:
            step = max(pulled, key=lambda s: s.order)
            for gain, weights in pulled.pop(step).items():
                if step in self._ends and step is not end:
                    source, scale = self._ends[step]
                    _add(sums.weights, (source.values, gain), full(scaled(scale, weights)))
                elif step in self._algebra.origins and step.op != "Rounded":
                    _add(sums.weights, (step, gain), full(weights))
                elif linear := self._algebra.linear(step):
                    shift = np.broadcast_to(linear.shift, step.width)
                    _add(sums.bias, gain, shift * weights if weights.ndim == 1 else shift @ weights)
                    inner = self._product(gain, linear.gain)
                    for operand, pull in linear.terms:
                        _add(pulled.setdefault(operand, {}), inner, pull(weights), matrices=True)
        return sums

    def _product(self, first: Step | None, second: Step | None) -> Step | None:
        if first is None or second is None:
            return first or second
        if (first, second) not in self._products:
            product = self._algebra.program.add("Mul", [first, second], 1, first.dtype, first.node)
            self._products[first, second] = product
        return self._products[first, second]


def _reads_a_layer(reader: Step | None, feeds: frozenset[Step | None]) -> bool:
    """Whether a reader is a dense node, or a concatenation on the way to one."""
    if reader is None or not any(step and step.op == "Dense" for step in feeds):
        return False
    return reader.op == "Dense" or (reader.op == "Select" and len(reader.inputs) > 1)


def _add(totals: dict[Key, Array], key: Key, value: Array, *, matrices: bool = False) -> None:
    if key not in totals:
        totals[key] = value
    else:
        totals[key] = full(totals[key]) + full(value) if matrices else totals[key] + value
