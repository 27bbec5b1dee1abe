"""The measures that auditors use: each group's outcomes, and the gaps between groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.analysis import Part
from pellucid.methods.fairness.intervals import Bounds, Means, difference, ratio
from pellucid.methods.fairness.result import Estimate, Gap, Gaps
from pellucid.structs import Label

_GAPS = {
    "parity_difference": ("selection_rate", difference),
    "impact_ratio": ("selection_rate", ratio),
    "equal_opportunity_difference": ("true_positive_rate", difference),
    "false_positive_difference": ("false_positive_rate", difference),
    "mean_difference": ("mean_prediction", difference),
    "error_difference": ("mean_error", difference),
}
_MEASURES = dict.fromkeys([*(measure for measure, _ in _GAPS.values()), "calibration_error"])


@dataclass(frozen=True, eq=False)
class Decisions:
    """What the model gave each row, and what the data says of it."""

    predicted: Array
    truth: Array | None
    weights: Floats
    favourable: Array | None
    """Whether each class is; None for a regression."""
    chance: Floats | None = None
    """The model's probability of a favourable class, if it gives one."""

    @cached_property
    def classes(self) -> Indices:
        """A regression has one."""
        return np.zeros(len(self.predicted), np.intp) if self.favourable is None else self.predicted

    @property
    def width(self) -> int:
        """How many `classes` there are."""
        return 1 if self.favourable is None else len(self.favourable)

    @cached_property
    def deserves(self) -> Array | None:
        """Whether each row's label is favourable."""
        return (
            None if self.truth is None or self.favourable is None else self.favourable[self.truth]
        )

    def tally(self, codes: Indices, groups: int) -> dict[str, Array]:
        """What `Outcomes` needs of these rows."""
        predicted, truth, weights = self.predicted, self.truth, self.weights
        if (favourable := self.favourable) is None:
            measures = {"mean_prediction": (predicted, weights)}
            if truth is not None:
                measures["mean_error"] = predicted - truth, weights
        else:
            chosen = favourable[predicted]
            measures = {"selection_rate": (chosen, weights)}
            if (deserves := self.deserves) is not None:
                measures["true_positive_rate"] = chosen, weights * deserves
                measures["false_positive_rate"] = chosen, weights * ~deserves
                if self.chance is not None:
                    measures["calibration_error"] = self.chance - deserves, weights
        tally: dict[str, Array] = {}
        for name, (values, own) in measures.items():
            tally |= Means.tally(name, values, codes, groups, own)
        return tally


class Outcomes:
    """The measures of one protected column's groups, from `Decisions.tally`."""

    def __init__(self, labels: Sequence[Label], found: Part, confidence: float) -> None:
        self._labels, self._confidence = labels, confidence
        measures = [name for name in _MEASURES if f"sum {name}" in found]
        self._means = {name: Means.found(found, name) for name in measures}
        self._bounds = {name: means.bounds(confidence) for name, means in self._means.items()}
        self._gap_names = [name for name, (measure, _) in _GAPS.items() if measure in measures]

    def of(self, group: int) -> dict[str, Estimate | None]:
        """Fields of a `ProtectedGroup`."""
        return {name: bounds.estimate(group) for name, bounds in self._bounds.items()}

    def gaps(self, group: int, reference: int) -> Gaps:
        gaps = {}
        for name in self._gap_names:
            measure, compare = _GAPS[name]
            gap = compare(*map(self._bounds[measure].at, (group, reference)))
            gaps[name] = self._gap(gap, group, reference)
        return Gaps(**gaps)

    def widest(self) -> Gaps:
        """The intervals hold whichever pair is truly furthest apart."""
        gaps = {}
        for name in self._gap_names:
            values = self._means[_GAPS[name][0]].value
            order = np.argsort(values, kind="stable")[: np.isfinite(values).sum()]
            if len(order) > 1:
                pairs, groups = self._all_pairs(name)
                own = pairs.value[(groups == (order[0], order[-1])).all(axis=1)][0]
                gap = Bounds(own, pairs.low.min(), pairs.high.min())
                gaps[name] = self._gap(gap, order[0], order[-1])
        return Gaps(**gaps)

    def clearest(self) -> Gap | None:
        """The impact ratio whose interval ends lowest."""
        if "impact_ratio" not in self._gap_names:
            return None
        pairs, groups = self._all_pairs("impact_ratio")
        if not len(groups):
            return None
        lowest = pairs.high.argmin()
        return self._gap(pairs.at(lowest), *groups[lowest])

    def _all_pairs(self, name: str) -> tuple[Bounds, Array]:
        """The gaps of [pairs, 2] groups, with intervals that all hold at once (Bonferroni)."""
        measure, compare = _GAPS[name]
        known = np.isfinite(self._means[measure].value)
        groups = np.argwhere(np.outer(known, known) & ~np.eye(len(known), dtype=bool))
        bounds = self._means[measure].bounds(1 - (1 - self._confidence) / max(len(groups) / 2, 1))
        return compare(*map(bounds.at, groups.T)), groups

    def _gap(self, gap: Bounds, group: int, reference: int) -> Gap | None:
        if (estimate := gap.estimate(())) is None:
            return None
        return Gap(**dict(estimate), group=self._labels[group], reference=self._labels[reference])
