"""Stored data sets, as one model reads them."""

from functools import partial

import pyarrow as pa

from pellucid import tables
from pellucid.loading.networks import Loaded
from pellucid.loading.rows import pieces_of
from pellucid.model.columns import Rows
from pellucid.schemas.figures import BadCell, InstancePage, InstancesQuery
from pellucid.schemas.settings import Settings
from pellucid.storage.store import Store
from pellucid.tables.bind.batches import Binder
from pellucid.tables.numerals import as_typed


def preview(
    store: Store, settings: Settings, loaded: Loaded, reference: str, query: InstancesQuery
) -> InstancePage:
    """Some rows, bound as for a job. A bad cell is marked, and holds up no other row."""
    dataset, stop = store.datasets.get(reference), query.offset + query.limit
    cells = min(query.limit, dataset.rows) * len(dataset.columns)
    settings.enforce("max_reply_numbers", cells, "The reply would hold {} values")
    binder = Binder(loaded.network, pieces_of(store, dataset), query.aside, lenient=True)
    rows = binder.bind(query.offset, stop)
    tables.check_order(rows, partial(store.models.claim_header, loaded.model.id))
    instances = [list(row) for row in zip(*map(rows.typed, range(len(rows.columns))), strict=True)]
    bad_cells: list[list[BadCell]] = [[] for _ in instances]
    for fault in rows.faults:
        instances[fault.row][fault.column] = fault.typed or None
        bad_cells[fault.row].append(BadCell(column=fault.column, error=fault.message))
    return InstancePage(
        total=len(binder),
        next_offset=stop if stop < len(binder) else None,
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
