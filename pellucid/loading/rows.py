"""The rows of whatever a request or a job names."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from pellucid.loading.networks import Loaded
from pellucid.model.columns import Rows
from pellucid.schemas.stored import Blob, StoredDataset
from pellucid.storage.store import Store
from pellucid.tables import bind, check_order
from pellucid.tables.bind.batches import Pieces, as_pieces
from pellucid.tables.pieces import PiecewiseRows
from pellucid.tables.spool import Spool
from pellucid.tables.stored import read_stored, unpack_rows

Data = str | list[Any] | Blob
"""A data set's id or name, instances, or what `pack_rows` made of instances."""

_KEPT_BYTES = 8 << 20


def rows_of(
    store: Store,
    loaded: Loaded,
    data: Data,
    aside: Sequence[str] = (),
    *,
    lenient: bool = False,
    on_demand: bool = False,
) -> Rows:
    """With `on_demand`, a data set of several pieces is neither bound nor checked ahead."""
    if isinstance(data, Blob):
        return unpack_rows(loaded.network, store.blobs.read(data))
    if isinstance(data, list):
        return bind(loaded.network, data, lenient=lenient)
    pieces = pieces_of(store, store.datasets.get(data))
    binding = PiecewiseRows if on_demand and len(pieces.sizes) > 1 else bind
    rows = binding(loaded.network, pieces, aside=aside, lenient=lenient)
    check_order(rows, partial(store.models.claim_header, loaded.model.id))
    return rows


def pieces_of(store: Store, dataset: StoredDataset) -> Pieces:
    if not dataset.pieces:  # release 0.1.0 wrote one, of any size
        spool = Spool()
        for chunk in store.blobs.stream(dataset.file):
            spool.write(chunk)
        return as_pieces(read_stored(spool.view()))
    sizes, ends = zip(*dataset.pieces, strict=True)

    def read(piece: int) -> pa.Table:
        chunks = store.blobs.stream(dataset.file, *(0, *ends)[piece : piece + 2])
        return read_stored(b"".join(chunks))

    return Pieces(sizes, read, dataset.id)


def reference_rows(store: Store, loaded: Loaded, data: Data) -> Rows:
    """Of a data set, the rows that fit the model. They are kept for the next request."""
    if not isinstance(data, str):
        return rows_of(store, loaded, data)
    dataset_id = store.datasets.get(data).id
    if (last := loaded.last_reference) and last[0] == dataset_id:
        return last[1]
    rows = rows_of(store, loaded, dataset_id, lenient=True)
    if rows.faults:
        if not rows.sound.any():
            return rows_of(store, loaded, dataset_id)  # raises what is wrong with the first
        rows = replace(rows, values=rows.values[rows.sound], unused=None, bad_cells=None)
    if rows.values.nbytes <= _KEPT_BYTES:
        loaded.last_reference = dataset_id, rows
    return rows
