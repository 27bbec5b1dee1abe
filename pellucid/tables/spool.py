"""Room for data of any size: in memory while it is small, and then in a mapped temporary file.

The file has no name, so however a process ends, it cannot be left behind.
"""

import mmap
import tempfile
import threading
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter

import numpy as np
import pyarrow as pa

from pellucid.arrays import Array
from pellucid.errors import PellucidError
from pellucid.tables.arrow import WIDE

MEMORY_BYTES = 80 << 20
_MOST_CHUNKS = 100_000
"""Arrow spends some 800 bytes on each chunk of each column, even of a table that is mapped."""
_SHED_SECONDS = 0.005
"""A scan maps some 100 MB in this time."""
_mappings: list["weakref.ref[mmap.mmap]"] = []


class NoRoomError(PellucidError):
    """The temporary folder is full."""

    code = "storage_full"


class Spool:
    """Bytes that are written in order to a file, and then viewed."""

    closed = False
    """Arrow asks, before it writes."""

    def __init__(self) -> None:
        with needing_room():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)  # with nothing flushed

    def write(self, data: bytes | memoryview | pa.Buffer) -> None:
        with needing_room():
            self._file.write(data)

    def view(self) -> mmap.mmap:
        with needing_room():
            self._file.flush()
        mapping = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        _mappings.append(reference := weakref.ref(mapping, _mappings.remove))
        threading.Thread(target=_keep_shedding, args=[reference], daemon=True).start()
        return mapping


class RowSpool:
    """A matrix of a known shape that is filled a batch of rows at a time."""

    def __init__(self, rows: int, width: int) -> None:
        self._spool = Spool() if 8 * rows * width > MEMORY_BYTES else None
        self._held, self._filled = np.empty((0 if self._spool else rows, width)), 0

    def add(self, rows: Array) -> None:
        if self._spool:
            self._spool.write(np.ascontiguousarray(rows).data)
        else:
            self._held[self._filled : self._filled + len(rows)] = rows
            self._filled += len(rows)

    def matrix(self) -> Array:
        if self._spool:
            return np.frombuffer(self._spool.view()).reshape(-1, self._held.shape[1])
        return self._held


class TableSpool:
    """Tables that are added one by one, and then read back. Their schemas may differ."""

    def __init__(self, tables: Iterable[pa.Table] = ()) -> None:
        self._held: list[pa.Table] = []
        self._bytes = self._chunks = 0
        self._spool: Spool | None = None
        for table in tables:
            self.add(table)

    def add(self, table: pa.Table) -> None:
        self._held.append(table)
        self._bytes += table.get_total_buffer_size()
        self._chunks += table.num_columns
        if self._bytes > MEMORY_BYTES:
            self._spill()
            if table.num_columns >= WIDE:
                return_memory()
        elif self._chunks > _MOST_CHUNKS:
            self._combine()

    def tables(self) -> list[pa.Table]:
        if not self._spool:
            return self._held
        self._spill()
        return_memory()
        return read_streams(self._spool.view())

    def joined(self) -> pa.Table | None:
        """As one table, for those of one schema."""
        tables = self.tables()
        return pa.concat_tables(tables) if tables else None

    def _combine(self) -> None:
        """Each run of one schema in a single chunk."""
        alike = groupby(self._held, attrgetter("schema"))
        runs = [(schema, pa.concat_tables(run).columns) for schema, run in alike]
        self._held, self._chunks = [], 0
        for schema, columns in runs:
            for place, cells in enumerate(columns):  # in place, so that only one is held twice
                columns[place] = cells.combine_chunks()
            self._held.append(pa.Table.from_arrays(columns, schema=schema))
        return_memory()  # Arrow would keep the room of the many small arrays

    def _spill(self) -> None:
        if any(table.num_columns >= WIDE for table in self._held):
            self._combine()
        self._spool = self._spool or Spool()
        for schema, run in groupby(self._held, attrgetter("schema")):
            with pa.ipc.new_stream(self._spool, schema) as writer:
                writer.write_table(pa.concat_tables(run))
        self._held, self._bytes, self._chunks = [], 0, 0


def read_streams(data: bytes | mmap.mmap) -> list[pa.Table]:
    """Views of tables that lie end to end in Arrow's IPC format."""
    source, tables = pa.BufferReader(pa.py_buffer(data)), []
    while source.tell() < source.size():
        tables.append(pa.ipc.open_stream(source).read_all())
        shed()
    return tables


def shed() -> None:
    """Leave the mapped pages that were read to the system's cache, which frees them at need."""
    for reference in _mappings.copy():
        if (mapping := reference()) is not None:
            mapping.madvise(mmap.MADV_DONTNEED)


def return_memory() -> None:
    """Hand what has been freed back to the system. The allocators would keep much of it."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()


@contextmanager
def needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NoRoomError(
            f"A working copy of the data cannot be written ({error.strerror}). "
            "Free some space in the temporary folder, or set TMPDIR to another."
        ) from error


def _keep_shedding(reference: "weakref.ref[mmap.mmap]") -> None:
    """For the scans that NumPy and Arrow make in one call, where `shed` cannot be put."""
    while (mapping := reference()) is not None:
        mapping.madvise(mmap.MADV_DONTNEED)
        del mapping
        time.sleep(_SHED_SECONDS)
