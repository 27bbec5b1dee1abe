"""Writes steps as an ONNX graph that takes any number of rows, each on its own."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import onnx

from pellucid.arrays import Array, Floats, Indices
from pellucid.model.program import Program, Step, reached
from pellucid.model.runtime import OPSETS, RUNTIME_ERRORS, cannot_run, make_model, start
from pellucid.model.writing import Nodes, declare

_NOT_FOR_ONNX = ("alias", "closed")
_MOST_RUNS = 16
"""Up to this many, a selection's runs are copied one by one."""


class Evaluator:
    """Computes some steps, side by side in one matrix, from the cells of another.

    With `exact`, quantisers are left out. A `brief` one runs too few rows to repay optimising.
    """

    def __init__(
        self,
        program: Program,
        given: Step,
        wanted: Sequence[Step],
        dtype: np.dtype[Any],
        *,
        exact: bool = False,
        brief: bool = False,
    ) -> None:
        self._program, self._given, self._wanted = program, given, wanted
        self._dtype, self._exact, self._brief = dtype, exact, brief
        self._takes = given.dtype if given is program.input else dtype

    @cached_property
    def _run(self) -> Any:
        nodes = Nodes()
        cells = self._given.cells
        writer = Writer(nodes, self._program, "given", cells, self._takes, exact=self._exact)
        wanted = writer.join(self._wanted, self._dtype)
        given = declare("given", self._takes, ["rows", self._given.width])
        model = make_model(nodes.graph([given], [onnx.ValueInfoProto(name=wanted)]), OPSETS)
        return partial(start(model, optimise=not self._brief).run, (wanted,))

    def __call__(self, values: Floats) -> Floats:
        feed = {"given": np.ascontiguousarray(values, self._takes)}
        try:
            result: Floats = self._run(feed)[0]
        except RUNTIME_ERRORS as error:
            raise cannot_run(error) from error
        return result


