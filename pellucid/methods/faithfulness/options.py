"""What a caller of the faithfulness audit may choose."""

from typing import Literal

from pydantic import Field, field_validator

from pellucid.methods.audit.yardstick import YardstickOptions

Method = Literal["fcp", "cvt", "lrp", "shapley", "shap", "random_forest", "random"]


class FaithfulnessOptions(YardstickOptions):
    """Which rankings to test, and against what."""

    rankings: list[Method] = Field(["fcp", "cvt", "lrp", "random", "shapley"], min_length=1)
    """The orders in which to take features away. "shap" is another name for "shapley", and
    "random_forest" needs the `compare` extra."""
    label: str | None = None
    """The column with the true outcomes. Without it, the model's own predictions stand in."""
    repeats: int = Field(20, ge=1, le=1000)
    """How many random orders make the "random" curve."""
    steps: int = Field(50, ge=1, le=10_000)
    """With more features than this, a step takes several away; the early steps stay small."""
    max_rows: int | None = Field(20_000, ge=2)
    """The curves are scored on a seeded sample of at most this many rows; null for all rows."""

    @property
    def other_columns(self) -> tuple[str, ...]:
        return () if self.label is None else (self.label,)

    @field_validator("rankings")
    @classmethod
    def _each_once(cls, rankings: list[Method]) -> list[Method]:
        return list(dict.fromkeys(rankings))
