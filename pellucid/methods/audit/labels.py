"""Labels and categories as people spell them."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pellucid import tables
from pellucid.arrays import Array, Floats, Indices
from pellucid.columns import Rows
from pellucid.errors import OptionError
from pellucid.network import Head
from pellucid.records import Label
from pellucid.tables.messages import cell_error, listing, show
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


def factorise(values: Sequence[Label | None]) -> tuple[list[Label | None], Indices]:
    """The distinct values in order of appearance, and each row's place among them."""
    places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return list(places), np.fromiter(map(places.__getitem__, values), np.intp, len(values))


def true_values(rows: Rows, name: str, head: Head) -> Array:
    """A label column in the terms of `predict`: class indices, or a regression's numbers."""
    found = tables.find_column(rows, name)
    if found.column is not None:
        raise OptionError(
            f"The model takes {show(found.name)} as an input, so it cannot be the label.",
            column=name,
        )
    if head.classes is None:
        return _true_numbers(rows, name)
    labels, codes = factorise(tables.column_values(rows, name))
    classes = []
    for code, label in enumerate(labels):
        row = int((codes == code).argmax())
        if label is None:
            raise cell_error(row, name, "the label is missing")
        try:
            classes.append(find_label(label, head.classes, "one of the model's classes"))
        except OptionError as error:
            advice = "The model's metadata can name its `classes`"
            raise cell_error(row, name, f"{error}. {advice}") from None
    return np.array(classes)[codes]


def _true_numbers(rows: Rows, name: str) -> Floats:
    numbers = tables.column_numbers(rows, name)
    if not (finite := np.isfinite(numbers)).all():
        raise cell_error(int(finite.argmin()), name, "the label is missing or infinite")
    return numbers


def _loosely(label: Label) -> str | float:
    text = folded(str(label))
    with suppress(ValueError):
        return float(text)
    return _TRUTHS.get(text, text)
