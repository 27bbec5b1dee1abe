"""Rows from a typed table, a batch at a time. Previews, jobs and commands all bind this way."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, chain
from typing import Any

import numpy as np
import pyarrow as pa

from pellucid.errors import DataError, no_rows
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.tables.arrow import batch_rows, in_batches
from pellucid.tables.bind.cells import as_codes, as_numbers
from pellucid.tables.bind.checks import Checker
from pellucid.tables.bind.domain import Misfit, Values, Vocabulary, domain_of
from pellucid.tables.bind.lists import list_inputs, spread
from pellucid.tables.bind.matching import match_columns, with_numeric_header
from pellucid.tables.read.notation import typed
from pellucid.tables.spool import RowSpool, TableSpool, shed

_SHORT_CHUNK = 512
"""Chunks of fewer rows take longer to bind one by one than to join."""


@dataclass(frozen=True)
class Pieces:
    """A typed table that is fetched a piece at a time."""

    sizes: Sequence[int]
    """The rows of each."""
    read: Callable[[int], pa.Table]
    origin: str | None = None
    """The id of a stored table."""


def as_pieces(data: Any) -> Pieces:
    """A DataFrame, a record array or anything that speaks Arrow is one piece."""
    if isinstance(data, Pieces):
        return data
    if isinstance(data, np.ndarray):
        data = {name: np.atleast_1d(data[name]) for name in data.dtype.names or ()}
    elif getattr(data, "ndim", None) == 1 and hasattr(data, "to_frame"):
        data = data.to_frame().T  # one row of a pandas DataFrame
    try:
        table = data if isinstance(data, pa.Table) else pa.table(data)
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        reason = "; ".join(map(str, error.args))
        raise DataError(f"This {type(data).__name__} cannot be read as a table: {reason}") from None
    if not table.num_rows:
        raise no_rows()
    return Pieces([table.num_rows], [typed(table)].__getitem__)


class Binder:
    """Binds any run of a table's rows. Its first rows show which column feeds which."""

    def __init__(
        self, network: Network, pieces: Pieces, aside: Sequence[str] = (), lenient: bool = False
    ) -> None:
        self._domain = domain = domain_of(network)
        self._lenient, self._read = lenient, lru_cache(1)(pieces.read)
        self.vocabulary = Vocabulary()
        top = self._read(0)[: batch_rows(domain.width)]
        self._lists = list_inputs(domain, top.schema)
        head = with_numeric_header(domain, spread(domain, top, self._lists, 0))
        self.starts = list(accumulate(pieces.sizes, initial=len(head) - len(top)))
        """The first row of each piece, and then the end. One that proved to be a header is -1."""
        self._fields = fields = list(head.schema)
        self._places, self._kept, self._columns = match_columns(domain, head, aside)
        names = {index: fields[place].name for index, place in self._places.items()}
        self._sources = list(map(names.get, range(domain.width)))

    def __len__(self) -> int:
        return self.starts[-1]

    def pieces_with(self, start: int, stop: int) -> range:
        """The numbers of those that hold these rows."""
        return range(bisect_right(self.starts, start) - 1, bisect_left(self.starts, stop))

    def bind(self, start: int = 0, stop: int | None = None) -> Rows:
        start, stop, _ = slice(start, stop).indices(len(self))
        checker = Checker(self._domain, self._lenient, start)
        checker.vocabulary, checker.names = self.vocabulary, [s or "" for s in self._sources]
        others = pa.schema([self._fields[place] for place in self._kept])
        numbers = RowSpool(stop - start, self._domain.width)
        unused = TableSpool([pa.Table.from_batches([], others)] if self._kept else [])
        for batch in self._batches(start, stop):
            cells = spread(self._domain, batch, self._lists, checker.next_row).columns
            numbers.add(self._checked(checker, cells))
            if self._kept:  # as copies, since a view would keep its whole piece in memory
                kept = [pa.concat_arrays([cells[place]]) for place in self._kept]
                unused.add(pa.Table.from_arrays(kept, schema=others))
            shed()
        rows = checker.rows(numbers.matrix(), unused.joined())
        return replace(rows, columns=self._columns, sources=self._sources, release=shed)

    def _batches(self, start: int, stop: int) -> Iterator[pa.RecordBatch]:
        for number in self.pieces_with(start, stop):
            first = self.starts[number]
            piece = self._read(number)[max(0, start - first) : stop - first]
            batches = piece.to_reader(rows := batch_rows(self._domain.width))
            if len(piece) < _SHORT_CHUNK * (piece.column(0).num_chunks - 1):
                joined = (table.combine_chunks() for table in in_batches(batches, rows))
                batches = chain.from_iterable(map(pa.Table.to_batches, joined))
            yield from filter(len, batches)

    def _checked(self, checker: Checker, cells: list[pa.Array]) -> Values:
        """[rows, columns], but still laid out by column, as Arrow has them."""
        columns, misfits = np.empty((self._domain.width, len(cells[0]))), []
        for index, column in enumerate(self._domain.columns):
            if (place := self._places.get(index)) is None:
                columns[index] = np.nan
                continue
            given = cells[place], self._fields[place]
            if column.kind == "text":
                columns[index], bad = as_codes(*given, column, checker.vocabulary)
            else:
                columns[index], bad = as_numbers(*given)
            if bad:
                misfits.append(_in_column(index, bad))
        return checker.checked(columns.T, misfits, lambda r, c: cells[self._places[c]][r].as_py())


def _in_column(index: int, bad: Iterable[tuple[int, str]]) -> Iterator[Misfit]:
    return (Misfit(row, index, problem) for row, problem in bad)
