"""The rows of a text table, parsed a few megabytes at a time on several cores."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import IO, NamedTuple, TypeVar, cast

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pellucid.cpus import usable_cpus
from pellucid.errors import DataError
from pellucid.phrases import count, show
from pellucid.tables.arrow import blanks, owned
from pellucid.tables.layout import DecimalMark, numbered_names
from pellucid.tables.numerals import parse

T = TypeVar("T")

PIECE_BYTES = 1 << 23
_LONGEST_PIECE = 1 << 25
_BLOCK_BYTES, _SHORT_ROW = 1 << 20, 1 << 14
_MOST_THREADS = 3
# Cells, each with the delimiter D or the line end that follows it.
_CELLS = rb'(?:(?:"(?:[^"]++|"")*+"|(?!"))[^D\r\n]*+(?:[D]|(\r\n?|\n)))*'


class _Piece(NamedTuple):
    text: pa.Buffer
    quoted: bool
    block_bytes: int


class Body:
    """Reads the part of a file below its header."""

    def __init__(
        self, delimiter: str, width: int, decimal: DecimalMark, measured: Sequence[int]
    ) -> None:
        self._delimiter, self._decimal, self._measured = delimiter, decimal, measured
        self._names = numbered_names(width)
        self.empty_row: int | None = None
        """Once all is read: the first empty row that has data below it, counted from 1."""

    def read(self, file: IO[bytes]) -> Iterator[pa.Table]:
        """The rows that are not empty, in parts."""
        rows, first_empty = 0, None
        for piece, parsed in _ahead(self._parse, self._pieces(file)):
            try:
                part, empty = parsed()
            except pa.ArrowInvalid as error:
                unexplained = DataError(f"The file is not a table: {error}.")
                raise self._find_fault(piece, rows) or unexplained from None
            if first_empty is None and empty is not None:
                first_empty = rows + empty + 1
            rows += part.num_rows
            yield part
        self.empty_row = first_empty if first_empty and first_empty <= rows else None

    def _pieces(self, file: IO[bytes]) -> Iterator[_Piece]:
        """Runs of whole rows. They pass through one buffer, since new memory is slow to get."""
        start, last, data = file.tell(), file.seek(0, io.SEEK_END), bytearray()
        size = PIECE_BYTES
        while end := min(size, last - file.seek(start)):
            data = data if len(data) == end else bytearray(end)
            if cast(io.BufferedIOBase, file).readinto(data) != end:
                raise EOFError("it became shorter while it was read")
            if start + end < last and size <= _LONGEST_PIECE:
                end = self._end_of_rows(data)
            start, size = start + end, PIECE_BYTES if end else size + PIECE_BYTES
            if end:
                text = memoryview(data)[:end]
                if not data.isascii():
                    str(text, "utf-8")  # checks it far sooner than Arrow does, cell by cell
                yield _Piece(owned(text), data.find(b'"', 0, end) >= 0, _block_bytes(data))

    def _end_of_rows(self, data: bytearray) -> int:
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        if b'"' in data and data.count(b'"', 0, end) % 2:  # that line end may be in a cell
            cells = re.match(_CELLS.replace(b"D", self._delimiter.encode()), data[:end])
            return max(0, cells.end(1)) if cells else 0
        return end

    def _parse(self, piece: _Piece) -> tuple[pa.Table, int | None]:
        """A piece's rows that are not empty, and the place of the first that is."""
        if len(piece.text) > _LONGEST_PIECE:
            raise pa.ArrowInvalid(f"a row is longer than {_LONGEST_PIECE >> 20} MiB")
        table = arrow_csv.read_csv(
            pa.BufferReader(piece.text),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=piece.block_bytes, column_names=self._names
            ),
            arrow_csv.ParseOptions(
                delimiter=self._delimiter,
                newlines_in_values=piece.quoted,
                ignore_empty_lines=len(self._names) > 1,  # in a lone column, that is an empty cell
                invalid_row_handler=_skip_blank,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(self._names, pa.string())
            ),
        )
        # Arrow lets a quote that is never closed swallow the rows below it.
        if piece.quoted and _has_line_breaks(table) and self._find_fault(piece, 0):
            raise pa.ArrowInvalid("a quote is left open")
        table, empty = _without_empty_rows(table)
        columns = table.combine_chunks().columns  # later steps make some calls for each chunk
        for place in self._measured:
            numbers, misfits = parse(columns[place], self._decimal)
            if next(misfits, None) is None:
                columns[place] = numbers
        return pa.Table.from_arrays(columns, self._names), empty

    def _find_fault(self, piece: _Piece, rows_above: int) -> DataError | None:
        """Arrow does not say where a piece goes wrong, so go through it again, slowly."""
        text = io.StringIO(str(piece.text, "utf-8"), newline="")
        lines = csv.reader(text, delimiter=self._delimiter, strict=True)
        row, width = rows_above, len(self._names)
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


def _ahead(
    work: Callable[[_Piece], T], pieces: Iterator[_Piece]
) -> Iterator[tuple[_Piece, Callable[[], T]]]:
    """Each piece, and a call for its result. Threads work on the next few meanwhile."""
    threads = min(usable_cpus(), _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        started: deque[tuple[_Piece, Callable[[], T]]] = deque()
        for number, piece in enumerate(pieces):
            # A small file is read sooner than a thread starts.
            small = not number and len(piece.text) < PIECE_BYTES // 2
            started.append(
                (piece, partial(work, piece) if small else pool.submit(work, piece).result)
            )
            if len(started) > threads:
                yield started.popleft()
        yield from started


def _block_bytes(piece: bytearray) -> int:
    """Arrow is quickest on blocks that stay in the cache, as long as each holds many rows."""
    starts = range(0, len(piece) - _SHORT_ROW, _BLOCK_BYTES // 4)
    short = all(piece.find(b"\n", start, start + _SHORT_ROW) >= 0 for start in starts)
    return _BLOCK_BYTES if short else len(piece) + 1


def _skip_blank(row: arrow_csv.InvalidRow) -> str:
    return "error" if row.text.strip(",;|\t ") else "skip"


def _has_line_breaks(table: pa.Table) -> bool:
    texts = (chunk.buffers()[2] for cells in table.columns for chunk in cells.chunks)
    return any(b"\n" in text or b"\r" in text for text in map(bytes, filter(None, texts)))


def _without_empty_rows(table: pa.Table) -> tuple[pa.Table, int | None]:
    empty = True
    for cells in table.columns:
        if not pc.any(empty := pc.and_(empty, blanks(cells))).as_py():
            return table, None
    return table.filter(pc.invert(empty)), pc.index(empty, True).as_py()
