"""Rows from JSON instances: lists in input order, or objects keyed by name."""

import struct
from collections.abc import Sequence
from itertools import chain
from math import inf, nan, prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pellucid.errors import DataError, no_rows
from pellucid.model.columns import Column, Input, Rows
from pellucid.phrases import count, show
from pellucid.tables.bind.checks import Checker
from pellucid.tables.bind.domain import Domain, Misfit, Values
from pellucid.tables.names import absent_columns, match_names

if TYPE_CHECKING:
    import pyarrow as pa

_PLAIN = frozenset({int, float})
_LISTS = (list, tuple, np.ndarray)


def bind_instances(checker: Checker, data: Sequence[Any] | dict[str, Any]) -> Rows:
    """Rows from one instance or a list of them."""
    domain = checker.domain
    instances = _as_batch(domain, data)
    if (values := _plain_numbers(domain, instances)) is not None:
        return checker.rows(checker.checked(values))
    plans, others, cells = dict(domain.last_plan), {}, []
    for row, instance in enumerate(instances):
        if not isinstance(instance, dict):
            cells.append(_cells(domain, instance, row))
            continue
        if (plan := plans.get(keys := tuple(instance))) is None:
            plan = plans[keys] = _plan(domain, keys, row)
            domain.last_plan = {keys: plan}
        if plan.others:
            others[row] = {str(key): instance[key] for key in plan.others}
        cells.append(_object_cells(plan, instance, row))
    misfits: list[Misfit] = []
    if (values := _plain_numbers(domain, cells)) is None:
        values = np.array([_numbers(checker, line, row, misfits) for row, line in enumerate(cells)])
    values = checker.checked(values, [misfits] if misfits else (), lambda r, c: cells[r][c])
    return checker.rows(values, _unused(others, len(cells)) if others else None)


def _as_batch(domain: Domain, data: Sequence[Any] | dict[str, Any]) -> Sequence[Any]:
    if not isinstance(data, list | tuple):
        return [data]
    if not data:
        raise no_rows()
    first = data[0]
    if not isinstance(first, _LISTS):
        return data if domain.width == 1 or isinstance(first, dict) else [data]
    shape = domain.inputs[0].shape
    one_nested = len(shape) > 1 and len(data) == shape[0] and _shape(data) == shape
    return [data] if one_nested and len(domain.inputs) == 1 else data


def _plain_numbers(domain: Domain, rows: Sequence[Any]) -> Values | None:
    """The usual request, full lists of numbers, without a Python step for each value."""
    if domain.takes_text or any(type(r) is not list or len(r) != domain.width for r in rows):
        return None
    cells = rows[0] if len(rows) == 1 else list(chain.from_iterable(rows))
    if not _PLAIN.issuperset(map(type, cells)):
        return None
    values = np.empty((len(rows), domain.width))
    try:
        struct.pack_into(f"{len(cells)}d", values.data, 0, *cells)
    except struct.error:  # an integer too large for a float
        return None
    return values


def _cells(domain: Domain, instance: object, row: int) -> list[Any]:
    """A list's values. They may come flat, or nested as the inputs are shaped."""
    cells = list(instance) if isinstance(instance, _LISTS) else [instance]
    if any(isinstance(cell, _LISTS) for cell in cells):
        if len(domain.inputs) == 1:
            return _input_cells(domain.inputs[0], cells, row)
        for given in (range(len(domain.inputs)), domain.used_inputs):
            if len(given) == len(cells):
                parts, cells = zip(given, cells, strict=True), [None] * domain.width
                for number, part in parts:
                    input_ = domain.inputs[number]
                    cells[input_.columns] = _input_cells(input_, part, row)
                return cells
    if len(cells) == len(domain.used) < domain.width:
        return list(map(dict(zip(domain.used, cells, strict=True)).get, range(domain.width)))
    if len(cells) != domain.width:
        raise DataError(
            f"Row {row + 1} has {count(len(cells), 'value')}, and the model takes {domain.width}.",
            row=row + 1,
        )
    return cells


