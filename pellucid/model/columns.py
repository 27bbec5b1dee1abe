"""What a model takes: its raw columns, and rows of them."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isfinite, prod
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pellucid.arrays import CHUNK_VALUES, Indices, runs
from pellucid.phrases import count, listing, show
from pellucid.structs import Label, Struct

if TYPE_CHECKING:
    import pyarrow as pa

Mark = Literal["unknown", "missing"]
Mask = NDArray[np.bool_]

_EXAMPLES = 3


@dataclass(frozen=True)
class Column:
    """One value of an instance, before the model's own preprocessing."""

    name: str
    named: bool
    """False when neither the graph nor the metadata gave a name, and `name` is made up."""
    kind: Literal["number", "integer", "boolean", "text"]
    low: float
    high: float
    """The range that the graph takes: that of the input's type, or of an embedding's table."""
    categories: Mapping[Label, float] = field(default_factory=dict)
    """The values that the graph's encoder knows, each with the number that stands for it in
    `Rows.values`: a code for text, the value itself otherwise."""
    closed: bool = False
    """True when the graph rejects a value outside `categories`."""
    missing: float | None = None
    """The number (often NaN) that the graph imputes; None when it takes no missing value."""
    used: bool = True
    """False when the graph never reads it, so that an instance may leave it out."""
    sparse: bool = False
    """True when the metadata says that most values are rightly missing or unknown."""
    former: str | None = None
    """The made-up name that it had, before it took the name in a table's header."""

    @property
    def may_have_gaps(self) -> bool:
        """Whether the graph lets a missing or an unknown value pass."""
        return self.used and (self.missing is not None or bool(self.categories and not self.closed))

    def has_no_gaps(self, least: float) -> bool:
        """Whether the least of some values, NaN if any is, shows that `find_gaps` finds none."""
        known = not self.categories or (self.kind == "text" and least >= 0)
        return known and least == least and not (self.missing is not None and self.missing >= least)

    def find_gaps(self, values: NDArray[np.float64]) -> tuple[Mask, Mask]:
        """Which of this column's values are unknown, and which are missing."""
        missing = np.isnan(values)
        if self.missing is not None:
            missing |= values == self.missing
        if not self.categories:
            return np.zeros_like(missing), missing
        precision = np.float32 if self.kind == "number" else np.float64  # as the graph compares
        known = np.array(list(self.categories.values()), precision)
        return ~(missing | np.isin(values.astype(precision), known)), missing


@dataclass(frozen=True)
class Input:
    """An ONNX input: a run of columns, in row-major order."""

    name: str
    dtype: str
    """The NumPy name of its type; "object" for text."""
    shape: tuple[int, ...]
    """Of one instance, without the batch axis."""
    start: int

    @property
    def columns(self) -> slice:
        return slice(self.start, self.start + prod(self.shape))


class DataGap(Struct):
    """A column's values that the model let pass without understanding them."""

    column: str
    unknown: int
    """How many are not among the model's categories."""
    missing: int
    """How many the model filled in."""
    examples: list[Label]
    """The first few unknown values."""

    def sentence(self, rows: int) -> str:
        """As a finding about this many rows."""
        unknown = f"a value that the model does not know ({listing(self.examples)})"
        kinds = (self.unknown, unknown), (self.missing, "no value, so the model filled one in")
        clauses = [
            f"{number:,} of {count(rows, 'row')} {'has' if number == 1 else 'have'} {what}"
            for number, what in kinds
            if number
        ]
        return f"In column {show(self.column)}, {', and '.join(clauses)}."


def merge_gaps(columns: Sequence[Column], gaps: Iterable[DataGap]) -> list[DataGap]:
    """From those of one run of rows after another, in the order of the columns."""
    merged: dict[str, DataGap] = {}
    for gap in gaps:
        if before := merged.get(gap.column):
            gap = DataGap(
                column=gap.column,
                unknown=before.unknown + gap.unknown,
                missing=before.missing + gap.missing,
                examples=list(dict.fromkeys(before.examples + gap.examples))[:_EXAMPLES],
            )
        merged[gap.column] = gap
    return [merged[column.name] for column in columns if column.name in merged]


class BadColumn(NamedTuple):
    """A column that has faults: how many, and the first."""

    column: int
    cells: int
    row: int
    """Counted from 0, from the top of the data."""
    message: str


class Fault(NamedTuple):
    """A cell that does not fit the model."""

    row: int
    column: int
    """Indices into `Rows.values`."""
    typed: str
    message: str
    """It counts rows from the top of the data."""


