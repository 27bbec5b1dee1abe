"""The measures that auditors use: each group's outcomes, and the gaps between groups."""

from operator import sub, truediv

import numpy as np

from pellucid.arrays import Array
from pellucid.methods.fairness.bootstrap import Bootstrap, Draws
from pellucid.methods.fairness.protected import Protected
from pellucid.methods.fairness.result import Estimate, Gap, Gaps

_GAPS = {
    "parity_difference": ("selection_rate", sub),
    "impact_ratio": ("selection_rate", truediv),
    "equal_opportunity_difference": ("true_positive_rate", sub),
    "false_positive_difference": ("false_positive_rate", sub),
    "mean_difference": ("mean_prediction", sub),
    "error_difference": ("mean_error", sub),
}


class Outcomes:
    """The groups' measures. `favourable` is None for a regression, and `truth` without labels."""

    def __init__(
        self,
        protected: Protected,
        predicted: Array,
        truth: Array | None,
        favourable: int | None,
        bootstrap: Bootstrap,
    ) -> None:
        self._protected, self._bootstrap = protected, bootstrap
        if favourable is None:
            self._measures = {"mean_prediction": self._means(predicted)}
            if truth is not None:
                self._measures["mean_error"] = self._means(predicted - truth)
        else:
            chosen = predicted == favourable
            self._measures = {"selection_rate": self._rates(chosen, protected.known)}
            if truth is not None:
                self._measures["true_positive_rate"] = self._rates(chosen, truth == favourable)
                self._measures["false_positive_rate"] = self._rates(chosen, truth != favourable)

    def of(self, group: int) -> dict[str, Estimate | None]:
        """Fields of a `ProtectedGroup`."""
        return {name: by_group[group].estimate() for name, by_group in self._measures.items()}

    def gaps(self, group: int, reference: int) -> Gaps:
        return Gaps(**{name: self._gap(name, group, reference) for name in self._gap_names})

    def widest(self) -> Gaps:
        gaps = {}
        for name in self._gap_names:
            values = np.array([draws.value for draws in self._measures[_GAPS[name][0]]])
            order = np.argsort(values, kind="stable")[: np.isfinite(values).sum()]
            gaps[name] = self._gap(name, order[0], order[-1]) if len(order) > 1 else None
        return Gaps(**gaps)

    @property
    def _gap_names(self) -> list[str]:
        return [name for name, (measure, _) in _GAPS.items() if measure in self._measures]

    def _gap(self, name: str, group: int, reference: int) -> Gap | None:
        measure, compare = _GAPS[name]
        by_group, labels = self._measures[measure], self._protected.labels
        if (estimate := compare(by_group[group], by_group[reference]).estimate()) is None:
            return None
        return Gap(**dict(estimate), group=labels[group], reference=labels[reference])

    def _rates(self, chosen: Array, among: Array) -> list[Draws]:
        tally = self._protected.tally
        return self._bootstrap.shares(tally(chosen & among), tally(among))

    def _means(self, values: Array) -> list[Draws]:
        codes, groups = self._protected.codes, range(len(self._protected.labels))
        return [self._bootstrap.mean(values[codes == code]) for code in groups]
