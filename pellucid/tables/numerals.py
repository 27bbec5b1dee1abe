"""Numbers as people and spreadsheets write them: 1234.5, 1,234.5, 1.234,5, (12), true."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", r"\n"})
"""The ways to write a missing value, in lower case."""
BOOLEANS = {"true": 1.0, "false": 0.0}

_WORDS = BOOLEANS | {word: float(word) for word in ("inf", "+inf", "-inf", "infinity", "-infinity")}
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'", "$€£¥₹")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?", re.ASCII)


_WITH_POINT, _WITH_COMMA = _pattern(".", ","), _pattern(",", ".")
_FROM_POINT, _FROM_COMMA = str.maketrans("", "", ", '"), str.maketrans(",", ".", ". '")


class Readings(NamedTuple):
    """A text's value under each decimal mark; None where it is no number. NaN is missing."""

    point: float | None
    comma: float | None


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


def readings(text: str) -> Readings:
    plain = text.strip().lower()
    if plain in MISSING or plain in _WORDS:
        value = _WORDS.get(plain, float("nan"))
        return Readings(value, value)
    if not plain.isascii() or "$" in plain:
        plain = "".join(map(_plain_character, plain)).translate(_SIGNS).strip()
    if negative := _NEGATIVE.fullmatch(plain):
        plain = f"-{negative[1] or negative[2]}"
    return Readings(
        float(plain.translate(_FROM_POINT)) if _WITH_POINT.fullmatch(plain) else None,
        float(plain.translate(_FROM_COMMA)) if _WITH_COMMA.fullmatch(plain) else None,
    )


def marks_shown(all_readings: Iterable[Readings]) -> set[str]:
    """The decimal marks that some value can only be read with."""
    return {
        "point" if comma is None else "comma"
        for point, comma in all_readings
        if (point is None) != (comma is None)
    }


def _plain_character(character: str) -> str:
    """Full-width digits and no-break spaces become plain. A power, as in 10², does not."""
    is_variant = unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>"))
    return unicodedata.normalize("NFKC", character) if is_variant else character
