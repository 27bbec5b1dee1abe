"""Room for data of any size: in memory while it is small, and then in a mapped temporary file.

The file has no name, so however a process ends, it cannot be left behind.
"""

import mmap
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedRandom

import pyarrow as pa

from pellucid.errors import PellucidError

MEMORY_BYTES = 80 << 20
_SHED_SECONDS = 0.005
"""A scan maps some 100 MB in this time."""
_mappings: list["weakref.ref[mmap.mmap]"] = []


class NoRoomError(PellucidError):
    """The temporary folder is full."""

    code = "storage_full"


class Spool:
    """Bytes that are written in order, and then viewed."""

    closed = False
    """Arrow asks, before it writes."""

    def __init__(self, memory_bytes: int | None = None) -> None:
        self._room = MEMORY_BYTES if memory_bytes is None else memory_bytes
        self._memory = bytearray()
        self._file: BufferedRandom | None = None

    def write(self, data: bytes | memoryview | pa.Buffer) -> None:
        if self._file is None and len(self._memory) + len(data) <= self._room:
            self._memory += memoryview(data)
            return
        with needing_room():
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.raw.close)  # with nothing flushed
                self._file.write(self._memory)
                self._memory = bytearray()
            self._file.write(data)

    def view(self) -> bytearray | mmap.mmap:
        if self._file is None:
            return self._memory
        with needing_room():
            self._file.flush()
        mapping = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        _mappings.append(reference := weakref.ref(mapping, _mappings.remove))
        threading.Thread(target=_keep_shedding, args=[reference], daemon=True).start()
        return mapping


class TableSpool:
    """Tables that are added one by one, and then read back. Their schemas may differ."""

    def __init__(self) -> None:
        self._held: list[pa.Table] = []
        self._bytes, self._spool = 0, Spool(memory_bytes=0)

    def add(self, table: pa.Table) -> None:
        self._held.append(table)
        self._bytes += table.get_total_buffer_size()
        while self._bytes > MEMORY_BYTES and self._held:
            with pa.ipc.new_stream(self._spool, self._held[0].schema) as writer:
                writer.write_table(self._held.pop(0))

    def tables(self) -> list[pa.Table]:
        source, tables = pa.BufferReader(pa.py_buffer(self._spool.view())), []
        while source.tell() < source.size():
            tables.append(pa.ipc.open_stream(source).read_all())
            shed()
        return tables + self._held

    def joined(self) -> pa.Table | None:
        """As one table, for those of one schema."""
        tables = self.tables()
        return pa.concat_tables(tables) if tables else None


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
