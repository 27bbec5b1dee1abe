"""The rows of whatever a request or a job names."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pellucid import tables
from pellucid.loading.networks import Loaded
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.schemas.stored import Blob
from pellucid.storage.store import Store
from pellucid.tables.pieces import PiecewiseRows
from pellucid.tables.stored import open_stored, unpack_rows

Data = str | list[Any] | Blob
"""A data set's id or name, instances, or what `pack_rows` made of instances."""

_KEPT_BYTES = 8 << 20


def rows_of(
    store: Store, loaded: Loaded, data: Data, bind: Callable[[Network, Any], Rows] = tables.bind
) -> Rows:
    if isinstance(data, Blob):
        return unpack_rows(loaded.network, store.blobs.read(data))
    if isinstance(data, list):
        return bind(loaded.network, data)
    table = open_stored(store.blobs.stream(store.datasets.get(data).file))
    rows = bind(loaded.network, table)
    tables.check_order(rows, partial(store.models.claim_header, loaded.model.id))
    return rows


def rows_on_demand(
    store: Store, loaded: Loaded, data: Data, aside: Sequence[str], lenient: bool
) -> Rows:
    """Like `rows_of`, but a data set of several pieces is neither bound nor checked ahead."""
    dataset = store.datasets.get(data) if isinstance(data, str) else None
    if not dataset or len(dataset.pieces) < 2:
        return rows_of(store, loaded, data, partial(tables.bind, aside=aside, lenient=lenient))
    sizes, ends = zip(*dataset.pieces, strict=True)

    def read(piece: int) -> bytes:
        return b"".join(store.blobs.stream(dataset.file, *(0, *ends)[piece : piece + 2]))

    rows = PiecewiseRows(loaded.network, sizes, read, aside, lenient, dataset.id)
    tables.check_order(rows, partial(store.models.claim_header, loaded.model.id))
    return rows


def reference_rows(store: Store, loaded: Loaded, data: Data) -> Rows:
    """Of a data set, the rows that fit the model. They are kept for the next request."""
    if not isinstance(data, str):
        return rows_of(store, loaded, data)
    dataset_id = store.datasets.get(data).id
    if (last := loaded.last_reference) and last[0] == dataset_id:
        return last[1]
    rows = rows_of(store, loaded, dataset_id, partial(tables.bind, lenient=True))
    if rows.faults:
        if not rows.sound.any():
            return rows_of(store, loaded, dataset_id)  # raises what is wrong with the first
        rows = replace(rows, values=rows.values[rows.sound], unused=None, bad_cells=None)
    if rows.values.nbytes <= _KEPT_BYTES:
        loaded.last_reference = dataset_id, rows
    return rows
