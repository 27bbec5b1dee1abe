"""JSON and JSON Lines: records, lists of values, and the layouts that pandas writes."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from pellucid.errors import DataError, no_rows
from pellucid.tables.layout import MOST_COLUMNS, Layout, check_width
from pellucid.tables.read.json_text import JsonText
from pellucid.tables.read.records import (
    check_density,
    column_of,
    sorted_by_writer,
    table_of_rows,
    wrong_length,
)
from pellucid.tables.spool import TableSpool

PART_CHARACTERS = 1 << 21
_WRAPPERS = ("instances", "data", "records", "rows")
_ROWS = re.compile(r"\[\s*[\[\]{]")


def read_json(file: IO[bytes]) -> pa.Table:
    """One document is a table. If others follow it, each is a row."""
    top, text = file.tell(), JsonText(file)
    try:
        if text.peek() not in ("[", "{"):
            text.value()
            raise DataError("The JSON is not a table. Give a list of records.")
        table = _of_list(text) if text.peek() == "[" else _of_object(text)
        if not text.peek():
            return table
        if text.peek() not in ("[", "{"):
            raise text.invalid("Extra data")
        file.seek(top)
        text = JsonText(file)
        return _of_rows(text, (text.value() for _ in iter(text.peek, "")))
    except RecursionError:
        raise DataError("The JSON is nested too deeply to be a table.") from None


def _of_rows(text: JsonText, rows: Iterator[Any]) -> pa.Table:
    def batches() -> Iterator[list[Any]]:
        batch, end = [], text.position + PART_CHARACTERS
        for row in rows:
            batch.append(row)
            if text.position > end:
                yield batch
                batch, end = [], text.position + PART_CHARACTERS
        yield batch

    return table_of_rows(batches())


def _of_list(text: JsonText) -> pa.Table:
    """A list of rows, or the values of one."""
    items = text.items()
    first = list(islice(items, 1))
    if not first or isinstance(first[0], list | dict):
        return _of_rows(text, chain(first, items))
    row = first + list(islice(items, MOST_COLUMNS))
    check_width(len(row) + sum(1 for _ in items))
    return table_of_rows([[row]])


def _of_object(text: JsonText) -> pa.Table | None:
    """Rows under a key, pandas' {column: {row label: value}}, or one record.

    None if it is not the file's only document.
    """
    table, record, columns = None, {}, TableSpool()
    for key in text.keys():  # noqa: SIM118
        if table is None and key in _WRAPPERS and text.is_at(_ROWS):
            table = _of_rows(text, text.items())
        elif key == "index" and "columns" in record and text.peek() == "[":
            deque(text.items(), maxlen=0)
        elif isinstance(value := text.value(), dict):
            cells = [pa.array(value, pa.string()), column_of(list(value.values()))]
            columns.add(pa.table(cells, ["label", key]))
        else:
            record[key] = value
    if text.peek():
        return None
    if table is None:
        return table_of_rows([[record]]) if record else _of_columns(columns.tables())
    names = record.get("columns")
    if Layout.of(table).header != "no" or not names or not isinstance(names, list):
        return table
    if len(names) != table.num_columns:
        raise wrong_length(1, table.num_columns, len(names))
    return Layout().attach(table.rename_columns(list(map(str, names))))


def _of_columns(columns: list[pa.Table]) -> pa.Table:
    """From a table of row labels and values for each column."""
    if not columns:
        raise no_rows()
    check_width(len(columns))
    names, labels = [column.field(1).name for column in columns], columns[0].column(0)
    cells = [column.column(1) for column in columns]
    if not all(column.column(0).equals(labels) for column in columns):
        labels = pa.chunked_array([column.column(0).chunk(0) for column in columns]).unique()
        check_density(len(names), len(labels), sum(map(len, columns)))
        cells = [each.column(1).take(pc.index_in(labels, each.column(0))) for each in columns]
    return Layout(ordered=not sorted_by_writer(names)).attach(pa.Table.from_arrays(cells, names))
