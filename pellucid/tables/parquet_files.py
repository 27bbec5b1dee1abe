"""Parquet, where a few bytes can stand for any amount of data."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from pellucid.tables.buffers import arrow_source

_NUMBER_BYTES = 8


def read_parquet(data: bytes) -> pa.Table:
    return parquet.ParquetFile(arrow_source(data)).read().replace_schema_metadata()


def decoded_sizes(data: bytes, limit: int) -> Iterator[int]:
    """The size of the table, piece by piece. No piece takes much over `limit` to measure."""
    content = arrow_source(data)
    file = parquet.ParquetFile(content)
    facts, texts = file.metadata, []
    for group in range(facts.num_row_groups):
        for index in range(facts.num_columns):
            leaf, chunk = facts.schema.column(index), facts.row_group(group).column(index)
            fixed = chunk.num_values * max(_NUMBER_BYTES, leaf.length or 0)
            yield max(fixed, chunk.total_uncompressed_size)
            if leaf.physical_type == "BYTE_ARRAY":
                texts.append((group, chunk))
    # The footer does not say how often a long text is repeated.
    paths = list({chunk.path_in_schema for _, chunk in texts})
    coded = parquet.ParquetFile(content, metadata=facts, read_dictionary=paths)
    for group, chunk in texts:
        if any(encoding.startswith("DELTA") for encoding in chunk.encodings):
            source, rows = file, limit // max(1, chunk.total_uncompressed_size)
        elif chunk.has_dictionary_page:
            source, rows = coded, chunk.num_values
        else:
            continue
        for batch in source.iter_batches(max(1, rows), [group], [chunk.path_in_schema]):
            yield sum(map(_decoded_size, batch.columns))


def _decoded_size(cells: pa.Array) -> int:
    if pa.types.is_dictionary(cells.type):
        return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)
    if pa.types.is_struct(cells.type):
        return sum(map(_decoded_size, cells.flatten()))
    return _decoded_size(cells.values) if pa.types.is_nested(cells.type) else int(cells.nbytes)
