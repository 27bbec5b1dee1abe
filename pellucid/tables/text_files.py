"""CSV and its relatives.

Cells stay text, since only a model can say whether "01" is a number or a category. The exception
is a column of measurements, which is parsed at once because its text would be large.
"""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from pellucid.errors import DataError, no_rows
from pellucid.phrases import count, show
from pellucid.tables.buffers import arrow_source
from pellucid.tables.cells import is_blank, is_text
from pellucid.tables.dialect import sniff_delimiter
from pellucid.tables.heading import Record, find_heading
from pellucid.tables.notes import DecimalMark, Notes, check_width, numbered_names
from pellucid.tables.numerals import marks_shown, readings

_HEAD_BYTES = 1 << 21
_HEAD_ROWS = 256
_BLOCK_BYTES = 1 << 22
_MARK_ROWS = 24
_MEASUREMENT_VALUES = 100
"""A column with this many different fractions in its first rows is taken for no category."""
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)


@dataclass(frozen=True)
class _Body:
    """The part of a file below its header."""

    data: memoryview
    delimiter: str
    width: int
    decimal: DecimalMark
    quoted: bool


def read_delimited(data: bytes) -> pa.Table:
    head = codecs.utf_8_decode(data[:_HEAD_BYTES], "strict", len(data) <= _HEAD_BYTES)[0]
    delimiter = sniff_delimiter(head)
    records, offsets = _first_records(head, delimiter)
    check_width(max(map(len, records)))
    start, header = find_heading(records)
    first = start + (header != "no")
    width, sample = len(records[start]), records[first:]
    if not sample:
        raise no_rows()
    offset = len(head[: offsets[start][header != "no"]].encode())
    decimal = _decimal_mark(sample, delimiter)
    body = _Body(memoryview(data)[offset:], delimiter, width, decimal, data.find(b'"', offset) >= 0)
    table, empty_row = _without_empty_rows(_parse(body, _measurements(sample, body)))
    if header != "no":
        table = _named(table, records[start])
    _refuse_totals(table)
    return Notes(header, decimal, empty_row).attach(table)


def _first_records(head: str, delimiter: str) -> tuple[list[Record], list[tuple[int, int]]]:
    """The first rows that are not empty, and where each begins and ends in the text."""
    lines = io.StringIO(head, newline="")
    records: list[Record] = []
    offsets, begin = [], 0
    try:
        for record in csv.reader(lines, delimiter=delimiter):
            if "".join(record).strip():
                records.append(record)
                offsets.append((begin, lines.tell()))
            begin = lines.tell()
            if len(records) == _HEAD_ROWS:
                break
    except csv.Error as error:
        raise DataError(f"The file is not a table: {error}. A quote may be left open.") from None
    if not records:
        raise no_rows()
    return records, offsets


def _decimal_mark(sample: Sequence[Record], delimiter: str) -> DecimalMark:
    cells = {cell for record in sample[:_MARK_ROWS] for cell in record}
    marked = (cell for cell in cells if "." in cell or "," in cell)
    shown = marks_shown(map(readings, marked))
    # Where the delimiter suggests the other mark, one odd cell must not decide for every column.
    if shown == {"point"}:
        return "likely point" if delimiter == ";" else "point"
    if shown == {"comma"}:
        return "unknown" if delimiter == "," else "comma"
    return "unknown" if delimiter == ";" else "likely point"


def _measurements(sample: Sequence[Record], body: _Body) -> list[int]:
    if body.decimal == "unknown":
        return []
    mark = "," if body.decimal == "comma" else "."
    plain = re.compile(rf"[-+\d{mark}eE ]*")
    columns = zip(*(record for record in sample if len(record) == body.width), strict=True)
    return [
        place
        for place, column in enumerate(map(set, columns))
        if len(column) >= _MEASUREMENT_VALUES
        and mark in (text := "".join(column))
        and plain.fullmatch(text)
    ]


