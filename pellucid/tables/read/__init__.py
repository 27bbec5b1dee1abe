"""Reading a file of any supported format into a typed Arrow table, in flat memory."""

import codecs
import csv
import gzip
import hashlib
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from tokenize import TokenError
from typing import IO, cast

import pyarrow as pa

from pellucid.errors import DataError, PellucidError, no_rows
from pellucid.tables.layout import MOST_COLUMNS, column_limit
from pellucid.tables.read.delimited import read_delimited
from pellucid.tables.read.json_files import read_json
from pellucid.tables.read.notation import typed
from pellucid.tables.read.npy_files import read_npy
from pellucid.tables.read.parquet_files import read_parquet, read_parts
from pellucid.tables.read.sources import Allowance, copied, opened

# A comment or a code fence above JSON is an error, but one to report in JSON's terms.
_JSON_START = re.compile(rb'\s*+((//|```).*+\s*+)?(\{\s*["}]|\[\s*([-\[\]{"\d]|null|true|false))')
_JSON_HINT = re.compile(r"json(l|lines)?(\.gz)?$")
_HEAD_BYTES = 1 << 16
_LARGEST_WORKBOOK_INDEX = 64 << 20
_BROKEN = (
    *(pa.ArrowException, zipfile.BadZipFile, zlib.error, csv.Error, TokenError),
    *(ValueError, KeyError, OSError, EOFError, SyntaxError, RuntimeError),
)


def read_table(
    source: bytes | str | os.PathLike[str] | IO[bytes],
    *,
    name: str | None = None,
    content_type: str | None = None,
    max_bytes: int | None = None,
    max_columns: int = MOST_COLUMNS,
) -> pa.Table:
    """Read CSV, TSV, Excel, Parquet, JSON records, JSON Lines or .npy, gzipped or not.

    `source` is a file's content, the open file, or its path, which may be that of a folder of
    Parquet parts. The content shows the format; `name` and `content_type` only help to word the
    error for a broken file. `max_bytes` limits the size after decompression. A large table is a
    view of a temporary file.
    """
    allowance = Allowance(max_bytes)
    with _explained(), ExitStack() as stack:
        stack.callback(column_limit.reset, column_limit.set(max_columns))
        if isinstance(source, str | os.PathLike):
            if (path := Path(source)).is_dir():
                return _finished(
                    read_parts(
                        ((p.relative_to(path), opened(p)) for p in _files_in(path)), allowance
                    )
                )
            name, source = name or path.name, stack.enter_context(opened(path))
        file = pa.BufferReader(source) if isinstance(source, bytes) else source
        if not file.seekable():
            file = stack.enter_context(copied(file, allowance))
        allowance.check(file.seek(0, os.SEEK_END))
        if _head(file).startswith(b"\x1f\x8b"):
            unzipped = cast("IO[bytes]", gzip.GzipFile(fileobj=file, mode="rb"))
            file = stack.enter_context(copied(unzipped, allowance))
        hints = [(name or "").lower(), (content_type or "").partition(";")[0].strip().lower()]
        return _finished(_read(file, hints, allowance))


def sha256_of(path: Path) -> str:
    """Of a file, or of the parts in a folder, end to end."""
    digest = hashlib.sha256()
    for part in _files_in(path) if path.is_dir() else [path]:
        with opened(part) as file:
            while piece := file.read(1 << 20):
                digest.update(piece)
    return digest.hexdigest()


def _read(file: IO[bytes], hints: list[str], allowance: Allowance) -> pa.Table:
    head = _head(file)
    if head.startswith(b"\x93NUMPY"):
        return read_npy(file)
    if head.startswith(b"PK\x03\x04"):
        return _read_archive(file, allowance)
    if head.startswith(b"PAR1\x15") or any(hint.endswith("parquet") for hint in hints):
        return read_parquet(file, allowance)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(
            "The file is an .xls workbook, or one with a password. Save it as .xlsx, with none."
        )
    text = head.removeprefix(codecs.BOM_UTF8)
    file.seek(len(head) - len(text))
    if not text.strip() and len(head) < _HEAD_BYTES:
        raise DataError("The file is empty.")
    if _JSON_START.match(text) or _JSON_HINT.search(hints[0]):
        return read_json(file)
    return read_delimited(file)


def _read_archive(file: IO[bytes], allowance: Allowance) -> pa.Table:
    archive = zipfile.ZipFile(file)
    members = [member for member in archive.infolist() if not member.filename.endswith("/")]
    allowance.check(sum(member.file_size for member in members))
    if "[Content_Types].xml" not in archive.namelist():
        return read_parts(((PurePath(m.filename), _member(archive, m)) for m in members), allowance)
    # The sheets are streamed, but the list of texts and styles is held whole.
    held = [m for m in members if m.filename.endswith(".xml") and "worksheets/" not in m.filename]
    if sum(member.file_size for member in held) > _LARGEST_WORKBOOK_INDEX:
        raise DataError(
            f"The workbook has over {_LARGEST_WORKBOOK_INDEX >> 20} MiB of texts and styles. "
            "Save the table as CSV or Parquet."
        )
    from pellucid.tables.read.workbooks import read_workbook  # openpyxl is slow to import

    return read_workbook(file, allowance)


@contextmanager
def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    with copied(archive.open(member)) as file:
        yield file


def _files_in(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_file, folder.rglob("*")))


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    return head


def _finished(table: pa.Table) -> pa.Table:
    if not table.num_rows or not table.num_columns:
        raise no_rows()
    return typed(table)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except PellucidError:
        raise
    except UnicodeError:
        raise DataError(
            "The file is not UTF-8 text, Excel, Parquet or .npy. If it is text, save it again as "
            'UTF-8 (in Excel, "CSV UTF-8").'
        ) from None
    except _BROKEN as error:
        reason = " ".join(str(error).split()).rstrip(".")[:200]
        raise DataError(f"The file is damaged or incomplete: {reason}.") from None
