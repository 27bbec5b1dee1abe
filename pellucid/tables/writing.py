"""Tables on their way out: the stored form of a data set, and CSV for people."""

import io
from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pellucid.tables.cells import is_text, plain

_FORMULA = r"^[\t\r\n]|^\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]"
_NUMERAL = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def to_bytes(table: pa.Table) -> bytes:
    """The table and its metadata in Arrow's IPC streaming format, which is stable."""
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def from_bytes(data: bytes) -> pa.Table:
    """The table that `to_bytes` stored. It is a view of `data`, not a copy."""
    return pa.ipc.open_stream(data).read_all()


def write_csv(
    table: pa.Table | Iterable[pa.RecordBatch], sink: BinaryIO, *, header: bool = True
) -> None:
    """Write CSV batch by batch. Text that a spreadsheet would run gets an apostrophe before it."""
    parts = [table] if isinstance(table, pa.Table) else map(pa.table, table)
    for number, part in enumerate(parts):
        names = _defused(pa.chunked_array([part.column_names], pa.string())).to_pylist()
        safe = pa.Table.from_arrays([_defused(plain(cells)) for cells in part.columns], names)
        arrow_csv.write_csv(
            safe, sink, arrow_csv.WriteOptions(include_header=header and not number)
        )


def _defused(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not is_text(cells):
        return cells
    runs = pc.and_not(
        pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NUMERAL)
    )
    return pc.if_else(runs, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
