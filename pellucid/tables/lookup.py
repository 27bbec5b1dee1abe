"""Any column of bound rows by name, whether the model takes it or not."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pellucid.arrays import Indices
from pellucid.errors import DataError, OptionError
from pellucid.model.columns import Rows
from pellucid.phrases import listing, show
from pellucid.structs import Label
from pellucid.tables.cells import as_numbers, is_text, plain, tidy
from pellucid.tables.domain import Values
from pellucid.tables.names import match_names
from pellucid.tables.notes import Notes
from pellucid.tables.numerals import BOOLEANS, MISSING, is_missing

_CODE = re.compile(r"0\d|\d{16}")
"""Digits that a number would not keep: a leading zero, or more than a float holds."""


class Found(NamedTuple):
    name: str
    """As the model or the table spells it."""
    column: int | None
    """Its index in `Rows.columns`; None for a column of `Rows.unused`."""


def find_column(rows: Rows, name: str) -> Found:
    """Match a name as `bind` does: the model's own, its source in the table, or an unused one."""
    own = [Found(column.name, index) for index, column in enumerate(rows.columns)]
    unused = [] if rows.unused is None else rows.unused.column_names
    choices = [*own, *(Found(other, None) for other in unused)]
    names = [choice.name for choice in choices]
    sources = [source or "" for source in rows.sources or ()]
    if match := match_names([name], names) or match_names([name], sources):
        return choices[match[0]]
    known = [*(sources or names[: len(own)]), *unused]
    raise OptionError(
        f"There is no column {show(name)}. The data has {listing(known)}.", column=name
    )


def column_numbers(rows: Rows, name: str) -> Values:
    """A column as numbers, with NaN for a missing value. Other text is a `DataError`."""
    found = find_column(rows, name)
    if found.column is not None and rows.columns[found.column].kind != "text":
        values = rows.values[:, found.column]
        return np.where(values == rows.columns[found.column].missing, np.nan, values)
    if found.column is None:
        return _numbers(rows, _unused(rows, found.name), found.name)
    return _numbers(rows, pa.chunked_array([rows.typed(found.column)], pa.string()), found.name)


def column_values(rows: Rows, name: str) -> list[Label | None]:
    """A column as the user typed it, with None for a missing value.

    An unused column of a text file gives booleans, integers or floats if every cell is one.
    """
    found = find_column(rows, name)
    if found.column is not None:
        return rows.typed(found.column)
    cells = _unused(rows, found.name)
    if pa.types.is_temporal(cells.type):
        cells = cells.cast(pa.string())
    if not is_text(cells):
        if not (pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type)):
            cells = as_numbers(cells, found.name, "point")
        return [value if value == value else None for value in cells.to_pylist()]
    texts = cells.unique().drop_null()
    labels = _labels(rows, pa.chunked_array([texts]), found.name)
    return list(map(dict(zip(texts.to_pylist(), labels, strict=True)).get, cells.to_pylist()))


def column_cells(rows: Rows, name: str) -> pa.ChunkedArray:
    """A column exactly as it was given."""
    found = find_column(rows, name)
    if found.column is None:
        return _unused(rows, found.name)
    return pa.chunked_array([rows.typed(found.column)])


def column_codes(rows: Rows, name: str) -> tuple[list[Label | None], Indices]:
    """A column's distinct values, with None for a missing one, and each row's place among them."""
    if (column := find_column(rows, name).column) is not None:
        numbers, codes = np.unique(rows.values[:, column], return_inverse=True)
        numbers[numbers == rows.columns[column].missing] = np.nan
        return rows.labels(column, numbers), codes
    values = column_values(rows, name)
    places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return list(places), np.fromiter(map(places.__getitem__, values), np.intp, len(values))


def _labels(rows: Rows, texts: pa.ChunkedArray, name: str) -> list[Label | None]:
    words = [tidy(text) for text in texts.to_pylist()]
    if not any(map(_CODE.match, words)) and not all(map(is_missing, words)):
        with suppress(DataError):
            numbers = _numbers(rows, texts, name)
            is_boolean = {word.lower() for word in words} <= {*BOOLEANS, *MISSING}
            is_whole = all(n.is_integer() for n in numbers.tolist() if n == n)
            cast = bool if is_boolean else int if is_whole else float
            return [cast(number) if number == number else None for number in numbers.tolist()]
    return [word or None for word in words]


def _unused(rows: Rows, name: str) -> pa.ChunkedArray:
    assert rows.unused is not None
    return plain(rows.unused.column(name))


def _numbers(rows: Rows, cells: pa.ChunkedArray, name: str) -> Values:
    notes = Notes() if rows.unused is None else Notes.of(rows.unused)
    return np.asarray(as_numbers(cells, name, notes.decimal).to_numpy())
