"""Some of a table's rows, read as they are asked for."""

from collections.abc import Callable, Sequence
from functools import cached_property

from pellucid.arrays import Array, Indices, runs
from pellucid.model.columns import Column, DataGap, Rows, merge_gaps

_SCANNED_ROWS = 1 << 14


class Subset(Rows):
    """With the `columns` of a model, and the codes for text that `recode` gives them."""

    def __init__(
        self,
        table: Rows,
        chosen: Indices,
        columns: Sequence[Column],
        recode: Callable[[Array], Array],
    ) -> None:
        self._table, self._chosen, self._columns, self._recode = table, chosen, columns, recode

    def __len__(self) -> int:
        return len(self._chosen)

    def __getitem__(self, rows: slice | Indices) -> Array:
        return self._recode(self._table[self._chosen[rows]])

    def part(self, start: int, stop: int | None = None) -> Rows:
        return Rows(self.columns, self[start:stop], self.unknown, first_row=start)

    @property
    def origin(self) -> str:
        return f"{id(self._table)}/{id(self._chosen)}"

    @property
    def columns(self) -> Sequence[Column]:
        return self._columns

    @property
    def values(self) -> Array:
        return self[:]

    @property
    def unknown(self) -> Sequence[str]:
        return self._table.unknown

    @cached_property
    def gaps(self) -> list[DataGap]:
        watched = any(column.may_have_gaps for column in self.columns)
        parts = (self.part(run.start, run.stop) for run in runs(len(self) * watched, _SCANNED_ROWS))
        return merge_gaps(self.columns, (gap for part in parts for gap in part.gaps))
