"""Numbers and names as people read them."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from pellucid.model.heads import Head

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
    """A user's name within a sentence.

    One that is written from the right ends in a mark, or it would turn round the numbers after it.
    """
    text = abridge(str(name), 60)
    leftward = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    return f"“{text}”" + "\N{LEFT-TO-RIGHT MARK}" * leftward


def number(value: float | None, spec: str = ".3g") -> str:
    if value is None:
        return ABSENT
    text = format(value, spec)
    if "e+" in text and abs(value) < 1e9:
        text = format(value, "+,.0f" if spec.startswith("+") else ",.0f")
    return text.replace("-", _MINUS) if re.search("[1-9]", text) else text.lstrip("+-")


def signed(value: float | None) -> str:
    return number(value, "+.2f")


def decimal(value: float | None) -> str:
    return number(value, ".3f")


def percent(value: float | None) -> str:
    """A few rows among many are not none, and all but a few are not all."""
    if value and 0 < min(value, 1 - value) < 0.0005:
        return "<0.1%" if value < 0.5 else ">99.9%"
    return number(value, ".1%")


def series(items: Sequence[str], most: int | None = None) -> str:
    """Joined as in "a, b and c", or past `most` as in "a, b and 3 more"."""
    if most is not None and len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def outcome(head: Head, prediction: Any) -> str:
    """A row's prediction, as the object of a sentence."""
    if head.task == "multilabel":
        held = list(map(quote, compress(head.classes or (), prediction)))
        return f"the label{'s' * (len(held) > 1)} {series(held)}" if held else "no label"
    if head.classes is not None:
        return f"the prediction {quote(prediction)}"
    values = [number(value, ".5g") for value in np.atleast_1d(prediction).tolist()]
    return f"the prediction {series(values, 3)}"


def left_out(shown: int, total: int, nouns: str, which: str) -> str:
    """Owns up to what a figure does not show; empty if it shows everything."""
    if shown >= total:
        return ""
    return f"Shown: {shown:,} of {total:,} {nouns}, {which}; {total - shown:,} left out. "
