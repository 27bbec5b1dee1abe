"""What a caller of the fairness audit may choose."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from pellucid.methods.audit.base import AuditOptions
from pellucid.structs import Label


class FairnessOptions(AuditOptions):
    """Which columns are protected, and how their groups are compared."""

    protected: list[str] = Field(min_length=1, max_length=32)
    """The protected columns: inputs of the model, groups of its one-hot inputs, or other columns
    of the data."""
    favourable: Label | None = None
    """The class that people want to be given. By default, the model's last."""
    reference: dict[str, Label] | Label | None = None
    """The group that the others are compared with, keyed by column if several are protected. By
    default, the largest. For a column with cut points, any number in the group."""
    cuts: dict[str, list[float]] | list[float] | None = None
    """Where a numeric column is cut into groups, keyed by column if several are protected. A cut
    point belongs to the group above it. By default, a column with over 10 values is cut in half."""
    label: str | None = None
    """The column with the true outcomes. With it, the groups' errors are compared too."""
    confidence: float = Field(0.95, gt=0, lt=1)
    """The level of the intervals."""
    resamples: int = Field(2000, ge=100, le=100_000)
    """How many bootstrap resamples the intervals come from."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Seeds the bootstrap, and the sample of rows for plots."""

    @field_validator("protected", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _keys_are_protected(self) -> Self:
        if len(set(self.protected)) < len(self.protected):
            raise ValueError("'protected' names a column twice")
        for option, value in (("reference", self.reference), ("cuts", self.cuts)):
            if isinstance(value, dict):
                if others := sorted(value.keys() - set(self.protected)):
                    raise ValueError(f"'{option}' names '{others[0]}', which is not in 'protected'")
            elif value is not None and len(self.protected) > 1:
                raise ValueError(f"With several protected columns, key '{option}' by column")
        return self

    def reference_for(self, name: str) -> Label | None:
        return self.reference.get(name) if isinstance(self.reference, dict) else self.reference

    def cuts_for(self, name: str) -> list[float] | None:
        return self.cuts.get(name) if isinstance(self.cuts, dict) else self.cuts
