"""Data sets and bound rows as bytes, without pickle. Every later release must read both."""

import io
from collections.abc import Callable
from dataclasses import replace
from mmap import mmap
from typing import IO

import numpy as np
import orjson
import pyarrow as pa

from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.tables.arrow import batch_rows, in_batches
from pellucid.tables.read.notation import typed
from pellucid.tables.spool import read_streams, shed

_TRIAL_VALUES = 1 << 16
_WORTH_COMPRESSING = 4
"""Compressing takes about as long as storing, so it must save several times the room."""


def write_stored(
    table: pa.Table, sink: IO[bytes], ended: Callable[[int], None] = lambda _: None
) -> None:
    """A typed table as pieces, each a whole stream in Arrow's IPC format, which is stable.

    The sink is flushed after each, and `ended` is told its rows. The sink stays open.
    """
    trial = table.slice(0, max(1, _TRIAL_VALUES // table.num_columns))
    _write(trial, packed := pa.MockOutputStream(), "lz4")
    compression = "lz4" if trial.nbytes > _WORTH_COMPRESSING * packed.size() else None
    for piece in in_batches(table.to_reader(), batch_rows(table.num_columns)):
        _write(piece.combine_chunks(), sink, compression)
        sink.flush()
        ended(len(piece))
        shed()


def read_stored(data: bytes | mmap) -> pa.Table:
    """Any run of its pieces. Release 0.1.0 stored tables before they were typed."""
    return typed(pa.concat_tables(read_streams(data)))


def pack_rows(rows: Rows) -> bytes:
    """Rows that came in a request, in a form that workers need not parse again."""
    words = orjson.dumps({"unknown": rows.unknown, "sources": rows.sources})
    parts = {"words": words, "unused": _packed(rows.unused), "bad_cells": _packed(rows.bad_cells)}
    arrays = {name: np.frombuffer(data, np.uint8) for name, data in parts.items()}
    np.savez(sink := io.BytesIO(), allow_pickle=False, values=rows.values, **arrays)
    return sink.getvalue()


def unpack_rows(network: Network, data: bytes) -> Rows:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        rows = Rows(network.columns, archive["values"], **orjson.loads(archive["words"].tobytes()))
        tables = {
            name: pa.ipc.open_stream(packed.tobytes()).read_all()
            for name in ("unused", "bad_cells")
            if len(packed := archive.get(name, ()))
        }
    return replace(rows, **tables)


def _packed(table: pa.Table | None) -> bytes:
    sink = io.BytesIO()
    if table is not None:
        _write(table, sink)
    return sink.getvalue()


def _write(table: pa.Table, sink: IO[bytes], compression: str | None = None) -> None:
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
