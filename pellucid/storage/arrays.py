"""Arrays and rows as bytes, without pickle."""

import io

import numpy as np
import orjson

from pellucid import tables
from pellucid.columns import Rows
from pellucid.methods.analysis import Part
from pellucid.network import Network


def pack_part(part: Part) -> bytes:
    sink = io.BytesIO()
    np.savez(sink, allow_pickle=False, **part)
    return sink.getvalue()


def unpack_part(data: bytes) -> Part:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        return dict(archive)


def pack_rows(rows: Rows) -> bytes:
    """Rows that came in a request, in a form that workers need not parse again."""
    words = orjson.dumps({"unknown": rows.unknown, "sources": rows.sources})
    unused = b"" if rows.unused is None else tables.to_bytes(rows.unused)
    return pack_part(
        {
            "values": rows.values,
            "words": np.frombuffer(words, np.uint8),
            "unused": np.frombuffer(unused, np.uint8),
        }
    )


def unpack_rows(network: Network, data: bytes) -> Rows:
    part = unpack_part(data)
    unused = tables.from_bytes(part["unused"].tobytes()) if len(part["unused"]) else None
    words = orjson.loads(part["words"].tobytes())
    return Rows(network.columns, part["values"], unused=unused, **words)
