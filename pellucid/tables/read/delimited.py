"""CSV and its relatives.

Cells stay text, since only a model can say whether "01" is a number or a category, and an id must
come back as it was typed. Columns of measurements are the exception.
"""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from pellucid.errors import DataError, no_rows
from pellucid.phrases import show
from pellucid.tables.arrow import is_blank, is_text
from pellucid.tables.layout import DecimalMark, Layout, check_width
from pellucid.tables.read.body import Body
from pellucid.tables.read.dialect import find_delimiter
from pellucid.tables.read.heading import Line, find_heading
from pellucid.tables.read.parts import gather

_HEAD_BYTES = 1 << 21
_HEAD_ROWS = 256
_MEASUREMENT_VALUES = 100
"""A column with this many different long fractions in its first rows is no category or id."""
_LONG_FRACTION = {
    "point": re.compile(r"\.(?<=\d.)(?<!\d{7}.)\d{4}"),
    "comma": re.compile(r",(?<=\d.)(?<!\d{7}.)\d{4}"),
}
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)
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
    decimal, measured = _measurements([line for line in sample if len(line) == width])
    if not measured:
        decimal = "unknown" if delimiter == ";" else "likely point"
    body = Body(delimiter, width, decimal, measured)
    table = gather(body.read(file), "," if decimal == "comma" else ".")
    if not table.num_rows:
        raise no_rows()
    if header != "no":
        table = _named(table, lines[start])
    _refuse_totals(table)
    return Layout(header, decimal, body.empty_row).attach(table)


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


def _measurements(sample: Sequence[Line]) -> tuple[DecimalMark, list[int]]:
    """The columns that are smaller as numbers than as text, and the mark that they show."""
    texts = [" ".join(set(column)) for column in zip(*sample, strict=True)]
    point, comma = (
        [p for p, text in enumerate(texts) if len(pattern.findall(text)) >= _MEASUREMENT_VALUES]
        for pattern in _LONG_FRACTION.values()
    )
    return ("comma", comma) if len(comma) > len(point) else ("point", point)


def _named(table: pa.Table, header: Line) -> pa.Table:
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
