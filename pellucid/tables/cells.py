"""One column of a table, as the numbers that a model's column takes."""

import unicodedata
from collections.abc import Callable
from contextlib import suppress
from math import nan
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pellucid.errors import DataError, cell_error
from pellucid.model.columns import Column
from pellucid.phrases import show
from pellucid.tables.domain import Values, Vocabulary
from pellucid.tables.names import folded
from pellucid.tables.notes import DecimalMark
from pellucid.tables.numerals import BOOLEANS, MISSING, is_missing, marks_shown, readings


def plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without dictionary encoding, and with text of any layout as strings."""
    if pa.types.is_dictionary(cells.type):
        values = cells.type.value_type
        values = pa.large_string() if pa.types.is_string_view(values) else values
        cells = cells.cast(pa.dictionary(cells.type.index_type, values)).cast(values)
    return cells.cast(pa.large_string()) if pa.types.is_string_view(cells.type) else cells


def is_blank(cells: pa.ChunkedArray) -> bool:
    return is_text(cells) and not any((text or "").strip() for text in cells.unique().to_pylist())


def is_text(cells: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def as_numbers(cells: pa.ChunkedArray, name: str, decimal: DecimalMark) -> pa.ChunkedArray:
    """As float64, with null or NaN for a missing value."""
    cells = plain(cells)
    if is_text(cells):
        return _parse(cells, name, decimal)
    if not _is_numeric(cells.type):
        raise DataError(f"Column {show(name)} holds {cells.type} values, not numbers.", column=name)
    return cells.cast(pa.float64(), safe=False)


def as_codes(
    cells: pa.ChunkedArray, name: str, column: Column, vocabulary: Vocabulary
) -> pa.ChunkedArray:
    """The codes of a text column's categories."""
    cells = plain(cells)
    if pa.types.is_date(cells.type) or pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string())
    if not (is_text(cells) or _is_numeric(cells.type)):
        raise DataError(f"Column {show(name)} holds {cells.type} values, not text.", column=name)
    speller = _Speller(column)
    return _map_distinct(cells, name, lambda value: vocabulary.code(column, speller(value)))


def _is_numeric(type_: pa.DataType) -> bool:
    tests = ("is_integer", "is_floating", "is_decimal", "is_boolean", "is_null")
    return any(getattr(pa.types, test)(type_) for test in tests)


def _parse(cells: pa.ChunkedArray, name: str, decimal: DecimalMark) -> pa.ChunkedArray:
    with suppress(pa.ArrowInvalid):
        return _parse_plain(cells, decimal)
    options = {text: readings(text) for text in cells.unique().drop_null().to_pylist()}
    shown = marks_shown(options.values())
    mark = shown.pop() if len(shown) == 1 else "mixed" if shown else decimal

    def number(text: str) -> float:
        point, comma = options[text]
        if point is None and comma is None:
            raise ValueError(f"{show(text)} is not a number")
        if mark == "mixed" and point is None:
            raise ValueError(f"{show(text)} has a decimal comma, and other rows have a point")
        if mark == "comma" and comma is not None:
            return comma
        undecided = mark == "unknown" or (mark == "likely point" and "," in text)
        if point is None or (undecided and point != comma and point == point):
            raise ValueError(
                f"{show(text)} could be {show(point)} or {show(comma)}. Save the numbers with "
                "a decimal point, no thousands separators, and commas between the columns"
            )
        return point

    return _map_distinct(cells, name, number)


def _parse_plain(cells: pa.ChunkedArray, decimal: DecimalMark) -> pa.ChunkedArray:
    """Nearly every column needs no more than Arrow's own parser."""
    if decimal in ("comma", "unknown") and pc.any(pc.match_substring(cells, ".")).as_py():
        raise pa.ArrowInvalid("A point may separate thousands.")
    if decimal == "comma":
        cells = pc.replace_substring(cells, ",", ".")
    with suppress(pa.ArrowInvalid):
        return _cast(cells)
    cells = pc.ascii_trim_whitespace(cells)
    missing = pc.is_in(pc.ascii_lower(cells), pa.array(MISSING, cells.type))
    return _cast(pc.if_else(missing, None, cells))


def _cast(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells.slice(0, 256).cast(pa.float64())  # Arrow is slow to fail, so try a few first
    return cells.cast(pa.float64())


def _map_distinct(
    cells: pa.ChunkedArray, name: str, convert: Callable[[Any], float]
) -> pa.ChunkedArray:
    """Convert each distinct value once. A ValueError is reported at the value's first row."""
    if cells.null_count == len(cells):
        return pa.chunked_array([pa.nulls(len(cells), pa.float64())])
    distinct = cells.unique().drop_null()
    places = pc.index_in(cells, distinct)
    numbers: Values = np.full(len(distinct), nan)
    for place, value in enumerate(distinct.to_pylist()):
        try:
            numbers[place] = convert(value)
        except ValueError as error:
            raise cell_error(pc.index(places, place).as_py(), name, str(error)) from None
    return pc.take(pa.array(numbers), places)


class _Speller:
    """Finds the category that a cell stands for. The text as typed always comes first.

    A graph treats a near miss ("PARIS", or "1" for "01") as an unknown category. In a table it is
    more often a spreadsheet's doing, and the two cannot be told apart, so it is refused.
    """

    def __init__(self, column: Column) -> None:
        self._column = column
        words = list(map(str, column.categories))
        self._tidy = {tidy(word): word for word in words}
        self._near = {_roughly(word): word for word in words}

    def __call__(self, value: object) -> object:
        if not isinstance(value, str) or value in self._column.categories:
            return value
        word = tidy(value)
        if word in self._tidy:
            return word if word in self._column.categories else self._tidy[word]
        if not word or (is_missing(word) and self._column.missing is not None):
            return None
        if (near := self._near.get(_roughly(word))) is None:
            return word
        if word.lower() in BOOLEANS:
            return near
        raise ValueError(
            f"{show(value)} is not a category that the model knows, but {show(near)} is. "
            "Spell it as the model does"
        )


def tidy(text: str) -> str:
    """Without what saving a file adds: outer spaces and quotes, and accents stored apart."""
    text = unicodedata.normalize("NFC", text).strip().strip("\0")
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def _roughly(word: str) -> str | float:
    try:
        return float(word) if word[-1:].isdigit() else folded(word).rstrip(".")
    except ValueError:
        return folded(word)
