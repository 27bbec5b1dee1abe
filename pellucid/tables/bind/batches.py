"""Rows from a typed table, a batch at a time. Previews, jobs and commands all bind this way."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from pellucid.errors import DataError, no_rows
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.tables.arrow import batch_rows, in_batches
from pellucid.tables.bind.cells import as_codes, as_numbers
from pellucid.tables.bind.checks import Checker
from pellucid.tables.bind.domain import Domain, Misfit, Values, domain_of
from pellucid.tables.bind.lists import list_inputs, spread
from pellucid.tables.bind.matching import match_columns, with_numeric_header
from pellucid.tables.layout import Layout
from pellucid.tables.read.notation import typed
from pellucid.tables.spool import RowSpool, TableSpool, shed


def as_stream(data: Any) -> pa.RecordBatchReader:
    """Typed batches from a DataFrame, a record array or anything that speaks Arrow."""
    if isinstance(data, pa.RecordBatchReader) and Layout.of(data).typed:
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
    return typed(table).to_reader()


def bind_stream(checker: Checker, stream: pa.RecordBatchReader, aside: Sequence[str]) -> Rows:
    binder, batches = _begun(checker.domain, stream, aside)
    return binder.bind(checker, batches, 0)


def bind_window(
    network: Network,
    open_near: Callable[[int], tuple[int, pa.RecordBatchReader]],
    window: range,
    aside: Sequence[str] = (),
) -> tuple[Rows, int]:
    """Some rows as a job would read them, with their bad cells as faults.

    Also how many of the table's rows proved to be its header. `open_near` gives the number of a row
    at or above the one asked for, and the table from there on.
    """
    domain = domain_of(network)
    binder, _ = _begun(domain, open_near(0)[1], aside)
    start, stop = window.start + binder.header_rows, window.stop + binder.header_rows
    (top, stream), parts = open_near(start), []
    for batch in stream:
        if top + len(batch) > start:
            parts.append(batch[max(0, start - top) : stop - top])
        if (top := top + len(batch)) >= stop:
            break
    table = pa.Table.from_batches(parts, stream.schema)
    return binder.bind(Checker(domain, True, window.start), [table], start), binder.header_rows


def _begun(
    domain: Domain, stream: pa.RecordBatchReader, aside: Sequence[str]
) -> tuple["Binder", Iterator[pa.Table]]:
    batches = in_batches(stream, batch_rows(domain.width))
    if (top := next(batches, None)) is None:
        raise no_rows()
    binder = Binder(domain, top.replace_schema_metadata(stream.schema.metadata), aside)
    return binder, chain([top], batches)


class Binder:
    """How a table's columns feed a model's, as its first rows show."""

    def __init__(self, domain: Domain, top: pa.Table, aside: Sequence[str]) -> None:
        self._domain, self._lists = domain, list_inputs(domain, top.schema)
        head = with_numeric_header(domain, self._spread(top, 0))
        self.header_rows = len(top) - len(head)
        """How many of the table's rows proved to be its header."""
        self._fields = fields = list(head.schema)
        self._places, self._kept, self._columns = match_columns(domain, head, aside)
        names = {index: fields[place].name for index, place in self._places.items()}
        self._sources = list(map(names.get, range(domain.width)))

    def bind(self, checker: Checker, batches: Iterable[pa.Table], top: int) -> Rows:
        """The batches that start at the table's row `top`."""
        checker.names = [source or "" for source in self._sources]
        numbers, unused, above = RowSpool(self._domain.width), TableSpool(), top - self.header_rows
        others = pa.schema([self._fields[place] for place in self._kept])
        for batch in batches:
            cells = self._spread(batch, above)[max(0, -above) :].columns
            if len(cells[0]):
                numbers.add(self._checked(checker, cells))
            if self._kept:
                kept = [_copy(cells[place]) for place in self._kept]
                unused.add(pa.Table.from_arrays(kept, schema=others))
            shed()
            above += len(batch)
        rows = checker.rows(numbers.matrix(), unused.joined())
        return replace(rows, columns=self._columns, sources=self._sources, release=shed)

    def _spread(self, batch: pa.Table, above: int) -> pa.Table:
        return spread(self._domain, batch, self._lists, above) if self._lists else batch

    def _checked(self, checker: Checker, cells: list[pa.ChunkedArray]) -> Values:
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


def _copy(cells: pa.ChunkedArray) -> pa.Array:
    """A view would keep the whole of a stored batch in memory."""
    return pa.concat_arrays(cells.chunks or [pa.nulls(0, cells.type)])


def _in_column(index: int, bad: Iterable[tuple[int, str]]) -> Iterator[Misfit]:
    return (Misfit(row, index, problem) for row, problem in bad)
