"""Tells the steps after the preprocessing apart: linear maps, activations and all else."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pellucid.arrays import Array, Indices
from pellucid.model.program import Program, Step, ancestors
from pellucid.reader.origins import Origins

Pull = Callable[[Array], Array]
"""Takes the weights that read a step to those that read its operand. Both are [width, to], or
1-D for a diagonal matrix, which spares wide layers a product with the identity."""


@dataclass(frozen=True)
class Linear:
    """A step that is `gain * sum(term) + shift`."""

    terms: list[tuple[Step, Pull]]
    shift: Array | float = 0.0
    gain: Step | None = None
    """A number for each row: the 1 / sigma of a LayerNorm or RMSNorm."""


def affine(step: Step) -> tuple[Array, Array] | None:
    """The scale and shift of a step that only does that to each cell."""
    if len(step.inputs) != 1 or step.dtype.kind != "f":
        return None
    one, zero = np.ones(()), np.zeros(())
    constant = step.constants[0].astype(float) if step.constants else one
    leads = step.operands[0] is step.inputs[0]
    match step.op:
        case "Cast" | "Rounded":
            return one, zero
        case "Neg":
            return -one, zero
        case "Add":
            return one, constant
        case "Sub":
            return (one, -constant) if leads else (-one, constant)
        case "Mul":
            return constant, zero
        case "Div" if leads and constant.all():
            return 1 / constant, zero
    return None


def full(weights: Array) -> Array:
    return np.diag(weights) if weights.ndim == 1 else weights


def scaled(scale: Array, weights: Array) -> Array:
    """`weights` with each row times its entry of `scale`."""
    product: Array = (weights.T * scale).T
    return product


class Algebra:
    """The families of a program's steps.

    A family is a step, its root, and all that is computed from it alone, cell by cell. A member
    is *bent* once something other than a scale or shift lies on the way: that is an activation,
    whatever operators spell it.
    """

    def __init__(self, program: Program, steps: list[Step]) -> None:
        self.program = program
        self.origins = Origins(program, steps)
        self._roots: dict[Step, Step] = {}
        self._bent: set[Step] = set()
        self._linear: dict[Step, Linear | None] = {}
        for step in steps:
            roots = {self.root(operand) for operand in step.inputs}
            if step.cellwise and len(roots) == 1 and step not in self.origins:
                self._roots[step] = roots.pop()
                if affine(step) is None or self.bent(step.inputs[0]):
                    self._bent.add(step)

    def root(self, step: Step) -> Step:
        return self._roots.get(step, step)

    def bent(self, step: Step) -> bool:
        return step in self._bent

    def linear(self, step: Step) -> Linear | None:
        """How a step is linear in its operands, if it is."""
        if step not in self._linear:
            self._linear[step] = self._read_linear(step)
        return self._linear[step]

    def _read_linear(self, step: Step) -> Linear | None:
        if parts := affine(step):
            return Linear([(step.inputs[0], partial(scaled, parts[0]))], parts[1])
        if step.op == "Dense":
            return Linear([(step.inputs[0], partial(_through_matrix, step.constants[0]))])
        if step.op == "Select":
            return Linear(self._selected(step))
        if step.op in ("ReduceSum", "ReduceMean"):
            size = step.attributes["size"]
            share = 1 / size if step.op == "ReduceMean" else 1
            return Linear([(step.inputs[0], lambda w: np.repeat(full(w) * share, size, axis=0))])
        if len(step.inputs) != 2 or self.root(step) is not step:
            return None
        first, second = step.inputs
        if step.op in ("Add", "Sub"):
            return Linear([(first, np.positive), (second, _SIGNS[step.op])])
        if step.op == "Where":
            return self._guarded(step)
        if step.op == "Mul":
            return self._normalised(first, second, 1) or self._normalised(second, first, 1)
        return self._normalised(first, second, -1) if step.op == "Div" else None

    def _selected(self, step: Step) -> list[tuple[Step, Pull]]:
        terms: list[tuple[Step, Pull]] = []
        for owner, columns, place in self.program.runs(step.cells):
            if owner in self.origins:  # only the cells that are read become features
                owner = self.program.select(step.cells[place], step.node)
                columns = np.arange(owner.width)
            terms.append((owner, partial(_through_selection, owner.width, columns, place)))
        return terms

    def _guarded(self, step: Step) -> Linear | None:
        """Flax's LayerNorm sets a whole row to 0 when it is constant: a gain of 0 or 1."""
        test, zero, value = step.operands
        if not isinstance(test, Step) or isinstance(zero, Step) or not isinstance(value, Step):
            return None
        if (
            zero.any()
            or np.ptp(test.cells)
            or value.op != "Sub"
            or _learned(test) != _learned(value)
        ):
            return None
        once = self.program.select(test.cells[:1], test.node)
        gain = self.program.add(
            "Where", [once, *np.arange(2, dtype=step.dtype)[:, None]], 1, step.dtype, step.node
        )
        return Linear([(value, np.positive)], gain=gain)

    def _normalised(self, value: Step, factor: Step, power: int) -> Linear | None:
        """`value * factor ** power`, if the factor is the value's own spread times a constant."""
        scale = np.ones(())
        while factor.op == "Mul" and (parts := affine(factor)):
            scale, factor = scale * parts[0], factor.inputs[0]
        if not _is_spread(factor) or _learned(factor) != _learned(value):
            return None
        gain = self.program.select(factor.cells[:1], factor.node)
        if power < 0:
            gain = self.program.add("Reciprocal", [gain], 1, gain.dtype, gain.node)
        return Linear([(value, partial(scaled, scale**power))], gain=gain)


_SIGNS: dict[str, Pull] = {"Add": np.positive, "Sub": np.negative}


def _through_matrix(matrix: Array, weights: Array) -> Array:
    product: Array = matrix * weights if weights.ndim == 1 else matrix @ weights
    return product


def _through_selection(width: int, columns: Indices, place: slice, weights: Array) -> Array:
    chosen = full(weights)[place]
    pulled = np.zeros((width, chosen.shape[1]))
    np.add.at(pulled, columns, chosen)
    return pulled


def _is_spread(step: Step) -> bool:
    """Whether every cell of a step is one and the same square root of sums over a row."""
    rooted, waiting, seen = False, [step], set()
    while waiting:
        if (step := waiting.pop()) in seen or (step.op in _SUMS and step.width == 1):
            continue
        seen.add(step)
        repeats = step.op == "Select" and np.ptp(step.cells) == 0
        if not repeats and not (step.cellwise and all(c.size == 1 for c in step.constants)):
            return False
        halves = step.op == "Pow" and any(abs(c) == 0.5 for c in step.constants)
        rooted |= step.op == "Sqrt" or halves
        waiting += step.inputs
    return rooted


_SUMS = ("ReduceMean", "ReduceSum")


def _learned(step: Step) -> set[Step]:
    return {earlier for earlier in ancestors([step]) if earlier.op == "Dense"}
