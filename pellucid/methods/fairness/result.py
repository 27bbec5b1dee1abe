"""What the fairness audit reports. A measure that is undefined, or does not apply, is null."""

from typing import Literal, Self

from pydantic import model_validator

from pellucid.methods.audit.base import AuditResult
from pellucid.methods.fairness.options import FairnessOptions
from pellucid.structs import Label, Struct, Vector

FOUR_FIFTHS = 0.8


class Estimate(Struct):
    """A measure with its interval. An end that is unbounded is null."""

    value: float
    low: float | None
    high: float | None


class Gap(Estimate):
    """A measure of `group` minus that of `reference`; for a ratio, divided by it."""

    group: Label
    reference: Label


class Gaps(Struct):
    """How two groups' outcomes differ."""

    parity_difference: Gap | None = None
    """Of selection rates."""
    impact_ratio: Gap | None = None
    """Of selection rates. The four-fifths rule looks for a ratio under 0.8."""
    equal_opportunity_difference: Gap | None = None
    """Of true positive rates."""
    false_positive_difference: Gap | None = None
    """Of false positive rates."""
    mean_difference: Gap | None = None
    """Of a regression's mean predictions."""
    error_difference: Gap | None = None
    """Of a regression's mean errors."""


class Swap(Struct):
    """What happens to a group's rows when they are given the reference group's value."""

    gained: int | None = None
    """How many come to get the favourable class."""
    lost: int | None = None
    """How many no longer get it."""
    mean_change: float | None = None
    """For a regression: the new prediction minus the old."""


class CalibrationBin(Struct):
    """A group's rows whose probability of a favourable class lies in one tenth of 0 to 1."""

    rows: int
    predicted: float
    """Their mean probability."""
    observed: Estimate
    """The share of them whose label is favourable."""


class Sweep(Struct):
    """The outcomes at other thresholds. Each gap sets the lowest group against the highest."""

    thresholds: list[float]
    """Values of the option `threshold`. Every other list has an entry for each."""
    selection_rate: list[float | None]
    group_selection_rates: list[list[float | None]]
    """[groups][thresholds]"""
    impact_ratio: list[float | None]
    parity_difference: list[float | None]
    accuracy: list[float | None] | None = None
    """This and the next two need a `label`."""
    equal_opportunity_difference: list[float | None] | None = None
    false_positive_difference: list[float | None] | None = None


class Carrier(Struct):
    """A raw column's Shapley value in the gap between two groups."""

    name: str
    contribution: float
    error: float
    """Its standard error, from the pairs of rows that were drawn."""


class ScoreGap(Struct):
    """A group's mean score minus the reference group's, shared out among the columns."""

    score: str
    """The "probability" of a favourable class, else the model's "score" towards it, or a
    regression's "prediction"."""
    difference: float
    columns: list[Carrier]
    """The largest first. Their contributions sum to `difference`."""


class ProtectedGroup(Struct):
    """The rows that share a value, or a range of values, of a protected column."""

    label: Label
    rows: int
    decisions: list[int] | None = None
    """For each class, how many rows the network gives it."""
    composition_decisions: list[int] | None = None
    """For each class, how many rows the protected feature's composition alone would give it."""
    undecided: int | None = None
    """The rows in which that composition favours no one class, as when the feature is 0."""
    mean_composition: float | None = None
    """The feature's part in the favourable class's neuron, or in a regression's."""
    selection_rate: Estimate | None = None
    """The share of rows that get the favourable class."""
    true_positive_rate: Estimate | None = None
    """The same among the rows whose label is the favourable class."""
    false_positive_rate: Estimate | None = None
    """The same among the other rows."""
    mean_prediction: Estimate | None = None
    """For a regression."""
    mean_error: Estimate | None = None
    """For a regression: the prediction minus the label."""
    calibration_error: Estimate | None = None
    """The model's probability of a favourable class, minus the share that has such a label."""
    calibration: list[CalibrationBin] | None = None
    gaps: Gaps | None = None
    """Against the reference group; null for that group itself."""
    score_gap: ScoreGap | None = None
    """For the five groups whose mean score is furthest from the reference group's."""
    swap: Swap | None = None
    """Null for the reference group, and when the model does not take the column."""


class Flips(Struct):
    """What changes when only the protected value does: to each other group's in turn."""

    values: list[Label]
    """The value that stands for each group: its own, or the median of a range."""
    rows: int | None = None
    """How many rows get another class with at least one of them."""
    share: Estimate | None = None
    mean_change: Estimate | None = None
    """For a regression: the mean of each row's largest change, without its sign."""


