"""What a caller of the Shapley values may choose, and what the reply holds."""

from typing import Literal

from pydantic import Field

from pellucid.methods.analysis import AxisOptions
from pellucid.model.columns import Mark
from pellucid.structs import Label, Struct, Vector

Scale = Literal["output", "log_odds"]


class ShapleyOptions(AxisOptions):
    """Options of the Shapley values."""

    target: Label | None = None
    """What to explain: a class, the index of one number of a regression, or a hidden neuron such
    as "hidden_1[3]". By default, each row's predicted class."""
    top: int | None = Field(None, ge=1)
    """The most reasons to list for a row. By default, all."""
    scale: Scale = "output"
    """Explain the model's own output for the target, or the target's log-odds."""
    error: float = Field(0.03, ge=0, le=1)
    """Sample until a row's standard errors are this share of its contributions, both as roots of
    sums of squares. Half the error takes four times as long, and 0 asks for exact values."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Another seed draws other samples."""


class CitedReason(Struct):
    """A column that pushed a row towards the target, or several that share a reason code."""

    name: str
    value: Label | list[Label | None] | None
    """As it was typed; null if it was missing, and a list where `name` joins several columns."""
    contribution: float
    code: str | None = None
    """From the model's metadata, as is `text`."""
    text: str | None = None


class ShapleyExplanation(Struct):
    """Why one instance has its score."""

    prediction: Label | list[Label]
    """The predicted class, a 0 or 1 for each label, or the value or values of a regression."""
    target: Label
    score: float
    """The model's output for the target, on the reply's `scale`."""
    score_name: str
    """What that is, in words: "the probability of 'bad'"."""
    base: float
    """The mean of the score over the reference rows."""
    contributions: Vector
    """[C]: the Shapley values, which sum to score - base."""
    errors: Vector
    """[C]: their standard errors; 0 where they are exact."""
    values: list[Label | list[Label | None] | None]
    """[C]: the instance as it was typed."""
    marks: dict[str, Mark]
    """The raw columns whose value the model does not know, or has filled in."""
    reasons: list[CitedReason]
    """What raised the score by more than three standard errors, largest first."""


class ShapleyReply(Struct):
    """Shapley values for some instances."""

    columns: list[str]
    """The model's C raw columns. Those of a group in the metadata are one, under its name."""
    scale: Scale
    rule: str
    """How the model's scores became its predictions."""
    left_out: dict[str, str]
    """The file's outputs that are not explained, each with the reason."""
    reference_rows: int
    explanations: list[ShapleyExplanation]
