"""Any column of bound rows by name, whether the model takes it or not."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pellucid.arrays import Indices, runs
from pellucid.errors import DataError, OptionError, cell_error
from pellucid.model.columns import Rows
from pellucid.phrases import listing, show
from pellucid.structs import Label
from pellucid.tables.arrow import batch_rows, distinct, is_text, plain
from pellucid.tables.bind.cells import as_numbers, tidy
from pellucid.tables.bind.domain import Values
from pellucid.tables.names import match_names
from pellucid.tables.numerals import BOOLEANS, MISSING, as_typed, is_missing

_CODE = re.compile(r"0\d|\d{16}")
"""Digits that a number would not keep: a leading zero, or more than a float holds."""
_TYPES = {"number": "float64", "integer": "int64", "boolean": "bool", "text": "string"}


class Found(NamedTuple):
    name: str
    """As the model or the table spells it."""
    column: int | None
    """Its index in `Rows.columns`; None for a column of `Rows.unused`."""


def find_column(rows: Rows, name: str) -> Found:
    """Match a name as `bind` does: the model's own, its source in the table, or an unused one."""
    fed = [i for i in range(len(rows.columns)) if rows.sources is None or rows.sources[i]]
    own = [Found(rows.columns[index].name, index) for index in fed]
    sources = [rows.source(index) for index in fed]
    choices = [*own, *(Found(other, None) for other in rows.unused_names)]
    formers = [rows.columns[index].former or "" for index in fed]
    for names in ([choice.name for choice in choices], sources, formers):
        if name and (match := match_names([name], names)):
            return choices[match[0]]
    known = listing([*sources, *rows.unused_names])
    raise OptionError(f"There is no column {show(name)}. The data has {known}.", column=name)


def column_cells(rows: Rows, name: str) -> pa.ChunkedArray:
    """A column as it was given. One that the model takes is so only if it was set aside."""
    return as_typed(*_column(rows, find_column(rows, name)))


def column_numbers(rows: Rows, name: str) -> Values:
    """A column as numbers, with NaN for a missing value. Other text is a `DataError`."""
    found = find_column(rows, name)
    if found.column is not None and rows.columns[found.column].kind != "text":
        values = rows.column(found.column)
        values[values == rows.columns[found.column].missing] = np.nan
        return values
    return _numbers(rows, *_column(rows, found))


def column_codes(rows: Rows, name: str) -> tuple[list[Label | None], Indices]:
    """A column's distinct values, with None for a missing one, and each row's place among them.

    An unused column of text gives booleans, integers or floats if every cell is one.
    """
    found = find_column(rows, name)
    if found.column is not None:
        values = rows.column(found.column)
        numbers = np.unique(pa.array(values).unique().to_numpy())  # unlike a sort, this copies none
        codes = numbers.searchsorted(values)
        numbers[numbers == rows.columns[found.column].missing] = np.nan
        return rows.labels(found.column, numbers), codes
    cells, field = _column(rows, found)
    if pa.types.is_temporal(cells.type) or cells.type == pa.null():
        cells = cells.cast(pa.string())
    if not (is_text(cells) or pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type)):
        cells = pa.chunked_array([pa.array(_numbers(rows, cells, field), from_pandas=True)])
    values, codes = distinct(cells)
    labels = _labels(rows, values, field) if is_text(cells) else values.to_pylist()
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    return list(places), np.array([places[label] for label in labels])[codes]


def _column(rows: Rows, found: Found) -> tuple[pa.ChunkedArray, pa.Field]:
    source = found.name if found.column is None else rows.source(found.column)
    if rows.unused is not None and source in rows.unused.column_names:
        return plain(rows.unused.column(source)), rows.unused.field(source)
    assert found.column is not None
    cells = pa.chunked_array([rows.typed(found.column)], _TYPES[rows.columns[found.column].kind])
    return cells, pa.field(found.name, cells.type)


def _labels(rows: Rows, texts: pa.Array, field: pa.Field) -> list[Label | None]:
    words = [tidy(text or "") for text in texts.to_pylist()]
    if not any(map(_CODE.match, words)) and not all(map(is_missing, words)):
        with suppress(DataError):
            numbers = _numbers(rows, texts, field).tolist()
            is_boolean = {word.lower() for word in words} <= {*BOOLEANS, *MISSING}
            is_whole = all(number.is_integer() for number in numbers if number == number)
            cast = bool if is_boolean else int if is_whole else float
            return [cast(number) if number == number else None for number in numbers]
    return [word or None for word in words]


def _numbers(rows: Rows, cells: pa.ChunkedArray, field: pa.Field) -> Values:
    values = np.empty(len(cells))
    for run in runs(len(cells), batch_rows(1)):
        values[run], misfits = as_numbers(cells[run], field)
        for row, problem in misfits:
            raise cell_error(rows.first_row + run.start + row, field.name, problem)
    return values
