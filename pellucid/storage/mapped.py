"""Large data sets in files that are mapped, so that a process holds only the part that it reads."""

import fcntl
import mmap
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from pellucid import tables
from pellucid.errors import DataError
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.schemas.errors import StorageFullError
from pellucid.schemas.stored import Blob
from pellucid.storage.arrays import view_rows, write_rows
from pellucid.storage.blobs import Blobs

LARGE_BYTES = 8 << 20
"""A smaller table is simply read."""
_HEAD_ROWS, _PIECE_VALUES = 128, 1 << 20
_SHED_SECONDS = 0.05


def bind_stored(network: Network, blobs: Blobs, table: Blob) -> Rows:
    """The rows of a stored table."""
    if table.size < LARGE_BYTES:
        return tables.bind(network, tables.from_bytes(blobs.read(table)))
    cells = tables.from_bytes(pa.py_buffer(_spool(blobs.stream(table))))
    with suppress(DataError):  # the whole table decides, and counts rows from the top
        if rows := _bind_in_pieces(network, cells):
            return rows
    return tables.bind(network, cells)


def _bind_in_pieces(network: Network, cells: pa.Table) -> Rows | None:
    """Each piece is bound below the first rows, because those decide how columns are matched.

    None if the model is fed text, since the reading of that can depend on any row.
    """
    head, step = cells.slice(0, _HEAD_ROWS), max(_HEAD_ROWS, _PIECE_VALUES // cells.num_columns)
    first = tables.bind(network, head)
    takes_text = any(column.kind == "text" for column in network.columns)
    if takes_text or _text_columns(cells) > _text_columns(first.unused):
        return None
    unused = [first.unused]

    def pieces() -> Iterator[memoryview]:
        yield first.values.data
        for start in range(_HEAD_ROWS, cells.num_rows, step):
            rows = tables.bind(network, pa.concat_tables([head, cells.slice(start, step)]))
            unused.append(None if rows.unused is None else rows.unused.slice(len(first)))
            yield rows.values[len(first) :].data

    values = np.frombuffer(_spool(pieces()), np.float64).reshape(-1, len(network.columns))
    others = None if first.unused is None else pa.concat_tables(unused)
    return replace(first, values=values, unused=others)


def _text_columns(table: pa.Table | None) -> int:
    kinds = [] if table is None else table.schema.types
    return sum(not pa.types.is_primitive(kind) for kind in kinds)


def return_memory() -> None:
    """Hand what has been freed back to the system. The C allocator would keep much of it."""
    pa.system_memory_pool().release_unused()


class SharedRows:
    """Rows that one process binds, and that all of a data folder's processes map.

    A mapping holds a lock on its file, so however a process ends, `sweep` sees what is unused.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, name: str, network: Network, bind: Callable[[], Rows]) -> Rows:
        """The rows of this name. One process at a time calls `bind`, which may take much memory."""
        path, draft = self._folder / f"{name}.rows", self._folder / "draft.rows"
        with _needing_room(), self._turn(fcntl.LOCK_EX):
            if not path.exists():
                with draft.open("wb") as file:
                    write_rows(bind(), file)
                draft.rename(path)
                return_memory()
            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH)
                return view_rows(network, _map(file))

    def sweep(self) -> None:
        """Delete the files that no process has mapped."""
        with suppress(OSError), self._turn(fcntl.LOCK_EX | fcntl.LOCK_NB):
            for path in self._folder.glob("*.rows"):
                with suppress(BlockingIOError), path.open("r+b") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.unlink()

    @contextmanager
    def _turn(self, mode: int) -> Iterator[None]:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with (self._folder / "turn.lock").open("w") as lock:
            fcntl.flock(lock, mode)
            yield


def _spool(pieces: Iterable[bytes | memoryview]) -> mmap.mmap:
    """The pieces end to end, in a file that has no name and so cannot be left behind."""
    with _needing_room(), tempfile.TemporaryFile() as file:
        file.writelines(pieces)
        file.flush()
        return _map(file)


def _map(file: IO[bytes]) -> mmap.mmap:
    mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    threading.Thread(target=_shed, args=[weakref.ref(mapping)], daemon=True).start()
    return mapping


def _shed(reference: "weakref.ref[mmap.mmap]") -> None:
    """Keep leaving the pages that were read to the system's cache, which frees them at need."""
    while (mapping := reference()) is not None:
        mapping.madvise(mmap.MADV_DONTNEED)
        del mapping
        time.sleep(_SHED_SECONDS)


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageFullError(
            f"A working copy of the data set cannot be written ({error.strerror}). "
            "Free some space in the data folder and the temporary folder."
        ) from error
