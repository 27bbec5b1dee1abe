"""The part of a network that a repair may change, run so that autograd can follow it.

It is the program's own steps that run, so norms, skips and activations need no rules here.
"""

from collections.abc import Callable, Collection, Mapping
from functools import cache, cached_property, partial
from itertools import chain

import autograd.numpy as anp
import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.errors import ModelError
from pellucid.methods.repair.operators import ALONG, CELLWISE, KNOWN, Traced
from pellucid.model.editing import narrowed
from pellucid.model.emit import Evaluator
from pellucid.model.network import Network
from pellucid.model.program import Program, Step, ancestors
from pellucid.phrases import show

Constants = Mapping[Step, Traced]
"""Matrices, biases and tables, in place of those that their steps hold."""


class Trunk:
    """A network's dense steps and embedding tables, and all that follows from them."""

    def __init__(self, network: Network) -> None:
        self.network, circuit = network, network.circuit
        self.program, self.wires = circuit.program, circuit.traced[0]
        self.scores = [site.values for site in circuit.sites[-len(network.heads) :]]
        """One step for each head."""
        neurons = (step for site in circuit.sites for step in (site.sums, site.values))
        self.steps = ancestors([self.wires, *neurons])
        before = set(ancestors([self.wires]))
        embedded = self.wires.cells[np.isin(network.wires, list(network.embedded))]
        self.dense = [s for s in self.steps if s.op == "Dense" and s not in before]
        self.tables = [s for s in self.steps if s.op == "Lookup" and s.cells[0] in embedded]
        self.varying = {*self.dense, *self.tables}
        for step in self.steps:
            if not self.varying.isdisjoint(step.inputs):
                self.varying.add(step)
        self._runners = cache(self._runner)

    @cached_property
    def biases(self) -> dict[Step, Step]:
        """For each dense step that has one, the step that adds its bias."""
        readers: dict[Step, list[Step]] = {step: [] for step in self.dense}
        outputs = [output.step for output in self.network.circuit.outputs]
        for step in ancestors([*self.scores, *outputs]):
            for operand in step.inputs:
                readers.get(operand, []).append(step)
        return {
            step: own[0]
            for step, own in readers.items()
            if len(own) == 1 and own[0].op == "Add" and own[0].constants and step not in outputs
        }

    def without(self, dropped: Indices) -> tuple["Trunk", Callable[[Step], Step]]:
        """A copy in which each dense step has a bias, and a function from old steps to new."""
        unbiased = [step for step in self.dense if step not in self.biases]
        network, counterpart = narrowed(self.network, dropped, unbiased)
        return Trunk(network), counterpart

    def preprocessed(self, values: Floats, step: Step) -> Array:
        """A step that does not vary, for some of `Rows.values`."""
        found = self._runners(step)(values)
        return found.astype(bool) if step.dtype == bool else found

    def _runner(self, step: Step) -> Evaluator:
        dtype = np.dtype(float) if step.dtype.kind == "i" else self.network.circuit.dtype
        return Evaluator(self.program, self.program.input, [step], dtype, exact=True)


