"""What each raw column may hold, as its input's type and the graph's encoders tell."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pellucid.model.columns import Column, Input
from pellucid.model.emit import Evaluator
from pellucid.model.program import TEXT, Program, Step, ancestors
from pellucid.reader.origins import Origin, Origins
from pellucid.structs import Label

_EXACT_INTEGERS = 2**53
"""Rows are held as float64."""
_KINDS: dict[str, Any] = {
    "f": "number",
    "i": "integer",
    "u": "integer",
    "b": "boolean",
    "O": "text",
}


def read_columns(
    inputs: tuple[Input, ...], program: Program, origins: Origins, features: list[Origin]
) -> list[Column]:
    """The raw columns, under the graph's own names where it has them."""
    columns = [column for entry in inputs for column in _typed_columns(entry, len(inputs) == 1)]
    words = list(program.words)
    for step in origins.steps():
        if step.op == "Where" and len(step.inputs) == 2:
            for test, value in zip(*(origins[operand] for operand in step.inputs), strict=True):
                if _imputes(step, test, value):
                    columns[value.column] = replace(columns[value.column], missing=test.category)
        elif (
            step.op in ("Equal", "Map") and len(step.inputs) == 1 and "alias" not in step.attributes
        ):
            for index, known in _tested_values(step, origins).items():
                columns[index] = _categorical(columns[index], step, known, words)
    _bound_by_tables(columns, program, origins)
    quantities = {index for one in features if not one.coded for index in one.columns}
    return [_settled(column, index in quantities) for index, column in enumerate(columns)]


def mark_unused(
    columns: list[Column], inputs: tuple[Input, ...], program: Program, wanted: Sequence[Step]
) -> list[Column]:
    """The columns, with those of each input that no wanted step depends on marked as unused."""
    readers = [step for step in ancestors(wanted) if program.input in step.inputs]
    cells = [(step if step.op == "Select" else program.input).cells for step in readers]
    read = set(np.concatenate(cells).tolist())
    return [
        replace(column, used=False) if unused else column
        for entry in inputs
        for unused in [read.isdisjoint(program.input.cells[entry.columns].tolist())]
        for column in columns[entry.columns]
    ]


def _typed_columns(entry: Input, alone: bool) -> list[Column]:
    dtype, count = np.dtype(entry.dtype), entry.columns.stop - entry.start
    kind, (low, high) = _KINDS[dtype.kind], _range(dtype)
    named, prefix = count == 1 and not alone, "x" if alone else f"{entry.name}_"
    names = [entry.name] if named else [f"{prefix}{index}" for index in range(count)]
    return [Column(name, named, kind, low, high) for name in names]


def _range(dtype: np.dtype[Any]) -> tuple[float, float]:
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return float(max(limits.min, -_EXACT_INTEGERS)), float(min(limits.max, _EXACT_INTEGERS))
    high = float(np.finfo(dtype).max) if dtype.kind == "f" else np.inf
    return (0, 1) if dtype.kind == "b" else (-high, high)


def _imputes(step: Step, test: Origin, value: Origin) -> bool:
    """Whether a constant takes the place of a column's value when that is missing."""
    if test.category is None or not value.verbatim or test.columns != value.columns:
        return False
    return bool(np.isnan(test.category)) or step.node.op == "Imputer" or step.dtype == TEXT


def _tested_values(step: Step, origins: Origins) -> dict[int, list[float]]:
    """By column, the raw values that a step compares it with."""
    known: dict[int, list[float]] = {}
    for cell, origin in enumerate(origins[step.inputs[0]]):
        if origin.verbatim and step.op == "Map":
            known.setdefault(origin.column, []).extend(step.attributes["keys"].tolist())
        elif origin.verbatim:
            value = np.broadcast_to(step.constants[0], step.width)[cell]
            known.setdefault(origin.column, []).append(float(value))
    return known


def _categorical(column: Column, step: Step, known: list[float], words: list[str]) -> Column:
    if step.inputs[0].dtype.kind == "i":
        column = _whole(column)
    if any(np.isnan(known)):
        column = replace(column, missing=np.nan)
    found = {label_of(column, value, words): value for value in known if value == value}
    undefined = step.op == "Map" and np.isnan(step.attributes["default"][0])
    closed = bool(column.closed or undefined or step.attributes.get("closed"))
    return replace(column, categories={**column.categories, **found}, closed=closed)


def _bound_by_tables(columns: list[Column], program: Program, origins: Origins) -> None:
    """Limit each column that indexes a table, however its way there is spelled, to that table."""
    lookups = [step for step in origins.steps() if step.op == "Lookup"]
    if not lookups:
        return
    indices = [step.inputs[0] for step in lookups]
    sizes = [len(step.constants[0]) for step in lookups for _ in step.inputs[0].cells]
    tried = np.array([0.0, 1, 2, max(sizes)])[:, None]
    run = Evaluator(program, program.input, indices, tried.dtype, brief=True)
    offsets = run(np.repeat(tried, len(columns), axis=1)) - tried
    sources = (origin for index in indices for origin in origins[index])
    for origin, size, offset in zip(sources, sizes, offsets.T, strict=True):
        if len(origin.columns) == 1 and np.ptp(offset) == 0:
            column = columns[origin.column]
            if column.kind != "text":
                low, high = max(column.low, -offset[0], 0), min(column.high, size - 1 - offset[0])
                columns[origin.column] = replace(_whole(column), low=float(low), high=float(high))


def _whole(column: Column) -> Column:
    """A number that the graph casts to an integer: it would cut off a fraction unnoticed."""
    return replace(column, kind="integer") if column.kind == "number" else column


def label_of(column: Column, value: float, words: list[str]) -> Label:
    """A column's value as people write it."""
    if column.kind == "text":
        return words[int(value)]
    if column.kind == "boolean":
        return bool(value)
    return as_written(value)


def as_written(value: float) -> Label:
    """A whole number as one, and any other without the digits that float32 adds."""
    return int(value) if float(value).is_integer() else float(str(np.float32(value)))


def _settled(column: Column, quantity: bool) -> Column:
    """A number that is also read as an amount, or only tested as in `x == 0`, has no categories."""
    if column.kind == "text" or column.closed or not column.categories:
        return column
    return replace(column, categories={}) if quantity or len(column.categories) == 1 else column
