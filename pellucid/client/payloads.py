"""Python's kinds of data, as the service takes them."""

import os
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
from pellucid.reader import read_files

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
    if isinstance(data, list):
        return "data.json", json(data)
    if not isinstance(data, str | os.PathLike):
        file = stack.enter_context(TemporaryFile())  # noqa: SIM115
        if isinstance(data, np.ndarray):
            np.save(file, data, allow_pickle=False)
        else:
            pq.write_table(_table(data), file)
        file.flush()
        return "data.npy" if isinstance(data, np.ndarray) else "data.parquet", file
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
    if hasattr(data, "__arrow_c_stream__") and getattr(data, "ndim", 2) == 2:
        return {"instances": _table(data).to_pylist()}
    if hasattr(data, "keys"):
        return {"instance": dict(data)}
    rows = list(data)
    nested = not rows or isinstance(rows[0], list | tuple | np.ndarray | Mapping)
    return {"instances" if nested else "instance": rows}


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


def _table(frame: Any) -> pa.Table:
    """A pandas index is no column."""
    try:
        if hasattr(frame, "iloc"):
            return pa.Table.from_pandas(frame, preserve_index=False)
        return pa.table(frame)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise DataError(f"The data cannot be made a table: {error}") from None
