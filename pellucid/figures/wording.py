"""Numbers and names as people read them."""

import re
from collections.abc import Sequence

_UNSHOWABLE = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LONGEST_NAME = 200
_MINUS = "\N{MINUS SIGN}"
ABSENT = "\N{EN DASH}"


def clean(text: str) -> str:
    """Without the characters that XML forbids, or that reorder the text around them."""
    return _UNSHOWABLE.sub(" ", text)


def abridge(text: str, length: int = _LONGEST_NAME) -> str:
    """Cut in the middle, since the names of one-hot columns differ only at the end."""
    if len(text) <= length:
        return text
    tail = (length - 1) * 2 // 5
    return f"{text[: length - 1 - tail]}…{text[len(text) - tail :]}"


def quote(name: object) -> str:
    """A user's name within a sentence."""
    return f"“{abridge(str(name), 60)}”"


def number(value: float | None, spec: str = ".3g") -> str:
    if value is None:
        return ABSENT
    text = format(value, spec)
    if "e+" in text and abs(value) < 1e9:
        text = f"{value:,.0f}"
    return text.replace("-", _MINUS) if re.search("[1-9]", text) else text.lstrip("+-")


def signed(value: float | None) -> str:
    return number(value, "+.2f")


def decimal(value: float | None) -> str:
    return number(value, ".3f")


def percent(value: float | None) -> str:
    return number(value, ".1%")


def series(items: Sequence[str]) -> str:
    """Joined as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def left_out(shown: int, total: int, nouns: str, which: str) -> str:
    """Owns up to what a figure does not show; empty if it shows everything."""
    if shown >= total:
        return ""
    return f"Shown: {shown:,} of {total:,} {nouns}, {which}; {total - shown:,} left out. "
