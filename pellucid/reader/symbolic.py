"""The few operations on symbolic tensors to which every ONNX operator is reduced."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import onnx
from onnx import helper

from pellucid.arrays import Array, Indices
from pellucid.model.emit import Evaluator
from pellucid.model.program import TEXT, Program, Step
from pellucid.model.runtime import evaluate
from pellucid.reader.scopes import describe_node
from pellucid.structs import Label

COMPARISONS = {"Equal", "Greater", "GreaterOrEqual", "IsInf", "IsNaN", "Less", "LessOrEqual"}


@dataclass(frozen=True, eq=False)
class Tensor:
    """A tensor that depends on the input.

    It holds the ids of the first row's cells, and -1 where the batch's other rows would be.
    """

    cells: Indices
    dtype: np.dtype[Any]
    keys: tuple[Label, ...] = ()
    """The names that a ZipMap gives to the cells."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.cells.shape

    def moved(self, cells: Indices) -> "Tensor":
        return Tensor(cells, self.dtype)

    def refilled(self, row: "Tensor") -> "Tensor":
        """A tensor of this shape whose first row holds other cells."""
        cells = self.cells.copy()
        cells[cells >= 0] = row.cells
        return row.moved(cells)


Value = Tensor | Array


def moved(value: Value, move: Callable[[Array], Array]) -> Any:
    """A tensor rearranged, whether it is computed or constant."""
    return value.moved(move(value.cells)) if isinstance(value, Tensor) else move(value)


