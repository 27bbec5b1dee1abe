"""The array types that the package passes around, and the one way to cut rows into runs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]

CHUNK_VALUES = 1 << 18
"""How many numbers are worked on at a time, so that they stay in the cache."""


def runs(count: int, longest: float) -> list[slice]:
    """`range(count)` in the fewest runs of nearly equal length, none above `longest` or empty."""
    if 0 < count <= longest:
        return [slice(0, count)]
    parts = -(-count // max(1, int(longest)))
    return [slice(count * i // parts, count * (i + 1) // parts) for i in range(parts)]
