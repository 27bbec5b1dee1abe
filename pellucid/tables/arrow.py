"""Small things that Arrow leaves to its callers."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pellucid.arrays import Array
from pellucid.cpus import usable_cpus

# Arrow counts the machine's cores, not a container's share of them.
pa.set_cpu_count(min(pa.cpu_count(), usable_cpus()))

Cells: TypeAlias = pa.Array | pa.ChunkedArray

BATCH_BYTES = 8 << 20
WIDE = 500
"""From this many columns on, what Arrow spends on each counts as much as their cells."""
_FEWEST_ROWS = 128
"""Each batch costs a few calls for each column, so a wide table gets larger ones."""


def plain(cells: Cells) -> Cells:
    """Without dictionary encoding, and with text of any layout as strings."""
    if not isinstance(kind := cells.type, pa.DictionaryType):
        return cells.cast(pa.large_string()) if pa.types.is_string_view(kind) else cells
    values = pa.large_string() if pa.types.is_string_view(kind.value_type) else kind.value_type
    return cells.cast(pa.dictionary(kind.index_type, values)).cast(values)


def is_text(cells: Cells | pa.Field) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def is_blank(cells: pa.ChunkedArray) -> bool:
    return is_text(cells) and all(pc.all(blanks(chunk)).as_py() for chunk in cells.chunks)


def blanks(cells: Cells) -> Cells:
    return pc.equal(pc.binary_length(pc.ascii_trim_whitespace(cells)), 0)


def joined(cells: Cells) -> pa.Array:
    """In one chunk, with no copy if it has but one."""
    if not isinstance(cells, pa.ChunkedArray):
        return cells
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def as_numpy(cells: Cells) -> Array:
    """With NaN for a null number. Joining chunks first is twice as quick as leaving it to Arrow."""
    return np.asarray(joined(cells).to_numpy(zero_copy_only=False))


def distinct(cells: Cells) -> tuple[pa.Array, Array]:
    """The different cells, a null among them, and each row's place there."""
    if pa.types.is_null(cells.type) or not len(cells):
        return cells.unique(), np.zeros(len(cells), np.int32)
    coded = joined(cells.dictionary_encode("encode"))
    return coded.dictionary, coded.indices.to_numpy()


def batch_rows(width: int) -> int:
    """How many rows of this many numbers are handled at a time."""
    return max(_FEWEST_ROWS, BATCH_BYTES // 8 // max(1, width))


def in_batches(pieces: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.Table]:
    """Pieces of any size as tables of `rows` rows, or of fewer if those are long."""
    held: list[pa.RecordBatch] = []
    count = size = 0
    for piece in pieces:
        while len(piece):
            held.append(taken := piece[: rows - count])
            piece, count = piece[len(taken) :], count + len(taken)
            size += taken.get_total_buffer_size()
            if count == rows or (count >= _FEWEST_ROWS and size >= 2 * BATCH_BYTES):
                yield pa.Table.from_batches(held)
                held, count, size = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)
