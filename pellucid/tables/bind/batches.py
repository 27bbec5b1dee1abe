"""Rows from a typed table, a batch at a time. Previews, jobs and commands all bind this way."""

from collections.abc import Iterator, Sequence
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
from pellucid.tables.bind.matching import match_columns, numeric_header
from pellucid.tables.layout import Layout
from pellucid.tables.read.notation import typed
from pellucid.tables.spool import RowSpool, TableSpool, shed

_BLOCK_VALUES = 1 << 17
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


def bind_stream(checker: Checker, stream: pa.RecordBatchReader, aside: Sequence[str]) -> Rows:
    return _Binding(checker, stream, aside).rows(0, None)


def bind_window(
    network: Network, stream: pa.RecordBatchReader, window: range, aside: Sequence[str] = ()
) -> tuple[Rows, int]:
    """Some rows as a job would read them, with their bad cells as faults.

    Also how many of the table's rows proved to be its header.
    """
    binding = _Binding(Checker(domain_of(network), lenient=True), stream, aside)
    return binding.rows(window.start, window.stop), binding.header_rows


class _Binding:
    def __init__(self, checker: Checker, stream: pa.RecordBatchReader, aside: Sequence[str]):
        self._checker, domain = checker, checker.domain
        batches = _spread_out(domain, stream)
        if (head := next(batches, None)) is None:
            raise no_rows()
        layout, header = Layout.of(head), numeric_header(domain, head)
        self.header_rows = 1 if header else 0
        if header:
            fields = map(pa.Field.with_name, head.schema, header)
            head = pa.Table.from_arrays(head.slice(1).columns, schema=pa.schema(fields))
            head = replace(layout, header="yes").attach(head)
        self._batches, self._schema = chain([head], batches), head.schema
        self._matching = match_columns(domain, head, aside)
        takes_empty = all(domain.columns[index].missing is not None for index in domain.used)
        if layout.empty_row and (head.num_columns == 1 or takes_empty):
            raise DataError(
                f"Row {layout.empty_row} has only empty cells: it could be a gap in the table, or "
                "a row of missing values. Delete the row, or write NaN in its cells.",
                row=layout.empty_row,
            )

    def rows(self, start: int, stop: int | None) -> Rows:
        checker, (places, kept, columns) = self._checker, self._matching
        names = self._schema.names
        sources = [names[places[i]] if i in places else None for i in range(len(columns))]
        checker.names = [source or "" for source in sources]
        others = pa.schema([self._schema.field(place) for place in kept])
        numbers, unused, top = RowSpool(len(columns)), TableSpool(), 0
        for whole in self._batches:
            first, top = top, top + len(whole)
            skipped = max(0, start - first)
            if len(batch := whole[skipped : None if stop is None else stop - first]):
                self._fill(numbers.extend(len(batch)), batch, first + skipped)
            if kept and (len(batch) or not first):
                unused.add(pa.Table.from_arrays([_copy(batch[p]) for p in kept], schema=others))
            shed()
            if stop is not None and top >= stop:
                break
        rows = checker.rows(numbers.matrix(), unused.joined())
        return replace(rows, columns=columns, sources=sources, first_row=start, release=shed)

    def _fill(self, values: Values, batch: pa.Table, first_row: int) -> None:
        checker, places = self._checker, self._matching.places
        columns, misfits = [pa.nulls(len(batch), _FLOAT)] * checker.domain.width, []
        given = batch.columns
        for index, place in places.items():
            column, cells = checker.domain.columns[index], given[place]
            if column.kind == "text":
                columns[index], bad = as_codes(
                    cells, self._schema[place], column, checker.vocabulary
                )
            elif cells.type == _FLOAT:
                columns[index] = cells
                continue
            else:
                columns[index], bad = as_numbers(cells, self._schema[place])
            misfits.append(_in_column(index, bad))

        def cell(row: int, index: int) -> object:
            return batch[places[index]][row].as_py()

        _side_by_side(columns, values)
        values[:] = checker.checked(values, misfits, cell, first_row)


def _spread_out(domain: Domain, stream: pa.RecordBatchReader) -> Iterator[pa.Table]:
    inputs, top = list_inputs(domain, stream.schema), 0
    for batch in in_batches(stream, batch_rows(domain.width)):
        batch = batch.replace_schema_metadata(stream.schema.metadata)
        yield spread(domain, batch, inputs, top) if inputs else batch
        top += len(batch)


def _copy(cells: pa.ChunkedArray) -> pa.Array:
    """A view would keep the whole of a stored batch in memory."""
    return pa.concat_arrays(cells.chunks or [pa.nulls(0, cells.type)])


def _in_column(index: int, bad: Iterator[tuple[int, str]]) -> Iterator[Misfit]:
    return (Misfit(row, index, problem) for row, problem in bad)


def _side_by_side(columns: list[pa.ChunkedArray], values: Values) -> None:
    """Arrow keeps columns, and a model takes rows. Blocks that fit the cache turn quickly."""
    table = pa.Table.from_arrays(columns, [""] * len(columns))
    start = 0
    for batch in table.to_batches(max(64, _BLOCK_VALUES // len(columns))):
        if rows := batch.num_rows:
            values[start : start + rows] = batch.to_tensor(null_to_nan=True).to_numpy()
            start += rows
