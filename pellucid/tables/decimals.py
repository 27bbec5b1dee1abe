"""Short decimals such as -12.5, which fill most tables, read faster than by Arrow's parser."""

from contextlib import suppress
from typing import Any

import numba
import numpy as np
import pyarrow as pa

from pellucid.arrays import Array

_MOST_DIGITS = 15
"""These and their power of ten are exact as floats, so that their quotient is rounded rightly."""
_POWERS = np.array([float(10**power) for power in range(_MOST_DIGITS + 1)])
_MINUS, _ZERO, _NINE = b"-09"


def read_decimals(cells: pa.ChunkedArray, mark: str) -> pa.Array | None:
    """As float64, with null for an empty cell. None if any is something else.

    With an empty `mark`, only whole numbers are read.
    """
    if cells.null_count or cells.type != pa.string():
        return None
    values, code = np.empty(len(cells)), ord(mark) if mark else -1
    row = missing = 0
    for chunk in filter(len, cells.chunks):
        _, ends, text = chunk.buffers()
        # Arrow's buffers may be writable or not, and numba would compile for each.
        ends = np.frombuffer(
            memoryview(ends).toreadonly(), np.uint32, len(chunk) + 1, 4 * chunk.offset
        )
        text = np.frombuffer(memoryview(text or b"").toreadonly(), np.uint8)
        if (empty := _read(ends, text, code, values[row:])) < 0:
            return None
        row, missing = row + len(chunk), missing + empty
    if missing:
        return pa.array(values, mask=np.isnan(values))
    return pa.Array.from_buffers(pa.float64(), row, [None, pa.py_buffer(values)], 0)


def _fill(ends: Array, text: Array, mark: int, out: Array) -> int:
    """How many cells are empty, or -1 if one is no short decimal."""
    empty = 0
    one = np.uint32(1)  # numba checks a signed index for wrapping round
    for row in range(len(ends) - 1):
        start, stop = ends[row], ends[row + 1]
        if start == stop:
            out[row], empty = np.nan, empty + 1
            continue
        negative = text[start] == _MINUS
        start += np.uint32(negative)
        number, marks, point = 0, 0, stop - one
        for place in range(start, stop):
            if text[place] == mark:
                marks, point = marks + 1, place
            elif _ZERO <= text[place] <= _NINE:
                number = 10 * number + (text[place] - _ZERO)
            else:
                return -1
        if marks > 1 or not 0 < stop - start - marks <= _MOST_DIGITS:
            return -1
        out[row] = (1 - 2 * negative) * (number / _POWERS[stop - one - point])
    return empty


_read: Any = numba.njit(nogil=True, error_model="numpy")(_fill)
with suppress(RuntimeError):  # nothing can be written, so every start compiles
    _read.enable_caching()
