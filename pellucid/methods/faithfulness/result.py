"""What the faithfulness audit reports. A measure that is undefined is null."""

from typing import Literal

from pellucid.methods.audit.yardstick import CheckedResult
from pellucid.methods.faithfulness.options import FaithfulnessOptions, Method
from pellucid.structs import Struct, Vector


class Ranking(Struct):
    """One order of the features, and its flipping curve."""

    method: Method
    importance: Vector | None = None
    """For each of `groups`, in the method's own units. Null for "random"."""
    order: list[str] | None = None
    """`groups`, the most important first. Null for "random"."""
    rows: int | None = None
    """How many rows the ranking comes from: all, or a seeded sample for Shapley and the forest."""
    curve: Vector | None = None
    """The score at each of `removed`; for "random", the mean over the orders. Null if the scored
    rows all have the same outcome."""
    area: float | None = None
    """Under the curve, against the share of features removed. Lower is more faithful."""
    beats_random: float | None = None
    """The share of the random orders whose area is larger."""
    shapley_spearman: float | None = None
    """Between its importance and the mean absolute Shapley values."""
    shapley_lead: float | None = None
    """Its area's lead over chance, as a share of the Shapley ranking's: 1 is as faithful, and 0 is
    no better than chance. Null without "random", or if the Shapley ranking has no lead."""
    low: Vector | None = None
    """For "random": the lowest score of any order, at each of `removed`."""
    high: Vector | None = None
    areas: Vector | None = None
    """For "random": the area of each order."""


class RankAgreement(Struct):
    """How alike two methods rank the features. Null if either gives them all one value."""

    first: Method
    second: Method
    spearman: float | None
    kendall: float | None


class FaithfulnessResult(CheckedResult):
    """How fast the model's score falls as features are replaced by their mean, in ranked order."""

    groups: list[str]
    """What is ranked and removed: the features, with the one-hot columns of a category as one."""
    metric: Literal["kappa", "r2"]
    against: Literal["labels", "predictions"]
    scored_rows: int
    """How many rows the curves are scored on. If fewer than `rows`, they are a seeded sample."""
    removed: list[int]
    """How many of `groups` are gone at each point of a curve, from none to all."""
    rankings: list[Ranking]
    agreement: list[RankAgreement]
    notes: list[str]
    """What to bear in mind when reading these figures."""
    options: FaithfulnessOptions
