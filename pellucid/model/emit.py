"""Writes steps as an ONNX graph that takes any number of rows, each on its own."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pellucid.arrays import Array, Floats, Indices
from pellucid.model.program import Program, Step
from pellucid.model.runtime import OPSETS, RUNTIME_ERRORS, cannot_run, make_model, start

_NOT_FOR_ONNX = ("alias", "closed")


class Runner:
    """Computes some steps, side by side in one matrix, from the cells of another.

    With `exact`, quantisers are left out.
    """

    def __init__(
        self,
        program: Program,
        given: Step,
        wanted: list[Step],
        dtype: np.dtype[Any],
        *,
        exact: bool = False,
    ) -> None:
        self._takes = given.dtype if given is program.input else dtype
        self._write: Callable[[], onnx.ModelProto] = lambda: _Writer(
            program, given.cells, self._takes, exact
        ).write(wanted, dtype)

    @cached_property
    def session(self) -> Any:
        try:
            return start(self._write(), optimise=True)
        except RUNTIME_ERRORS as error:
            raise cannot_run(error) from error

    def __call__(self, values: Floats) -> Floats:
        feed = {"given": np.ascontiguousarray(values, self._takes)}
        try:
            result: Floats = self.session.run(("wanted",), feed)[0]
        except RUNTIME_ERRORS as error:
            raise cannot_run(error) from error
        return result


class _Writer:
    def __init__(self, program: Program, given: Indices, dtype: np.dtype[Any], exact: bool) -> None:
        self._program, self._given_dtype, self._exact = program, dtype, exact
        self._given = {cell: column for column, cell in enumerate(given.tolist())}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._names: dict[Step, str] = {}
        self._width = len(given)
        self._undefined: list[str] = []
        """Where an integer was divided by 0. Such a row's results are all NaN."""

    def write(self, wanted: list[Step], dtype: np.dtype[Any]) -> onnx.ModelProto:
        for step in self._needed(wanted):
            self._names[step] = self._step(step)
        parts = [self._cast(self._names[step], step.dtype, dtype) for step in wanted]
        joined = self._node("Concat", *parts, axis=1)
        for zeros in self._undefined:
            anywhere = self._node("ReduceMax", zeros, [1])
            joined = self._node("Where", anywhere, np.array(np.nan, dtype), joined)
        self._nodes[-1].output[0] = "wanted"
        given = helper.make_tensor_value_info(
            "given", helper.np_dtype_to_tensor_dtype(self._given_dtype), ["rows", self._width]
        )
        result = onnx.ValueInfoProto(name="wanted")
        graph = helper.make_graph(self._nodes, "pellucid", [given], [result], self._constants)
        return make_model(graph, OPSETS)

    def _needed(self, wanted: list[Step]) -> list[Step]:
        found, waiting = set(), list(wanted)
        while waiting:
            if (step := waiting.pop()) in found:
                continue
            found.add(step)
            if step.op == "Select":
                runs = self._program.runs(step.cells)
                waiting += [o for o, _, place in runs if not self._is_given(step.cells[place])]
            elif not self._is_given(step.cells):
                waiting += [self._unrounded(step)] if step.op == "Rounded" else step.inputs
        return sorted(found, key=lambda step: step.order)

    def _is_given(self, cells: Indices) -> bool:
        return all(cell in self._given for cell in cells.tolist())

    def _unrounded(self, step: Step) -> Step:
        chosen: Step = step.inputs[0] if self._exact else step.attributes["value"]
        return chosen

    def _step(self, step: Step) -> str:
        if self._is_given(step.cells):
            return self._take_given(step.cells, step.dtype)
        if step.op == "Select":
            return self._select(step)
        if step.op == "Rounded":
            return self._names[self._unrounded(step)]
        operands = [self._names[o] if isinstance(o, Step) else o for o in step.operands]
        x = self._names[step.inputs[0]]
        if step.op == "Cast":
            return self._cast(x, step.inputs[0].dtype, step.dtype)
        if step.op == "Dense":
            return self._node("MatMul", *operands)
        if step.op == "Lookup":
            return self._lookup(step, x)
        if step.op == "Map":
            return self._map(step, x)
        if "size" in step.attributes:
            return self._along(step, x)
        if step.op in ("Div", "Mod") and step.dtype.kind == "i":
            zeros = self._node("Equal", operands[1], 0)
            self._undefined += [zeros] if isinstance(operands[1], str) else []
            operands[1] = self._node("Where", zeros, 1, operands[1])
        attributes = {k: v for k, v in step.attributes.items() if k not in _NOT_FOR_ONNX}
        return self._node(step.op, *operands, **attributes)

    def _select(self, step: Step) -> str:
        parts = [
            self._take_given(step.cells[place], step.dtype)
            if self._is_given(step.cells[place])
            else self._cast(self._take(self._names[o], o.width, columns), o.dtype, step.dtype)
            for o, columns, place in self._program.runs(step.cells)
        ]
        return parts[0] if len(parts) == 1 else self._node("Concat", *parts, axis=1)

    def _take_given(self, cells: Indices, dtype: np.dtype[Any]) -> str:
        columns = np.array([self._given[cell] for cell in cells.tolist()])
        return self._cast(self._take("given", self._width, columns), self._given_dtype, dtype)

    def _take(self, x: str, width: int, columns: Indices) -> str:
        """Some columns of a matrix. Gather copies cell by cell, so it is the last resort."""
        first, count = int(columns[0]), len(columns)
        if (np.diff(columns) == 1).all():
            return x if count == width else self._node("Slice", x, [first], [first + count], [1])
        if (columns == first).all():
            return self._node("Expand", self._take(x, width, columns[:1]), [1, count])
        return self._node("Gather", x, columns.astype(np.int64), axis=1)

    def _lookup(self, step: Step, x: str) -> str:
        """An index outside the table gives NaN, which `Network.run` reports with its row."""
        table = step.constants[0]
        padded = np.pad(table, ((1, 1), (0, 0)), constant_values=np.nan)
        index = self._node("Clip", self._node("Add", x, 1), 0, len(table) + 1)
        return self._node("Reshape", self._node("Gather", padded, index), [-1, step.width])

    def _map(self, step: Step, x: str) -> str:
        double = np.dtype(np.float64)
        table = {
            f"{name}_tensor": numpy_helper.from_array(step.attributes[name])
            for name in ("keys", "values", "default")
        }
        x = self._cast(x, step.inputs[0].dtype, double)
        found = self._node("LabelEncoder", x, domain="ai.onnx.ml", **table)
        return self._cast(found, double, step.dtype)

    def _along(self, step: Step, x: str) -> str:
        size = step.attributes["size"]
        grouped = size != step.inputs[0].width
        x = self._node("Reshape", x, [-1, size]) if grouped else x
        ties = {"select_last_index": 1} if step.attributes.get("last") else {}
        y = (
            self._node(step.op, x, [1])
            if step.op.startswith("Reduce")
            else self._node(step.op, x, axis=1, **ties)
        )
        return self._node("Reshape", y, [-1, step.width]) if grouped else y

    def _cast(self, x: str, source: np.dtype[Any], target: np.dtype[Any]) -> str:
        if source == target:
            return x
        return self._node("Cast", x, to=helper.np_dtype_to_tensor_dtype(target))

    def _node(self, op: str, *operands: str | Array | int | list[int], **attributes: Any) -> str:
        names = [o if isinstance(o, str) else self._constant(np.asarray(o)) for o in operands]
        name = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, names, [name], **attributes))
        return name

    def _constant(self, value: Array) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return self._constants[-1].name
