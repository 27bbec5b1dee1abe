"""What happens to cells, and to whole columns, that a model does not understand."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, islice
from typing import TYPE_CHECKING

import numpy as np

from pellucid.errors import DataError, cell_error
from pellucid.model.columns import Column, DataGap, Fault, Rows
from pellucid.phrases import listing, show
from pellucid.tables.bind.domain import Domain, Misfit, Values, Vocabulary
from pellucid.tables.names import as_identifier

if TYPE_CHECKING:
    import pyarrow as pa

    from pellucid.tables.spool import TableSpool

_LISTED = 50
_FEWEST_JUDGED = 10
"""Fewer rows say nothing about a column, and each is marked anyway."""


class Checker:
    """Checks the rows of one binding, batch after batch."""

    def __init__(self, domain: Domain, lenient: bool = False, first_row: int = 0) -> None:
        self._first_row = self.next_row = first_row
        self.domain, self.vocabulary, self._lenient = domain, Vocabulary(), lenient
        self.names: Sequence[str] = domain.names
        """What errors call the columns."""
        self._faults: TableSpool | None = None

    def checked(
        self,
        values: Values,
        misfits: Sequence[Iterable[Misfit]] = (),
        cell: Callable[[int, int], object] | None = None,
    ) -> Values:
        """`values`, with NaN replaced by what the graph imputes. The argument is not changed.

        Each of `misfits` lists, in order, cells that could not be made numbers. `cell` gives the
        cell at a row and a column as it was typed.
        """
        first_row, self.next_row = self.next_row, self.next_row + len(values)
        if not misfits and self.domain.plainly_fits(values):
            return values
        values = self.domain.snapped(values)
        merged = heapq.merge(*misfits, self.domain.misfits(values), key=lambda each: each[:2])
        faults = []
        for (row, index), [(_, _, problem), *_] in groupby(merged, lambda each: each[:2]):
            error = cell_error(first_row + row, self.names[index], problem)
            if not self._lenient:
                raise error
            typed = _as_text(cell(row, index) if cell else values[row, index].item())
            faults.append(Fault(first_row + row, index, typed, str(error)))
        values = self.domain.filled(values)
        if faults:
            rows, columns, *_ = zip(*faults, strict=True)
            values = values.copy()
            values[np.array(rows) - first_row, columns] = np.nan
            self._keep(faults)
        return values

    def rows(self, values: Values, unused: "pa.Table | None" = None) -> Rows:
        """From every batch's checked values."""
        unknown, faults = list(self.vocabulary.unknown), self._faults and self._faults.joined()
        return Rows(self.domain.columns, values, unknown, None, unused, faults, self._first_row)

    def _keep(self, faults: list[Fault]) -> None:
        import pyarrow as pa

        from pellucid.tables.spool import TableSpool

        self._faults = self._faults or TableSpool()
        self._faults.add(pa.table(list(map(list, zip(*faults, strict=True))), Fault._fields))


def refuse_misunderstood(rows: Rows) -> None:
    """A column that is mostly bad, unknown or missing is not the one that the model learnt."""
    if len(rows) < _FEWEST_JUDGED:
        return
    worst = max(rows.bad_columns, key=lambda bad: bad.cells, default=None)
    if worst and 2 * worst.cells > len(rows):
        raise DataError(
            f"{worst.message} In all, {worst.cells:,} of the column's {len(rows):,} values do not "
            "fit the model.",
            row=worst.row + 1,
            column=rows.source(worst.column),
        )
    for gap in (gap for gap in rows.gaps if 2 * (gap.unknown + gap.missing) > len(rows)):
        index = [column.name for column in rows.columns].index(gap.column)
        column, name = rows.columns[index], rows.source(index)
        # To a graph that tests for one value alone, as in sex == "m", the others are its opposite.
        is_flag = len(column.categories) == 1 and gap.unknown + gap.missing < len(rows)
        if not column.sparse and not (is_flag and 2 * gap.missing <= len(rows)):
            raise DataError(_misunderstood(column, name, gap, len(rows)), column=name)


def check_order(rows: Rows, claim: Callable[[list[str]], list[str] | None]) -> None:
    """Refuse a header that fed a model without names in another order than an earlier one did.

    `claim` notes a header, or else gives the earlier one that has a name of it in another place.
    """
    if any(column.former for column in rows.columns):
        header = [as_identifier(column.name) for column in rows.columns]
        if len(set(header)) < len(header):  # only case or punctuation tells some apart
            header = [column.name for column in rows.columns]
        if earlier := claim(header):
            place = next(
                p for p, name in enumerate(header) if name in earlier[:p] + earlier[p + 1 :]
            )
            raise DataError(
                "The model does not name its columns, so they are matched by position. This table "
                f"has {show(rows.columns[place].name)} as input {place + 1}, but an earlier one "
                f"had it as input {earlier.index(header[place]) + 1} ({listing(earlier)}). Upload "
                'the model with its names in order, as the metadata {"features": [...]}; tables '
                "may then have them in any order.",
                code="column_order",
                column=rows.columns[place].name,
            )


def _misunderstood(column: Column, name: str, gap: DataGap, rows: int) -> str:
    kinds = [f"{gap.unknown:,} are unknown to it ({listing(gap.examples)})"] if gap.unknown else []
    kinds += [f"{gap.missing:,} are missing"] if gap.missing else []
    known = f" It knows {_all_of(column)}." if column.categories else ""
    return (
        f"The model cannot use most of column {show(name)}: of {rows:,} values, "
        f"{' and '.join(kinds)}.{known} Correct the column or, if it is right, list "
        f"{show(column.former or column.name)} under 'sparse' in the model's metadata."
        + (
            " A level that an 'encoding' leaves out goes under its 'dropped'."
            if gap.unknown
            else ""
        )
    )


def _all_of(column: Column) -> str:
    shown = ", ".join(map(show, islice(column.categories, _LISTED)))
    others = len(column.categories) - _LISTED
    return f"{shown} and {others:,} more" if others > 0 else shown


def _as_text(value: object) -> str:
    if value is None or value != value:
        return ""
    return value if isinstance(value, str) else show(value)
