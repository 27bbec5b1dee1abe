"""The pieces that errors about data are made of."""

import reprlib
from collections.abc import Collection
from itertools import islice

from pellucid.errors import DataError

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


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cell_error(index: int, column: str, problem: str) -> DataError:
    """An error about one value. `index` counts from 0, and the message from 1."""
    row = int(index) + 1
    return DataError(f"Row {row}, column {show(column)}: {problem}.", row=row, column=column)


def no_rows() -> DataError:
    return DataError("The data has no rows.")