class Correlation(Struct):
    """A numeric feature's value against its composition, in the rows predicted as one class."""

    label: Label | None
    """The class; null for a regression."""
    rows: int
    r: float | None
    """Pearson's r."""


class Points(Struct):
    """A seeded sample of at most 1,000 rows, for a plot of value against composition."""

    values: Vector
    compositions: Vector
    """In the neuron of the row's predicted class."""
    classes: list[int]
    """That class, as an index; 0 for a regression."""


class Agreement(Struct):
    """Between the network's decisions and those of the protected feature's composition alone."""

    kappa: float | None
    """Cohen's kappa over the rows that the composition decides."""
    decided: int
    agreed: int
    """How many of the decided rows get the same class from both."""
    undecided: int
    kappa_all_rows: float | None
    """Over all rows, with "undecided" as an answer that never agrees."""


class ProtectedLayer(Struct):
    """A protected column in the neurons of one hidden layer."""

    name: str
    importance: Vector | None
    """[width]: the feature's mean absolute composition; null if the model does not take it."""
    composition: Vector | None
    """[width]: the same with its sign."""
    carriers: list[int]
    """Up to five neurons with the largest `importance`, leaving out those that never fire."""
    dependence: list[float | None]
    """[width]: how far a neuron's activation depends on the group, from 0 to 1."""
    proxies: list[int]
    """Up to five neurons with the largest `dependence`."""


class Proxy(Struct):
    """Another input of the model."""

    name: str
    dependence: float | None
    """From 0 to 1: how far it depends on the group, beyond chance. Null if it is constant."""
    measure: Literal["correlation ratio", "Cramér's V"]


class ProtectedColumn(Struct):
    """The audit of one protected column."""

    name: str
    kind: Literal["categorical", "numeric"]
    """A numeric column's groups are ranges between `cuts`."""
    in_model: bool
    features: list[str]
    """The features that the model makes of it."""
    cuts: list[float] | None
    reference: Label
    defaulted: list[Literal["cuts", "reference"]]
    """Which of the two the audit chose itself."""
    missing_rows: int
    """The rows with no value in this column, which are in no group and in no measure."""
    groups: list[ProtectedGroup]
    widest: Gaps
    """For each measure, the lowest group against the highest. Its interval is of the widest gap
    that there truly is, between any two groups."""
    clearest: Gap | None = None
    """The impact ratio whose interval, corrected for the number of pairs, ends lowest."""
    verdict: Literal["below", "not below", "open"] | None = None
    """Where the widest impact ratio's interval lies against four-fifths. Null for a regression,
    and when all rows or none get a favourable class."""
    sweep: Sweep | None = None
    """For two classes."""
    flips: Flips | None
    importance: float | None = None
    """The feature's mean absolute composition in the neuron of the predicted class."""
    correlations: list[Correlation] | None = None
    """For a column that the model takes as a number."""
    points: Points | None = None
    agreement: Agreement | None = None
    layers: list[ProtectedLayer]
    proxies: list[Proxy]
    """The model's other inputs, the most dependent first."""
    notes: list[str]
    """What to bear in mind when reading these figures."""

    @model_validator(mode="after")
    def _judge(self) -> Self:
        if (ratio := self.widest.impact_ratio) is not None and self.selects_some:
            below = ratio.high is not None and ratio.high < FOUR_FIFTHS
            clear = ratio.low is not None and ratio.low >= FOUR_FIFTHS
            self.verdict = "below" if below else "not below" if clear else "open"
        return self

    @property
    def selects_some(self) -> bool:
        """Whether some rows get a favourable class and some do not."""
        rates = {group.selection_rate.value for group in self.groups if group.selection_rate}
        return rates not in ({0}, {1})


class FairnessResult(AuditResult):
    """How the decisions, and the network's insides, differ between protected groups."""

    favourable: Label | list[Label] | None
    """The class, or classes, that the rates count; null for a regression."""
    defaulted: list[Literal["favourable"]] = []  # noqa: RUF012
    """Holds "favourable" only in a result from version 0.1, which chose that class itself."""
    intervals: Literal["score", "bootstrap"] = "bootstrap"
    """How the intervals were made; by the bootstrap only in a result from version 0.1."""
    protected: list[ProtectedColumn]
    options: FairnessOptions
