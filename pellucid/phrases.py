"""Users' values and names as they stand in a sentence."""

import reprlib
from collections.abc import Collection
from itertools import islice

_LISTED = 8
_brief = reprlib.Repr()
_brief.maxstring = 60


def show(value: object) -> str:
    """A value or name, quoted, on one line and cut to a readable length."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return _brief.repr(value)


def listing(values: Collection[object]) -> str:
    shown = ", ".join(map(show, islice(values, _LISTED)))
    return f"{shown} and {len(values) - _LISTED} more" if len(values) > _LISTED else shown


def level(confidence: float) -> str:
    """A confidence as it was asked for: 0.995 is no 100%."""
    return f"{100 * confidence:.10g}%"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
