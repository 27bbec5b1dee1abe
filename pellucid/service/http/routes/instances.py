"""Rows of a stored data set, ready to be edited and explained."""

import io
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa
from flask import Response
from flask_openapi import APIBlueprint

from pellucid import tables
from pellucid.schemas.figures import InstancePage, InstancesQuery
from pellucid.schemas.requests import DatasetPath
from pellucid.service.http.routes import datasets
from pellucid.service.http.views import core, needs, reply

api = APIBlueprint("instances", __name__, abp_tags=datasets.api.abp_tags)


@api.get("/datasets/<dataset>/instances", responses={200: InstancePage})
@needs("explain")
def list_instances(path: DatasetPath, query: InstancesQuery) -> Response:
    """Read rows of a data set as a model's instances

    The columns are matched and the cells are read as for a job, with the same errors.
    """
    store, network = core().store, core().model(query.model).network
    dataset, end = store.datasets.get(path.dataset), query.offset + query.limit
    cells = min(query.limit, dataset.rows) * len(dataset.columns)
    core().settings.enforce("max_reply_numbers", cells, "The reply would hold {} values")
    # How a table is read depends on its first rows, and one of them may prove to be a header.
    head = _first_rows(store.blobs.stream(dataset.file), end + 1)
    rows = tables.bind(network, head)
    total = dataset.rows - (head.num_rows - len(rows))
    wanted = replace(rows, values=rows.values[query.offset : end])
    others = [] if rows.unused is None else rows.unused.slice(query.offset, query.limit).columns
    page = InstancePage(
        total=total,
        next_offset=end if end < total else None,
        columns=list(network.column_names),
        sources=None if rows.sources is None else list(rows.sources),
        instances=[
            list(row) for row in zip(*map(wanted.typed, range(len(rows.columns))), strict=True)
        ],
        unused_columns=[] if rows.unused is None else rows.unused.column_names,
        unused=[
            [str(cells[row]) if cells[row].is_valid else "" for cells in others]
            for row in range(len(wanted))
        ],
    )
    return reply(page)


class _Joined(io.RawIOBase):
    """Chunks as a file, fetched only as far as it is read."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._current = chunks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._current.readinto(buffer):
            return count
        self._current = io.BytesIO(next(self._chunks, b""))
        return self._current.readinto(buffer)


def _first_rows(chunks: Iterator[bytes], count: int) -> pa.Table:
    reader, batches, found = pa.ipc.open_stream(io.BufferedReader(_Joined(chunks))), [], 0
    for batch in reader:
        batches.append(batch)
        if (found := found + batch.num_rows) >= count:
            break
    return pa.Table.from_batches(batches, reader.schema).slice(0, count)
