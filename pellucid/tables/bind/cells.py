"""One column of a table, as the numbers that a model's column takes."""

import unicodedata
from functools import cached_property

import numpy as np
import pyarrow as pa
from pyarrow import types

from pellucid.errors import DataError
from pellucid.model.columns import Column
from pellucid.phrases import show
from pellucid.tables.arrow import Cells, as_numpy, distinct, is_text, plain
from pellucid.tables.bind.domain import Vocabulary
from pellucid.tables.layout import mark_of
from pellucid.tables.names import folded
from pellucid.tables.numerals import BOOLEANS, Converted, as_typed, by_row, is_missing, parse

_MOST_UNKNOWN = 200_000
_NUMERIC = (types.is_floating, types.is_integer, types.is_decimal, types.is_boolean, types.is_null)


def as_numbers(cells: Cells, field: pa.Field) -> Converted:
    if not (types.is_floating(field.type) or types.is_integer(field.type)):
        if is_text(cells := plain(cells)):
            return parse(cells, mark_of(field))
        _check_numeric(cells, field, "numbers")
        if types.is_decimal(cells.type):  # Arrow's own cast makes 0.5700000000000001 of 0.57
            cells = cells.cast(pa.string())
        cells = cells.cast(pa.float64(), safe=False)
    return as_numpy(cells), ()


def as_codes(cells: Cells, field: pa.Field, column: Column, vocabulary: Vocabulary) -> Converted:
    """The codes of a text column's categories. Each distinct value is looked up once."""
    cells = as_typed(plain(cells), field)
    if pa.types.is_date(cells.type) or pa.types.is_decimal(cells.type) or cells.type == pa.null():
        cells = cells.cast(pa.string())
    if cells.type == pa.float32():  # so that 0.1 stays 0.1
        cells = cells.cast(pa.string()).cast(pa.float64())
    if not is_text(cells):
        _check_numeric(cells, field, "text")
    speller, (values, places) = _Speller(column), distinct(cells)
    codes, valid, problems = np.full(len(values), np.nan), np.ones(len(values), np.bool_), {}
    for place, value in enumerate(values.to_pylist()):
        try:
            codes[place] = vocabulary.code(column, speller(value))
        except ValueError as error:
            valid[place], problems[place] = False, str(error)
    if len(vocabulary.unknown) > _MOST_UNKNOWN:
        raise DataError(
            f"The data has over {_MOST_UNKNOWN:,} different values that the model does not know, "
            f"such as {show(next(reversed(vocabulary.unknown)))}. It may have ids for categories.",
            limit=_MOST_UNKNOWN,
        )
    return by_row(codes, valid, places, problems.__getitem__)


def _check_numeric(cells: Cells, field: pa.Field, wanted: str) -> None:
    if not any(test(cells.type) for test in _NUMERIC):
        held = "dates or times" if pa.types.is_temporal(cells.type) else "lists, objects or bytes"
        raise DataError(f"Column {show(field.name)} holds {held}, not {wanted}.", column=field.name)


class _Speller:
    """Finds the category that a cell stands for. The text as typed always comes first.

    A graph treats a near miss ("PARIS", or "1" for "01") as an unknown category. In a table it is
    more often a spreadsheet's doing, and the two cannot be told apart, so it is refused.
    """

    def __init__(self, column: Column) -> None:
        self._column = column

    @cached_property
    def _tidy(self) -> dict[str, str]:
        return {tidy(word): word for word in map(str, self._column.categories)}

    @cached_property
    def _near(self) -> dict[str | float, str]:
        return {_roughly(word): word for word in map(str, self._column.categories)}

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
