"""CSV and its relatives.

Cells stay text, since only a model can say whether "01" is a number or a category, and an id must
come back as it was typed. Measurements and flags are the exception: they become numbers,
which `numerals.as_typed` can write again.
"""

import codecs
import csv
import io
import re
from dataclasses import replace
from itertools import starmap
from typing import IO

import pyarrow as pa

from pellucid.errors import DataError, no_rows
from pellucid.tables.arrow import is_blank
from pellucid.tables.layout import DecimalMark, Layout, check_width, numbered_names, parsed_field
from pellucid.tables.read.body import Body
from pellucid.tables.read.dialect import find_delimiter
from pellucid.tables.read.heading import Line, find_heading
from pellucid.tables.read.notation import typed
from pellucid.tables.read.parts import gather
from pellucid.tables.read.totals import without_totals

_HEAD_BYTES = 1 << 21
_HEAD_ROWS = 256
_MEASUREMENT_VALUES = 100
"""A column with this many different fractions in its first rows is no category."""
_DIGITS = 10
_FRACTION = r"\n *+-?(?![1-9]\d?\d?[M]\d\d\d\s)\d++[M](\d+)"
"""With the mark M, in a cell where it cannot separate thousands."""
_CODE = re.compile(r"\n *+(0\d|\d{9})")
_FLAGS = re.compile(r"(\n[01])+\n")
_ARFF = re.compile(r"(\s*%.*\n)*\s*@relation\s", re.IGNORECASE)


def read_delimited(file: IO[bytes], delimiter: str | None = None) -> pa.Table:
    top, data = file.tell(), file.read(_HEAD_BYTES)
    head = codecs.utf_8_decode(data, "strict", len(data) < _HEAD_BYTES)[0]
    if _ARFF.match(head):
        raise DataError("The file is in Weka's ARFF format, which is not read. Save it as CSV.")
    delimiter = delimiter or find_delimiter(head)
    lines, spans = _first_lines(head, delimiter)
    check_width(max(map(len, lines)))
    start, header = find_heading(lines)
    width, sample = len(lines[start]), lines[start + (header != "no") :]
    if not sample:
        raise no_rows()
    file.seek(top + len(head[: spans[start][header != "no"]].encode()))
    likely: DecimalMark = "unknown" if delimiter == ";" else "likely point"
    decimal, schema = _schema([line for line in sample if len(line) == width], width, likely)
    body = Body(delimiter, schema, decimal)
    table = gather(body.read(file))
    if not table.num_rows:
        raise no_rows()
    if header != "no":
        table = _named(table, lines[start])
    table = without_totals(typed(Layout(header, decimal).attach(table)))
    is_between = body.empty_row and body.empty_row <= len(table)
    return (
        replace(Layout.of(table), empty_row=body.empty_row).attach(table) if is_between else table
    )


def _first_lines(head: str, delimiter: str) -> tuple[list[Line], list[tuple[int, int]]]:
    """The first rows that are not empty, and where each begins and ends in the text."""
    text = io.StringIO(head, newline="")
    lines: list[Line] = []
    spans, begin = [], 0
    try:
        for line in csv.reader(text, delimiter=delimiter):
            if "".join(line).strip():
                lines.append(line)
                spans.append((begin, text.tell()))
            begin = text.tell()
            if len(lines) == _HEAD_ROWS:
                break
    except csv.Error as error:
        raise DataError(f"The file is not a table: {error}. A quote may be left open.") from None
    if not lines:
        raise no_rows()
    return lines, spans


def _schema(sample: list[Line], width: int, likely: DecimalMark) -> tuple[DecimalMark, pa.Schema]:
    """Also the decimal mark, which is the `likely` one unless measurements show it."""
    texts = ["\n".join(["", *set(cells), ""]) for cells in zip(*sample, strict=True)]
    point, comma = (
        {place: d for place, text in enumerate(texts) if (d := _decimals(text, mark)) is not None}
        for mark in ".,"
    )
    measured = max(point, comma, key=len)
    mark: DecimalMark = likely if not measured else "point" if measured is point else "comma"

    def field(place: int, name: str) -> pa.Field:
        if place in measured:
            return parsed_field(name, pa.float64(), mark, measured[place])
        if len(sample) >= _MEASUREMENT_VALUES and _FLAGS.fullmatch(texts[place]):
            return parsed_field(name, pa.int8(), mark)
        return pa.field(name, pa.string())

    return mark, pa.schema(starmap(field, enumerate(numbered_names(width))))


def _decimals(cells: str, mark: str) -> int | None:
    """The fewest decimals in distinct cells, one to a line, if a program printed them from floats.

    Then the fractions all have one length, or else none ends in a spare zero. More of them must
    differ than there are digits, or 7.10 could still follow 7.1 to 7.9, as it does among ids.
    """
    if cells.count(mark) < _MEASUREMENT_VALUES or _CODE.search(cells):
        return None
    fractions = set(re.findall(_FRACTION.replace("M", mark), cells))
    if len(fractions) <= _DIGITS:
        return None
    if "0\n" not in "\n".join([*fractions - {"0"}, ""]):
        return int("0" in fractions)
    return lengths.pop() if len(lengths := set(map(len, fractions))) == 1 else None


def _named(table: pa.Table, header: Line) -> pa.Table:
    """A column with neither a name nor a value is only a stray separator."""
    names = [name.strip() for name in header]
    kept = [place for place, name in enumerate(names) if name or not is_blank(table.column(place))]
    return table.select(kept).rename_columns([names[p] or f"Unnamed: {p}" for p in kept])
