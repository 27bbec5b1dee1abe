"""Reading what finished jobs have left."""

import io
import tempfile
from collections.abc import Collection, Iterator
from typing import BinaryIO, cast

import pyarrow as pa
import pyarrow.parquet as pq

from pellucid.errors import LimitError, OptionError
from pellucid.jobs.kinds import kind_named
from pellucid.jobs.lifecycle import Jobs
from pellucid.jobs.outputs import StoredResult
from pellucid.methods.analysis import Result
from pellucid.methods.lines import Format, writing
from pellucid.model.description import Description
from pellucid.schemas.errors import ConflictError, NotFoundError
from pellucid.schemas.settings import Settings
from pellucid.schemas.stored import Blob, Job
from pellucid.storage.store import Store
from pellucid.structs import to_json

_BATCH_ROWS = 8192
_AT_ONCE_BYTES = 8 << 20


class Results:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._jobs, self._blobs, self._settings = Jobs(store, settings), store.blobs, settings

    def succeeded(self, job_id: str) -> Job:
        """A job that has a result."""
        job = self._jobs.get(job_id)
        if job.status == "succeeded":
            return job
        if job.ended:
            message = f"The job has no result: it has the status '{job.status}'. {job.error or ''}"
            raise ConflictError(message.rstrip(), code=f"job_{job.status}", status=job.status)
        raise ConflictError(
            f"The job has no result yet: it is {job.status}.",
            code="job_not_finished",
            status=job.status,
        )

    def json(self, job: Job, include: Collection[str] = ()) -> bytes | Iterator[bytes]:
        """The result with some of its optional parts, or "all". A large one comes in pieces."""
        optional, whole = kind_named(job.kind).optional, "all" in include
        if unknown := [name for name in include if name not in (*optional, "all")]:
            raise OptionError(
                f"'include': A {job.kind} job has no part {unknown[0]!r}. "
                f"Its optional parts are {[*optional, 'all']}."
            )
        for name in set(include) - {"all"}:
            blob, null = job.outputs[optional[name]], to_json({optional[name]: None})
            if blob.size == len(null) and self._blobs.read(blob) == null:
                raise LimitError(f"This job has no part {name!r}, which would be too large.")
        fields = [field for name, field in optional.items() if whole or name in include]
        pieces = StoredResult(self._blobs, job.outputs, fields).json(whole=whole)
        size = sum(blob.size for name, blob in job.outputs.items() if not name.startswith("rows"))
        return pieces if size > _AT_ONCE_BYTES else b"".join(pieces)

    def drawn(self, job: Job) -> StoredResult:
        """What a report is drawn from, unless that is too much."""
        stored = StoredResult(self._blobs, job.outputs, kind_named(job.kind).optional.values())
        advice = "Download it as JSON, and draw it with the library."
        self._settings.enforce(
            "max_drawn_bytes", stored.text_bytes, "The result has {} bytes", advice
        )
        return stored

    def result(self, job: Job) -> Result:
        """The whole result, as the library would have returned it."""
        result: Result = kind_named(job.kind).result_type.model_validate(self.drawn(job).fields())
        return result

    def description(self, job: Job) -> Description:
        """That of the job's model, which may be gone."""
        return Description.model_validate_json(self._blobs.read(job.description))

    def rows(self, job: Job, format_: Format) -> tuple[Iterator[bytes], int | None]:
        """The table with a line for each row, and its size where that is known ahead."""
        if not (pieces := job.table):
            raise NotFoundError(f"This {job.kind} job has no table of rows.", code="rows_not_found")
        if format_ == "parquet" and len(pieces) == 1:
            return self._blobs.stream(pieces[0]), pieces[0].size
        return self._joined(pieces, format_), None

    def _joined(self, pieces: list[Blob], format_: Format) -> Iterator[bytes]:
        sink = _Outbox()
        with writing(lambda: cast(BinaryIO, sink), format_) as write:
            for piece in pieces:
                with tempfile.TemporaryFile() as copy:
                    copy.writelines(self._blobs.stream(piece))
                    for batch in pq.ParquetFile(copy).iter_batches(_BATCH_ROWS):
                        write(pa.table(batch))
                        yield from sink.take()
        yield from sink.take()


class _Outbox(io.BytesIO):
    """A file whose bytes are sent on as they are written."""

    def take(self) -> Iterator[bytes]:
        if written := self.getvalue():
            self.seek(0)
            self.truncate()
            yield written
