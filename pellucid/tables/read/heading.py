"""Where a text table starts, and whether its first row names the columns."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple

from pellucid.errors import DataError
from pellucid.phrases import listing
from pellucid.tables.numerals import MISSING, are_numbers, is_missing

Line = Sequence[str]
"""The cells of one row."""

_SEARCHED = 60
"""A header is looked for in the first half of this many rows; the second half shows the data."""


class TableTop(NamedTuple):
    start: int
    """The index of the header, or of the first row of data if there is none."""
    header: Literal["yes", "no", "unsure"]


def find_heading(lines: Sequence[Line]) -> TableTop:
    """From the first rows of a file, none of them empty.

    A header has words where the rows below it have numbers. A row is passed over as a title only
    when it cannot be data.
    """
    page = _Page(lines[:_SEARCHED])
    full = list(filter(page.is_full, range(len(page.lines)))) or [0]
    if not page.numeric:
        return _among_text(page.lines, full[0])
    first = next((index for index in full if page.count(index, "number")), full[-1] + 1)
    if worded := [index for index in full if index < first and page.count(index, "word")]:
        return TableTop(max(worded, key=lambda index: _filled(lines[index])), "yes")
    if first <= full[-1] and _is_numbered(page, first):
        return TableTop(first, "yes")
    if first <= full[-1] and page.count(first, "word"):
        return TableTop(first, "unsure")
    start = next((index for index in range(full[0]) if not page.is_title(index)), full[0])
    return TableTop(start, "unsure" if page.count(start, "word") else "no")


class _Page:
    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines, self.body = lines, lines[len(lines) // 2 :]
        self.width = Counter(map(len, self.body)).most_common(1)[0][0]
        self.kind = _kinds(list(set(chain(*lines)))).__getitem__
        self._filled = list(map(_filled, lines))
        self._fullest = max(self._filled)
        columns = zip(*(line for line in self.body if len(line) == self.width), strict=True)
        kinds = [Counter(map(self.kind, column)) for column in columns]
        self.numeric = [place for place, n in enumerate(kinds) if n["number"] >= max(1, n["word"])]

    def is_full(self, index: int) -> bool:
        """A title or a line of export details fills few cells; a header fills most."""
        line = self.lines[index]
        filled = self._filled[index] + (not line[0].strip())  # pandas leaves its index unnamed
        return len(line) >= self.width and 2 * filled > self._fullest

    def is_title(self, index: int) -> bool:
        line = self.lines[index]
        could_be_data = len(line) == self.width and not self.count(index, "word")
        return _filled(line) == 1 and self.kind(line[0]) == "word" and not could_be_data

    def count(self, index: int, kind: str) -> int:
        """How many of a row's cells in the numeric columns are of this kind."""
        line = self.lines[index]
        return sum(self.kind(line[place]) == kind for place in self.numeric if place < len(line))


def _among_text(lines: Sequence[Line], first: int) -> TableTop:
    """With no numbers to go by, a row is data if its values come again further down."""
    below = [line for line in lines[first + 1 :] if len(line) == len(lines[first])]
    columns = zip(lines[first], zip(*below, strict=True), strict=False)
    repeats = sum(cell in column for cell, column in columns if cell.strip())
    if 2 * repeats >= _filled(lines[first]):
        return TableTop(0, "no")
    return TableTop(first, "unsure")


def _is_numbered(page: _Page, index: int) -> bool:
    """Whether a row is the header 0, 1, 2, ... that pandas gives to an array."""
    line = page.lines[index]
    places = [place for place, cell in enumerate(line) if page.kind(cell) == "number"]
    numbers = [line[place].strip() for place in places]
    if numbers != list(map(str, range(len(places)))):
        return False
    below = [other for other in page.lines[index + 1 :] if len(other) == len(line)]
    has_index = not line[0].strip() and bool(below) and all(row[0].strip() for row in below)
    if has_index and len(places) == len(line) - 1:
        return True
    if len(places) < min(3, len(line)) or not below:
        return False
    if len(places) >= 3 and any(not row[p].strip("- ").isdigit() for row in below for p in places):
        return True
    raise DataError(
        f"The first row, {listing(line)}, could be column numbers or data. "
        "Give the columns a header of names.",
        row=1,
    )


def _kinds(cells: list[str]) -> dict[str, str]:
    return {
        cell: "missing" if is_missing(cell) else "number" if is_number else "word"
        for cell, is_number in zip(cells, are_numbers(cells), strict=True)
    }


def _filled(line: Line) -> int:
    return len(line) - sum(map(MISSING.__contains__, map(str.lower, map(str.strip, line))))
