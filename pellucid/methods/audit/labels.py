"""Labels and categories as people spell them."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.errors import OptionError, cell_error
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.phrases import listing, show
from pellucid.structs import Label
from pellucid.tables.lookup import column_codes, column_numbers, find_column
from pellucid.tables.names import folded

_TRUTHS = {"false": 0.0, "true": 1.0}


def find_label(label: Label, known: Sequence[Label], noun: str) -> int:
    """Where a label is among known ones: as spelt, or else loosely, so that "1.0" finds 1.

    The `OptionError` is a clause about the label; `noun` says what it should have been.
    """
    for key in (str, _loosely):
        places = [place for place, other in enumerate(known) if key(other) == key(label)]
        if len(places) == 1:
            return places[0]
    if places:
        raise OptionError(f"{show(label)} could be any of {listing([known[p] for p in places])}")
    raise OptionError(f"{show(label)} is not {noun} ({listing(known)})")


def find_option(option: str, label: Label, known: Sequence[Label], noun: str) -> int:
    """`find_label` for the value of an option."""
    try:
        return find_label(label, known, noun)
    except OptionError as error:
        raise OptionError(f"'{option}': {error}.") from None


def true_values(rows: Rows, name: str, head: Head) -> Array:
    """A label column in the terms of `predict`: class indices, or a regression's numbers."""
    found = find_column(rows, name)
    if found.column is not None:
        raise OptionError(
            f"The model takes {show(found.name)} as an input, so it cannot be the label.",
            column=name,
        )
    if head.classes is None:
        return _true_numbers(rows, name)
    labels, codes = column_codes(rows, name)
    classes = []
    for code, label in enumerate(labels):
        try:
            classes.append(_find_class(label, head.classes))
        except OptionError as error:
            row = rows.first_row + int((codes == code).argmax())
            raise cell_error(row, name, str(error)) from None
    return np.array(classes)[codes]


def _find_class(label: Label | None, classes: Sequence[Label]) -> int:
    if label is None:
        raise OptionError("the label is missing")
    try:
        return find_label(label, classes, "one of the model's classes")
    except OptionError as error:
        raise OptionError(f"{error}. The model's metadata can name its `classes`") from None


def _true_numbers(rows: Rows, name: str) -> Floats:
    numbers = column_numbers(rows, name)
    if not (finite := np.isfinite(numbers)).all():
        row = rows.first_row + int(finite.argmin())
        raise cell_error(row, name, "the label is missing or infinite")
    return numbers


def _loosely(label: Label) -> str | float:
    text = folded(str(label))
    with suppress(ValueError):
        return float(text)
    return _TRUTHS.get(text, text)
