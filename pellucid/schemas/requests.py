"""What clients send."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, WithJsonSchema, create_model, model_validator

from pellucid.methods.shapley import ShapleyOptions
from pellucid.model.metadata import Metadata
from pellucid.schemas.stored import Status
from pellucid.structs import Options, Struct

_ROW: list[Any] = [5.1, 3.5, 1.4, 0.2]

# `pellucid.tables.bind` checks the values, far more quickly than pydantic would.
Instance = Annotated[
    Any, WithJsonSchema({"anyOf": [{"type": "array", "items": {}}, {"type": "object"}]})
]
_Reference = (
    Annotated[str, Field(min_length=1, max_length=128)]
    | Annotated[list[Instance], Field(min_length=1)]
    | None
)


def _one_of(request: Options, first: str, second: str) -> None:
    if (getattr(request, first) is None) == (getattr(request, second) is None):
        raise ValueError(f"Give either '{first}' or '{second}'")


def combined(
    name: str, bases: Sequence[type[Struct]], doc: str | None, example: Mapping[str, Any]
) -> Any:
    """A schema with the fields of all the bases. `example` adds to the examples of the last."""
    # The bases' fields are described already, and the search for this class's source is slow.
    config: Any = dict(bases[-1].model_config, use_attribute_docstrings=False)
    if extra := config.get("json_schema_extra"):
        config["json_schema_extra"] = {
            "examples": [{**one, **example} for one in extra["examples"]]
        }
    return create_model(name, __base__=tuple(bases), __config__=config, __doc__=doc)


class ModelRequest(Options):
    """What every request for an explanation has."""

    model: str = Field(min_length=1, max_length=128)
    """The model's id or name."""
    instances: list[Instance] | None = Field(None, min_length=1)
    """Rows, each a list in the model's input order or an object keyed by column name."""


class InstanceSource(Options):
    """Where instances were taken from. It labels errors and reports, and changes no number."""

    dataset: str = Field(min_length=1, max_length=128)
    """A stored data set's id or name."""
    row: int = Field(ge=1, le=10**12)
    """The first instance's row in it, from 1."""
    header: list[str] | None = None
    """A name for each of the model's columns, for those that have none of their own."""
    edited: bool = False
    """Whether the values differ from those that are stored."""


class InstantRequest(ModelRequest):
    """One instance or a batch to explain at once."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"model": "iris", "instance": _ROW}]})

    instance: Instance = None
    """One row, in place of `instances`."""
    origin: InstanceSource | None = None

    @model_validator(mode="after")
    def _has_rows(self) -> Self:
        _one_of(self, "instance", "instances")
        return self

    @property
    def rows(self) -> list[Any]:
        return self.instances or [self.instance]


class OneInstance(Options):
    """One instance to draw."""

    model_config = InstantRequest.model_config

    model: str = Field(min_length=1, max_length=128)
    """The model's id or name."""
    instance: Instance
    """A list in the model's input order, or an object keyed by column name."""
    origin: InstanceSource | None = None


class JobRequest(ModelRequest):
    """The model and the data of a job. Each kind adds its own options."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"model": "iris", "dataset": "iris"}]}
    )

    dataset: str | None = Field(None, min_length=1, max_length=128)
    """A stored data set's id or name, in place of `instances`."""

    @model_validator(mode="after")
    def _has_rows(self) -> Self:
        _one_of(self, "dataset", "instances")
        return self


class ShapleyChoices(ShapleyOptions):
    reference: _Reference = None
    """The typical rows to measure against: a data set's id or name, or instances. By default,
    those that came with the model."""


class ReferenceRequest(Options):
    reference_rows: _Reference = Field(None, alias="reference")
    """The typical rows that Shapley values are measured against: a data set's id or name, or
    instances. By default the model's, or else the job's own rows."""


class Against(Options):
    """The other side of a comparison. What it leaves out is as on the first."""

    model: str | None = Field(None, min_length=1, max_length=128)
    dataset: str | None = Field(None, min_length=1, max_length=128)

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if not (self.model or self.dataset):
            raise ValueError("Give 'model', 'dataset' or both")
        return self


class AgainstRequest(Options):
    against: Against


class JobHeaders(Struct):
    idempotency_key: str | None = Field(None, alias="Idempotency-Key", min_length=1, max_length=255)
    """Repeating a request with the same key gives the same job."""


class ModelPath(Struct):
    model: str = Field(examples=["iris"])
    """The model's id or name."""


class DatasetPath(Struct):
    dataset: str = Field(examples=["iris"])
    """The data set's id or name."""


class JobPath(Struct):
    job_id: str


class UploadQuery(Struct):
    name: str | None = None
    """A name to call it by. It points to the latest upload that has it."""


class ModelUploadQuery(UploadQuery):
    base: str | None = Field(None, max_length=128)
    """A stored model that gives the parts which this upload leaves out, but not its name."""
    reference: str | None = Field(None, max_length=128)
    """A stored data set, whose rows that fit the model are copied as its reference rows."""


class Retitling(Options):
    title: str | None = Field(max_length=200)
    """Free text, for people. Requests go on using the name and the id."""


class DatasetLocation(UploadQuery, Options):
    """A file under one of the prefixes in `PELLUCID_ALLOWED_LOCATIONS`."""

    location: str = Field(max_length=2048, examples=["s3://lake/exports/applicants.parquet"])


class ModelLocation(Options):
    """Files under the prefixes in `PELLUCID_ALLOWED_LOCATIONS`."""

    location: str = Field(max_length=2048, examples=["s3://lake/models/credit/model.onnx"])
    """Of the ONNX file. Its external data is found beside it."""
    metadata: Metadata = Metadata()
    preprocessor: str | None = Field(None, max_length=2048)
    reference: str | None = Field(None, max_length=2048)


class PageQuery(Struct):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=1_000_000_000)
    """How many of the newest to skip."""


class UploadsQuery(PageQuery):
    name: str | None = None
    """Only the versions of this name."""


class JobsQuery(PageQuery):
    status: Status | None = None
    kind: str | None = None
    name: str | None = None
    """Only the jobs of the model that had this name."""


class ModelFileQuery(Options):
    part: str = "model"
    """Or `preprocessor`, or the name of a file of external data."""


class ResultQuery(Struct):
    include: str = Field("", examples=["correlations,edges"])
    """Large optional parts, comma-separated. A CVT job has `correlations` and `edges`. `all` gives
    every part, and the large arrays that a result of over a million numbers otherwise omits."""


class RowsQuery(Struct):
    format: Literal["parquet", "csv"] = "parquet"
