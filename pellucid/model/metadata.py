"""What users may say about a model beyond its graph."""

from typing import Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from pellucid.model.grid import Axis
from pellucid.model.heads import Task
from pellucid.phrases import show
from pellucid.structs import Label, Options

METADATA_KEY = "pellucid.metadata"
"""The property in which a file that Pellucid wrote carries its metadata."""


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


class Encoded(Options):
    """How a raw column became the model's next input, or with `one_hot` its next few."""

    column: str = Field(min_length=1)
    center: FiniteFloat | list[FiniteFloat] = 0.0
    scale: FiniteFloat | list[FiniteFloat] = 1.0
    """The input is (value - center) / scale. With `one_hot`, each may be a list."""
    one_hot: list[Label] = []  # noqa: RUF012
    """The levels that have an input each."""
    dropped: list[Label] = []  # noqa: RUF012
    """The levels of a one-hot column that have none."""
    ordinal: list[Label] = []  # noqa: RUF012
    """The levels that became 0, 1, 2 and so on."""
    fill: Label | None = None
    """The raw value that stands in for a missing one."""

    @property
    def levels(self) -> list[Label]:
        return [*self.one_hot, *self.dropped, *self.ordinal]

    @model_validator(mode="after")
    def _is_one_encoding(self) -> Self:
        spelled, inputs = list(map(str, self.levels)), len(self.one_hot) or 1
        lists = [numbers for numbers in (self.center, self.scale) if isinstance(numbers, list)]
        faults = {
            "has both `one_hot` and `ordinal`": self.one_hot and self.ordinal,
            "has `dropped` levels but no `one_hot`": self.dropped and not self.one_hot,
            "lists a level twice": len(set(spelled)) < len(spelled),
            "has a `scale` of 0": not np.all(self.scale),
            f"needs {inputs} numbers in a list": any(len(one) != inputs for one in lists),
            "has a `fill` that is none of its levels": (
                spelled and self.fill is not None and self.fill not in self.levels
            ),
            "has a `fill` that is not a number": not spelled and isinstance(self.fill, str),
        }
        if fault := next((text for text, holds in faults.items() if holds), None):
            raise ValueError(f"column {show(self.column)} {fault}")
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
    """Columns to report as one, such as one-hot ones: a name, with their names or indices."""
    task: Task | dict[str, Task] | None = None
    """Needed only where the file does not show it. Several bare numbers are taken for class
    scores, one for a regression, and several sigmoids for labels that each hold or not.
    It is every head's, unless it is keyed by output name."""
    threshold: float | dict[str, float] | None = None
    """For two classes: the second is predicted when its output is above this, whatever label the
    file gives. For several heads, keyed by output name."""
    axes: list[Axis] | None = Field(None, min_length=2, max_length=2)
    """For an input of time steps by variables: both of its axes, in its own order."""
    encoding: list[Encoded] | None = Field(None, min_length=1)
    """How raw columns became the model's inputs, in the order of those inputs."""
    reasons: list[Reason] | None = None
    """Reason codes and texts, each for one or more columns."""
    sparse: list[str] | None = None
    """Columns that are rightly missing, or outside the model's categories, in most rows."""
    outputs: list[str] | None = Field(None, min_length=1)
    """The file's outputs to explain, when not all of them can or should be."""
    favourable: Label | list[Label] | dict[str, Label | list[Label]] | None = None
    """The class, or classes, that people want to be given. For several heads, keyed by output
    name; otherwise a class is that of the first head that has it."""
