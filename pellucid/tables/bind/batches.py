"""Rows from a typed table, a batch at a time. Previews, jobs and commands all bind this way."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from pellucid.errors import DataError, no_rows
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.tables.arrow import Cells, batch_rows, in_batches
from pellucid.tables.bind.cells import as_codes, as_numbers
from pellucid.tables.bind.checks import Checker
from pellucid.tables.bind.domain import Domain, Misfit, Values, domain_of
from pellucid.tables.bind.lists import list_inputs, spread
from pellucid.tables.bind.matching import match_columns, with_numeric_header
from pellucid.tables.layout import Layout
from pellucid.tables.read.notation import typed
from pellucid.tables.spool import RowSpool, TableSpool, shed

_BLOCK_VALUES = 1 << 20
_ALL = range(sys.maxsize)
_FLOAT = pa.float64()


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


def bind_window(
    network: Network, stream: pa.RecordBatchReader, window: range, aside: Sequence[str] = ()
) -> tuple[Rows, int]:
    """Some rows as a job would read them, with their bad cells as faults.

    Also how many of the table's rows proved to be its header.
    """
    return bind_stream(Checker(domain_of(network), True, window.start), stream, aside, window)


def bind_stream(
    checker: Checker, stream: pa.RecordBatchReader, aside: Sequence[str], window: range = _ALL
) -> tuple[Rows, int]:
    batches = in_batches(stream, batch_rows(checker.domain.width))
    if (top := next(batches, None)) is None:
        raise no_rows()
    binder = Binder(checker.domain, top.replace_schema_metadata(stream.schema.metadata), aside)
    return binder.bind(checker, chain([top], batches), 0, window), binder.header_rows


class Binder:
    """How a table's columns feed a model's, as its first rows show."""

    def __init__(self, domain: Domain, top: pa.Table, aside: Sequence[str]) -> None:
        self._domain, self._lists = domain, list_inputs(domain, top.schema)
        head = with_numeric_header(domain, self._spread(top, 0))
        self.header_rows = len(top) - len(head)
        """How many of the table's rows proved to be its header."""
        self._fields = list(head.schema)
        self._places, self._kept, self._columns = match_columns(domain, head, aside)

    def bind(
        self, checker: Checker, batches: Iterable[pa.Table], top: int, window: range = _ALL
    ) -> Rows:
        """Of the batches that start at the table's row `top`, the rows of data in a window."""
        places, fields, width = self._places, self._fields, self._domain.width
        sources = [
            fields[places[index]].name if index in places else None for index in range(width)
        ]
        checker.names = [source or "" for source in sources]
        numbers, unused, above = RowSpool(width), TableSpool(), top - self.header_rows
        others = pa.schema([fields[place] for place in self._kept])
        for number, whole in enumerate(batches):
            start, stop = max(0, window.start - above), min(window.stop - above, len(whole))
            cells = (batch := self._spread(whole, above)[start:stop]).columns
            if len(batch):
                given = {index: (cells[place], fields[place]) for index, place in places.items()}
                _fill(numbers.extend(len(batch)), checker, given)
            if self._kept and (len(batch) or not number):
                kept = [_copy(cells[place]) for place in self._kept]
                unused.add(pa.Table.from_arrays(kept, schema=others))
            shed()
            if (above := above + len(whole)) >= window.stop:
                break
        rows = checker.rows(numbers.matrix(), unused.joined())
        return replace(rows, columns=self._columns, sources=sources, release=shed)

    def _spread(self, batch: pa.Table, above: int) -> pa.Table:
        return spread(self._domain, batch, self._lists, above) if self._lists else batch


def _fill(values: Values, checker: Checker, given: dict[int, tuple[Cells, pa.Field]]) -> None:
    """From the cells for each column that the graph reads."""
    columns, misfits = [pa.nulls(len(values), _FLOAT)] * checker.domain.width, []
    for index, (cells, field) in given.items():
        if (column := checker.domain.columns[index]).kind == "text":
            columns[index], bad = as_codes(cells, field, column, checker.vocabulary)
        elif cells.type == _FLOAT:
            columns[index] = cells
            continue
        else:
            columns[index], bad = as_numbers(cells, field)
        misfits.append(_in_column(index, bad))
    _side_by_side(columns, values)
    values[:] = checker.checked(values, misfits, lambda row, index: given[index][0][row].as_py())


def _copy(cells: pa.ChunkedArray) -> pa.Array:
    """A view would keep the whole of a stored batch in memory."""
    return pa.concat_arrays(cells.chunks or [pa.nulls(0, cells.type)])


def _in_column(index: int, bad: Iterator[tuple[int, str]]) -> Iterator[Misfit]:
    return (Misfit(row, index, problem) for row, problem in bad)


def _side_by_side(columns: list[pa.ChunkedArray], values: Values) -> None:
    """Arrow keeps columns, and a model takes rows. NumPy turns them quicker than Arrow."""
    table = pa.Table.from_arrays(columns, [""] * len(columns))
    start = 0
    for batch in table.to_batches(max(64, _BLOCK_VALUES // len(columns))):
        if rows := batch.num_rows:
            values[start : start + rows] = batch.to_tensor(
                null_to_nan=True, row_major=False
            ).to_numpy()
            start += rows
