"""What a caller of a comparison may choose, and what it reports.

A pair of numbers is the first side's and then that of the side that it is set `against`.
"""

from pydantic import Field

from pellucid.methods.analysis import HeadOptions, Result
from pellucid.methods.fairness.result import Estimate
from pellucid.model.heads import Task
from pellucid.structs import Label, Struct


class CompareOptions(HeadOptions):
    """What to compare, and how sure a flag must be."""

    target: Label | None = None
    """The class whose score is shared out among the columns. By default the second of two, the
    highest of a number's grades, and else each row's prediction."""
    protected: list[str] = Field([], max_length=32)
    """For one data set: the columns by whose groups the changed decisions are counted."""
    cuts: dict[str, list[float]] | list[float] | None = None
    """Where a numeric one of those is cut into groups, keyed by column if there are several."""
    shapley_rows: int | None = Field(None, ge=10)
    """How many rows of each side get Shapley values, as a seeded sample. By default 500, or as many
    as take about a minute on one core."""
    confidence: float = Field(0.99, ge=0.5, lt=1)
    """The chance that nothing at all is flagged when nothing has changed."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the samples."""


class Shift(Struct):
    """A quantity on both sides."""

    values: tuple[float, float]
    changed: bool
    """Whether they differ beyond sampling noise."""


class Decision(Shift):
    """The share of the rows that are given a class or a label; for a regression, the mean."""

    label: Label


class Switch(Struct):
    """The rows of one data set that go from one prediction to another."""

    first: Label
    against: Label
    rows: int


class GroupChange(Struct):
    """The rows of one data set that have one value of a protected column."""

    column: str
    group: Label
    rows: int
    changed_decisions: int
    share: Estimate
    """The share of its rows that those are, with an interval at the options' `confidence`."""
    decisions: list[tuple[float, float]]
    """Its own shares, for each of the result's `decisions`."""


class InputDrift(Struct):
    """A column's values in two data sets."""

    distance: float
    """The largest difference in the share of rows that are below a number, or have a category."""
    where: str
    """That number or category, with both shares."""
    changed: bool


class Change(Struct):
    """One raw column."""

    name: str
    changed: bool
    size: float
    """On one data set, the mean absolute difference of its contribution. On two, the larger of its
    input's distance and its contribution's shift, as a share of all contributions."""
    input: InputDrift | None = None
    """Null for one data set, and where only one of the models takes the column."""
    contribution: Shift
    """Its mean Shapley value."""
    importance: Shift
    """Its mean absolute Shapley value."""


class Dependence(Struct):
    """An edge whose Kendall tau differs beyond sampling noise."""

    source: str
    target: str
    values: tuple[float, float]


class Dependences(Struct):
    """CVT's edges on two data sets."""

    edges: int
    rows: int
    """Of each data set, as a seeded sample."""
    changed: int
    largest: list[Dependence]
    """Up to 25 of the changed ones."""


class CompareResult(Result):
    """What differs. The fields that every result has are about the first side."""

    task: Task
    same_model: bool
    same_data: bool
    changed: bool
    """Whether anything below is flagged, or any decision changed."""
    against: Result
    """Those fields for the other side."""
    changed_decisions: int | None
    """The rows that get another prediction; null for two data sets and for a regression."""
    switches: list[Switch]
    """Those of a classifier, the most frequent first."""
    decisions: list[Decision]
    groups: list[GroupChange]
    changes: list[Change]
    """One for each raw column: the changed ones first, and the largest first."""
    score_name: str
    """What the contributions are parts of."""
    shapley_rows: tuple[int, int]
    dependences: Dependences | None
    """For one model on two data sets."""
    notes: list[str]
    """What could not be compared."""
    options: CompareOptions

    def remarks(self) -> list[str]:
        own = super().remarks()
        other = [f"On the other side: {text}" for text in self.against.remarks() if text not in own]
        return [*self.notes, *own, *other]
