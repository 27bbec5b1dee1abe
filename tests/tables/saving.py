"""Files as programs save them, and the way that the service reads them."""

import io
import zipfile

import numpy as np
import openpyxl
from pyarrow import parquet

from pellucid.tables import bind
from pellucid.tables.bind.batches import Pieces
from pellucid.tables.read import read_table
from pellucid.tables.stored import read_stored, write_stored
from tests.tables.models import typed


def stored(content):
    """A data set is stored first, and meets a model later."""
    data = content.encode() if isinstance(content, str) else content
    sink, sizes, ends = io.BytesIO(), [], [0]
    table = read_table(data, max_bytes=1 << 30)
    write_stored(table, sink, lambda rows: (sizes.append(rows), ends.append(sink.tell())))
    return Pieces(sizes, lambda n: read_stored(sink.getvalue()[ends[n] : ends[n + 1]]))


def read(network, content):
    return typed(bind(network, stored(content)))


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def as_parquet(table, **options):
    parquet.write_table(table, file := io.BytesIO(), compression="zstd", **options)
    return file.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()