def _input_cells(input_: Input, value: object, row: int) -> list[Any]:
    array = np.array(value, dtype=object)
    if not fits_shape(array.shape, input_.shape):
        shapes = f"{list(array.shape)}, and the model's input {show(input_.name)} has"
        raise DataError(
            f"Row {row + 1} has the shape {shapes} {list(input_.shape)}.",
            row=row + 1,
            column=input_.name,
        )
    return list(array.ravel())


def fits_shape(given: tuple[int, ...], wanted: tuple[int, ...]) -> bool:
    """Whether values of one shape fill another in the same order: flat, or alike but for 1s."""
    axes = [size for size in given if size != 1]
    if len(given) <= 1:
        return prod(given) == prod(wanted)
    return len(given) <= len(wanted) and axes == [size for size in wanted if size != 1]


def _shape(value: object) -> tuple[int, ...]:
    return np.array(value, dtype=object).shape


def _numbers(checker: Checker, cells: list[Any], row: int, misfits: list[Misfit]) -> list[float]:
    numbers: list[float] = []
    for column, cell in zip(checker.domain.columns, cells, strict=True):
        if type(cell) is float and column.kind != "text":
            numbers.append(cell)
            continue
        value = cell.item() if isinstance(cell, np.generic) else cell
        try:
            convert = checker.vocabulary.code if column.kind == "text" else _number
            numbers.append(convert(column, value))
        except ValueError as error:
            if column.used:
                misfits.append(Misfit(row, len(numbers), str(error)))
            numbers.append(nan)
    return numbers


def _number(column: Column, value: Any) -> float:
    if value is None:
        return nan
    if type(value) in _PLAIN or (isinstance(value, bool) and column.kind == "boolean"):
        try:
            return float(value)
        except OverflowError:
            return inf
    wanted = "true or false" if column.kind == "boolean" else "a number"
    given = f"the text {show(value)}" if isinstance(value, str) else show(value)
    raise ValueError(f"the model takes {wanted}, not {given}")


class _Plan(NamedTuple):
    """How to read an object that has certain keys."""

    keys: list[str | None]
    """The one for each column. None for a column that is left out, or that `inputs` fills."""
    inputs: list[tuple[str, Input]]
    """The keys that hold a whole input."""
    others: list[str]


def _object_cells(plan: _Plan, instance: dict[Any, Any], row: int) -> list[Any]:
    cells = list(map(instance.get, plan.keys))
    for key, input_ in plan.inputs:
        if prod(input_.shape) == 1 and not isinstance(instance[key], _LISTS):
            cells[input_.start] = instance[key]
        else:
            cells[input_.columns] = _input_cells(input_, instance[key], row)
    return cells


def _unused(others: dict[int, dict[str, Any]], rows: int) -> "pa.Table":
    """The keys that the model does not take, as a table."""
    from pellucid.tables.read.notation import typed
    from pellucid.tables.read.records import table_of_rows

    return typed(table_of_rows([[others.get(row, {}) for row in range(rows)]]))


def _plan(domain: Domain, keys: tuple[str, ...], row: int) -> _Plan:
    names = list(map(str, keys))
    by_column = domain.match(names)
    by_input = match_names([input_.name for input_ in domain.inputs], names)
    own = [keys[by_column[index]] if index in by_column else None for index in range(domain.width)]
    inputs, absent = [], []
    for number, input_ in enumerate(domain.inputs):
        indices = range(domain.width)[input_.columns]
        lacking = [index for index in indices if index not in by_column]
        if number in by_input and (lacking or len(indices) == 1):
            inputs.append((keys[by_input[number]], input_))
            own[input_.columns] = [None] * len(indices)
        else:
            absent += [domain.names[index] for index in lacking if domain.columns[index].used]
    if absent:
        message = absent_columns(absent, names, f"Row {row + 1}")
        raise DataError(message, row=row + 1, column=absent[0])
    used = {*own, *dict(inputs)}
    return _Plan(own, inputs, [key for key in keys if key not in used])
