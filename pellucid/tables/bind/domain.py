"""The values that a model takes, and the check that rows hold no others."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import nan
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from pellucid.arrays import CHUNK_VALUES, runs
from pellucid.model.columns import Column
from pellucid.model.network import Network
from pellucid.phrases import listing, show
from pellucid.tables.names import match_names

Values = NDArray[np.float64]

_LARGEST = float(np.finfo(np.float64).max)
_LARGEST_WHOLE = 2.0**53 - 1
"""Past this, a float64 cannot tell a whole number from its neighbour."""
_FEW_VALUES = 1 << 16


class Misfit(NamedTuple):
    """A cell that does not fit, with a clause that says why."""

    row: int
    column: int
    problem: str


class Domain:
    """A model's columns, laid out so that many rows are checked at once."""

    def __init__(self, network: Network) -> None:
        self.columns, self.inputs = columns, inputs = network.columns, network.inputs
        self.names, self.width = [column.name for column in columns], len(columns)
        self.used = [index for index, column in enumerate(columns) if column.used]
        self.used_inputs = [
            n for n, entry in enumerate(inputs) if any(c.used for c in columns[entry.columns])
        ]
        self.takes_text = any(column.kind == "text" for column in columns)
        self.last_plan: dict[tuple[str, ...], Any] = {}
        """How the latest object was read. A client sends the same keys in request after request."""
        self._low, self._high = np.array([_bounds(column) for column in columns]).T.copy()
        self._common = float(self._low.max()), float(self._high.min())
        self._unread = np.array([not column.used for column in columns])
        self._takes_missing = np.array([c.missing is not None for c in columns])
        self._missing = np.array([nan if c.missing is None else c.missing for c in columns])
        self._whole = np.array([c.kind in ("integer", "boolean") for c in columns])
        self._closed = {
            index: np.array(list(column.categories.values()))
            for index, column in enumerate(columns)
            if column.closed and column.kind != "text"
        }
        self._fractional = [index for index, known in self._closed.items() if (known % 1).any()]
        self._only_ranges = not (self._whole.any() or self._closed)

    def match(self, given: Sequence[str]) -> dict[int, int]:
        """For each column that is among the given names, its index and its place there."""
        found = match_names(self.names, given)
        if len(found) < self.width and any(column.former for column in self.columns):
            formerly = match_names([c.former or c.name for c in self.columns], given)
            return max(found, formerly, key=len)
        return found

    def plainly_fits(self, values: Values) -> bool:
        """A quick test that most rows of plain numbers pass."""
        low, high = self._common
        if not self._only_ranges:
            return False
        if values.size < _FEW_VALUES:  # these are quicker to set up, but may copy
            return bool(low <= values.item(values.argmin()) <= values.item(values.argmax()) <= high)
        return bool(low <= values.min() and values.max() <= high)

    def snapped(self, values: Values) -> Values:
        """With a category such as 0.1 as the graph has it, in whichever precision it came."""
        values = values.copy() if self._fractional else values
        for index in self._fractional:
            cells, known = values[:, index], self._closed[index]
            with np.errstate(over="ignore"):
                single = np.where(np.isin(cells, known), nan, cells).astype(np.float32)
            for category in known:
                cells[single == np.float32(category)] = category
        return values

    def misfits(self, values: Values) -> Iterator[Misfit]:
        """The values that the graph does not take, row by row."""
        if self.plainly_fits(values):
            return
        for rows in runs(len(values), CHUNK_VALUES // self.width):
            if not (fits := self._fits(chunk := values[rows])).all():
                for row, index in np.argwhere(~fits).tolist():
                    problem = _problem(self.columns[index], float(chunk[row, index]))
                    yield Misfit(rows.start + row, index, problem)

    def filled(self, values: Values) -> Values:
        """With NaN replaced by what the graph imputes."""
        if np.isnan(self._missing).all():
            return values
        return np.where(np.isnan(values), self._missing, values)

    def _fits(self, values: Values) -> NDArray[np.bool_]:
        fits: NDArray[np.bool_] = (values >= self._low) & (values <= self._high)
        if not self._only_ranges:
            fits &= ~self._whole | (values == np.rint(values))
        for index, known in self._closed.items():
            fits[:, index] &= np.isin(values[:, index], known)
        fits |= self._takes_missing & (np.isnan(values) | (values == self._missing))
        fits |= self._unread
        return fits


_domains: WeakKeyDictionary[Network, Domain] = WeakKeyDictionary()


def domain_of(network: Network) -> Domain:
    if (domain := _domains.get(network)) is None:
        domain = _domains[network] = Domain(network)
    return domain


class Vocabulary:
    """Gives text its code, and remembers the text that the graph does not know."""

    def __init__(self) -> None:
        self.unknown: dict[str, float] = {}

    def code(self, column: Column, value: object) -> float:
        """NaN for a missing value. A ValueError says why a value has no code."""
        if value is None or value != value:
            return nan
        word = value if isinstance(value, str) else _spelling(column, value)
        if word in column.categories:
            return column.categories[word]
        if column.closed:
            raise ValueError(_not_a_category(column, word))
        return self.unknown.setdefault(word, -1.0 - len(self.unknown))


def _spelling(column: Column, value: object) -> str:
    """The text that a number or boolean stands for, as 7 does for the category "7" or "07"."""
    if isinstance(value, bool):
        twins = [word for word in column.categories if str(word).lower() == str(value).lower()]
    elif isinstance(value, int | float) and (numerals := _numerals(column)):
        twins = [word for word, number in numerals.items() if number == value] or [show(value)]
    else:
        twins = []
    if len(twins) > 1:
        raise ValueError(f"{show(value)} could be any of {listing(twins)}; give it as text")
    if not twins:
        raise ValueError(
            f"the model takes text, such as {listing(column.categories)}, not {show(value)}"
        )
    return str(twins[0])


def _numerals(column: Column) -> dict[str, float]:
    numerals = {}
    for word in column.categories:
        with suppress(ValueError):
            numerals[str(word)] = float(word)
    return numerals


def _bounds(column: Column) -> tuple[float, float]:
    if column.kind == "text":
        return -_LARGEST, _LARGEST
    if column.kind == "boolean":
        return 0, 1
    largest = _LARGEST_WHOLE if column.kind == "integer" else _LARGEST
    return max(column.low, -largest), min(column.high, largest)


def _problem(column: Column, value: float) -> str:
    low, high = _bounds(column)
    if np.isnan(value):
        return "the value is missing, and the model does not fill in missing values"
    if np.isinf(value):
        return "the value is infinite, or too large to hold"
    if column.kind == "boolean":
        return f"the model takes true or false, not {show(value)}"
    if not low <= value <= high:
        return f"{show(value)} is outside the range that the model takes, {low:g} to {high:g}"
    if column.kind == "integer" and not value.is_integer():
        return f"the model takes a whole number, not {show(value)}"
    return _not_a_category(column, value)


def _not_a_category(column: Column, value: object) -> str:
    return f"{show(value)} is not a category that the model knows ({listing(column.categories)})"
