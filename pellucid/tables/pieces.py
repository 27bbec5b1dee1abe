"""The rows of a large stored table, bound a piece at a time as they are asked for."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from threading import Lock

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from pellucid.arrays import Indices
from pellucid.model.columns import BadColumn, Column, DataGap, Rows, merge_gaps
from pellucid.model.network import Network
from pellucid.tables.bind.batches import Binder, Pieces
from pellucid.tables.bind.domain import Values

_HELD_PIECES = 4
_Found = tuple[list[DataGap], list[BadColumn]]
_FINDINGS = TypeAdapter(dict[int, _Found])


class PiecewiseRows(Rows):
    """A cell that does not fit is found, and raised, when its piece is first asked for.

    Runs and samples take constant memory. `values`, `unused` and `bad_cells` bind every row,
    after which the table is not read again.
    """

    def __init__(
        self, network: Network, pieces: Pieces, aside: Sequence[str] = (), lenient: bool = False
    ) -> None:
        self._binder, self._origin = Binder(network, pieces, aside, lenient), pieces.origin
        self._none = self._binder.bind(0, 0)
        """No rows, but every name."""
        self._lock = Lock()
        self._found: dict[int, _Found] = {}
        self._fresh: dict[int, _Found] = {}
        self._held: dict[int, Rows] = {}
        self._scans: dict[str, list[pa.Array]] = {}

    def __len__(self) -> int:
        return len(self._binder)

    def __getitem__(self, rows: slice | Indices) -> Values:
        if isinstance(rows, slice):
            return self.part(rows.start or 0, rows.stop).values
        values = np.empty((len(rows), len(self.columns)))
        owners = np.searchsorted(self._binder.starts, rows, side="right") - 1
        for number in np.unique(owners).tolist():
            own, piece = owners == number, self._piece(number)
            values[own] = piece.values[rows[own] - piece.first_row]
        return values

    def part(self, start: int, stop: int | None = None) -> Rows:
        start, stop, _ = slice(start, stop).indices(len(self))
        if start >= stop:
            return replace(self._none, first_row=start)
        parts = [
            piece.part(max(0, start - piece.first_row), stop - piece.first_row)
            for piece in map(self._piece, self._binder.pieces_with(start, stop))
        ]
        if len(parts) == 1:
            return parts[0]
        return replace(
            parts[0],
            values=np.concatenate([part.values for part in parts]),
            unknown=self.unknown,
            unused=_joined([part.unused for part in parts]),
            bad_cells=_joined([part.bad_cells for part in parts]),
        )

    @property
    def origin(self) -> str | None:
        return self._origin

    @property
    def columns(self) -> Sequence[Column]:
        return self._none.columns

    @property
    def sources(self) -> Sequence[str | None] | None:
        return self._none.sources

    @property
    def unused_names(self) -> list[str]:
        return self._none.unused_names

    @property
    def unknown(self) -> Sequence[str]:
        return list(self._binder.vocabulary.unknown)

    @property
    def values(self) -> Values:
        return self._whole.values

    @property
    def unused(self) -> pa.Table | None:
        return self._whole.unused

    @property
    def bad_cells(self) -> pa.Table | None:
        return self._whole.bad_cells

    @cached_property
    def gaps(self) -> list[DataGap]:
        return merge_gaps(self.columns, (gap for gaps, _ in self._all_found() for gap in gaps))

    @property
    def bad_columns(self) -> list[BadColumn]:
        merged: dict[int, BadColumn] = {}
        for bad in (bad for _, columns in self._all_found() for bad in columns):
            first = merged.get(bad.column, bad._replace(cells=0))
            merged[bad.column] = first._replace(cells=first.cells + bad.cells)
        return sorted(merged.values())

    def take_findings(self) -> bytes:
        """The gaps and faults of the pieces bound since the last call, for another process."""
        fresh, self._fresh = self._fresh, {}
        return _FINDINGS.dump_json(fresh)

    def add_findings(self, findings: bytes) -> None:
        self._found |= _FINDINGS.validate_json(findings)

    def scanned(self, question: str, scan: Callable[[], list[pa.Array]]) -> list[pa.Array]:
        if question not in self._scans:
            self._scans[question] = scan()
        return self._scans[question]

    def save(self) -> bytes:
        """All that reading the rows has shown so far, for another process to `resume` from."""
        scans = [(question, one) for question, arrays in self._scans.items() for one in arrays]
        named = [("unknown", pa.array(self.unknown, pa.large_string())), *scans]
        columns = [pa.LargeListArray.from_arrays([0, len(one)], one) for _, one in named]
        about = {"findings": _FINDINGS.dump_json(self._found)}
        table = pa.table(columns, [name for name, _ in named], metadata=about)
        with pa.ipc.new_stream(sink := io.BytesIO(), table.schema) as writer:
            writer.write_table(table)
        return sink.getvalue()

    def resume(self, saved: bytes) -> None:
        """Before more is read, so that unknown words get the codes that they have in the scans."""
        table = pa.ipc.open_stream(saved).read_all()
        unknown, *arrays = (column[0].values for column in table.columns)
        self._binder.vocabulary.unknown = {
            word: -1.0 - i for i, word in enumerate(unknown.to_pylist())
        }
        for question, array in zip(table.column_names[1:], arrays, strict=True):
            self._scans.setdefault(question, []).append(array)
        self.add_findings(table.schema.metadata[b"findings"])

    def _all_found(self) -> Iterator[_Found]:
        for number in self._binder.pieces_with(0, len(self)):
            if number not in self._found:
                self._piece(number)
            yield self._found[number]

    @cached_property
    def _whole(self) -> Rows:
        with self._lock:
            return self._binder.bind()

    def _piece(self, number: int) -> Rows:
        if (rows := self._held.get(number)) is not None:
            return rows
        with self._lock:
            if number not in self._held:
                start, stop = self._binder.starts[number : number + 2]
                take = self._whole.part if "_whole" in vars(self) else self._binder.bind
                rows = take(max(0, start), stop)
                self._found[number] = self._fresh[number] = rows.gaps, rows.bad_columns
                self._held = dict([*self._held.items(), (number, rows)][-_HELD_PIECES:])
            return self._held[number]


def _joined(tables: list[pa.Table | None]) -> pa.Table | None:
    present = [table for table in tables if table is not None]
    return pa.concat_tables(present) if present else None
