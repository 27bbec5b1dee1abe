"""Changes what a network computes, by copying its program with some steps replaced."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.errors import OptionError
from pellucid.model.circuit import Circuit, Site
from pellucid.model.network import Layer, Network, Trace
from pellucid.model.program import Program, Step, ancestors


def with_layers(network: Network, layers: Sequence[Layer]) -> Network:
    """The network with other weights and biases. It predicts, explains and is saved with them.

    The layers keep their widths. A LayerNorm's gains stay those of the old weights.
    """
    if not network.plain:
        raise OptionError("Only a network of dense layers has weight matrices that can be edited.")
    circuit, last = network.circuit, len(layers) - 1
    copy = _Copy(circuit, len(network.columns))
    places = [(index, range(layers[index].width)) for index in range(1, last)]
    places += [(last, head.neurons) for head in network.heads]
    for site, (index, neurons) in zip(circuit.sites, places, strict=True):
        if layers[index] is not network.layers[index]:
            copy.change(site.source, partial(_sums, copy, layers[index], neurons, site))
    return replace(network, layers=tuple(layers), circuit=copy.finish())


class Holder:
    """Runs a network with some hidden neurons held at given values."""

    def __init__(self, network: Network) -> None:
        self._network, circuit = network, network.circuit
        hidden = range(1, len(network.layers) - 1)
        copy = _Copy(circuit, network.columns_of(-1).start)
        copy.start_at(circuit.traced[0])
        for index, site in zip(hidden, circuit.sites, strict=False):
            copy.change(site.values, partial(_held, copy, network.columns_of(index)))
            if site.read is not site.values:
                copy.change(site.read, partial(_rescaled, copy, site))
        self._run = copy.finish().from_columns

    def __call__(self, wires: Floats, held: dict[tuple[int, int], float]) -> Trace:
        """Like `Network.run_wires`. `held` is keyed by layer and neuron."""
        given = np.full((len(wires), self._network.columns_of(-1).start), np.nan)
        given[:, : wires.shape[1]] = wires
        for (layer, neuron), value in held.items():
            given[:, self._network.columns_of(layer).start + neuron] = value
        return Trace(self._network, self._run(given))


class _Copy:
    """A new program, into which an old one's steps are copied as they are asked for."""

    def __init__(self, circuit: Circuit, columns: int) -> None:
        self.old, self.program = circuit, Program(columns)
        self.program.words = circuit.program.words
        self._cells = np.full(circuit.program.size, -1)
        self._cells[circuit.program.input.cells] = circuit.program.input.cells % columns
        self._done = {circuit.program.input}
        self._changes: dict[Step, list[Callable[[Step], Step]]] = {}

    def start_at(self, step: Step) -> None:
        """Let the new input's first columns stand for a step."""
        first = self.program.select(np.arange(step.width), step.node)
        self._cells[step.cells] = self.cast(first, step.dtype).cells

    def change(self, step: Step, change: Callable[[Step], Step]) -> None:
        """Later steps will read `change` of the step's copy."""
        self._changes.setdefault(step, []).append(change)

    def __call__(self, wanted: Step) -> Step:
        for step in ancestors([wanted], until=self._done):
            if step not in self._done:
                self._copy(step)
        return self._copied(wanted)

    def finish(self) -> Circuit:
        old = self.old
        traced, outputs = tuple(map(self, old.traced)), [self(o.step) for o in old.outputs]
        return replace(
            old,
            program=self.program,
            traced=traced,
            gains=tuple(map(self, old.gains)),
            sites=tuple(
                replace(
                    s,
                    source=self(s.source),
                    sums=self(s.sums),
                    values=self(s.values),
                    read=self(s.read),
                )
                for s in old.sites
            ),
            outputs=tuple(replace(o, step=s) for o, s in zip(old.outputs, outputs, strict=True)),
        )

    def apply(self, op: str, like: Step, *operands: Step | Array, **attributes: Any) -> Step:
        return self.program.add(op, operands, like.width, like.dtype, like.node, **attributes)

    def cast(self, x: Step, dtype: np.dtype[Any]) -> Step:
        return x if x.dtype == dtype else self.program.add("Cast", [x], x.width, dtype, x.node)

    def _copy(self, step: Step) -> None:
        self._done.add(step)
        if step.op != "Select":
            operands = [self._copied(o) if isinstance(o, Step) else o for o in step.operands]
            attributes = {
                k: self(v) if isinstance(v, Step) else v for k, v in step.attributes.items()
            }
            new, free = (
                self.apply(step.op, step, *operands, **attributes),
                self._cells[step.cells] < 0,
            )
            self._cells[step.cells[free]] = new.cells[free]
        for change in self._changes.get(step, ()):
            self._cells[step.cells] = change(self._copied(step)).cells

    def _copied(self, step: Step) -> Step:
        return self.program.select(self._cells[step.cells], step.node)


def _held(copy: _Copy, columns: slice, free: Step) -> Step:
    given = copy.program.select(copy.program.input.cells[columns], free.node)
    absent = copy.program.add("IsNaN", [given], free.width, np.dtype(bool), free.node)
    return copy.apply("Where", free, absent, free, copy.cast(given, free.dtype))


def _rescaled(copy: _Copy, site: Site, old: Step) -> Step:
    return copy.apply("Mul", old, copy(site.values), site.scale.astype(old.dtype))


def _sums(copy: _Copy, layer: Layer, neurons: range, site: Site, old: Step) -> Step:
    """`old`, with the columns that are neurons computed from a layer's connections."""
    program, dtype, width = copy.program, old.dtype, len(neurons)

    def own(weights: Array) -> Array:
        return (weights[..., neurons] * site.direction).astype(dtype)

    def product(x: Step, weights: Array) -> Step:
        operands: list[Step | Array] = [copy.cast(x, dtype), own(weights)]
        return program.add("Dense", operands, width, dtype, old.node, shape=(1, 1, x.width, width))

    def times_gain(index: int, term: Step | Array) -> Step:
        gain = copy.cast(copy(copy.old.gains[index]), dtype)
        spread = program.select(np.repeat(gain.cells, width), old.node)
        return copy.apply("Mul", spread, spread, term)

    terms = []
    for connection in layer.connections:
        term = product(copy(copy.old.traced[connection.source]), connection.weights)
        terms.append(times_gain(connection.gain, term) if connection.gain else term)
    terms += [times_gain(k, own(bias)) for k, bias in enumerate(layer.bias) if k and bias.any()]
    total = copy.apply("Add", terms[0], terms[0], own(layer.bias[0]))
    for term in terms[1:]:
        total = copy.apply("Add", total, total, term)
    cells = old.cells.copy()
    cells[site.columns] = total.cells
    return program.select(cells, old.node)
