"""From what the passes found about one protected column to its part of the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pellucid.arrays import Array, Indices
from pellucid.methods.audit.statistics import kappa, pearson
from pellucid.methods.fairness.bootstrap import Bootstrap
from pellucid.methods.fairness.flips import Counterfactuals
from pellucid.methods.fairness.inside import UNDECIDED, Inside, Readings
from pellucid.methods.fairness.options import FairnessOptions
from pellucid.methods.fairness.outcomes import Outcomes
from pellucid.methods.fairness.protected import Protected
from pellucid.methods.fairness.proxies import correlation_ratios, find_proxies
from pellucid.methods.fairness.result import (
    Agreement,
    Correlation,
    Flips,
    Points,
    ProtectedColumn,
    ProtectedGroup,
    ProtectedLayer,
    Swap,
)
from pellucid.methods.passes import sample
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.phrases import count, listing

_POINTS = 1000
_LISTED_NEURONS = 5
_SMALL_GROUP = 30


@dataclass(frozen=True, eq=False)
class ColumnReport:
    """`favourable` is None for a regression, and `flipped` if the model lacks the column."""

    network: Network
    head: Head
    rows: Rows
    options: FairnessOptions
    protected: Protected
    reference: int
    favourable: int | None
    truth: Array | None
    inside: Inside
    flipped: Counterfactuals | None

    def build(self, defaulted: list[Literal["cuts", "reference"]]) -> ProtectedColumn:
        protected, bootstrap = self.protected, Bootstrap(self.options)
        predicted = self.inside.predicted
        outcomes = Outcomes(protected, predicted, self.truth, self.favourable, bootstrap)
        ratios = correlation_ratios(protected, self.inside.moments[protected])
        groups = [self._group(code, outcomes) for code in range(len(protected.labels))]
        return ProtectedColumn(
            name=protected.name,
            kind="categorical" if protected.cuts is None else "numeric",
            in_model=bool(protected.columns),
            features=[self.network.features[feature] for feature in protected.features],
            cuts=protected.cuts,
            reference=protected.labels[self.reference],
            defaulted=defaulted,
            missing_rows=int((~protected.known).sum()),
            groups=groups,
            widest=outcomes.widest(),
            flips=self._flips(bootstrap),
            **self._compositions(),
            layers=self._layers(ratios[len(self.network.wires) :]),
            proxies=find_proxies(self.network, self.rows, protected, ratios),
            notes=_notes(groups),
        )

    @property
    def _readings(self) -> Readings | None:
        return self.inside.readings.get(self.protected)

    def _group(self, code: int, outcomes: Outcomes) -> ProtectedGroup:
        members = np.flatnonzero(self.protected.codes == code)
        fields: dict[str, Any] = outcomes.of(code)
        if readings := self._readings:
            fields["mean_composition"] = readings.favourable[members].mean(dtype=float)
        if classes := len(self.head.classes or ()):
            fields["decisions"] = _counts(self.inside.predicted[members], classes)
        if classes and readings:
            undecided, *decided = _counts(readings.decisions[members] - UNDECIDED, classes + 1)
            fields |= {"composition_decisions": decided, "undecided": undecided}
        if code != self.reference:
            fields |= {"gaps": outcomes.gaps(code, self.reference), "swap": self._swap(members)}
        return ProtectedGroup(label=self.protected.labels[code], rows=len(members), **fields)

    def _swap(self, members: Indices) -> Swap | None:
        if self.flipped is None:
            return None
        before, after = self.inside.predicted[members], self.flipped.as_reference[members]
        if self.favourable is None:
            return Swap(mean_change=(after - before).mean())
        had, has = before == self.favourable, after == self.favourable
        return Swap(gained=int((has & ~had).sum()), lost=int((had & ~has).sum()))

    def _flips(self, bootstrap: Bootstrap) -> Flips | None:
        if self.flipped is None:
            return None
        values, change = self.protected.values, self.flipped.change[self.protected.known]
        if self.favourable is None:
            return Flips(values=values, mean_change=bootstrap.mean(change).estimate())
        rows = int(np.count_nonzero(change))
        return Flips(values=values, rows=rows, share=bootstrap.share(rows, len(change)).estimate())

    def _compositions(self) -> dict[str, Any]:
        """The FCP paper's measures, for a column that the model takes."""
        if (readings := self._readings) is None:
            return {}
        known, labels = self.protected.known, self.head.classes or [None]
        parts = readings.predicted[known]
        fields: dict[str, Any] = {"importance": np.abs(parts).mean(dtype=float)}
        if self.head.classes is None:
            classes = np.zeros(len(parts), np.intp)
        else:
            classes = self.inside.predicted[known]
            fields["agreement"] = _agreement(classes, readings.decisions[known])
        if self.protected.numbers is not None:
            numbers = self.protected.numbers[known]
            fields["correlations"] = [
                Correlation(label=label, rows=int(own.sum()), r=pearson(numbers[own], parts[own]))
                for index, label in enumerate(labels)
                for own in [classes == index]
            ]
            shown = sample(len(parts), _POINTS, self.options.seed)
            fields["points"] = Points(
                values=numbers[shown], compositions=parts[shown], classes=classes[shown].tolist()
            )
        return fields

    def _layers(self, ratios: list[float | None]) -> list[ProtectedLayer]:
        carried, rows = self.inside.carried.get(self.protected), self.protected.known.sum()
        layers, start = [], 0
        for layer in self.network.layers[1:-1]:
            neurons = slice(start, start := start + layer.width)
            signed, absolute, carriers = None, None, []
            if carried is not None:
                signed, absolute, firing = carried[:, neurons] / rows
                carriers = _largest((absolute * (firing > 0)).tolist())
            layers.append(
                ProtectedLayer(
                    name=layer.name,
                    importance=absolute,
                    composition=signed,
                    carriers=carriers,
                    dependence=ratios[neurons],
                    proxies=_largest(ratios[neurons]),
                )
            )
        return layers


def _counts(codes: Indices, length: int) -> list[int]:
    counts: list[int] = np.bincount(codes, minlength=length).tolist()
    return counts


def _agreement(by_network: Indices, by_composition: Indices) -> Agreement:
    decided = by_composition != UNDECIDED
    return Agreement(
        kappa=kappa(by_network[decided], by_composition[decided]),
        decided=int(decided.sum()),
        agreed=int((by_network == by_composition).sum()),
        undecided=int((~decided).sum()),
        kappa_all_rows=kappa(by_network - UNDECIDED, by_composition - UNDECIDED),
    )


def _largest(values: Sequence[float | None]) -> list[int]:
    positive = sorted((-value, index) for index, value in enumerate(values) if value)
    return [index for _, index in positive[:_LISTED_NEURONS]]


def _notes(groups: list[ProtectedGroup]) -> list[str]:
    notes = []
    if small := [group.label for group in groups if group.rows < _SMALL_GROUP]:
        notes.append(
            f"Fewer than {_SMALL_GROUP} rows stand behind {listing(small)}. A bootstrap interval "
            "from so few rows is often too narrow."
        )
    if silent := [group.label for group in groups if group.undecided == group.rows]:
        rows = sum(group.rows for group in groups if group.undecided == group.rows)
        notes.append(
            f"The composition favours no class in {listing(silent)} ({count(rows, 'row')}), as "
            "happens when a feature enters the network as 0. That does not show that the column "
            "has no effect: see the flips."
        )
    return notes
