"""What a caller of the faithfulness audit may choose."""

from typing import Literal

from pydantic import Field, field_validator

from pellucid.methods.audit.base import AuditOptions

Method = Literal["fcp", "cvt", "lrp", "shap", "random_forest", "random"]


class FaithfulnessOptions(AuditOptions):
    """Which rankings to test, and against what."""

    rankings: list[Method] = Field(["fcp", "cvt", "lrp", "random"], min_length=1)
    """The orders in which to take features away. "shap" and "random_forest" need the `compare`
    extra."""
    label: str | None = None
    """The column with the true outcomes. Without it, the model's own predictions stand in."""
    repeats: int = Field(20, ge=1, le=1000)
    """How many random orders make the "random" curve."""
    steps: int = Field(50, ge=1, le=10_000)
    """With more features than this, a step takes several away; the early steps stay small."""
    max_rows: int | None = Field(20_000, ge=2)
    """The curves are scored on a seeded sample of at most this many rows; null for all rows."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the random orders, the samples, SHAP and the forest."""

    @property
    def other_columns(self) -> tuple[str, ...]:
        return () if self.label is None else (self.label,)

    @field_validator("rankings")
    @classmethod
    def _each_once(cls, rankings: list[Method]) -> list[Method]:
        return list(dict.fromkeys(rankings))
