"""One scan of the rows, which keeps enough of some columns to sort any row into their groups."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pellucid import tables
from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.passes import sample, within
from pellucid.model.columns import Rows
from pellucid.structs import Label
from pellucid.tables.arrow import is_text

SAMPLE_ROWS = 200_000
"""Up to here, every choice is made from all the rows."""
MOST_SPELLINGS = 2000

_TYPICAL_VALUES = 1 << 20
_KEPT_KINDS = pa.types.is_integer, pa.types.is_boolean, pa.types.is_temporal, pa.types.is_null


class Watch:
    """What a scan keeps of a column: its sampled cells, and one cell for each of its `keys`."""

    def __init__(
        self,
        read: Callable[[Rows], pa.Array | Array],
        keys: Callable[[pa.Array], Array] | None = None,
    ) -> None:
        """Without `keys`, each distinct cell is one."""
        self._read, self._keys = read, keys
        self._sampled: list[pa.Array] = []
        self.distinct = pa.array([])
        """In order of appearance, until there are over `MOST_SPELLINGS`."""

    def cells(self, rows: Rows) -> pa.Array:
        return cells if isinstance(cells := self._read(rows), pa.Array) else pa.array(cells)

    def add(self, part: Rows, sampled: Indices) -> None:
        cells = self.cells(part)
        self._sampled.append(cells.take(sampled))
        if len(self.distinct) > MOST_SPELLINGS:
            return
        cells = pa.concat_arrays([self.distinct.cast(cells.type), cells])
        if self._keys is None:
            self.distinct = cells.unique()[: MOST_SPELLINGS + 1]
        else:
            keys = pa.array(self._keys(cells))
            self.distinct = cells.take(pc.index_in(keys.unique(), keys))

    @property
    def sampled(self) -> pa.Array:
        return pa.concat_arrays(self._sampled)

    @property
    def examples(self) -> pa.Array:
        """The sampled cells, then the rare ones that they miss."""
        missed = pc.is_null(pc.index_in(self.distinct, (sampled := self.sampled).unique()))
        return pa.concat_arrays([sampled, self.distinct.filter(missed)])


class Census:
    """Its sample is one row at random from each of `SAMPLE_ROWS` equal runs of the data."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.size = rows, min(len(rows), SAMPLE_ROWS)
        self.is_whole = self.size == len(rows)
        self.typical: Floats = rows[:0]
        """The values of a smaller sample."""
        self._watches: list[Watch] = []

    def watch(self, watch: Watch) -> Watch:
        self._watches.append(watch)
        return watch

    def take(self, checks: Iterable[Callable[[Rows], object]] = ()) -> None:
        """Scan the rows. Each of `checks` sees every part of them."""
        rows, typical = self.rows, []
        edges = np.arange(self.size + 1) * len(rows) // self.size
        sampled = np.random.default_rng(0).integers(edges[:-1], edges[1:])
        few = sample(len(rows), min(self.size, _TYPICAL_VALUES // len(rows.columns)), 0)
        for part in rows.parts():
            start = part.first_row - rows.first_row
            own, own_few = (
                within(chosen, start, start + len(part)) - start for chosen in (sampled, few)
            )
            for watch in self._watches:
                watch.add(part, own)
            for check in checks:
                check(part)
            typical.append(part.values[own_few])
        self.typical = np.concatenate(typical)


class NamedColumn:
    """A column by name. In a wide table, looking that up takes longer than reading a part."""

    def __init__(self, rows: Rows, name: str) -> None:
        self._rows = rows
        self.name, self.column = tables.find_column(rows, name)

    def cells(self, part: Rows) -> pa.Array:
        """Untyped, since a part alone cannot tell whether its text is numbers."""
        if self.column is None:
            cells = tables.column_cells(self.alone(part), self.name)
            if is_text(cells) or any(is_kind(cells.type) for is_kind in _KEPT_KINDS):
                return cells.combine_chunks()
        own = self.numbers(part) if self.column is None else part.values[:, self.column]
        return pa.array(np.where(np.isnan(own), np.nan, own + 0.0))

    def numbers(self, part: Rows | pa.Array) -> Floats:
        return tables.column_numbers(self.alone(part), self.name)

    def labels(self, cells: pa.Array) -> tuple[list[Label | None], Indices]:
        return tables.column_codes(self.alone(cells), self.name)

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
