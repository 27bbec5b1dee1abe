"""The measures that auditors use: each group's outcomes, and the gaps between groups."""

from dataclasses import dataclass

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.analysis import Part
from pellucid.methods.fairness.intervals import Bounds, Means, difference, ratio
from pellucid.methods.fairness.protected import Protected
from pellucid.methods.fairness.result import Estimate, Gap, Gaps

_GAPS = {
    "parity_difference": ("selection_rate", difference),
    "impact_ratio": ("selection_rate", ratio),
    "equal_opportunity_difference": ("true_positive_rate", difference),
    "false_positive_difference": ("false_positive_rate", difference),
    "mean_difference": ("mean_prediction", difference),
    "error_difference": ("mean_error", difference),
}


@dataclass(frozen=True, eq=False)
class Decisions:
    """What the model gave each row, and what the data says of it."""

    predicted: Array
    truth: Array | None
    weights: Floats
    favourable: Array | None
    """Whether each class is; None for a regression."""
    scores: Part
    """What the `Survey` read of the model's scores."""

    @property
    def chance(self) -> Floats | None:
        """The model's probability of a favourable class, if it gives one."""
        return self.scores.get("probability")


class Outcomes:
    """The measures of one protected column's groups."""

    def __init__(self, protected: Protected, decisions: Decisions, confidence: float) -> None:
        self._labels, self._confidence = protected.labels, confidence
        predicted, truth, weights = decisions.predicted, decisions.truth, decisions.weights
        if (favourable := decisions.favourable) is None:
            measures = {"mean_prediction": (predicted, weights)}
            if truth is not None:
                measures["mean_error"] = predicted - truth, weights
        else:
            chosen = favourable[predicted]
            measures = {"selection_rate": (chosen, weights)}
            if truth is not None:
                measures["true_positive_rate"] = chosen, weights * favourable[truth]
                measures["false_positive_rate"] = chosen, weights * ~favourable[truth]
                if decisions.chance is not None:
                    measures["calibration_error"] = decisions.chance - favourable[truth], weights
        self._means: dict[str, Means] = {k: protected.means(*pair) for k, pair in measures.items()}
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
