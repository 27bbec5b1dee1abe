"""Numbers as people and spreadsheets write them: 1234.5, 1,234.5, 1.234,5, (12), true."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pellucid.arrays import Array
from pellucid.model.columns import Mask
from pellucid.phrases import show
from pellucid.tables.arrow import Cells, as_numpy, distinct
from pellucid.tables.layout import DecimalMark, decimals_of, mark_of

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", r"\n"})
"""The ways to write a missing value, in lower case."""
BOOLEANS = {"true": 1.0, "false": 0.0}

_TRIED_FIRST = 64
_WORDS = (
    BOOLEANS
    | dict.fromkeys(MISSING, np.nan)
    | {word: float(word) for word in ("inf", "+inf", "-inf", "infinity", "-infinity")}
)
_TIDYING = (
    ("\N{MINUS SIGN}", "-"),
    ("\N{RIGHT SINGLE QUOTATION MARK}", "'"),
    (r"^([-+(]?) *[$€£¥₹] *| *[$€£¥₹] *([-)]?)$", r"\1\2"),
    (r"^\((.+)\)$|^(.+)-$", r"-\1\2"),
)
_LIKE_THOUSANDS = re.compile(r"^(-?[1-9]\d{0,2}\.\d{3})$")
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?|[A-Za-z].*")
_NUMBER = r"^[+-]?((\d+|[1-9]\d{0,2}([G ']\d{3})+)([M]\d*)?|[M]\d+)(e[+-]?\d+)?$"


Converted = tuple[Array, Iterable[tuple[int, str]]]
"""Numbers, with NaN for a missing value, and each row that does not fit with the reason.

The second is false if there are none, and is worked out only as far as it is read.
"""


class Reading(NamedTuple):
    """Texts as numbers, under one decimal mark."""

    values: NDArray[np.float64]
    """NaN for a missing value, and for a text that is no number."""
    valid: Mask


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


def are_numbers(texts: Sequence[str]) -> list[bool]:
    """Whether each is a number under either mark, or stands for one, as "true" and "NA" do."""
    # Most texts are plain at a glance, and Arrow's patterns are slow to set up.
    glanced = {
        text: text.strip().lower() in _WORDS if text[:1].isalpha() else True
        for text in filter(_PLAIN.fullmatch, texts)
    }
    if others := [text for text in texts if text not in glanced]:
        point, comma = read_both_ways(others)
        glanced.update(zip(others, (point.valid | comma.valid).tolist(), strict=True))
    return [glanced[text] for text in texts]


def read_both_ways(texts: Cells | Sequence[str]) -> tuple[Reading, Reading]:
    """With a decimal point, and with a decimal comma."""
    cells = texts if isinstance(texts, Cells) else pa.array(texts, pa.string())
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells.fill_null("")))
    word = as_numpy(pc.index_in(cells, pa.array(list(_WORDS), cells.type)).fill_null(-1))
    meant = np.array([*_WORDS.values(), np.nan])[word]
    if pc.any(pc.match_substring_regex(cells, r"[^ -~]|[$)]|-$")).as_py():
        # Full-width digits and no-break spaces become plain. A power, as in 10², does not.
        cells = pc.utf8_normalize(pc.replace_substring_regex(cells, r"\p{No}", "^"), "NFKC")
        for pattern, replacement in _TIDYING:
            cells = pc.replace_substring_regex(cells, pattern, replacement)

    def read(mark: str, group: str) -> Reading:
        fits = pc.match_substring_regex(cells, _NUMBER.replace("M", mark).replace("G", group))
        digits = cells.filter(fits)
        if not len(digits):
            return Reading(meant, word >= 0)
        for old, new in ((group, ""), (" ", ""), ("'", ""), (mark, ".")):
            digits = pc.replace_substring(digits, old, new)
        values, valid = meant.copy(), as_numpy(fits)
        values[valid] = as_numpy(digits.cast(pa.float64()))
        return Reading(values, valid | (word >= 0))

    return read(".", ","), read(",", ".")


def parse(cells: Cells, mark: DecimalMark) -> Converted:
    """A cell that is no number under this mark is NaN, as a missing value is."""
    with suppress(pa.ArrowInvalid):
        return as_numpy(_parse_plain(cells, mark)), ()
    texts, places = distinct(cells)
    point, comma = read_both_ways(texts)
    own, other = (comma, point) if mark.endswith("comma") else (point, comma)
    values, valid = own
    doubtful = valid & other.valid & (np.abs(values) > np.abs(other.values))
    if mark == "unknown":
        doubtful |= valid & other.valid & (np.abs(values) < np.abs(other.values))
        values, valid = np.where(valid, values, other.values), valid | other.valid
    if mark not in ("point", "comma"):
        valid = valid & ~doubtful

    def problem(place: int) -> str:
        text = show(texts[place].as_py())
        if point.valid[place] and comma.valid[place]:
            return (
                f"{text} could be {show(point.values[place])} or {show(comma.values[place])}. "
                "Save the numbers with a decimal point, no thousands separators, and commas "
                "between the columns"
            )
        if other.valid[place]:
            marks = ("point", "comma") if other is point else ("comma", "point")
            return f"{text} has a decimal {marks[0]}, and the other numbers have a {marks[1]}"
        return f"{text} is not a number"

    return by_row(np.where(valid, values, np.nan), valid, places, problem)


def by_row(values: Array, valid: Mask, places: Array, problem: Callable[[int], str]) -> Converted:
    """From what each of a column's `distinct` cells stands for."""
    if valid.all():
        return values.take(places), ()
    rows = map(int, np.flatnonzero(~valid[places]))
    return values.take(places), ((row, problem(places[row])) for row in rows)


def numeral(number: float) -> str:
    """For a number among texts. 1.234 gets a fourth decimal, so that they cannot make it 1234."""
    return _LIKE_THOUSANDS.sub(r"\g<1>0", repr(number))


def numerals(numbers: Cells) -> Cells:
    """`numeral` for a column of floats."""
    return pc.replace_substring_regex(numbers.cast(pa.string()), _LIKE_THOUSANDS.pattern, r"\10")


def as_typed(cells: Cells, field: pa.Field) -> Cells:
    """Numbers that were parsed on reading as their text again; other cells as they are."""
    if (decimals := decimals_of(field)) is None:
        return cells

    def padded(number: float) -> str:
        return text if float(text := f"{number:.{decimals}f}") == number else repr(number)

    if decimals:
        cells = pa.chunked_array([["" if n is None else padded(n) for n in cells.to_pylist()]])
    texts = cells.cast(pa.string()).fill_null("")
    return pc.replace_substring(texts, ".", ",") if mark_of(field) == "comma" else texts


def _parse_plain(cells: Cells, mark: DecimalMark) -> Cells:
    """Nearly every column needs no more than Arrow's own parser."""
    if not mark.endswith("point") and pc.any(pc.match_substring(cells, ".")).as_py():
        raise pa.ArrowInvalid("A point may separate thousands.")
    if mark.endswith("comma"):
        cells = pc.replace_substring(cells, ",", ".")
    with suppress(pa.ArrowInvalid):
        return _cast(cells)
    cells = pc.ascii_trim_whitespace(cells)
    missing = pc.is_in(pc.ascii_lower(cells), pa.array(MISSING, cells.type))
    return _cast(pc.if_else(missing, None, cells))


def _cast(cells: Cells) -> Cells:
    if len(cells) > _TRIED_FIRST:  # Arrow is slow to fail
        cells[:_TRIED_FIRST].cast(pa.float64())
    return cells.cast(pa.float64())
