"""The records that are stored. What is written here must be readable by every later release."""

from typing import Any, Literal, Self

from pydantic import ConfigDict, field_serializer, model_validator

from pellucid.model.description import Description
from pellucid.model.metadata import Metadata
from pellucid.structs import Struct

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Place = Literal["records", "folder", "objects"]
"""Redis or SQLite; the data folder; or `PELLUCID_BLOB_URL`."""


class Stored(Struct):
    """Base of everything that has a key of its own. Times are seconds since the epoch.

    Fields from a later release are kept, because both may be running during an upgrade.
    """

    model_config = ConfigDict(extra="allow")

    format: Literal[1] = 1


class Blob(Struct):
    """Where some bytes are stored, in chunks."""

    blob_id: str
    size: int = 0
    chunks: int = 0
    place: Place = "records"


class Draft(Stored):
    """A blob that no record owns yet."""

    blob: Blob


class Pointer(Stored):
    """What an id, a name or an idempotency key stands for."""

    target: str


class Name(Pointer):
    """Its target is the latest of its versions."""

    version: int = 1
    earlier: list[str] = []  # noqa: RUF012
    """The ids of the other versions, oldest first."""


class Holders(Stored):
    """The unfinished jobs that need a model or a data set."""

    jobs: list[str] = []  # noqa: RUF012


class Upload(Stored):
    """What models and data sets share."""

    id: str
    name: str | None
    version: int | None = None
    """The last of `names`, which is the one that lists show."""
    names: dict[str, int] = {}  # noqa: RUF012
    """Each name that it was uploaded under, with its version of that name."""
    title: str | None = None
    file_name: str | None = None
    uploaded_by: str | None = None
    sha256: str
    """Of the uploaded file."""
    file: Blob
    created_at: float = 0
    expires_at: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_0_1(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if "earlier_names" in fields:
            names = filter(None, [*fields.pop("earlier_names"), fields["name"]])
            fields["names"] = dict.fromkeys(names, 1)
        return fields

    @property
    def blobs(self) -> list[Blob]:
        return [self.file]

    @property
    def label(self) -> str:
        """What people know it by."""
        return self.title or self.name or self.file_name or self.id[:8]

    def shown_as(self, name: str) -> Self:
        """Under the name that it was asked for by, if that is one of its own."""
        if name not in self.names:
            return self
        return self.model_copy(update={"name": name, "version": self.names[name]})


class StoredModel(Upload):
    """The user's own files, from which each release reads the network anew."""

    sidecars: dict[str, Blob]
    preprocessor: Blob | None = None
    reference: Blob | None = None
    """A table of typical rows, stored as a data set's is."""
    reference_id: str | None = None
    reference_rows: int = 0
    metadata: Metadata
    description: Description
    checked_by: str | None = None
    """The release that checked it and wrote `description`."""
    made_from: str | None = None
    made_by: str | None = None
    """If a job made it: the ids of the model that it started from, and of the job."""
    headers: list[list[str]] = []  # noqa: RUF012
    """If its columns have no names: those of the tables that it has been fed."""

    @field_serializer("metadata")
    def _only_what_was_said(self, metadata: Metadata) -> dict[str, Any]:
        """So that a release which knows fewer keys can read it."""
        return metadata.model_dump(exclude_none=True)

    @property
    def blobs(self) -> list[Blob]:
        return [
            *filter(None, [self.file, *self.sidecars.values(), self.preprocessor, self.reference])
        ]


class StoredDataset(Upload):
    """A table; `file` is what `pellucid.tables.stored.write_stored` wrote."""

    rows: int
    columns: list[str]
    pieces: list[tuple[int, int]] = []  # noqa: RUF012
    """For each piece of `file`: its rows, and the chunk before which it ends. Release 0.1.0 wrote
    one piece and no such list."""


class Lease(Struct):
    """One attempt's right to a step."""

    step: int
    until: float
    done: float = 0


def table_piece(step: int) -> str:
    """The name in `Job.outputs` of the lines that a step gives."""
    return f"rows-{step}" if step else "rows"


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
    model_label: str | None = None
    model_sha256: str
    description: Blob
    """The model's `Description`, as JSON."""
    dataset_id: str | None
    dataset_name: str | None = None
    """Like `model_label`, the upload's label when the job was submitted."""
    instances: Blob | None
    reference: str | Blob | None = None
    """A data set's id, or packed instances, in place of the model's reference rows."""
    against: tuple[str, str] | None = None
    """The ids of the model and the data set of a comparison's other side."""
    others: dict[str, tuple[str, str]] = {}  # noqa: RUF012
    """The label and the SHA-256 of those and of `reference`, under the headings of a report."""
    data_sha256: str
    rows: int
    seconds: float
    """The estimated cost on one core."""
    blocks: int

    request_id: str
    submitted_by: str | None = None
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
    scans: dict[str, Blob] = {}  # noqa: RUF012
    """What the submission found by reading its large tables, for the workers to resume from."""
    new_model_id: str | None = None
    outputs: dict[str, Blob] = {}  # noqa: RUF012
    """The "result", each of its optional fields and large arrays, and the table of rows: "rows",
    and a further piece "rows-N" from each later block N."""

    @property
    def sent_rows(self) -> list[Blob]:
        """What came in the request, and is needed only until the job ends."""
        return [rows for rows in (self.instances, self.reference) if isinstance(rows, Blob)]

    @property
    def work(self) -> list[Blob]:
        """What only this release's workers can use."""
        return [*self.scans.values(), *self.parts.values()]

    @property
    def table(self) -> list[Blob]:
        """The pieces of its table of rows, in order."""
        names = map(table_piece, range(self.blocks + 1))
        return [self.outputs[name] for name in names if name in self.outputs]

    @property
    def blobs(self) -> list[Blob]:
        return [self.description, *self.sent_rows, *self.work, *self.outputs.values()]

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


class Presence(Stored):
    """Until when a release is known to have a worker."""

    until: float


class Migrated(Stored):
    """How many of the migrations have been run."""

    steps: int = 0


class Tally(Stored):
    """How the jobs of one kind have ended, for the metrics."""

    outcomes: dict[str, int] = {}  # noqa: RUF012
    rows: int = 0
    seconds: float = 0
    durations: dict[str, int] = {}  # noqa: RUF012
    """For each bound in seconds, the jobs that succeeded within it."""
