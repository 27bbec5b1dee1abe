"""What clients get. Each reply is validated from the fields of a stored record."""

from datetime import datetime
from typing import Any

from pydantic import ConfigDict, Field

from pellucid.model.description import Description
from pellucid.schemas.caller import Scope
from pellucid.schemas.requests import Against
from pellucid.schemas.stored import Job, Status
from pellucid.structs import Struct


class UploadReply(Struct):
    model_config = ConfigDict(from_attributes=True)

    name: str | None
    version: int | None
    """Which upload under that name it is, counted from 1."""
    title: str | None
    """Free text, for people."""
    file_name: str | None
    uploaded_by: str | None
    """The name of the key."""
    sha256: str
    """Of the uploaded file."""
    created_at: datetime
    label: str
    """What people know it by: its title, name, file name or the start of its id."""


class ModelSummary(UploadReply):
    """A stored model. It stays until it is deleted."""

    model_id: str = Field(validation_alias="id")
    """A hash of the files and the metadata."""
    made_from: str | None
    """If a job made it, the id of the model that it started from."""
    made_by: str | None
    """The id of that job."""
    reference_rows: int
    """How many came with it."""


class ModelReply(Description, ModelSummary):
    """A stored model, and how its graph was read."""

    metadata: dict[str, Any]
    """What was said about it, with any names that its reference rows gave."""
    refusal: str | None = None
    """Why this release will not explain a model that an earlier one took."""


class DatasetReply(UploadReply):
    """A stored table."""

    dataset_id: str = Field(validation_alias="id")
    """A hash of the content."""
    rows: int
    columns: list[str]
    expires_at: datetime | None
    """Put off by each upload and job, and never reached while a job needs it. Null if preloaded."""


class JobReply(Struct):
    """A job and how far it has come."""

    job_id: str
    kind: str
    status: Status
    progress: float = Field(ge=0, le=1)
    error: str | None
    """Why it failed."""
    error_code: str | None
    model_id: str
    model_name: str | None
    model_label: str
    dataset_id: str | None
    dataset_name: str | None
    """Like `model_label`, the upload's label when the job was submitted."""
    reference_id: str | None = None
    """The data set that gave its reference rows."""
    against: Against | None = None
    """The ids of a comparison's other side."""
    new_model_id: str | None
    """The model that it made."""
    has_rows: bool = False
    """Whether it has left a table of rows."""
    data_sha256: str
    rows: int
    options: dict[str, Any]
    version: str
    """The release of Pellucid that computes it."""
    submitted_by: str | None
    """The name of the key."""
    request_id: str
    """Of the request that made it; the worker's log lines carry it too."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None
    """When the job and its result will be deleted; null until it ends."""

    @classmethod
    def of(cls, job: Job) -> "JobReply":
        more = {
            "model_label": job.model_label or job.model_name or job.model_id[:8],
            "reference_id": job.reference if isinstance(job.reference, str) else None,
            "against": job.against and Against(model=job.against[0], dataset=job.against[1]),
            "has_rows": job.status == "succeeded" and bool(job.table),
        }
        return cls.model_validate(dict(job) | more)


class Page(Struct):
    total: int
    next_offset: int | None
    """The `offset` of the next page; null on the last."""


class ModelPage(Page):
    """Models, newest first."""

    models: list[ModelSummary]


class DatasetPage(Page):
    """Data sets, newest first."""

    datasets: list[DatasetReply]


class JobPage(Page):
    """Jobs, newest first."""

    jobs: list[JobReply]


class InstantReply(Struct):
    """An explanation for each instance."""

    model_id: str


class CallerReply(Struct):
    name: str | None
    team: str
    scopes: list[Scope]
    keyed: bool
    """False if the service has no keys."""


class Live(Struct):
    live: bool = True


class Ready(Struct):
    ready: bool = True
