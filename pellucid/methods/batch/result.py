"""What a caller of the batch may choose, and what it reports beside its table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pellucid.methods.analysis import Result
from pellucid.methods.shapley import ShapleyOptions
from pellucid.structs import Label, Struct, Vector


class BatchOptions(ShapleyOptions):
    """How to explain every row, and which of the data's columns to copy."""

    method: Literal["shapley", "fcp"] = "shapley"
    """Shapley values say why a row has its score. FCP says what its output neuron is made of."""
    keep: list[str] = []  # noqa: RUF012
    """Columns of the data to copy into the table, such as an id."""
    top: int | None = Field(4, ge=1)
    """How many reasons each row has room for; with FCP, how many of its largest features."""

    @model_validator(mode="after")
    def _fits_the_method(self) -> Self:
        if self.method == "fcp" and self.scale != "output":
            raise ValueError("'scale' is an option of the method 'shapley'")
        return self

    @property
    def other_columns(self) -> tuple[str, ...]:
        return tuple(self.keep)


class RowError(Struct):
    row: int
    """Counted from 1."""
    error: str


class ClassCount(Struct):
    label: Label
    rows: int


class CitationCount(Struct):
    """How often a column, or the columns of a reason code, led a row's explanation."""

    name: str
    first: int
    listed: int
    """In any of the `top` places."""


class BatchResult(Result):
    """The counts. The explanations are in the job's table of rows."""

    explained: int
    failed: int
    """The rows that have an `error` in place of an explanation."""
    errors: list[RowError]
    """The first 20 of those."""
    predictions: list[ClassCount]
    """How many rows were given each class or label; empty for a regression."""
    raw_columns: list[str]
    """The C columns of the table that hold a contribution or a composition."""
    mean_absolute: Vector
    """[C]: their mean size over the explained rows."""
    cited: list[CitationCount]
    """The most often first comes first."""
    reference_rows: int | None
    """Null for FCP."""
    options: BatchOptions
