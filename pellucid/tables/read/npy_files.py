"""NumPy's .npy, read in pieces so that a false header cannot claim memory, and with no pickle."""

import os
from collections.abc import Iterator
from math import prod
from typing import IO

import numpy as np
import pyarrow as pa

from pellucid.arrays import Array
from pellucid.errors import DataError, no_rows
from pellucid.tables.arrow import BATCH_BYTES
from pellucid.tables.layout import Layout, numbered_names
from pellucid.tables.read.parts import gather


def read_npy(file: IO[bytes]) -> pa.Table:
    npy = np.lib.format
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, by_column, dtype = read_header(file)
    if dtype.hasobject:
        raise DataError("The .npy file holds pickled objects. Save it as numbers, or as CSV.")
    if any(kind.kind in "cV" for kind in [dtype[name] for name in dtype.names or ()] or [dtype]):
        raise DataError("The .npy file holds complex numbers or nested values.")
    if not (size := prod(shape) * dtype.itemsize):
        raise no_rows()
    top = file.tell()
    if not 0 < size <= file.seek(0, os.SEEK_END) - top:
        raise EOFError("it holds fewer values than its header says")
    if dtype.names:
        shape = (prod(shape),)
    elif len(shape) < 2:
        shape = (1, prod(shape))
    total, width = shape[0], prod(shape[1:])
    names = list(dtype.names or numbered_names(width))

    def values(start: int, count: int) -> Array:
        file.seek(top + start * dtype.itemsize)
        array = np.frombuffer(file.read(count * dtype.itemsize), dtype)
        return array.astype(dtype.newbyteorder("="), copy=False)

    def parts() -> Iterator[pa.Table]:
        step = max(1, BATCH_BYTES * total // size)
        places = np.arange(width).reshape(shape[1:], order="F").ravel().tolist()
        for start in range(0, total, step):
            rows = min(step, total - start)
            if dtype.names:
                columns = list(map(values(start, rows).__getitem__, names))
            elif by_column:
                columns = [values(place * total + start, rows) for place in places]
            else:
                columns = list(values(start * width, rows * width).reshape(rows, width).T.copy())
            yield pa.table(columns, names)

    return Layout(header="yes" if dtype.names else "no", shape=shape[1:]).attach(gather(parts()))