class Run:
    """Called with a step, it gives that step's [rows, width] values for some of `Rows.values`."""

    def __init__(self, trunk: Trunk, values: Floats, constants: Constants | None = None) -> None:
        self.trunk, self.values, self._known = trunk, values, dict[Step, Traced]()
        self._constants = {} if constants is None else constants
        self._dtype = trunk.network.circuit.dtype
        self._fixed: Callable[[Step], Array] = partial(trunk.preprocessed, values)

    def again(self, constants: Constants, rows: Indices | slice = slice(None)) -> "Run":
        """On some of these rows with other constants. The preprocessing is not repeated."""
        run = Run(self.trunk, self.values[rows], constants)
        run._fixed = lambda step: self(step)[rows]
        return run

    def __call__(self, wanted: Step) -> Traced:
        if wanted not in self._known and wanted not in self.trunk.varying:
            self._known[wanted] = self._fixed(wanted)
        if wanted not in self._known:
            for step in ancestors([wanted], until=self._known):
                if step in self.trunk.varying and step not in self._known:
                    self._known[step] = self._compute(step)
        return self._known[wanted]

    def constant(self, step: Step) -> Traced:
        return self._constants.get(step, step.constants[0])

    def _compute(self, step: Step) -> Traced:
        if step.op == "Select":
            return select(self.trunk.program, step, self)
        x = self(step.inputs[0])
        if step.op == "Cast":
            return x != 0 if step.dtype == bool else x * self._dtype.type(1)
        if step.op == "Dense":
            return anp.dot(x, self.constant(step))
        if step.op == "Lookup":
            return self.constant(step)[x.astype(np.intp)].reshape(len(x), -1)
        if step.op in ALONG:
            return along(step, x)
        operands = [
            self(o) if isinstance(o, Step) else self._constants.get(step, o) for o in step.operands
        ]
        attributes = {} if step.op == "Rounded" else step.attributes
        return CELLWISE[step.op](*operands, **attributes)


def select(program: Program, step: Step, value: Callable[[Step], Traced]) -> Traced:
    """A selection's cells, from the last axes of its owners' values."""
    pieces, order = [], []
    for owner, columns, places in program.owners(step.cells):
        if not np.ptp(columns):
            piece = anp.repeat(value(owner)[..., columns[0] : columns[0] + 1], len(columns), -1)
        elif (np.diff(columns) == 1).all():
            piece = value(owner)[..., columns[0] : columns[-1] + 1]
        else:
            piece = value(owner)[..., columns]
        pieces.append(piece)
        order.append(places)
    joined = anp.concatenate(pieces, axis=-1) if pieces[1:] else pieces[0]
    places = np.concatenate(order)
    return joined if (np.diff(places) == 1).all() else joined[..., np.argsort(places)]


def along(step: Step, x: Traced) -> Traced:
    if step.attributes["size"] == step.width == x.shape[-1] > 1:
        return ALONG[step.op](x)
    lead = x.shape[:-1]
    return ALONG[step.op](x.reshape(*lead, -1, step.attributes["size"])).reshape(*lead, -1)


def repairable(network: Network) -> Trunk:
    """Raises why a network cannot be repaired."""
    covered = "Repairs cover dense layers, with skips, normalisation and embeddings."
    circuit, trunk = network.circuit, Trunk(network)
    kept = {*(output.name for output in circuit.outputs), *circuit.interface.constants}
    if lost := [name for name in circuit.interface.outputs if name not in kept]:
        why = network.left_out.get(lost[0], "The metadata's `outputs` leaves it out.")
        raise ModelError(
            f"A repaired model must give all the outputs, and {show(lost[0])} cannot be rebuilt. "
            f"{why} Export the model without it.",
            code="unsupported_model",
        )
    for step in trunk.steps:
        if step.op == "Rounded" and step.attributes["value"].op != "Cast":
            raise step.node.refuse("is quantised. Repair the float model, and quantise the result.")
        if step in trunk.varying and step.op not in KNOWN:
            raise step.node.refuse(f"cannot be repaired. {covered}")
    if not network.plain:
        raise _first_block(trunk).node.refuse(
            f"is part of a gate, an attention, a window or another block whose weights are not "
            f"one matrix. {covered}"
        )
    return trunk


def _first_block(trunk: Trunk) -> Step:
    """The step that best shows why a network is not plain."""
    activations: Collection[Step] = {
        step
        for s in trunk.network.circuit.sites
        for step in ancestors([s.values], until=[s.source])
        if step is not s.source
    }
    varying = [step for step in trunk.steps if step in trunk.varying]
    shared = (s for s in trunk.dense if s.attributes["shape"][:2] != (1, 1))
    joins = (
        s
        for s in varying
        if s not in activations
        and (s.op in ("Softmax", "ReduceMax") or (s.op in ("Mul", "Max", "Where") and s.inputs[1:]))
    )
    even = (s for s in varying if s.op in ("Pow", "Abs"))
    return next(chain(shared, joins, even, varying))
