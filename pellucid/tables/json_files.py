"""JSON and JSON Lines: records, lists of values, and the layouts that pandas writes."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from pellucid.errors import DataError, no_rows
from pellucid.phrases import count, show
from pellucid.tables.notes import Notes, check_width, numbered_names

_SPACE = re.compile(r"\s*")
_WRAPPERS = ("instances", "data", "records", "rows")
_SORTED_BY_CHANCE = 5
"""Fewer names than this are too often in alphabetical order for that to mean anything."""
_FREE_CELLS = 1 << 20
_MOST_CELLS_A_VALUE = 100
"""Records that share few keys would make a table far larger than their file."""


def read_json(data: bytes) -> pa.Table:
    try:
        documents = list(_documents(data.decode()))
        return _table(*_unwrap(documents[0])) if len(documents) == 1 else _table(documents)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, character {error.colno}"
        raise DataError(f"The file is not valid JSON at {place}: {error.msg}.") from None
    except RecursionError:
        raise DataError("The JSON is nested too deeply to be a table.") from None


def table_of_records(records: Sequence[dict[str, Any]]) -> pa.Table:
    """A column for each key. A record that lacks the key has a missing value."""
    fullest = max(records, key=len)
    names = list(dict.fromkeys(chain(fullest, *records)))
    check_width(len(names))
    if len(names) * len(records) > _FREE_CELLS + _MOST_CELLS_A_VALUE * sum(map(len, records)):
        raise DataError(f"The records are not a table: they have {len(names):,} different keys.")
    columns = [_column([record.get(name) for record in records]) for name in names]
    return pa.Table.from_arrays(columns, names)


def _documents(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(object_pairs_hook=_object), 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        document, end = decoder.raw_decode(text, space.end())
        yield document


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        [(name, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise DataError(f"A JSON object has the key {show(name)} more than once.", column=name)
    return record


def _unwrap(document: Any) -> tuple[list[Any], list[str] | None]:
    """The rows of a file's only document, and their columns' names if it lists those apart."""
    if isinstance(document, list):
        return ([document] if document and not _is_row(document[0]) else document), None
    if not isinstance(document, dict):
        raise DataError("The JSON is not a table. Give a list of records.")
    for key in _WRAPPERS:
        if isinstance(rows := document.get(key), list) and (not rows or _is_row(rows[0])):
            names = document.get("columns")
            return rows, list(map(str, names)) if isinstance(names, list) else None
    if document and all(isinstance(column, dict) for column in document.values()):
        by_label: dict[str, dict[str, Any]] = {}  # pandas' default: {column: {row label: value}}
        for name, column in document.items():
            for label, value in column.items():
                by_label.setdefault(label, {})[name] = value
        return list(by_label.values()), None
    return [document], None


def _is_row(value: object) -> bool:
    return isinstance(value, list | dict)


def _table(rows: list[Any], names: list[str] | None = None) -> pa.Table:
    if not rows:
        raise no_rows()
    kind = dict if isinstance(rows[0], dict) else list
    for number, row in enumerate(rows, 1):
        if not isinstance(row, kind):
            wanted = "an object, as row 1 is" if kind is dict else "a list of values"
            raise DataError(f"Row {number} is not {wanted}.", row=number)
    if kind is dict:
        table = table_of_records(rows)
        return Notes(ordered=_keeps_order(rows, table.column_names)).attach(table)
    if rows[0] and isinstance(rows[0][0], list):
        rows = [np.array(row, dtype=object).ravel().tolist() for row in rows]
    width = len(names or rows[0])
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            raise DataError(
                f"Row {number} has {count(len(row), 'value')}, and the table has "
                f"{count(width, 'column')}.",
                row=number,
            )
    check_width(width)
    columns = [_column(column) for column in zip(*rows, strict=True)]
    table = pa.Table.from_arrays(columns, names or numbered_names(width))
    return Notes(header="yes" if names else "no").attach(table)


def _keeps_order(records: list[dict[str, Any]], names: list[str]) -> bool:
    """Many JSON writers sort or shuffle keys. Only a, b, c or x1, x2, x3 are sorted by nature."""
    places = {name: place for place, name in enumerate(names)}
    orders = ([places[key] for key in keys] for keys in set(map(tuple, records)))
    if any(order != sorted(order) for order in orders):
        return False
    if len(names) < _SORTED_BY_CHANCE or names != sorted(names):
        return True
    stems = {name[:-1].rstrip("0123456789") for name in names}
    return len(stems) == 1 and names == sorted(names, key=len)


def _column(values: Sequence[Any]) -> pa.Array:
    """Of the values' own type where they share one, else their text, for `bind` to judge."""
    types = set(map(type, values)) - {type(None)}
    if float in types and not types <= {int, float}:  # pandas writes a missing word as NaN
        values = [None if value != value else value for value in values]
    with suppress(ValueError, TypeError, OverflowError):
        if types == {list}:
            matrix = np.array(values, np.float64).reshape(len(values), -1)
            if matrix.size:
                return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
        elif types in ({str}, {bool}) or types <= {int, float}:
            return pa.array(values)
    texts = [v if v is None or isinstance(v, str) else json.dumps(v, default=str) for v in values]
    return pa.array(texts, pa.string())
