"""Arrays and rows as bytes, without pickle."""

import io
import mmap
from math import prod
from typing import BinaryIO

import numpy as np
import orjson
import pyarrow as pa

from pellucid import tables
from pellucid.arrays import Array
from pellucid.methods.analysis import Part
from pellucid.model.columns import Rows
from pellucid.model.network import Network

_ROW_ARRAYS = ("values", "unused", "words")
"""In the order that keeps each aligned in a file."""


def pack_part(part: Part) -> bytes:
    sink = io.BytesIO()
    np.savez(sink, allow_pickle=False, **part)
    return sink.getvalue()


def unpack_part(data: bytes) -> Part:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        return dict(archive)


def pack_rows(rows: Rows) -> bytes:
    """Rows that came in a request, in a form that workers need not parse again."""
    return pack_part(_as_part(rows))


def unpack_rows(network: Network, data: bytes) -> Rows:
    return _as_rows(network, unpack_part(data))


def write_rows(rows: Rows, file: BinaryIO) -> None:
    """Rows as .npy arrays end to end, which `view_rows` need not copy."""
    part = _as_part(rows)
    for name in _ROW_ARRAYS:
        np.lib.format.write_array_header_1_0(
            file, np.lib.format.header_data_from_array_1_0(part[name])
        )
        file.write(part[name].data)  # unlike `np.save`, this says why it fails


def view_rows(network: Network, mapping: mmap.mmap) -> Rows:
    return _as_rows(network, {name: _view_next(mapping) for name in _ROW_ARRAYS})


def _view_next(mapping: mmap.mmap) -> Array:
    np.lib.format.read_magic(mapping)
    shape, _, dtype = np.lib.format.read_array_header_1_0(mapping)
    array = np.frombuffer(mapping, dtype, prod(shape), mapping.tell())
    mapping.seek(array.nbytes, io.SEEK_CUR)
    return array.reshape(shape)


def _as_part(rows: Rows) -> Part:
    words = orjson.dumps({"unknown": rows.unknown, "sources": rows.sources})
    unused = b"" if rows.unused is None else tables.to_bytes(rows.unused)
    return {
        "values": rows.values,
        "words": np.frombuffer(words, np.uint8),
        "unused": np.frombuffer(unused, np.uint8),
    }


def _as_rows(network: Network, part: Part) -> Rows:
    unused = tables.from_bytes(pa.py_buffer(part["unused"])) if len(part["unused"]) else None
    words = orjson.loads(part["words"].tobytes())
    return Rows(network.columns, part["values"], unused=unused, **words)
