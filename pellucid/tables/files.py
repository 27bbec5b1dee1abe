"""Reading a file of any supported format into an Arrow table."""

import codecs
import gzip
import io
import os
import re
import zlib
from itertools import accumulate
from math import prod
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pyarrow as pa

from pellucid.cpus import usable_cpus
from pellucid.errors import DataError, LimitError, PellucidError, no_rows
from pellucid.tables.notes import Notes, numbered_names

# Arrow counts the machine's cores, not a container's share of them.
pa.set_cpu_count(min(pa.cpu_count(), usable_cpus()))

# A comment or a code fence above JSON is an error, but one to report in JSON's terms.
_JSON_START = re.compile(rb'\s*+((//|```).*+\s*+)?(\{\s*["}]|\[\s*([-\[\]{"\d]|null|true|false))')
_JSON_HINT = re.compile(r"json(l|lines)?(\.gz)?$")
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BROKEN = (
    pa.ArrowException,
    ValueError,
    KeyError,
    OSError,
    EOFError,
    zlib.error,
    SyntaxError,
    TokenError,
)
_PIECE_BYTES = 1 << 24


def read_table(
    source: bytes | str | os.PathLike[str],
    *,
    name: str | None = None,
    content_type: str | None = None,
    max_bytes: int | None = None,
) -> pa.Table:
    """Read CSV, TSV, Parquet, JSON records, JSON Lines or .npy, gzipped or not.

    `source` is a file's content or its path. The content shows the format; `name` and
    `content_type` only help to word the error for a broken file. `max_bytes` limits the size
    after decompression. Most cells of a text file stay text until `bind` meets a model.
    """
    if not isinstance(source, bytes):
        name, source = name or Path(source).name, read_path(Path(source))
    _check_size(len(source), max_bytes)
    hints = [(name or "").lower(), (content_type or "").partition(";")[0].strip().lower()]
    try:
        data = _gunzip(source, max_bytes) if source.startswith(b"\x1f\x8b") else source
        table = _read(data, hints, max_bytes)
    except PellucidError:
        raise
    except UnicodeError:
        raise DataError(
            "The file is not UTF-8 text, Parquet or .npy. If it is text, save it again as UTF-8 "
            '(in Excel, "CSV UTF-8").'
        ) from None
    except _BROKEN as error:
        reason = " ".join(str(error).split()).rstrip(".")[:200]
        raise DataError(f"The file is damaged or incomplete: {reason}.") from None
    if not table.num_rows or not table.num_columns:
        raise no_rows()
    return table


def _read(data: bytes, hints: list[str], limit: int | None) -> pa.Table:
    if data.startswith(b"\x93NUMPY"):
        return _read_npy(data)
    if data.startswith(b"PAR1\x15") or any(hint.endswith("parquet") for hint in hints):
        return _read_parquet(data, limit)
    if data.startswith(_ARCHIVES):
        raise DataError(
            "The file is a workbook or a zip archive. Save the table as CSV or Parquet."
        )
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data or data.isspace():
        raise DataError("The file is empty.")
    if _JSON_START.match(data) or _JSON_HINT.search(hints[0]):
        from pellucid.tables.json_files import read_json

        return read_json(data)
    from pellucid.tables.text_files import read_delimited

    return read_delimited(data)


def read_path(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"The file '{path}' cannot be read: {error.strerror}.") from None


def _check_size(size: int, limit: int | None) -> None:
    if limit is not None and size > limit:
        raise LimitError(
            f"The data is larger than the limit of {limit:,} bytes, once decompressed.", limit=limit
        )


def _gunzip(data: bytes, limit: int | None) -> bytes:
    plain = io.BytesIO()
    with gzip.open(io.BytesIO(data)) as file:
        while piece := file.read(_PIECE_BYTES):
            plain.write(piece)
            _check_size(plain.tell(), limit)
    return plain.getvalue()


def _read_parquet(data: bytes, limit: int | None) -> pa.Table:
    from pellucid.tables.parquet_files import decoded_sizes, read_parquet

    if limit is not None:
        for size in accumulate(decoded_sizes(data, limit)):
            _check_size(size, limit)
    return read_parquet(data)


def _read_npy(data: bytes) -> pa.Table:
    """As a view of the bytes, so that a false header cannot claim memory, and with no pickle."""
    file, npy = io.BytesIO(data), np.lib.format
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, by_column, dtype = read_header(file)
    if dtype.hasobject:
        raise DataError("The .npy file holds pickled objects. Save it as numbers, or as CSV.")
    if not prod(shape):
        raise no_rows()
    array = np.frombuffer(data, dtype, prod(shape), file.tell())
    array = array.reshape(shape, order="F" if by_column else "C")
    array = array.astype(dtype.newbyteorder("="), copy=False)
    if dtype.names:
        return pa.table({name: array[name].ravel() for name in dtype.names})
    matrix = array.reshape(len(array) if array.ndim > 1 else 1, -1)
    names = numbered_names(matrix.shape[1])
    columns = [pa.array(column) for column in np.ascontiguousarray(matrix.T)]
    return Notes(header="no").attach(pa.Table.from_arrays(columns, names))
