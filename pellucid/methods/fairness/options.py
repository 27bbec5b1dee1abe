"""What a caller of the fairness audit may choose."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from pellucid.errors import OptionError
from pellucid.methods.audit.base import AuditOptions
from pellucid.methods.audit.labels import find_option
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.phrases import listing, show
from pellucid.structs import Label


def name_of(entry: str | Sequence[str]) -> str:
    """Of a protected column, or of an intersection."""
    return entry if isinstance(entry, str) else " & ".join(entry)


class FairnessOptions(AuditOptions):
    """Which columns are protected, and how their groups are compared."""

    protected: list[str | Annotated[list[str], Field(min_length=2, max_length=8)]] = Field(
        min_length=1, max_length=32
    )
    """The protected columns: inputs of the model, groups of its one-hot inputs, or other columns
    of the data. A list among them, such as ["sex", "age"], is their intersection."""
    favourable: Label | Annotated[list[Label], Field(min_length=1)] | None = None
    """The class, or classes, that people want to be given: 0 or 1 for a label of a
    multi-label output. A classifier needs it, here or in its metadata."""
    reference: dict[str, Label] | Label | None = None
    """The group that the others are compared with, keyed by column if several are protected. By
    default, the largest. For a column with cut points, any number in the group."""
    cuts: dict[str, list[float]] | list[float] | None = None
    """Where a numeric column is cut into groups, keyed by column if several are protected. A cut
    point belongs to the group above it. By default, a column with over 10 values is cut in half."""
    label: str | None = None
    """The column with the true outcomes. With it, the groups' errors are compared too."""
    weight: str | None = None
    """The column with each row's sample weight."""
    confidence: float = Field(0.95, gt=0, lt=1)
    """The level of the intervals."""
    resamples: int = Field(2000, ge=100, le=100_000, json_schema_extra={"deprecated": True})
    """Has no effect: the intervals have a closed form."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Seeds the samples of rows for plots and for Shapley values."""

    @field_validator("protected", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("favourable")
    @classmethod
    def _one_stands_alone(cls, value: object) -> object:
        return value[0] if isinstance(value, list) and len(value) == 1 else value

    @model_validator(mode="after")
    def _keys_are_protected(self) -> Self:
        sets = [[entry] if isinstance(entry, str) else entry for entry in self.protected]
        if len(set(map(frozenset, sets))) < len(sets) or any(len({*s}) < len(s) for s in sets):
            raise ValueError("'protected' names a column twice")
        names = {name for own in sets for name in [*own, name_of(own)]}
        for option, value in (("reference", self.reference), ("cuts", self.cuts)):
            if isinstance(value, dict):
                if others := sorted(value.keys() - names):
                    raise ValueError(f"'{option}' names '{others[0]}', which is not in 'protected'")
            elif value is not None and len(names) > 1:
                raise ValueError(f"With several protected columns, key '{option}' by column")
        return self

    @property
    def other_columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.label, self.weight) if name is not None)

    def find_head(self, network: Network) -> Head:
        """With its favourable classes."""
        head = network.head(self.head, self.threshold)
        asked = [self.favourable] if isinstance(self.favourable, Label) else self.favourable
        named = self.favourable in (head.classes or ()) and str(self.favourable) not in ("0", "1")
        if head.task == "multilabel" and named:
            return replace(head.parts[head.find_class(str(self.favourable))], favourable=(1,))
        head = head.parts[0]
        if head.classes is None and asked:
            raise OptionError(
                f"Output {show(head.name)} is a regression, so it has no 'favourable' class. "
                "Leave that out, and the groups' mean predictions are compared."
            )
        if head.classes is None:
            return head
        noun = "one of the model's classes"
        places = sorted(
            {find_option("favourable", one, head.classes, noun) for one in asked or head.favourable}
        )
        if not places:
            raise OptionError(
                "Say which class people want to be given: set 'favourable', in the request or in "
                f"the model's metadata, to one of {listing(head.classes)}.",
                code="favourable_required",
            )
        if len(places) == len(head.classes):
            raise OptionError(
                "'favourable' names every class, so no outcome would be unfavourable."
            )
        return replace(head, favourable=tuple(head.classes[place] for place in places))

    def reference_for(self, name: str) -> Label | None:
        return self.reference.get(name) if isinstance(self.reference, dict) else self.reference

    def cuts_for(self, name: str) -> list[float] | None:
        return self.cuts.get(name) if isinstance(self.cuts, dict) else self.cuts
