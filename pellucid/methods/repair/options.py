"""What a caller of a repair may choose."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from pellucid.methods.analysis import HeadOptions
from pellucid.methods.fairness.options import FairnessOptions
from pellucid.methods.fairness.result import FOUR_FIFTHS

_Weight = Annotated[float, Field(ge=0, le=1e4)]


class MitigateOptions(FairnessOptions):
    """Which columns are protected, how fair the new model must be, and how it is tuned."""

    label: str | None = None
    """The column with the true outcomes, to be tuned towards. Without it, the model's own outputs
    are, and accuracy is agreement with the original."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Seeds the choice of held-out rows, and the batches."""
    min_ratio: float = Field(FOUR_FIFTHS, ge=0, lt=1)
    """The impact ratio that the lower end of the interval must reach, in every protected column."""
    strengths: list[_Weight] = Field(
        [0.0, 1.0, 3.0, 10.0, 30.0, 100.0], min_length=1, max_length=32
    )
    """The weights to try for the gap between the groups. At 0, the loss is the FCP paper's."""
    composition_weight: _Weight = 1.0
    """The weight of the protected columns' compositions at strength 0: the paper's λ1."""
    holdout: float = Field(0.5, ge=0.1, le=0.9)
    """The share of the rows that is kept from tuning, and on which all figures are measured."""
    steps: int = Field(300, ge=1, le=100_000)
    """How many steps of gradient descent each candidate gets."""


class PruneOptions(HeadOptions):
    """How small the new model must be, or else how close to the original."""

    keep: float | None = Field(None, gt=0, lt=1)
    """The share of the hidden neurons to keep."""
    agreement: float | None = Field(None, gt=0, le=1)
    """Instead, keep as few as give the original's decision in this share of the held-out rows; for
    a regression, this R² against the original. With neither option, it is 0.99."""
    label: str | None = None
    """The column with the true outcomes. With it, both models' accuracy is reported too."""
    holdout: float = Field(0.3, ge=0.1, le=0.9)
    """The share of the rows that is kept from refitting, and on which all figures are measured."""
    steps: int = Field(300, ge=0, le=100_000)
    """How many steps of gradient descent follow the refit by least squares."""
    confidence: float = Field(0.95, gt=0, lt=1)
    """The level of the intervals."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Seeds the choice of held-out rows, and the batches."""

    @model_validator(mode="after")
    def _has_one_aim(self) -> Self:
        if self.keep is not None and self.agreement is not None:
            raise ValueError("Give 'keep' or 'agreement', not both")
        return self

    @property
    def other_columns(self) -> tuple[str, ...]:
        return () if self.label is None else (self.label,)

    @property
    def wanted(self) -> float | None:
        """The agreement to hold, if that is the aim."""
        return None if self.keep else self.agreement or 0.99
