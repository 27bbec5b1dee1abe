"""Changes what a network computes, by copying its program with some steps replaced."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.model.circuit import Circuit, Site
from pellucid.model.network import Network, Trace
from pellucid.model.program import Program, Step, ancestors


def with_constants(network: Network, constants: Mapping[Step, Array]) -> Network:
    """The network with another matrix, table or addend in some steps, to be written to a file.

    Its `layers` stay as they were. The file, once read, has the right ones.
    """
    copy = _Copy(network.circuit, len(network.columns))
    copy.constants = constants
    return replace(network, circuit=copy.finish())


def narrowed(
    network: Network, dropped: Indices, biased: Collection[Step]
) -> tuple[Network, Callable[[Step], Step]]:
    """Like `with_constants`, but without some cells, and with zeros added to the `biased` steps.

    Whatever is computed cell by cell from a dropped cell must be dropped too. The function gives
    an old step's counterpart.
    """
    copy = _Copy(network.circuit, len(network.columns))
    copy.kept[dropped] = False
    for step in biased:
        copy.change(step, lambda x: copy.program.like(x, "Add", x, np.zeros(x.width, x.dtype)))
    return replace(network, circuit=copy.finish()), copy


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
        self.kept = np.ones(circuit.program.size, bool)
        self.constants: Mapping[Step, Array] = {}

    def start_at(self, step: Step) -> None:
        """Let the new input's first columns stand for a step."""
        first = self.program.select(np.arange(step.width), step.node)
        self._cells[step.cells] = self.cast(first, step.dtype).cells

    def change(self, step: Step, change: Callable[[Step], Step]) -> None:
        """Later steps will read `change` of the step's copy."""
        self._changes.setdefault(step, []).append(change)

    def __call__(self, wanted: Step) -> Step:
        for step in ancestors([wanted], until=self._done):
            if step not in self._done and self.kept[step.cells].any():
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
                Site(self(s.source), self(s.sums), self(s.values), self(s.read), s.scale)
                for s in old.sites
            ),
            outputs=tuple(replace(o, step=s) for o, s in zip(old.outputs, outputs, strict=True)),
        )

    def cast(self, x: Step, dtype: np.dtype[Any]) -> Step:
        return x if x.dtype == dtype else self.program.like(x, "Cast", x, dtype=dtype)

    def _copy(self, step: Step) -> None:
        self._done.add(step)
        cells = step.cells[self.kept[step.cells]]
        if step.op == "Rounded" and len(cells) < step.width:
            self._cells[cells] = self._copied(step.inputs[0]).cells
        elif step.op != "Select":
            operands = [
                self._operand(step, o) if isinstance(o, Step) else self._constant(step, o)
                for o in step.operands
            ]
            attributes = {
                k: self(v) if isinstance(v, Step) else v for k, v in step.attributes.items()
            }
            if step.op == "Dense" and step.attributes["shape"][:2] == (1, 1):
                attributes["shape"] = (1, 1, self._copied(step.inputs[0]).width, len(cells))
            if "size" in attributes and attributes["size"] == step.inputs[0].width:
                attributes["size"] = self._copied(step.inputs[0]).width
            new = self.program.add(
                step.op, operands, len(cells), step.dtype, step.node, **attributes
            )
            free = self._cells[cells] < 0
            self._cells[cells[free]] = new.cells[free]
        for change in self._changes.get(step, ()):
            self._cells[cells] = change(self._copied(step)).cells

    def _operand(self, step: Step, operand: Step) -> Step:
        """A cell that is broadcast is repeated only as often as the step has cells left."""
        if not step.cellwise or (kept := self.kept[step.cells]).all():
            return self._copied(operand)
        return self.program.select(self._cells[operand.cells[kept]], operand.node)

    def _constant(self, step: Step, value: Array) -> Array:
        if step in self.constants:
            return self.constants[step].astype(value.dtype)
        kept = self.kept[step.cells]
        if step.op == "Dense" and not (read := self.kept[step.inputs[0].cells]).all():
            value = value[read]
        return value if kept.all() or not value.ndim else value[..., kept]

    def _copied(self, step: Step) -> Step:
        return self.program.select(self._cells[step.cells[self.kept[step.cells]]], step.node)


def _held(copy: _Copy, columns: slice, free: Step) -> Step:
    given = copy.program.select(copy.program.input.cells[columns], free.node)
    absent = copy.program.like(free, "IsNaN", given, dtype=bool)
    return copy.program.like(free, "Where", absent, free, copy.cast(given, free.dtype))


def _rescaled(copy: _Copy, site: Site, old: Step) -> Step:
    return copy.program.like(old, "Mul", copy(site.values), site.scale.astype(old.dtype))
