"""Parquet, where a few bytes can stand for any amount of data."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import PurePath
from typing import IO
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from pellucid.errors import DataError
from pellucid.phrases import listing, show
from pellucid.tables.arrow import BATCH_BYTES, plain
from pellucid.tables.layout import check_width
from pellucid.tables.read.parts import gather
from pellucid.tables.read.sources import Allowance

_Part = tuple[PurePath, AbstractContextManager[IO[bytes]]]

_NUMBER_BYTES = 8
_BUFFER_BYTES = 1 << 16
_WORTH_THREADS = 1 << 20
_READ_BATCHES = 9
"""Arrow decodes long runs of a column much sooner than short ones."""
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(file: IO[bytes], allowance: Allowance) -> pa.Table:
    return gather(_batches(file, allowance))


def read_parts(parts: Iterable[_Part], allowance: Allowance) -> pa.Table:
    """The files of a folder as one table. A folder called `region=north` adds a column."""
    return gather(_batches_of_parts(sorted(parts, key=_in_counting_order), allowance))


def _in_counting_order(part: _Part) -> str:
    """So that part.10 follows part.9."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(part[0]))


def _batches_of_parts(parts: list[_Part], allowance: Allowance) -> Iterator[pa.Table]:
    names = None
    for path, opening in parts:
        if any(name.startswith(("_", ".")) and "=" not in name for name in path.parts):
            continue  # Spark and its kin put markers and checksums beside the parts
        with opening as file:
            if file.read(4) != b"PAR1":
                raise DataError(
                    f"A folder or a zip archive is read as the parts of one Parquet table, and "
                    f"{show(str(path))} is not Parquet. Give the table's own file."
                )
            keys = dict(unquote(name).split("=", 1) for name in path.parts[:-1] if "=" in name)
            for batch in _batches(file, allowance):
                for key in (key for key in keys if key not in batch.column_names):
                    value = pa.scalar(None if keys[key] == _NO_PARTITION else keys[key], "string")
                    batch = batch.append_column(key, pa.repeat(value, len(batch)))
                names = names or set(batch.column_names)
                if odd := names ^ set(batch.column_names):
                    raise DataError(
                        f"The part {show(str(path))} and the first differ in their columns: "
                        f"only one has {listing(sorted(odd))}."
                    )
                yield batch


def _batches(source: IO[bytes], allowance: Allowance) -> Iterator[pa.Table]:
    file = _open(source)
    facts = file.metadata
    check_width(facts.num_columns)
    leaves = list(map(facts.schema.column, range(facts.num_columns)))
    texts = [index for index, leaf in enumerate(leaves) if leaf.physical_type == "BYTE_ARRAY"]
    varying = {*texts, *(index for index, leaf in enumerate(leaves) if leaf.max_repetition_level)}
    if varying:
        _check_footer(facts, source.seek(0, io.SEEK_END))
    groups = list(map(facts.row_group, range(facts.num_row_groups)))
    sizes = [_least_size(group, leaves, varying) for group in groups]
    allowance.check(sum(sizes))
    paths = [leaves[index].path for index in texts]
    coded = _open(source, metadata=facts, read_dictionary=paths) if texts else file
    for number, group in enumerate(groups):
        if not group.num_rows:
            continue
        values = sum(group.column(index).num_values for index in varying)
        check_width(len(leaves) - len(varying) + values // group.num_rows)
        # The footer does not say how often a long text is repeated.
        most = sizes[number] + sum(
            group.column(index).num_values * _longest(coded, number, index, allowance)
            for index in texts
        )
        allowance.check(most // group.num_rows)
        rows = max(1, _READ_BATCHES * BATCH_BYTES * group.num_rows // max(1, most))
        for batch in file.iter_batches(rows, [number], use_threads=most > _WORTH_THREADS):
            columns = list(map(plain, batch.columns)) if texts else batch.columns
            part = pa.Table.from_arrays(columns, batch.schema.names)
            allowance.spend(part.get_total_buffer_size())
            yield part


class _NotToBeReadError(Exception):
    pass


class _Unreadable(io.BytesIO):
    def __init__(self, size: int) -> None:
        self._size = size

    def tell(self) -> int:
        return self._size

    def read(self, size: int | None = None) -> bytes:
        raise _NotToBeReadError


def _check_footer(facts: parquet.FileMetaData, size: int) -> None:
    """`RowGroupMetaData.column` aborts the process on some damage, for which a reader raises.

    So a reader goes first, on a file of the right size that stops it before it decodes anything.
    """
    file = _open(_Unreadable(size), metadata=facts)
    for group in range(facts.num_row_groups):
        with suppress(_NotToBeReadError):
            next(file.iter_batches(1, [group], use_threads=False), None)


def _open(source: IO[bytes], **options: object) -> parquet.ParquetFile:
    """Unless it is in memory, it is read a page at a time, however large its groups of rows."""
    return parquet.ParquetFile(
        source,
        buffer_size=0 if isinstance(source, pa.BufferReader) else _BUFFER_BYTES,
        pre_buffer=False,
        page_checksum_verification=True,
        **options,
    )


def _least_size(
    group: parquet.RowGroupMetaData, leaves: list[parquet.ColumnSchema], varying: set[int]
) -> int:
    """`varying` are the leaves of texts and lists, whose size the number of rows does not give."""
    size = 0
    for index, leaf in enumerate(leaves):
        each = max(_NUMBER_BYTES, leaf.length or 0)
        if index in varying:
            chunk = group.column(index)
            size += max(each * chunk.num_values, chunk.total_uncompressed_size)
        else:
            size += each * group.num_rows
    return int(max(size, group.total_byte_size))


def _longest(coded: parquet.ParquetFile, group: int, index: int, allowance: Allowance) -> int:
    """How long a text can be that a chunk repeats without writing it again."""
    chunk = coded.metadata.row_group(group).column(index)
    if "DELTA_BYTE_ARRAY" in chunk.encodings:
        # Only reading shows the lengths, so take the batches that cannot pass the limit.
        return int(chunk.total_uncompressed_size * _READ_BATCHES * BATCH_BYTES // allowance.limit)
    if not chunk.has_dictionary_page:
        return 0
    for batch in coded.reader.iter_batches(1, [group], [index], use_threads=False):
        cells = batch.column(0)
        while pa.types.is_nested(cells.type):
            cells = cells.field(0) if pa.types.is_struct(cells.type) else cells.values
        if not pa.types.is_dictionary(cells.type):
            return 0
        if len(cells.dictionary):
            return int(pc.max(pc.binary_length(cells.dictionary)).as_py())
    return 0
