"""Bytes for Arrow's threaded readers."""

import pyarrow as pa


def arrow_source(data: bytes | memoryview) -> pa.BufferReader:
    """A copy that Arrow owns.

    One of its threads can be the last to let go of a source. For Python's bytes that takes the GIL,
    which aborts an interpreter that is shutting down.
    """
    copy = pa.allocate_buffer(len(data))
    memoryview(copy).cast("B")[:] = data
    return pa.BufferReader(copy)
