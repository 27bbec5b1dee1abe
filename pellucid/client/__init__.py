"""A client of the HTTP API that gives the library's own results and errors."""

import os
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partialmethod
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
from rich.console import Console
from rich.progress import Progress

from pellucid.client import payloads
from pellucid.client.payloads import Source
from pellucid.client.transport import Transport
from pellucid.errors import PellucidError
from pellucid.jobs.kinds import kind_named
from pellucid.methods.fcp import FcpReply
from pellucid.methods.shapley import ShapleyReply
from pellucid.schemas.replies import DatasetReply, JobReply, ModelReply, ModelSummary
from pellucid.structs import Struct

StructT = TypeVar("StructT", bound=Struct)
Model = str | ModelSummary
Dataset = str | DatasetReply
Job = str | JobReply

_LONGEST_POLL_SECONDS = 1


class Client:
    """Talks to a running service. Threads may share one.

    A model, a data set or a job is given by its id or name, or as what another call returned.
    """

    def __init__(
        self,
        url: str,
        key: str | None = None,
        *,
        timeout: float = 300,
        retry_seconds: float = 60,
        progress: bool = True,
    ) -> None:
        """By default the `key` is `$PELLUCID_API_KEY`.

        A request is tried again for `retry_seconds` while the service is away or busy.
        """
        key = key or os.environ.get("PELLUCID_API_KEY")
        self._transport, self._progress = Transport(url, key, timeout, retry_seconds), progress
        self._call = self._transport.call

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.http.close()

    def upload_model(
        self,
        model: Source,
        metadata: Mapping[str, object] | None = None,
        *,
        preprocessor: Source | None = None,
        reference: Any = None,
        **more_metadata: object,
    ) -> ModelReply:
        """Store an ONNX file, with its external weights. `reference` is as for `upload_dataset`."""
        graph, *sidecars = payloads.model_files(model)
        files = [("model", graph), *(("external_data", file) for file in sidecars)]
        if preprocessor is not None:
            files.append(("preprocessor", payloads.model_files(preprocessor)[0]))
        fields = {"metadata": payloads.json(dict(metadata or {}) | more_metadata)}
        with ExitStack() as stack:
            if reference is not None:
                files.append(("reference", payloads.table_file(reference, stack)))
            return self._read(ModelReply, "POST", "/models", files=files, data=fields)

    def upload_dataset(self, data: Any, name: str | None = None) -> DatasetReply:
        """Store a file, a folder of Parquet parts, a data frame, an Arrow table or an array."""
        with ExitStack() as stack:
            files, query = {"data": payloads.table_file(data, stack)}, _given(name=name)
            return self._read(DatasetReply, "POST", "/datasets", files=files, params=query)

    def fcp(self, model: Model, rows: Any, **options: object) -> FcpReply:
        """What the neurons are made of, for one row or several."""
        body = {"model": _id(model), **payloads.rows_field(rows), **options}
        return self._read(FcpReply, "POST", "/explain/fcp", content=payloads.json(body))

    def shapley(
        self, model: Model, rows: Any, reference: Any = None, **options: object
    ) -> ShapleyReply:
        """Why rows have their scores. `reference` is a data set or rows; by default the model's."""
        body = {"model": _id(model), **payloads.rows_field(rows), **options}
        if reference is not None:
            [body["reference"]] = self._data_field(reference, upload=False).values()
        return self._read(ShapleyReply, "POST", "/explain/shapley", content=payloads.json(body))

    def submit(self, kind: str, model: Model, data: Any, **options: object) -> JobReply:
        """Start a job on a stored data set, a list of instances, or data that is first uploaded."""
        path, key = kind_named(kind).path, {"Idempotency-Key": secrets.token_hex(16)}
        body = {"model": _id(model), **self._data_field(data, upload=True), **options}
        return self._read(JobReply, "POST", path, content=payloads.json(body), headers=key)

    def wait(self, job: Job, timeout: float | None = None) -> JobReply:
        """The job once it has succeeded. Raises its error, or `TimeoutError` while it runs on."""
        started, console = time.monotonic(), Console(stderr=True)
        shown = self._progress and (console.is_terminal or console.is_jupyter)
        with Progress(console=console, transient=True, disable=not shown) as bar:
            task = bar.add_task("", total=1)
            while (now := self.job(job)).status in ("queued", "running"):
                bar.update(task, description=f"{now.kind}: {now.status}", completed=now.progress)
                waited = time.monotonic() - started
                if timeout is not None and waited >= timeout:
                    raise TimeoutError(f"Job {now.job_id} is still {now.status}.")
                time.sleep(min(0.01 + waited / 10, _LONGEST_POLL_SECONDS))
        if now.status != "succeeded":
            message = now.error or "The job was cancelled."
            raise PellucidError(message, code=now.error_code or "job_cancelled", job_id=now.job_id)
        return now

    def result(self, job: Job) -> Any:
        """Wait for a job, and return what the library's function would have."""
        done = self.wait(job)
        path, kind = _path("jobs", done) + "/result", kind_named(done.kind).result_type
        return self._read(kind, "GET", path, params={"include": "all"})

    def run(self, kind: str, model: Model, data: Any, **options: object) -> Any:
        """`submit`, and then `result`."""
        return self.result(self.submit(kind, model, data, **options))

    cvt = partialmethod(run, "cvt")
    importance = partialmethod(run, "importance")
    fairness = partialmethod(run, "fairness")
    faithfulness = partialmethod(run, "faithfulness")
    mitigate = partialmethod(run, "mitigate")
    prune = partialmethod(run, "prune")

    def batch(self, model: Model, data: Any, **options: object) -> pa.Table:
        """Explain every row of some data, and return the table."""
        return self.rows(self.submit("batch", model, data, **options))

    def rows(self, job: Job) -> pa.Table:
        """Wait for a job, and return its table with a line for each row."""
        content = self._call("GET", _path("jobs", self.wait(job)) + "/rows").content
        return pq.read_table(pa.BufferReader(content))

    def save_rows(self, job: Job, path: str | os.PathLike[str]) -> None:
        """The same table as a `.csv` file, or else as Parquet, without holding it in memory."""
        form = "csv" if Path(path).suffix.lower() == ".csv" else "parquet"
        self._save(_path("jobs", self.wait(job)) + "/rows", Path(path), format=form)

    def save_report(self, job: Job, path: str | os.PathLike[str]) -> None:
        self._save(_path("jobs", self.wait(job)) + "/report", Path(path))

    def save_model(self, model: Model, path: str | os.PathLike[str]) -> None:
        self._save(_path("models", model) + "/file", Path(path))

    def model(self, model: Model) -> ModelReply:
        return self._read(ModelReply, "GET", _path("models", model))

    def dataset(self, dataset: Dataset) -> DatasetReply:
        return self._read(DatasetReply, "GET", _path("datasets", dataset))

    def job(self, job: Job) -> JobReply:
        return self._read(JobReply, "GET", _path("jobs", job))

    def models(self, name: str | None = None) -> list[ModelSummary]:
        return list(self._list(ModelSummary, "models", name=name))

    def datasets(self, name: str | None = None) -> list[DatasetReply]:
        return list(self._list(DatasetReply, "datasets", name=name))

    def jobs(
        self, status: str | None = None, kind: str | None = None, name: str | None = None
    ) -> list[JobReply]:
        """`name` is that of their model."""
        return list(self._list(JobReply, "jobs", status=status, kind=kind, name=name))

    def cancel(self, job: Job) -> JobReply:
        return self._read(JobReply, "POST", _path("jobs", job) + "/cancel")

    def delete_model(self, model: Model) -> None:
        self._call("DELETE", _path("models", model))

    def delete_dataset(self, dataset: Dataset) -> None:
        self._call("DELETE", _path("datasets", dataset))

    def delete_job(self, job: Job) -> None:
        self._call("DELETE", _path("jobs", job))

    def _data_field(self, data: Any, *, upload: bool) -> dict[str, Any]:
        """A text names a stored data set. Without `upload`, only a file is stored."""
        if isinstance(data, Dataset):
            return {"dataset": _id(data)}
        if isinstance(data, os.PathLike | bytes) or (upload and not isinstance(data, list)):
            return {"dataset": self.upload_dataset(data).dataset_id}
        field = payloads.rows_field(data)
        return field if "instances" in field else {"instances": [field["instance"]]}

    def _read(self, kind: type[StructT], method: str, path: str, **content: Any) -> StructT:
        return kind.model_validate_json(self._call(method, path, **content).content, by_name=True)

    def _list(self, kind: type[StructT], what: str, /, **filters: str | None) -> Iterator[StructT]:
        offset: int | None = 0
        while offset is not None:
            query = _given(limit=1000, offset=offset, **filters)
            page = self._call("GET", f"/{what}", params=query).json()
            yield from (kind.model_validate(entry, by_name=True) for entry in page[what])
            offset = page["next_offset"]

    def _save(self, route: str, path: Path, **query: str) -> None:
        """A download that breaks off leaves no file that could pass for the whole."""
        partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
        try:
            with self._transport.stream(route, params=query) as chunks, partial.open("wb") as file:
                file.writelines(chunks)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _id(thing: Model | Dataset | Job) -> str:
    if isinstance(thing, str):
        return thing
    if isinstance(thing, JobReply):
        return thing.job_id
    return thing.model_id if isinstance(thing, ModelSummary) else thing.dataset_id


def _path(what: str, thing: Model | Dataset | Job) -> str:
    return f"/{what}/{quote(_id(thing), safe='').replace('.', '%2E') or '%20'}"


def _given(**query: object) -> dict[str, object]:
    return {name: value for name, value in query.items() if value is not None}