def _parse(body: _Body, measurements: list[int]) -> pa.Table:
    with suppress(pa.ArrowInvalid):
        return _read(body, measurements)
    # Something further down is not a plain number, or a row does not fit.
    try:
        return _read(body, [], _skip_blank)
    except pa.ArrowInvalid as error:
        raise _find_fault(body) or DataError(f"The file is not a table: {error}.") from None


def _read(body: _Body, measurements: list[int], on_misfit: object = None) -> pa.Table:
    names = numbered_names(body.width)
    types = dict.fromkeys(names, pa.string()) | {names[p]: pa.float64() for p in measurements}
    table = arrow_csv.read_csv(
        arrow_source(body.data),
        arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
        arrow_csv.ParseOptions(
            delimiter=body.delimiter,
            newlines_in_values=body.quoted,
            ignore_empty_lines=body.width > 1,  # in a lone column, that is an empty cell
            invalid_row_handler=on_misfit,
        ),
        arrow_csv.ConvertOptions(
            column_types=types,
            null_values=[""],
            decimal_point="," if body.decimal == "comma" else ".",
        ),
    )
    if body.quoted and _has_line_breaks(table) and (fault := _find_fault(body)):
        raise fault
    return table


def _skip_blank(row: arrow_csv.InvalidRow) -> str:
    return "error" if row.text.strip(",;|\t ") else "skip"


def _has_line_breaks(table: pa.Table) -> bool:
    """Arrow lets a quote that is never closed swallow the rows below it."""
    texts = filter(is_text, table.columns)
    return any(pc.any(pc.match_substring_regex(cells, r"[\r\n]")).as_py() for cells in texts)


def _find_fault(body: _Body) -> DataError | None:
    """Arrow does not say where a file goes wrong, so go through it again, slowly."""
    lines = io.TextIOWrapper(io.BytesIO(body.data), encoding="utf-8", newline="")
    records = csv.reader(lines, delimiter=body.delimiter, strict=True)
    row = 0
    try:
        for row, record in enumerate((r for r in records if "".join(r).strip()), 1):
            if len(record) != body.width:
                return DataError(
                    f"Row {row} has {count(len(record), 'cell')}, and the table has "
                    f"{count(body.width, 'column')}: {show(body.delimiter.join(record))}.",
                    row=row,
                )
    except csv.Error:
        return DataError(f"Row {row + 1} has a quote that is not closed properly.", row=row + 1)
    return None


def _without_empty_rows(table: pa.Table) -> tuple[pa.Table, int | None]:
    """Also the first empty row that has data below it, counted from 1."""
    empty = None
    for cells in table.columns:
        blank = pc.equal(pc.ascii_trim_whitespace(cells), "") if is_text(cells) else cells.is_null()
        empty = blank if empty is None else pc.and_(empty, blank)
        if not pc.any(empty).as_py():
            return table, None
    kept, first = table.filter(pc.invert(empty)), pc.index(empty, True).as_py()
    return kept, first + 1 if first < kept.num_rows else None


def _named(table: pa.Table, header: Record) -> pa.Table:
    """A column with neither a name nor a value is only a stray separator."""
    names = [name.strip() for name in header]
    kept = [place for place, name in enumerate(names) if name or not is_blank(table.column(place))]
    return table.select(kept).rename_columns([names[p] or f"Unnamed: {p}" for p in kept])


def _refuse_totals(table: pa.Table) -> None:
    """A spreadsheet's last row often sums the others, and would pass for an instance."""
    for name, cells in islice(zip(table.column_names, table.columns, strict=True), 2):
        last = cells[-1].as_py()
        is_total = is_text(cells) and len(cells) > 2 and _TOTAL.fullmatch(last.strip())
        if is_total and pc.index(cells, last).as_py() == len(cells) - 1:
            raise DataError(
                f"Row {len(cells)} looks like a row of totals: column {show(name)} has "
                f"{show(last)}. Delete the row or, if it is data, move it up.",
                row=len(cells),
                column=name,
            )