@dataclass(frozen=True)
class Rows:
    """Instances that are known to fit a model, but for any `faults`."""

    columns: Sequence[Column]
    """The model's own or, where it has no names, the same under the names in a table's header."""
    values: NDArray[np.float64]
    """C-contiguous [rows, columns]. Text is coded as `Column.categories` says."""
    unknown: Sequence[str] = ()
    """Text that the graph does not know and does not reject. Entry i has the code -1 - i."""
    sources: Sequence[str | None] | None = None
    """For rows from a table: the table's column that fed each of the model's, if one did."""
    unused: "pa.Table | None" = None
    """For rows from a table: its other columns (a label, an id) and any that were set aside."""
    bad_cells: "pa.Table | None" = None
    """The fields of each `Fault`, in order of rows, which count from the top of the data."""
    first_row: int = 0
    """How many rows of the data are above these."""
    release: Callable[[], None] | None = None
    """Gives back the memory of what was read so far, for rows that are mapped from a file."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def origin(self) -> str | None:
        """Rows with the same one are of the same stored table. None where that is not known."""
        return None

    def __getitem__(self, rows: slice | Indices) -> NDArray[np.float64]:
        """Some of `values`. Of a large stored table, only these need be bound."""
        return self.values[rows]

    def part(self, start: int, stop: int | None = None) -> "Rows":
        """A run of these rows, with their other columns and their faults."""
        if self.release:
            self.release()
        start, stop, _ = slice(start, stop).indices(len(self))
        if (bad := self.bad_cells) is not None:
            ends = self.first_row + start, self.first_row + stop
            first, last = (bisect_left(bad["row"], end, key=lambda r: r.as_py()) for end in ends)
            bad = bad[first:last]
        return replace(
            self,
            values=self.values[start:stop],
            bad_cells=bad,
            unused=None if self.unused is None else self.unused[start:stop],
            first_row=self.first_row + start,
        )

    def parts(self) -> Iterator["Rows"]:
        """All the rows in runs, for a scan that holds little of them in memory."""
        parts = runs(len(self), max(1024, CHUNK_VALUES // len(self.columns)))
        return (self.part(own.start, own.stop) for own in parts) if parts[1:] else iter([self])

    def scanned(self, question: str, scan: Callable[[], list["pa.Array"]]) -> list["pa.Array"]:
        """What a scan of all the rows finds. Of a large stored table, a job makes it only once."""
        return scan()

    def column(self, index: int) -> NDArray[np.float64]:
        """A copy of one column of `values`."""
        return np.concatenate([part.values[:, index].copy() for part in self.parts()])

    def typed(self, index: int) -> list[Label | None]:
        """One column as the user typed it; None stands for a missing value."""
        return self.labels(index, self.values[:, index])

    def labels(self, index: int, values: NDArray[np.float64]) -> list[Label | None]:
        """What some numbers stand for in one column."""
        column = self.columns[index]
        if column.kind == "text":
            words = {code: word for word, code in column.categories.items()}
            return [
                self.unknown[int(-1 - code)] if code < 0 else words.get(code)
                for code in values.tolist()
            ]
        cast = {"number": float, "integer": int, "boolean": bool}[column.kind]
        return [cast(value) if isfinite(value) else None for value in values.tolist()]

    def source(self, index: int) -> str:
        """What the data calls a column."""
        return (self.sources[index] if self.sources else None) or self.columns[index].name

    @property
    def fed(self) -> dict[str, str] | None:
        """For rows from a table: the model's own name for each column, with its source."""
        if self.sources is None:
            return None
        pairs = zip(self.columns, self.sources, strict=True)
        return {c.former or c.name: source for c, source in pairs if source is not None}

    @property
    def unused_names(self) -> list[str]:
        """The table's columns that the model does not take."""
        taken = set(self.sources or ())
        return (
            [] if self.unused is None else [n for n in self.unused.column_names if n not in taken]
        )

    @cached_property
    def faults(self) -> list[Fault]:
        """Only a lenient binding has any. Their cells are NaN in `values`."""
        if self.bad_cells is None:
            return []
        found = zip(*self.bad_cells.to_pydict().values(), strict=True)
        return [Fault(row - self.first_row, *rest) for row, *rest in found]

    @property
    def bad_columns(self) -> list[BadColumn]:
        if (cells := self.bad_cells) is None:
            return []
        found = np.unique(cells["column"].to_numpy(), return_index=True, return_counts=True)
        return [
            BadColumn(column, count, cells["row"][at].as_py(), cells["message"][at].as_py())
            for column, at, count in np.transpose(found).tolist()
        ]

    @property
    def sound(self) -> Mask:
        """The rows that have no fault."""
        sound = np.ones(len(self), np.bool_)
        sound[[fault.row for fault in self.faults]] = False
        return sound

    def marks(self) -> list[dict[str, Mark]]:
        """For each row, the columns whose value the model does not know or has filled in."""
        marks: list[dict[str, Mark]] = [{} for _ in range(len(self))]
        for index, start, unknown, missing in self._scan():
            name = self.columns[index].name
            for row in np.flatnonzero(unknown | missing).tolist():
                marks[start + row][name] = "unknown" if unknown[row] else "missing"
        return marks

    @cached_property
    def gaps(self) -> list[DataGap]:
        """The marks, counted by column."""
        gaps = []
        for index, start, unknown, missing in self._scan():
            values = self.values[start + np.flatnonzero(unknown), index]
            firsts = np.sort(np.unique(values, return_index=True)[1])[:_EXAMPLES]
            examples = [label for label in self.labels(index, values[firsts]) if label is not None]
            counts = {"unknown": len(values), "missing": int(missing.sum())}
            gaps.append(DataGap(column=self.columns[index].name, **counts, examples=examples))
        return merge_gaps(self.columns, gaps)

    def _scan(self) -> Iterator[tuple[int, int, Mask, Mask]]:
        """Each piece of a column that has gaps: its index, its first row, and `find_gaps`."""
        watched = [
            index
            for index, column in enumerate(self.columns)
            if (column.missing is not None or column.categories) and column.may_have_gaps
        ]
        for part in self.parts() if watched else ():
            least = part.values.min(axis=0, initial=np.inf).tolist()
            for index in (i for i in watched if not self.columns[i].has_no_gaps(least[i])):
                unknown, missing = self.columns[index].find_gaps(part.values[:, index])
                if (unknown | missing).any():
                    missing[[fault.row for fault in part.faults if fault.column == index]] = False
                    if (unknown | missing).any():
                        yield index, part.first_row - self.first_row, unknown, missing
