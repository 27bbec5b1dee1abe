"""Data sets and bound rows as bytes, without pickle. Every later release must read both."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import IO, TYPE_CHECKING

import numpy as np
import orjson
import pyarrow as pa

from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.tables.arrow import batch_rows, in_batches
from pellucid.tables.layout import Layout
from pellucid.tables.read.notation import typed
from pellucid.tables.read.parts import gather
from pellucid.tables.spool import shed

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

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


def open_stored(chunks: Iterator[bytes]) -> pa.RecordBatchReader:
    """The batches of a stored table. Its bytes are fetched only as far as it is read."""
    first = pa.ipc.open_stream(file := io.BufferedReader(_Joined(chunks)))
    if not Layout.of(first).typed:  # release 0.1.0 stored tables before they were typed
        return typed(gather(pa.table(batch) for batch in first)).to_reader()

    def batches() -> Iterator[pa.RecordBatch]:
        yield from first
        while file.peek(1):
            yield from pa.ipc.open_stream(file)

    return pa.RecordBatchReader.from_batches(first.schema, batches())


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


class _Joined(io.RawIOBase):
    """Chunks as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._current = chunks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if count := self._current.readinto(buffer):
            return count
        self._current = io.BytesIO(next(self._chunks, b""))
        return self._current.readinto(buffer)
