"""What users may say about a model beyond its graph."""

from typing import Self

from pydantic import Field, model_validator

from pellucid.model.heads import Task
from pellucid.structs import Label, Options


class Reason(Options):
    """How some columns are cited among a prediction's reasons. They are added up as one."""

    columns: list[str] = Field(min_length=1)
    code: str | None = None
    text: str | None = None

    @model_validator(mode="after")
    def _has_a_name(self) -> Self:
        if not (self.code or self.text):
            raise ValueError("a reason needs a `code` or a `text`")
        return self


class Metadata(Options):
    """Names for a model's parts. What is given here replaces what the graph says."""

    name: str | None = Field(None, pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$")
    """A name to call the model by. It points to the latest upload that has it."""
    features: list[str] | None = None
    """A name for each of the model's input columns, in order."""
    classes: list[Label] | dict[str, list[Label]] | None = None
    """The class labels in the order of the outputs; for several heads, keyed by output name."""
    groups: dict[str, list[str | int]] | None = None
    """One-hot columns to report as one: a name, with its features' names or indices."""
    task: Task | None = None
    """Needed only where the file does not show it. Several bare numbers are taken for class
    scores, one for a regression, and several sigmoids for labels that each hold or not."""
    threshold: float | dict[str, float] | None = None
    """For two classes: the second is predicted when its output is above this, whatever label the
    file gives. For several heads, keyed by output name."""
    reasons: list[Reason] | None = None
    """Reason codes and texts, each for one or more columns."""
    sparse: list[str] | None = None
    """Columns that are rightly missing, or outside the model's categories, in most rows."""
    outputs: list[str] | None = Field(None, min_length=1)
    """The file's outputs to explain, when not all of them can or should be."""
    favourable: Label | list[Label] | None = None
    """The class, or classes, that people want to be given."""
