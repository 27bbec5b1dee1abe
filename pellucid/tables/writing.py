"""CSV for people."""

from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pellucid.tables.arrow import is_text, plain

_FORMULA = r"^[\t\r\n]|^\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]"
_NUMERAL = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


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
