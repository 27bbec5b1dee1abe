"""Python's kinds of data, as the service takes them."""

import os
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from pellucid.errors import DataError
from pellucid.phrases import show
from pellucid.reader import read_files
from pellucid.tables.bind.batches import as_pieces

File = tuple[str, IO[bytes] | bytes]
"""A name and the content."""
Source = str | os.PathLike[str] | bytes


def model_files(model: Source) -> list[File]:
    """An ONNX file, and then the external weights that lie beside it."""
    if isinstance(model, bytes):
        return [("model.onnx", model)]
    content, sidecars = read_files(path := Path(model))
    return [(path.name, content), *sidecars.items()]


def table_file(data: Any, stack: ExitStack) -> File:
    """A file as it is, a folder of parts as a zip, and data in memory without loss."""
    if isinstance(data, bytes):
        return "data", data
    if _is_array(data) and (np.ma.isMaskedArray(data) or data.dtype == object):
        data = data.tolist()  # an .npy file has no place for a mask or for objects
    if isinstance(data, list | tuple):
        return "data.json", json(data)
    if not isinstance(data, str | os.PathLike):
        file = stack.enter_context(TemporaryFile())  # noqa: SIM115
        if _is_array(data):
            np.save(file, data)
        else:
            pq.write_table(_table(data), file)
        file.flush()
        return "data.npy" if _is_array(data) else "data.parquet", file
    try:
        if not (path := Path(data)).is_dir():
            return path.name, stack.enter_context(path.open("rb"))
        with ZipFile(file := stack.enter_context(TemporaryFile()), "w") as archive:
            for part in sorted(path.rglob("*")):
                archive.write(part, part.relative_to(path))
        file.flush()
        return f"{path.name}.zip", file
    except OSError as error:
        raise DataError(f"Cannot read '{error.filename}': {error.strerror}.") from None


def rows_field(data: Any) -> dict[str, Any]:
    """Rows in memory as a request's `instances`, or one row as its `instance`."""
    if isinstance(data, str | bytes | os.PathLike):
        raise DataError("Give the rows themselves. A file or a data set is explained by `batch`.")
    if isinstance(data, Mapping):
        return {"instance": dict(data)}
    if _is_array(data):
        data = np.atleast_1d(data).tolist()
    if not isinstance(data, list | tuple):
        return {"instances": _instances(_table(data))}
    nested = not data or isinstance(data[0], list | tuple | np.ndarray | Mapping)
    return {"instances" if nested else "instance": data}


def json(value: object) -> bytes:
    def plain(odd: Any) -> Any:
        if isinstance(odd, Decimal):
            return float(odd)
        return odd.model_dump(mode="json") if hasattr(odd, "model_dump") else odd.tolist()

    try:
        text = orjson.dumps(value, default=plain, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError:
        raise DataError("A value is not a number, a text, a truth value or missing.") from None
    if b"null" in text and _has_infinity(value):  # which would pass for a missing value
        raise DataError("A value is infinite.")
    return text


def _has_infinity(value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return any(map(_has_infinity, value))
    return isinstance(value, float | np.floating) and bool(np.isinf(value))


def _is_array(data: Any) -> bool:
    """A record array is a table."""
    return isinstance(data, np.ndarray) and not data.dtype.names


def _table(data: Any) -> pa.Table:
    """With the columns that the library would see."""
    return as_pieces(data).read(0).replace_schema_metadata()


def _instances(table: pa.Table) -> list[Any]:
    """Objects, or lists where the columns are only numbered, as pandas numbers an array's."""
    names = [name for name in table.column_names if not name.startswith("__index_level_")]
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise DataError(f"The data has more than one column {show(twice[0])}.", column=twice[0])
    rows = table.select(names).to_pylist()
    numbered = names == list(map(str, range(len(names))))
    return [list(row.values()) for row in rows] if numbered else list(rows)