class Writer:
    """Adds the nodes for some steps to a graph in which the matrix `name` holds some cells."""

    def __init__(
        self,
        nodes: Nodes,
        program: Program,
        name: str,
        given: Indices,
        dtype: np.dtype[Any],
        *,
        exact: bool = False,
    ) -> None:
        self._nodes, self._add, self._program, self._exact = nodes, nodes.add, program, exact
        self._name, self._width, self._dtype = name, len(given), dtype
        self._columns = np.full(program.size, -1)
        self._columns[given] = np.arange(len(given))
        self._names: dict[Step, str] = {}
        self._undefined: list[str] = []
        """Where an integer was divided by 0. Such a row's results are all NaN."""

    def write(self, wanted: Sequence[Step]) -> list[str]:
        """The name of each step's [rows, width] matrix."""
        for step in reached(wanted, self._reads):
            self._names[step] = self._names.get(step) or self._step(step)
        return [self._names[step] for step in wanted]

    def join(self, wanted: Sequence[Step], dtype: np.dtype[Any]) -> str:
        pairs = zip(self.write(wanted), wanted, strict=True)
        joined = self._add(
            "Concat", *(self._nodes.cast(x, s.dtype, dtype) for x, s in pairs), axis=1
        )
        for zeros in self._undefined:
            anywhere = self._add("ReduceMax", zeros, [1])
            joined = self._add("Where", anywhere, np.array(np.nan, dtype), joined)
        return joined

    def _reads(self, step: Step) -> list[Step]:
        if step in self._names or self._is_given(step.cells):
            return []
        if step.op == "Select":
            rest = step.cells[self._columns[step.cells] < 0]
            return [owner for owner, _, _ in self._program.owners(rest)]
        return [self._stand_in(step)] if "value" in step.attributes else step.inputs

    def _is_given(self, cells: Indices) -> bool:
        return bool(self._columns[cells].min() >= 0)

    def _stand_in(self, step: Step) -> Step:
        chosen: Step = (
            step.inputs[0] if self._exact and step.op == "Rounded" else step.attributes["value"]
        )
        return chosen

    def _step(self, step: Step) -> str:
        if step.op == "Select" or self._is_given(step.cells):
            return self._select(step)
        if "value" in step.attributes:
            return self._names[self._stand_in(step)]
        if step.op == "Constant":
            shape = self._add("Concat", self._add("Shape", self._name, end=1), [1], axis=0)
            return self._add("Expand", self._constant(step.constants[0]), shape)
        operands = [
            self._names[o] if isinstance(o, Step) else self._constant(o) for o in step.operands
        ]
        x = self._names[step.inputs[0]]
        if step.op == "Cast":
            return self._nodes.cast(x, step.inputs[0].dtype, step.dtype)
        if step.op in ("Dense", "Product"):
            return self._product(step, operands)
        if step.op == "Lookup":
            return self._lookup(step, x)
        if step.op == "Map":
            return self._map(step, x)
        if "size" in step.attributes:
            return self._along(step, x)
        if step.op in ("Div", "Mod") and step.dtype.kind == "i":
            zeros = self._add("Equal", operands[1], 0)
            self._undefined += [zeros] if isinstance(operands[1], str) else []
            operands[1] = self._add("Where", zeros, 1, operands[1])
        attributes = {k: v for k, v in step.attributes.items() if k not in _NOT_FOR_ONNX}
        return self._add(step.op, *operands, **attributes)

    def _constant(self, value: Array) -> Array:
        return value

    def _select(self, step: Step) -> str:
        """Take each source's cells, join them, and put them in order if they are not."""
        given = self._columns[step.cells] >= 0
        if given.all():
            pieces = [(self._name, self._width, self._dtype, self._columns[step.cells])]
            return self._join(pieces, step.dtype)
        if not given.any() and np.count_nonzero(np.diff(step.cells) != 1) < _MOST_RUNS:
            runs = self._program.runs(step.cells)
            return self._join([self._piece(o, o.cells[at]) for o, at, _ in runs], step.dtype)
        unique, order = np.unique(step.cells, return_inverse=True)
        pieces, places = [], np.empty(len(unique), np.intp)
        for owner, columns, at in self._program.owners(unique):
            for side in (self._columns[unique[at]] >= 0, self._columns[unique[at]] < 0):
                if side.any():
                    places[at[side]] = sum(len(p[-1]) for p in pieces) + np.arange(side.sum())
                    pieces.append(self._piece(owner, owner.cells[columns[side]]))
        return self._take(self._join(pieces, step.dtype), len(unique), places[order])

    def _piece(self, owner: Step, cells: Indices) -> "_Piece":
        if self._is_given(cells):
            return self._name, self._width, self._dtype, self._columns[cells]
        return self._names[owner], owner.width, owner.dtype, cells - owner.cells[0]

    def _join(self, pieces: Sequence["_Piece"], dtype: np.dtype[Any]) -> str:
        parts = [self._nodes.cast(self._take(x, w, c), own, dtype) for x, w, own, c in pieces]
        return parts[0] if len(parts) == 1 else self._add("Concat", *parts, axis=1)

    def _take(self, x: str, width: int, columns: Indices) -> str:
        """Some columns of a matrix. Gather copies cell by cell unless it is given whole runs."""
        first, count = int(columns[0]), len(columns)
        if (np.diff(columns) == 1).all():
            return x if count == width else self._add("Slice", x, [first], [first + count], [1])
        if (columns == first).all():
            return self._add("Expand", self._take(x, width, columns[:1]), [1, count])
        breaks = np.flatnonzero(np.diff(columns) != 1) + 1
        run = int(np.gcd.reduce([width, count, first, *breaks, *columns[breaks]]))
        if run == 1:
            return self._add("Gather", x, columns.astype(np.int64), axis=1)
        runs = self._add("Reshape", x, [-1, width // run, run])
        taken = self._add("Gather", runs, (columns[::run] // run).astype(np.int64), axis=1)
        return self._add("Reshape", taken, [-1, count])

    def _product(self, step: Step, operands: list[str | Array]) -> str:
        stack, rows, inner, columns = step.attributes["shape"]
        left, right = operands
        if step.op == "Dense" and stack == 1:
            if rows == 1:
                return self._add("MatMul", left, right)
            left = self._add("Reshape", left, [-1, inner])
        else:
            left = self._add("Reshape", left, [-1, stack, rows, inner])
        if step.op == "Product":
            right = self._add("Reshape", right, [-1, stack, inner, columns])
        return self._add("Reshape", self._add("MatMul", left, right), [-1, step.width])

    def _lookup(self, step: Step, x: str) -> str:
        """An index outside the table gives NaN, which `Network.run` reports with its row."""
        table = step.constants[0]
        padded = np.pad(table, ((1, 1), (0, 0)), constant_values=np.nan)
        index = self._add("Clip", self._add("Add", x, 1), 0, len(table) + 1)
        return self._add("Reshape", self._add("Gather", padded, index), [-1, step.width])

    def _map(self, step: Step, x: str) -> str:
        reads, gives = step.inputs[0].dtype, step.dtype
        keys = self._entries(step.attributes["keys"], reads)
        values, default = (self._entries(step.attributes[k], gives) for k in ("values", "default"))
        x = self._nodes.cast(x, reads, self._in_tables(reads))
        found = self._nodes.look_up(x, keys, values, default)
        return self._nodes.cast(found, self._in_tables(gives), gives)

    def _entries(self, values: Array, dtype: np.dtype[Any]) -> Array:
        return self._constant(values.astype(self._in_tables(dtype)))

    def _in_tables(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        return np.dtype(np.float64)

    def _along(self, step: Step, x: str) -> str:
        size = step.attributes["size"]
        grouped = size != step.inputs[0].width
        x = self._add("Reshape", x, [-1, size]) if grouped else x
        ties: dict[str, Any] = {"select_last_index": 1} if step.attributes.get("last") else {}
        y = (
            self._add(step.op, x, [1])
            if step.op.startswith("Reduce")
            else self._add(step.op, x, axis=1, **ties)
        )
        return self._add("Reshape", y, [-1, step.width]) if grouped else y


_Piece = tuple[str, int, np.dtype[Any], Indices]
"""Some columns of a matrix, after its name, width and type."""
