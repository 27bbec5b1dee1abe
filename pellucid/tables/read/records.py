"""Tables from rows of Python values: objects with keys, or lists."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from pellucid.errors import DataError
from pellucid.phrases import count
from pellucid.tables.layout import Layout, check_width, numbered_names
from pellucid.tables.numerals import numeral
from pellucid.tables.read.parts import gather

_SORTED_BY_CHANCE = 5
"""Fewer names than this are too often in alphabetical order for that to mean anything."""
_FREE_CELLS = 1 << 20
_MOST_CELLS_A_VALUE = 100
"""Records that share few keys would make a table far larger than their file."""


def table_of_rows(batches: Iterable[Sequence[Any]]) -> pa.Table:
    """A column for each key or place. A record that lacks a key has a missing value."""
    builder = _Builder()
    table = gather(builder.part(rows) for rows in batches if rows)
    if builder.kind is list:
        return Layout(header="no", shape=builder.shape).attach(table)
    return Layout(ordered=builder.in_order and not sorted_by_writer(table.column_names)).attach(
        table
    )


def check_density(width: int, rows: int, values: int) -> None:
    check_width(width)
    if width * rows > _FREE_CELLS + _MOST_CELLS_A_VALUE * values:
        raise DataError(f"The records are not a table: they have {width:,} different keys.")


class _Builder:
    def __init__(self) -> None:
        self.kind: type | None = None
        self.in_order = True
        self.shape: tuple[int, ...] = ()
        self._places: dict[str, int] = {}
        self._rows = self._values = self._width = 0

    def part(self, rows: Sequence[Any]) -> pa.Table:
        self.kind = kind = self.kind or (dict if isinstance(rows[0], dict) else list)
        first, self._rows = self._rows + 1, self._rows + len(rows)
        for number, row in enumerate(rows, first):
            if not isinstance(row, kind):
                wanted = "an object, as row 1 is" if kind is dict else "a list of values"
                raise DataError(f"Row {number} is not {wanted}.", row=number)
        return self._of_records(rows) if kind is dict else self._of_lists(rows, first)

    def _of_records(self, records: Sequence[dict[str, Any]]) -> pa.Table:
        places, orders = self._places, dict.fromkeys(map(tuple, records))
        fullest = max(orders, key=len)
        for key in chain(fullest, *orders):
            places.setdefault(key, len(places))
        self._values += sum(map(len, records))
        check_density(len(places), self._rows, self._values)
        self.in_order &= all(list(keys) == sorted(keys, key=places.__getitem__) for keys in orders)
        if not places:
            raise DataError("Row 1 is an object without keys.", row=1)
        columns = [column_of([record.get(name) for record in records]) for name in places]
        return pa.Table.from_arrays(columns, list(places))

    def _of_lists(self, rows: Sequence[list[Any]], first: int) -> pa.Table:
        if rows[0] and isinstance(rows[0][0], list):
            self.shape = self.shape or np.array(rows[0], dtype=object).shape
            rows = [np.array(row, dtype=object).ravel().tolist() for row in rows]
        self._width = width = self._width or len(rows[0])
        for number, row in enumerate(rows, first):
            if len(row) != width:
                raise wrong_length(number, len(row), width)
        names = numbered_names(width)
        return pa.Table.from_arrays(list(map(column_of, zip(*rows, strict=True))), names)


def wrong_length(row: int, length: int, width: int) -> DataError:
    message = f"Row {row} has {count(length, 'value')}, and the table has {count(width, 'column')}."
    return DataError(message, row=row)


def sorted_by_writer(names: list[str]) -> bool:
    """Many JSON writers sort keys. Only a, b, c or x1, x2, x3 are sorted by nature."""
    if len(names) < _SORTED_BY_CHANCE or names != sorted(names):
        return False
    stems = {name[:-1].rstrip("0123456789") for name in names}
    return len(stems) > 1 or names != sorted(names, key=len)


def column_of(values: Sequence[Any]) -> pa.Array:
    """Of the values' own type where they share one, else their text, for `bind` to judge."""
    types = set(map(type, values)) - {type(None)}
    if float in types and not types <= {int, float}:  # pandas writes a missing word as NaN
        values = [None if value != value else value for value in values]
    with suppress(ValueError, TypeError, OverflowError):
        if types == {list}:
            array = np.array(values, np.float64)
            if array.size:
                sizes = [size for size in array.shape[1:] if size != 1] or [1]
                return reduce(pa.FixedSizeListArray.from_arrays, reversed(sizes), array.ravel())
        elif types in ({str}, {bool}) or types <= {int, float}:
            return pa.array(values)
    return pa.array(map(_text, values), pa.string())


def _text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return numeral(float(value)) if isinstance(value, float) else json.dumps(value, default=str)
