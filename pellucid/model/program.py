"""What a graph does to one instance, as steps on flat vectors.

Every number that depends on the instance is a *cell* with an id. An ONNX tensor is then only an
array of ids, so that reshaping, slicing and joining, however they are spelled, cost nothing.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from pellucid.arrays import Array, Indices
from pellucid.errors import ModelError

TEXT = np.dtype(np.int32)
"""Text travels as codes. Real integers are all widened to int64, so this type marks it."""
_MOST_CELLS, _MOST_STEPS = 1 << 24, 50_000
_NOT_CELLWISE = {"Constant", "Dense", "Input", "Lookup", "Product", "Select"}
_ONE, _ZERO = np.ones(()), np.zeros(())


@dataclass(frozen=True)
class Node:
    """The ONNX node that a step came from."""

    name: str
    op: str
    scope: str = ""
    """The module or layer that its builder wrote, as far as the exporter kept that."""
    role: str = ""
    """For a node that becomes many layers: which of them."""

    def refuse(self, why: str) -> ModelError:
        return ModelError(
            f"Node '{self.name}' ({self.op}) {why}",
            code="unsupported_model",
            node=self.name,
            op_type=self.op,
        )


@dataclass(frozen=True, eq=False)
class Step:
    """A [rows, width] value.

    `op` is an ONNX operator that acts on each cell alone, or on `attributes["size"]` neighbours
    at a time, or one of these:

    - Input: the raw columns.
    - Select: cells of other steps, in any order. It keeps their ids.
    - Constant: the same values for every instance.
    - Dense: a product with constant matrices. `attributes["shape"]` is (stack, rows, inner,
      columns): the operand is [stack, rows, inner], and each of the stack has its own matrix.
    - Product: the same, with matrices that are its second operand.
    - Lookup: a constant table's row for each cell.
    - Map: each cell's entry in `attributes["keys"]` and `["values"]`.
    - Curve: a function of its operand in several steps, which end at `attributes["value"]`.
    - Rounded: its operand as a quantiser leaves it, which is `attributes["value"]`.
    """

    order: int
    op: str
    operands: tuple["Step | Array", ...]
    cells: Indices
    dtype: np.dtype[Any]
    node: Node
    attributes: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        """Without its operands, which would spell out every path through the graph."""
        return f"Step({self.order}, {self.op}, width={self.width}, node={self.node.name!r})"

    @property
    def width(self) -> int:
        return len(self.cells)

    @cached_property
    def inputs(self) -> list["Step"]:
        return [operand for operand in self.operands if isinstance(operand, Step)]

    @property
    def constants(self) -> list[Array]:
        return [operand for operand in self.operands if not isinstance(operand, Step)]

    @property
    def repeats(self) -> bool:
        """Whether it holds a cell more than once, as a broadcast or overlapping windows do."""
        return self.op == "Select" and len(np.unique(self.cells)) < self.width

    @property
    def reduces(self) -> bool:
        return self.op.startswith(("Reduce", "Arg"))

    @property
    def cellwise(self) -> bool:
        """Whether each cell depends on the same cell of the operands alone."""
        return self.op not in _NOT_CELLWISE and "size" not in self.attributes


class Program:
    """Steps in the order in which they can run."""

    def __init__(self, columns: int) -> None:
        self.steps: list[Step] = []
        self.words: dict[str, int] = {}
        """The code of each piece of text that the graph knows."""
        self._owners: list[Step] = []
        self._starts = [0]
        self._selections: dict[bytes, Step] = {}
        self.input = self.add("Input", (), columns, np.dtype(np.float64), Node("input", "Input"))

    @property
    def size(self) -> int:
        """How many cells there are."""
        return self._starts[-1]

    def add(
        self,
        op: str,
        operands: Iterable[Step | Array],
        width: int,
        dtype: np.dtype[Any],
        node: Node,
        **attributes: Any,
    ) -> Step:
        """Append a step that makes `width` new cells."""
        if not width:
            raise node.refuse("gives an empty tensor.")
        if self.size + width > _MOST_CELLS or len(self.steps) > _MOST_STEPS:
            raise node.refuse(
                f"takes a row past {_MOST_CELLS:,} numbers or {_MOST_STEPS:,} steps, the limits."
            )
        cells = np.arange(self._starts[-1], self._starts[-1] + width)
        step = Step(len(self.steps), op, tuple(operands), cells, dtype, node, attributes)
        self.steps.append(step)
        self._owners.append(step)
        self._starts.append(self._starts[-1] + width)
        self._selections[cells.tobytes()] = step
        return step

    def like(
        self, like: Step, op: str, *operands: Step | Array, dtype: Any = None, **attributes: Any
    ) -> Step:
        """Append a step with the width and node of another and, by default, its type."""
        own = like.dtype if dtype is None else np.dtype(dtype)
        return self.add(op, operands, like.width, own, like.node, **attributes)

    def select(self, cells: Indices, node: Node) -> Step:
        """The step that holds exactly these cells; the same cells always give the same step."""
        cells = np.ascontiguousarray(cells, np.intp).ravel()
        if (key := cells.tobytes()) not in self._selections:
            if not len(cells):
                raise node.refuse("reads an empty tensor.")
            owners = tuple(owner for owner, _, _ in self.owners(cells))
            dtype = np.result_type(*(owner.dtype for owner in owners))
            step = Step(len(self.steps), "Select", owners, cells, dtype, node)
            self.steps.append(step)
            self._selections[key] = step
        return self._selections[key]

    def runs(self, cells: Indices) -> Iterator[tuple[Step, Indices, slice]]:
        """Runs of cells from one step: that step, its columns, and their place in `cells`."""
        owners = np.searchsorted(self._starts, cells, side="right") - 1
        edges = [0, *(np.flatnonzero(np.diff(owners)) + 1).tolist(), len(cells)]
        for start, stop in pairwise(edges):
            owner = self._owners[owners[start]]
            yield owner, cells[start:stop] - owner.cells[0], slice(start, stop)

    def owners(self, cells: Indices) -> Iterator[tuple[Step, Indices, Indices]]:
        """Like `runs`, but with each step once, in the order in which they first appear."""
        owners = np.searchsorted(self._starts, cells, side="right") - 1
        order = np.argsort(owners, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(owners[order])) + 1) if len(cells) else []
        for places in sorted(groups, key=lambda places: places[0]):
            owner = self._owners[owners[places[0]]]
            yield owner, cells[places] - owner.cells[0], places

    def constant(self, values: Array, node: Node) -> Step:
        return self.add("Constant", [values.reshape(1, -1)], values.size, values.dtype, node)

    def value(self, step: Step) -> Array | None:
        """The cells of a step that is the same for every instance."""
        if any(
            owner.op != "Constant" for owner in (step.inputs if step.op == "Select" else [step])
        ):
            return None
        values = np.empty(step.width, step.dtype)
        for owner, columns, places in self.owners(step.cells):
            values[places] = owner.constants[0][0, columns]
        return values

    def code(self, word: str) -> int:
        return self.words.setdefault(word, len(self.words))


def affine(step: Step) -> tuple[Array, Array] | None:
    """The scale and shift of a step that only does that to each cell."""
    if len(step.inputs) != 1 or step.dtype.kind != "f":
        return None
    one, zero = _ONE, _ZERO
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


def reached(steps: Iterable[Step], onward: Callable[[Step], Iterable[Step]]) -> list[Step]:
    """The steps and all that `onward` leads to from them, in running order."""
    found, waiting = set(), list(steps)
    while waiting:
        if (step := waiting.pop()) not in found:
            found.add(step)
            waiting += onward(step)
    return sorted(found, key=lambda step: step.order)


def ancestors(steps: Iterable[Step], until: Iterable[Step] = ()) -> list[Step]:
    """The steps and all that they depend on, in running order, not looking behind `until`."""
    stops = set(until)
    return reached(steps, lambda step: () if step in stops else step.inputs)


def dominator(step: Step) -> Step | None:
    """The nearest earlier step that every path to this one goes through."""
    frontier = _varying(step)
    while len(frontier) > 1:
        last = max(frontier, key=lambda s: s.order)
        frontier = frontier - {last} | _varying(last)
    return next(iter(frontier), None)


def _varying(step: Step) -> set[Step]:
    return {operand for operand in step.inputs if operand.op != "Constant"}
