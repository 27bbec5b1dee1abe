"""What users may say about a model beyond its graph."""

from typing import Literal

from pydantic import Field

from pellucid.structs import Label, Options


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
    task: Literal["classification", "regression"] | None = None
    """Needed only where the output is bare numbers: several are taken for class scores, and one
    for a regression."""
