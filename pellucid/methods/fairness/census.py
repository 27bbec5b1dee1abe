"""One scan of the rows, which keeps enough of some columns to sort any row into their groups."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.passes import sample, within
from pellucid.model.columns import Rows
from pellucid.structs import Label
from pellucid.tables.arrow import is_text
from pellucid.tables.lookup import column_cells, column_codes, column_numbers, find_column

SAMPLE_ROWS = 200_000
"""Up to here, every choice is made from all the rows."""
MOST_SPELLINGS = 2000

_TYPICAL_VALUES = 1 << 20
_KEPT_KINDS = pa.types.is_integer, pa.types.is_boolean, pa.types.is_temporal, pa.types.is_null


class Watch:
    """What a scan keeps of a column: its sampled cells, and the few that `keep` picks from all."""

    def __init__(
        self,
        read: Callable[[Rows], pa.Array | Array],
        keep: Callable[[pa.Array], pa.Array] = lambda cells: cells.unique()[: MOST_SPELLINGS + 1],
    ) -> None:
        self._read, self.keep = read, keep
        self.sampled = self.distinct = pa.array([])
        """By default each cell once, in order, until there are over `MOST_SPELLINGS`."""

    def cells(self, rows: Rows) -> pa.Array:
        return cells if isinstance(cells := self._read(rows), pa.Array) else pa.array(cells)

    @property
    def examples(self) -> pa.Array:
        """The sampled cells, then the rare ones that they miss."""
        missed = pc.is_null(pc.index_in(self.distinct, self.sampled.unique()))
        return pa.concat_arrays([self.sampled, self.distinct.filter(missed)])


class Census:
    """Its sample is one row at random from each of `SAMPLE_ROWS` equal runs of the data."""

    def __init__(self, rows: Rows, purpose: str) -> None:
        """Another census of these rows with the same `purpose` would watch the same."""
        self.rows, self.size, self._purpose = rows, min(len(rows), SAMPLE_ROWS), purpose
        self.is_whole = self.size == len(rows)
        self.typical: Floats = rows[:0]
        """The values of a smaller sample."""
        self._watches: list[Watch] = []

    def watch(self, watch: Watch) -> Watch:
        self._watches.append(watch)
        return watch

    def take(self, check: Callable[[Rows], object]) -> None:
        """Scan the rows. `check` sees every part of them."""
        typical, *kept = self.rows.scanned(self._purpose, lambda: self._scan(check))
        self.typical = typical.to_numpy().reshape(-1, len(self.rows.columns))
        for watch, sampled, distinct in zip(self._watches, kept[::2], kept[1::2], strict=True):
            watch.sampled, watch.distinct = sampled, distinct

    def ask(self, question: str, scan: Callable[[], Array]) -> Array:
        """The numbers that a further scan finds."""
        [found] = self.rows.scanned(self._purpose + question, lambda: [pa.array(scan().ravel())])
        return np.asarray(found)

    def _scan(self, check: Callable[[Rows], object]) -> list[pa.Array]:
        rows, typical = self.rows, []
        edges = np.arange(self.size + 1) * len(rows) // self.size
        sampled = np.random.default_rng(0).integers(edges[:-1], edges[1:])
        few = sample(len(rows), min(self.size, _TYPICAL_VALUES // len(rows.columns)), 0)
        taken: dict[Watch, list[pa.Array]] = {watch: [] for watch in self._watches}
        for part in rows.parts():
            start = part.first_row - rows.first_row
            own, own_few = (
                within(chosen, start, start + len(part)) - start for chosen in (sampled, few)
            )
            for watch, pieces in taken.items():
                pieces.append((cells := watch.cells(part)).take(own))
                if len(before := watch.distinct) <= MOST_SPELLINGS:
                    watch.distinct = watch.keep(pa.concat_arrays([before.cast(cells.type), cells]))
            check(part)
            typical.append(part.values[own_few].ravel())
        kept = [(pa.concat_arrays(pieces), watch.distinct) for watch, pieces in taken.items()]
        return [pa.array(np.concatenate(typical)), *chain.from_iterable(kept)]


class NamedColumn:
    """A column by name. In a wide table, looking that up takes longer than reading a part."""

    def __init__(self, rows: Rows, name: str) -> None:
        self._rows = rows
        self.name, self.column = find_column(rows, name)

    def cells(self, part: Rows) -> pa.Array:
        """Untyped, since a part alone cannot tell whether its text is numbers."""
        if self.column is None:
            cells = column_cells(self.alone(part), self.name)
            if is_text(cells) or any(is_kind(cells.type) for is_kind in _KEPT_KINDS):
                return cells.combine_chunks()
        own = self.numbers(part) if self.column is None else part.values[:, self.column]
        return pa.array(np.where(np.isnan(own), np.nan, own + 0.0))

    def numbers(self, part: Rows | pa.Array) -> Floats:
        return column_numbers(self.alone(part), self.name)

    def labels(self, cells: pa.Array) -> tuple[list[Label | None], Indices]:
        return column_codes(self.alone(cells), self.name)

    def alone(self, part: Rows | pa.Array) -> Rows:
        """A part, or some of its `cells`, as rows with no other column."""
        if self.column is not None:
            values = part.values[:, self.column] if isinstance(part, Rows) else part.to_numpy()
            own = replace(self._rows.columns[self.column], name=self.name)
            return Rows(
                [own], values[:, None], () if isinstance(part, Rows) else self._rows.unknown
            )
        none = np.empty((len(part), 0))
        if isinstance(part, Rows):
            assert part.unused is not None
            return Rows([], none, unused=part.unused.select([self.name]), first_row=part.first_row)
        return Rows(
            [], none, unused=pa.table([part], pa.schema([self._field.with_type(part.type)]))
        )

    @cached_property
    def _field(self) -> pa.Field:
        """It says how the table writes its numbers."""
        unused = self._rows.part(0, 0).unused
        assert unused is not None
        return unused.field(self.name)
