"""Stored data sets, as one model reads them."""

from bisect import bisect_right
from functools import partial
from itertools import accumulate

import pyarrow as pa

from pellucid import tables
from pellucid.loading.networks import Loaded
from pellucid.model.columns import Rows
from pellucid.schemas.figures import BadCell, InstancePage, InstancesQuery
from pellucid.schemas.settings import Settings
from pellucid.storage.store import Store
from pellucid.tables.bind.batches import bind_window
from pellucid.tables.numerals import as_typed
from pellucid.tables.stored import open_stored


def preview(
    store: Store, settings: Settings, loaded: Loaded, reference: str, query: InstancesQuery
) -> InstancePage:
    """Some rows, bound as for a job. A bad cell is marked, and holds up no other row."""
    dataset, window = store.datasets.get(reference), range(query.offset, query.offset + query.limit)
    cells = min(query.limit, dataset.rows) * len(dataset.columns)
    settings.enforce("max_reply_numbers", cells, "The reply would hold {} values")
    tops = list(accumulate((rows for rows, _ in dataset.pieces[:-1]), initial=0))

    def open_near(row: int) -> tuple[int, pa.RecordBatchReader]:
        piece = bisect_right(tops, row) - 1
        chunks = store.blobs.stream(dataset.file, dataset.pieces[piece - 1][1] if piece else 0)
        return tops[piece], open_stored(chunks)

    rows, header_rows = bind_window(loaded.network, open_near, window, query.aside)
    tables.check_order(rows, partial(store.models.claim_header, loaded.model.id))
    instances = [list(row) for row in zip(*map(rows.typed, range(len(rows.columns))), strict=True)]
    bad_cells: list[list[BadCell]] = [[] for _ in instances]
    for fault in rows.faults:
        instances[fault.row][fault.column] = fault.typed or None
        bad_cells[fault.row].append(BadCell(column=fault.column, error=fault.message))
    total = dataset.rows - header_rows
    return InstancePage(
        total=total,
        next_offset=window.stop if window.stop < total else None,
        columns=[column.name for column in rows.columns],
        sources=list(rows.sources or ()),
        instances=instances,
        bad_cells=bad_cells,
        marks=rows.marks(),
        unused_columns=rows.unused_names,
        unused=_unused_cells(rows),
    )


def _unused_cells(rows: Rows) -> list[list[str]]:
    table, names = rows.unused or pa.table({}), set(rows.unused_names)
    given = zip(table.columns, table.schema, strict=True)
    columns = [as_typed(cells, field) for cells, field in given if field.name in names]
    return [
        [str(cells[row]) if cells[row].is_valid else "" for cells in columns]
        for row in range(len(rows))
    ]
