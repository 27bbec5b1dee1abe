"""What clients get. Each reply is validated from the fields of a stored record."""

from datetime import datetime
from typing import Any

from pydantic import Field

from pellucid.model.description import Description
from pellucid.schemas.stored import Status
from pellucid.structs import Struct


class UploadReply(Struct):
    name: str | None
    version: int | None
    """Which upload under that name it is, counted from 1."""
    file_name: str | None
    uploaded_by: str | None
    """The name of the key."""
    sha256: str
    """Of the uploaded file."""
    created_at: datetime


class ModelSummary(UploadReply):
    """A stored model. It stays until it is deleted."""

    model_id: str = Field(validation_alias="id")
    """A hash of the files and the metadata."""
    reference_rows: int
    """How many came with it."""


class ModelReply(Description, ModelSummary):
    """A stored model, and how its graph was read."""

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
    dataset_id: str | None
    dataset_name: str | None
    """Or else that of its file."""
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


class Live(Struct):
    live: bool = True


class Ready(Struct):
    ready: bool = True
