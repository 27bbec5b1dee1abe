"""Excel workbooks. A sheet has the titles, gaps and totals of a text file, and is read as one."""

import csv
import io
import warnings
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any, cast

import openpyxl
import pyarrow as pa

from pellucid.errors import DataError, no_rows
from pellucid.tables.numerals import numeral
from pellucid.tables.read.delimited import read_delimited
from pellucid.tables.read.sources import Allowance
from pellucid.tables.spool import needing_room

_TOP_ROWS = 100


def read_workbook(file: IO[bytes], allowance: Allowance) -> pa.Table:
    """The first visible sheet that holds a table."""
    with needing_room(), _text_file() as ragged, _text_file() as even:
        width, writer = 0, csv.writer(ragged)
        for line in _lines(file):
            width = max(width, len(line))
            allowance.spend(width + sum(map(len, line)))
            writer.writerow(line)
        if not width:
            raise no_rows()
        ragged.seek(0)
        csv.writer(even).writerows(line + [""] * (width - len(line)) for line in csv.reader(ragged))
        even.seek(0)
        return read_delimited(cast("IO[bytes]", even.buffer), ",")


def _text_file() -> io.TextIOWrapper:
    return TemporaryFile("w+", encoding="utf-8", newline="")


def _lines(file: IO[bytes]) -> Iterator[list[str]]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        yield from _lines_of(max(sheets, key=_likeness_to_a_table))
    except (AttributeError, IndexError, TypeError, OSError):  # openpyxl has no errors of its own
        raise DataError("The workbook is damaged. Save it again, or save it as CSV.") from None


def _likeness_to_a_table(sheet: Any) -> tuple[int, int]:
    """A cover sheet has a few lines of one cell each."""
    filled = [sum(map(bool, line)) for line in islice(_lines_of(sheet), _TOP_ROWS) if line]
    return min(2, sum(cells > 1 for cells in filled)), min(2, len(filled))


def _lines_of(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # many writers state them wrongly
    for cells in sheet.iter_rows(values_only=True):
        line = list(map(_text, cells))
        while line and not line[-1]:
            line.pop()
        yield line


def _text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else numeral(value)
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
