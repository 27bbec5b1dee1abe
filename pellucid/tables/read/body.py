"""The rows of a text table, parsed a few megabytes at a time on several cores."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import IO, NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pellucid.cpus import usable_cpus
from pellucid.errors import DataError
from pellucid.phrases import count, show
from pellucid.tables.arrow import WIDE, Cells, blanks, is_text
from pellucid.tables.layout import DecimalMark
from pellucid.tables.numerals import MISSING, parse

PIECE_BYTES = 3 << 20
"""Arrow is quickest on text that stays in the cache."""
_LONGEST_PIECE = 1 << 25
_MOST_THREADS = 3
_FLOAT, _TEXT = pa.float64(), pa.string()
_NULLS = list({*MISSING, *map(str.upper, MISSING), "None"})
# Cells, each with the delimiter D or the line end that follows it.
_CELLS = rb'(?:(?:"(?:[^"]++|"")*+"|(?!"))[^D\r\n]*+(?:[D]|(\r\n?|\n)))*'

_Parsed = tuple[pa.Table, int | None]
"""A piece's rows that are not empty, and the place of the first that is."""


class _Piece(NamedTuple):
    text: pa.Buffer
    quoted: bool


class Body:
    """Reads the part of a file below its header. A column that does not fit `schema` is text."""

    def __init__(self, delimiter: str, schema: pa.Schema, decimal: DecimalMark) -> None:
        self._delimiter, self._schema, self._decimal = delimiter, schema, decimal
        self._names = schema.names
        self._floats = {field.name for field in schema if field.type == _FLOAT}
        self.empty_row: int | None = None
        """Once all is read: the first empty row, counted from 1."""

    def read(self, file: IO[bytes]) -> Iterator[pa.Table]:
        """The rows that are not empty, in parts."""
        rows = 0
        for piece, parsed in self._ahead(file):
            try:
                part, empty = parsed()
            except pa.ArrowInvalid as error:
                unexplained = DataError(f"The file is not a table: {error}.")
                raise self._find_fault(piece, rows) or unexplained from None
            if self.empty_row is None and empty is not None:
                self.empty_row = rows + empty + 1
            rows += part.num_rows
            yield part

    def _ahead(self, file: IO[bytes]) -> Iterator[tuple[_Piece, Callable[[], _Parsed]]]:
        """Threads parse the next few pieces while one is dealt with."""
        started: deque[tuple[_Piece, Callable[[], _Parsed]]] = deque()
        threads = min(usable_cpus(), _MOST_THREADS if len(self._names) < 4 * WIDE else 1)
        with ThreadPoolExecutor(threads) as pool:
            for piece in self._pieces(file):
                work = partial(self._parse, piece)
                is_small = not started and len(piece.text) < PIECE_BYTES // 2  # not worth a thread
                started.append((piece, work if is_small else pool.submit(work).result))
                if len(started) > threads:
                    yield started.popleft()
            yield from started

    def _pieces(self, file: IO[bytes]) -> Iterator[_Piece]:
        """Runs of whole rows. They pass through one buffer, since new memory is slow to get."""
        start, last, data = file.tell(), file.seek(0, io.SEEK_END), bytearray()
        size = usual = PIECE_BYTES * min(4, 1 + len(self._names) // WIDE)
        while end := min(size, last - file.seek(start)):
            data = data if len(data) == end else bytearray(end)
            if cast(io.BufferedIOBase, file).readinto(data) != end:
                raise EOFError("it became shorter while it was read")
            if start + end < last and size <= _LONGEST_PIECE:
                end = self._end_of_rows(data)
            start, size = start + end, usual if end else size + usual
            if text := memoryview(data)[:end]:
                if not data.isascii():
                    str(text, "utf-8")  # checks it far sooner than Arrow does, cell by cell
                # One of Arrow's threads can be the last to let go of a source. For Python's bytes
                # that takes the GIL, which aborts an interpreter that is shutting down.
                memoryview(copy := pa.allocate_buffer(end)).cast("B")[:] = text
                yield _Piece(copy, data.find(b'"', 0, end) >= 0)

    def _end_of_rows(self, data: bytearray) -> int:
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        if b'"' in data and data.count(b'"', 0, end) % 2:  # that line end may be in a cell
            cells = re.match(_CELLS.replace(b"D", self._delimiter.encode()), data[:end])
            return max(0, cells.end(1)) if cells else 0
        return end

    def _parse(self, piece: _Piece) -> _Parsed:
        if len(piece.text) > _LONGEST_PIECE:
            raise pa.ArrowInvalid(f"a row is longer than {_LONGEST_PIECE >> 20} MiB")
        table = None
        with suppress(pa.ArrowInvalid):
            table = self._table(piece, self._floats)
        if table is None or (empty := _empty_rows(table)) is not None:
            # Only the text tells an empty cell from NA, and $1,234.50 from a word.
            table = self._table(piece, ())
            if (empty := _empty_rows(table)) is not None:
                table, empty = table.filter(pc.invert(empty)), pc.index(empty, True).as_py()
        fields, columns = zip(*map(self._typed, self._schema, table.columns), strict=True)
        return pa.Table.from_arrays(columns, schema=pa.schema(fields)), empty

    def _typed(self, field: pa.Field, cells: Cells) -> tuple[pa.Field, Cells]:
        if cells.type == field.type:
            return field, cells
        if field.type == _FLOAT:
            numbers, misfits = parse(cells, self._decimal)
            if not misfits:
                return field, pa.array(numbers, from_pandas=True)
        elif (digits := _digits(cells)) is not None:
            return field, digits
        return pa.field(field.name, _TEXT), cells

    def _table(self, piece: _Piece, floats: Collection[str]) -> pa.Table:
        table = arrow_csv.read_csv(
            pa.BufferReader(piece.text),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=len(piece.text) + 1, column_names=self._names
            ),
            arrow_csv.ParseOptions(
                delimiter=self._delimiter,
                newlines_in_values=piece.quoted,
                ignore_empty_lines=len(self._names) > 1,  # in a lone column, that is an empty cell
                invalid_row_handler=_skip_blank,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types={n: _FLOAT if n in floats else _TEXT for n in self._names},
                null_values=_NULLS if floats else [],  # each column gets 8 kB for finding them
                decimal_point="," if self._decimal == "comma" else ".",
            ),
        )
        # Arrow lets a quote that is never closed swallow the rows below it.
        if piece.quoted and _has_line_breaks(table) and self._find_fault(piece, 0):
            raise pa.ArrowInvalid("a quote is left open")
        return table

    def _find_fault(self, piece: _Piece, rows_above: int) -> DataError | None:
        """Arrow does not say where a piece goes wrong, so go through it again, slowly."""
        text = str(piece.text, "utf-8")
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=self._delimiter, strict=True)
        row, width = rows_above, len(self._schema)
        try:
            for row, line in enumerate((c for c in lines if "".join(c).strip()), rows_above + 1):
                if len(line) != width:
                    return DataError(
                        f"Row {row} has {count(len(line), 'cell')}, and the table has "
                        f"{count(width, 'column')}: {show(self._delimiter.join(line))}.",
                        row=row,
                    )
        except csv.Error:
            fault = "a quote that is not closed properly" if piece.quoted else "too long a cell"
            return DataError(f"Row {row + 1} has {fault}.", row=row + 1)
        return None


def _digits(cells: pa.ChunkedArray) -> pa.Array | None:
    """None unless each cell is one digit."""
    if not len(cells):
        return pa.array([], pa.int8())
    _, ends, text = pa.concat_arrays(cells.chunks).buffers()
    if (np.diff(np.frombuffer(ends, np.int32, len(cells) + 1)) != 1).any():
        return None
    digits = np.frombuffer(text, np.uint8, len(cells)) - ord("0")
    return pa.array(digits.view(np.int8)) if digits.max() <= 9 else None


def _skip_blank(row: arrow_csv.InvalidRow) -> str:
    return "error" if row.text.strip(",;|\t ") else "skip"


def _has_line_breaks(table: pa.Table) -> bool:
    texts = (c.buffers()[2] for cells in filter(is_text, table.columns) for c in cells.chunks)
    return any(b"\n" in text or b"\r" in text for text in map(bytes, filter(None, texts)))


def _empty_rows(table: pa.Table) -> Cells | None:
    """None if there are none."""
    each = (blanks(cells) if is_text(cells) else cells.is_null() for cells in table.itercolumns())
    for empty in accumulate(each, pc.and_):
        if not pc.any(empty).as_py():
            return None
    return empty
