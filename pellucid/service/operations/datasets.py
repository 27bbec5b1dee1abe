"""Stored data sets, as one model reads them."""

from functools import partial

import pyarrow as pa

from pellucid import tables
from pellucid.loading.networks import Loaded
from pellucid.model.columns import Rows
from pellucid.schemas.figures import BadCell, InstancePage, InstancesQuery
from pellucid.schemas.settings import Settings
from pellucid.storage.store import Store


def preview(
    store: Store, settings: Settings, loaded: Loaded, reference: str, query: InstancesQuery
) -> InstancePage:
    """Some rows, bound as for a job. A bad cell is marked, and holds up no other row."""
    dataset, window = store.datasets.get(reference), range(query.offset, query.offset + query.limit)
    cells = min(query.limit, dataset.rows) * len(dataset.columns)
    settings.enforce("max_reply_numbers", cells, "The reply would hold {} values")
    stream = tables.open_stored(store.blobs.stream(dataset.file))
    rows, header_rows = tables.bind_window(loaded.network, stream, window, query.aside)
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
    columns = [
        cells
        for name, cells in zip(table.column_names, table.columns, strict=True)
        if name in names
    ]
    return [
        [str(cells[row]) if cells[row].is_valid else "" for cells in columns]
        for row in range(len(rows))
    ]
