"""The records that are stored. What is written here must be readable by every later release."""

from typing import Any, Literal

from pellucid.model.description import Description
from pellucid.model.metadata import Metadata
from pellucid.structs import Struct

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Stored(Struct):
    """Base of everything that has a key of its own. Times are seconds since the epoch."""

    format: Literal[1] = 1


class Blob(Struct):
    """Where some bytes are stored, in chunks."""

    blob_id: str
    size: int = 0
    chunks: int = 0


class Draft(Stored):
    """A blob that no record owns yet."""

    blob: Blob


class Pointer(Stored):
    """What a name or an idempotency key stands for."""

    target: str


class Holders(Stored):
    """The unfinished jobs that need a model or a data set."""

    jobs: list[str] = []  # noqa: RUF012


class Upload(Stored):
    """What models and data sets share."""

    id: str
    name: str | None
    earlier_names: list[str] = []  # noqa: RUF012
    """Those that the same content was uploaded under before, which go on pointing to it."""
    sha256: str
    """Of the uploaded file."""
    file: Blob
    created_at: float = 0
    expires_at: float | None = None

    @property
    def blobs(self) -> list[Blob]:
        return [self.file]


class StoredModel(Upload):
    """The user's own files, from which each release reads the network anew."""

    sidecars: dict[str, Blob]
    metadata: Metadata
    description: Description

    @property
    def blobs(self) -> list[Blob]:
        return [self.file, *self.sidecars.values()]


class StoredDataset(Upload):
    """A table; `file` is what `pellucid.tables.to_bytes` wrote."""

    rows: int
    columns: list[str]


class Lease(Struct):
    """One attempt's right to a step."""

    step: int
    until: float
    done: float = 0


class Job(Stored):
    """The truth about a job. Its steps are its blocks, then the step `blocks`, which finishes it.

    It keeps what a report needs after the model and the data are gone.
    """

    job_id: str
    kind: str
    options: dict[str, Any]
    version: str
    """The release that computes it."""
    model_id: str
    model_name: str | None
    model_sha256: str
    description: Blob
    """The model's `Description`, as JSON."""
    dataset_id: str | None
    instances: Blob | None
    data_sha256: str
    rows: int
    seconds: float
    """The estimated cost on one core."""
    blocks: int

    request_id: str
    traceparent: str | None = None
    idempotency_key: str | None = None
    """Hashed, like `fingerprint`, which stands for the request that came with it."""
    fingerprint: str | None = None

    status: Status = "queued"
    progress: float = 0
    error: str | None = None
    error_code: str | None = None
    created_at: float = 0
    started_at: float | None = None
    finished_at: float | None = None
    expires_at: float | None = None

    leases: dict[str, Lease] = {}  # noqa: RUF012
    """By the token of their attempt."""
    losses: list[int] = []  # noqa: RUF012
    """A step is listed once for each worker that died with it."""
    parts: dict[str, Blob] = {}  # noqa: RUF012
    """What the finished blocks gave, by their number."""
    outputs: dict[str, Blob] = {}  # noqa: RUF012
    """The "result", each of its optional fields, and the "rows"."""

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def free_steps(self) -> list[int]:
        """The steps that a worker could start now."""
        if self.ended:
            return []
        left = [step for step in range(self.blocks) if str(step) not in self.parts]
        taken = {lease.step for lease in self.leases.values()}
        return [step for step in left or [self.blocks] if step not in taken]


class Tally(Stored):
    """How the jobs of one kind have ended, for the metrics."""

    outcomes: dict[str, int] = {}  # noqa: RUF012
    rows: int = 0
    seconds: float = 0
    durations: dict[str, int] = {}  # noqa: RUF012
    """For each bound in seconds, the jobs that succeeded within it."""