def carrier(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type in which the program holds values of an ONNX type."""
    if dtype.kind in "OSU":
        return TEXT
    if dtype.kind in "iu":
        return np.dtype(np.int64)
    return dtype if dtype in (np.bool_, np.float64) else np.dtype(np.float32)


class Call:
    """One node being lowered: its inputs and attributes, and the means to add steps for it."""

    def __init__(
        self, program: Program, proto: onnx.NodeProto, inputs: list[Any], opsets: dict[str, int]
    ) -> None:
        self.program, self.proto, self.inputs, self.opsets = program, proto, inputs, opsets
        self.node = describe_node(proto)
        self.attributes: dict[str, Any] = {a.name: _attribute(a) for a in proto.attribute}

    def input(self, index: int, default: Any = None) -> Any:
        value = self.inputs[index] if index < len(self.inputs) else None
        return default if value is None else value

    def constant(self, index: int, default: Any = None) -> Any:
        if isinstance(value := self.input(index, default), Tensor):
            raise self.node.refuse(
                f"computes its input {index} from the instance, and only a constant is supported."
            )
        return value

    def listed(self, *names: str) -> Array:
        """The first of these list attributes that has entries."""
        found: Array = next(self.attributes[n] for n in names if len(self.attributes.get(n, ())))
        return found

    def evaluate(self, inputs: Sequence[Array | None]) -> list[Any]:
        """Run this very node on arrays."""
        return evaluate(self.proto, inputs, self.opsets)

    def step(self, x: Tensor) -> Step:
        return self.program.select(x.cells[x.cells >= 0], self.node)

    def apply(self, op: str, *values: Value | float, **attributes: Any) -> Any:
        """An operator that acts on each cell alone, with NumPy's broadcasting."""
        data = [value for value in values if isinstance(value, Tensor)]
        computed = values[1:] if op == "Where" else values
        typed = [v.dtype for v in computed if isinstance(v, Tensor)]
        typed += [carrier(v.dtype) for v in computed if isinstance(v, np.ndarray)]
        dtypes = [np.dtype(bool)] * (op == "Where") + [typed[0]] * len(computed)
        given = [
            value if isinstance(value, Tensor) else self._numbers(value, dtype)
            for value, dtype in zip(values, dtypes, strict=True)
        ]
        if not data:
            node = helper.make_node(op, [], ["y"], **attributes)
            return evaluate(node, [v for v in given if not isinstance(v, Tensor)])[0]

        shape = np.broadcast_shapes(*(value.shape for value in given))
        own = _spread(data[0].cells, shape) >= 0
        operands = [self._operand(value, own) for value in given]
        dtype = np.dtype(bool) if op in COMPARISONS else typed[0]
        return self._place(op, operands, own, dtype, **attributes)

    def plus(self, y: Value, bias: Value | None) -> Any:
        """`y` with an optional input added."""
        return y if bias is None else self.apply("Add", y, bias)

    def cast(self, x: Tensor, dtype: np.dtype[Any]) -> Tensor:
        if x.dtype == dtype:
            return x
        return self._place("Cast", [self.step(x)], x.cells >= 0, dtype)

    def rounded(self, x: Tensor, value: Tensor) -> Tensor:
        """`value`, marked as a coarser copy of `x`, which the reading of layers looks through."""
        return self._place("Rounded", [self.step(x)], x.cells >= 0, x.dtype, value=self.step(value))

    def map(self, x: Tensor, keys: Array, values: Array, default: Array) -> Tensor:
        dtype, double = carrier(values.dtype), np.dtype(np.float64)
        keys, values, default = (self._numbers(a, double) for a in (keys, values, default))
        if keys.shape != values.shape:
            raise ValueError("it has unequal numbers of keys and values")
        table = {"keys": keys, "values": values, "default": default.reshape(1)}
        return self._place("Map", [self.step(x)], x.cells >= 0, dtype, **table)

    def dense(self, x: Tensor, weights: Array) -> Tensor:
        """The last axis times a constant [from, to] matrix, or times a stack of them."""
        if weights.ndim < 2 or x.shape[-1:] != weights.shape[-2:-1]:
            raise ValueError(f"shapes {x.shape} and {weights.shape} cannot be multiplied")
        dtype = x.dtype if x.dtype.kind == "f" else np.dtype(np.float32)
        if not np.isfinite(weights).all():
            raise self.node.refuse("has weights that are NaN or infinite. Did training diverge?")
        matrices = weights.astype(dtype, copy=False)
        count = prod(weights.shape[:-2])
        which = np.arange(count).reshape(weights.shape[:-2] + (1,) * (weights.ndim > 2))
        places = np.broadcast_shapes(x.shape[:-1], which.shape)
        cells = _spread(self.cast(x, dtype).cells, (*places, x.shape[-1]))
        own = self._own_vectors(cells)
        order = np.argsort(chosen := np.broadcast_to(which, places)[own], kind="stable")
        shares = np.bincount(chosen)
        shares = shares[used := shares.nonzero()[0]]
        self._require_one_row(shares.min() == shares.max())
        if weights.ndim > 2:
            matrices = matrices.reshape(count, *weights.shape[-2:])[
                used if len(used) > 1 else used[0]
            ]
        source = self.program.select(cells[own][order], self.node)
        shape = (len(used), int(shares[0]), *weights.shape[-2:])
        y = self._place("Dense", [source, matrices], _widened(own, shape[-1]), dtype, shape=shape)
        y.cells[own] = y.cells[own][np.argsort(order)]
        return y

    def product(self, a: Tensor, b: Tensor) -> Tensor:
        """`a @ b` for two computed stacks of matrices."""
        if a.shape[-1] != b.shape[-2]:
            raise ValueError(f"shapes {a.shape} and {b.shape} cannot be multiplied")
        stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        sides = [np.broadcast_to(x.cells, stack + x.shape[-2:]) for x in (a, b)]
        own, other = (self._own_vectors(cells.reshape(*stack, -1)) for cells in sides)
        self._require_one_row(np.array_equal(own, other))
        shape = (int(own.sum()), *a.shape[-2:], b.shape[-1])
        operands = [self.program.select(cells[own], self.node) for cells in sides]
        own = _widened(_widened(own, shape[1]), shape[3])
        return self._place("Product", operands, own, a.dtype, shape=shape)

    def constant_cells(self, values: Array, dtype: np.dtype[Any]) -> Indices:
        """Cells for constants, so that they can stand among computed ones."""
        return self.program.constant(self._numbers(values, dtype), self.node).cells

    def lookup(self, table: Array, indices: Tensor) -> Tensor:
        """`table[indices]`."""
        dtype, rows = carrier(table.dtype), table.reshape(len(table), -1)
        if dtype.kind != "f":
            codes = self.map(indices, np.arange(len(table)), table, table[:1])
            self.step(codes).attributes["closed"] = True
            return codes
        own = _widened(indices.cells >= 0, rows.shape[1])
        operands: list[Step | Array] = [self.step(indices), rows.astype(dtype)]
        found = self._place("Lookup", operands, own, dtype, embeds=table.ndim > 1)
        if rows.shape[1] == 1 and (x := _knots_of(self.step(indices))) is not None:
            x = self.program.select(x.cells[:1], self.node)
            found = self._place("Curve", [x], own, dtype, value=self.step(found))
        return found.moved(found.cells.reshape(indices.shape + table.shape[1:]))

    def along(self, op: str, x: Tensor, axes: Sequence[int]) -> Tensor:
        """A softmax or a reduction over some axes. A reduction keeps them, with length 1."""
        ends = range(-len(axes), 0)
        cells = np.moveaxis(x.cells, axes, ends)
        kept, inner = cells.shape[: cells.ndim - len(axes)], cells.shape[cells.ndim - len(axes) :]
        source, own = self.step(x.moved(cells)), self._own_vectors(cells.reshape(*kept, -1))
        size = prod(inner)
        inner = (1,) * len(axes) if op.startswith(("Reduce", "Arg")) else inner
        dtype = np.dtype(np.int64) if op.startswith("Arg") else x.dtype
        result = self._place(op, [source], _widened(own, prod(inner)), dtype, size=size)
        return result.moved(np.moveaxis(result.cells.reshape(kept + inner), ends, axes))

    def _place(
        self,
        op: str,
        operands: Sequence[Step | Array],
        own: Array,
        dtype: np.dtype[Any],
        **rest: Any,
    ) -> Tensor:
        known = [self.program.value(o) if isinstance(o, Step) else o for o in operands]
        fixed = all(value is not None for value in known)
        if not fixed and op != "Product":
            operands = [
                o if value is None else value for o, value in zip(operands, known, strict=True)
            ]
        step = self.program.add(op, operands, int(np.count_nonzero(own)), dtype, self.node, **rest)
        if fixed:  # a class token or a first state, before it has met the instance
            run = Evaluator(self.program, self.program.input, [step], dtype, brief=True)
            step = self.program.constant(run(np.zeros((1, self.program.input.width))), self.node)
        cells = np.full(np.shape(own), -1)
        cells[own] = step.cells
        return Tensor(cells, dtype)

    def _operand(self, value: Value, own: Array) -> Step | Array:
        if isinstance(value, Tensor):
            cells = _spread(value.cells, own.shape)
            self._require_one_row(np.array_equal(cells >= 0, own))
            return self.step(value.moved(cells))
        # A lone number stays a scalar, which tells an activation's constant from a neuron's own.
        if value.ndim == 0 or (value.size == 1 and own.sum() > 1):
            return value.reshape(())
        each: Array = np.broadcast_to(value, own.shape)[own]
        return each

    def _own_vectors(self, cells: Indices) -> Array:
        """Which of the vectors along the last axis are the first row's."""
        own = np.asarray((cells >= 0).all(axis=-1))
        self._require_one_row(np.array_equal(own, (cells >= 0).any(axis=-1)))
        return own

    def _require_one_row(self, holds: bool) -> None:
        if not holds:
            raise self.node.refuse(
                "mixes the rows of a batch, so that an instance has no answer of its own. "
                "Export the model in evaluation mode, without statistics over the batch."
            )

    def _numbers(self, value: Array | float, dtype: np.dtype[Any]) -> Array:
        array = np.asarray(value)
        if array.dtype.kind in "OSU":
            codes = [self.program.code(str(word)) for word in array.ravel()]
            array = np.reshape(codes, array.shape)
        return array.astype(dtype)


def _knots_of(index: Step) -> Step | None:
    """The one number whose nearest knot an index is, as in an isotonic calibration."""
    if index.op not in ("ArgMax", "ArgMin") or index.width > 1:
        return None
    step = index.inputs[0]
    while step.cellwise and len(step.inputs) == 1:
        step = step.inputs[0]
    return None if np.ptp(step.cells) else step


def _spread(cells: Indices, shape: tuple[int, ...]) -> Indices:
    """`np.broadcast_to`, which is slow even when it has nothing to do."""
    return cells if cells.shape == shape else np.broadcast_to(cells, shape)


def _widened(own: Array, width: int) -> Array:
    return own[..., None].repeat(width, axis=-1)


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    if attribute.type == attribute.STRING:
        return value.decode()
    if attribute.type == attribute.STRINGS:
        return np.array([item.decode() for item in value], object)
    if attribute.type == attribute.TENSOR:
        return onnx.numpy_helper.to_array(value)
    return np.array(value) if attribute.type in (attribute.INTS, attribute.FLOATS) else value
