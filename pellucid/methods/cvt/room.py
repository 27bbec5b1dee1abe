"""Room for a block's variables: in memory or, past a limit, in a mapped temporary file."""

import mmap
import tempfile
from itertools import repeat
from math import prod
from weakref import WeakSet

import numpy as np
from numpy.typing import DTypeLike

from pellucid.arrays import Array
from pellucid.methods.analysis import Progress
from pellucid.tables.spool import needing_room

MEMORY_BYTES = 330 << 20

_PIECE = 2 << 20
"""Written in pieces of a huge page, the file can be cached in such pages."""
_mappings: WeakSet[mmap.mmap] = WeakSet()


def empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    size = prod(shape) * np.dtype(dtype).itemsize
    if size <= MEMORY_BYTES:
        return np.empty(shape, dtype)
    with needing_room(), tempfile.TemporaryFile() as file:
        # A sparse file would end the process if the disk filled up later.
        file.writelines(repeat(bytes(min(size, _PIECE)), 1 + size // _PIECE))
        file.flush()
        _mappings.add(mapping := mmap.mmap(file.fileno(), size))
    return np.frombuffer(mapping, dtype).reshape(shape)


def shedding(progress: Progress) -> Progress:
    """At each report, the files' pages are left to the system's cache, which frees them at need."""

    def report(done: float) -> None:
        for mapping in list(_mappings):
            mapping.madvise(mmap.MADV_DONTNEED)
        progress(done)

    return report
