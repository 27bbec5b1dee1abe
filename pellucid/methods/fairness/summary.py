"""From what the passes found about one protected column to its part of the result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.methods.analysis import Part
from pellucid.methods.audit.statistics import kappa, pearson
from pellucid.methods.fairness.carriers import MOST_GROUPS, plan, split_gap, spread
from pellucid.methods.fairness.intervals import Means
from pellucid.methods.fairness.options import FairnessOptions, name_of
from pellucid.methods.fairness.outcomes import Decisions, Outcomes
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
    ScoreGap,
    Swap,
)
from pellucid.methods.fairness.scores import calibrate, sweep_threshold
from pellucid.methods.fairness.survey import UNDECIDED
from pellucid.methods.passes import sample
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.phrases import count, listing, show

_POINTS = 1000
_LISTED_NEURONS = 5


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """`found` is what the `Survey` has of the column."""

    network: Network
    head: Head
    rows: Rows
    options: FairnessOptions
    decisions: Decisions
    entry: str | list[str]
    """What the options call it."""
    protected: Protected
    found: Part

    def build(self) -> ProtectedColumn:
        protected, confidence = self.protected, self.options.confidence
        outcomes = Outcomes(protected, self.decisions, confidence)
        ratios = correlation_ratios(protected, self.found["sum moments"])
        groups = [self._group(code, outcomes) for code in range(len(protected.labels))]
        for group, bins in zip(
            groups, calibrate(protected, self.decisions, confidence) or (), strict=False
        ):
            group.calibration = bins
        for code, gap in self._score_gaps():
            groups[code].score_gap = gap
        return ProtectedColumn(
            name=protected.name,
            kind="categorical" if protected.cuts is None else "numeric",
            in_model=bool(protected.columns),
            features=[self.network.features[feature] for feature in protected.features],
            cuts=protected.cuts,
            reference=protected.labels[self.protected.reference],
            defaulted=self._defaulted(),
            missing_rows=int((~protected.known).sum()),
            groups=groups,
            widest=outcomes.widest(),
            clearest=outcomes.clearest(),
            sweep=sweep_threshold(protected, self.decisions),
            flips=self._flips(),
            **self._compositions(),
            layers=self._layers(ratios[len(self.network.wires) :]),
            proxies=find_proxies(self.network, self.rows, protected, ratios),
            notes=self._partner_notes() + _notes(groups),
        )

    def _partner_notes(self) -> list[str]:
        members = [member for member, _ in self.protected.members] or [self.protected]
        return [
            f"{show(own.name)} is never set together with {listing(names)}, so the flips change "
            "them as one category."
            for own in members
            if (names := [self.network.column_names[column] for column in own.partners])
        ]

    def _defaulted(self) -> list[Literal["cuts", "reference"]]:
        names = [self.entry] if isinstance(self.entry, str) else self.entry
        members = [member for member, _ in self.protected.members] or [self.protected]
        defaulted: list[Literal["cuts", "reference"]] = []
        if any(
            m.cuts and not self.options.cuts_for(n) for n, m in zip(names, members, strict=True)
        ):
            defaulted.append("cuts")
        asked = [self.options.reference_for(name) for name in (name_of(names), *names)]
        if asked[0] is None and None in asked[1:]:
            defaulted.append("reference")
        return defaulted

    def _group(self, code: int, outcomes: Outcomes) -> ProtectedGroup:
        members, found = np.flatnonzero(self.protected.codes == code), self.found
        fields: dict[str, Any] = outcomes.of(code)
        if self.protected.features:
            fields["mean_composition"] = found["in favourable"][members].mean(dtype=float)
        if classes := len(self.head.classes or ()):
            fields["decisions"] = _counts(self.decisions.predicted[members], classes)
        if classes and self.protected.features:
            undecided, *decided = _counts(found["decided"][members] - UNDECIDED, classes + 1)
            fields |= {"composition_decisions": decided, "undecided": undecided}
        if code != self.protected.reference:
            fields |= {
                "gaps": outcomes.gaps(code, self.protected.reference),
                "swap": self._swap(members),
            }
        return ProtectedGroup(label=self.protected.labels[code], rows=len(members), **fields)

    def _score_gaps(self) -> Iterator[tuple[int, ScoreGap]]:
        protected, decisions = self.protected, self.decisions
        [scores] = (
            decisions.scores[k]
            for k in ("probability", "score", "prediction")
            if k in decisions.scores
        )
        means, pairs = protected.means(scores, decisions.weights).value, plan(self.network)[0]
        gaps = means - means[protected.reference]

        def rows_of(code: int) -> Floats:
            members = np.flatnonzero(protected.codes == code)
            return self.rows.values[spread(members, scores, decisions.weights, pairs)]

        furthest = np.argsort(-np.abs(gaps), kind="stable")[: np.isfinite(gaps).sum()].tolist()
        for code in [code for code in furthest if code != protected.reference][:MOST_GROUPS]:
            both = rows_of(code), rows_of(protected.reference)
            yield (
                code,
                split_gap(
                    self.network,
                    self.head,
                    decisions.favourable,
                    *both,
                    gaps[code],
                    self.options.seed,
                ),
            )

    def _swap(self, members: Indices) -> Swap | None:
        if not self.protected.columns:
            return None
        before, after = self.decisions.predicted[members], self.found["as reference"][members]
        if (favourable := self.decisions.favourable) is None:
            weights = self.decisions.weights[members]
            return Swap(
                mean_change=np.average(after - before, weights=weights) if weights.any() else None
            )
        had, has = favourable[before], favourable[after]
        return Swap(gained=int((has & ~had).sum()), lost=int((had & ~has).sum()))

    def _flips(self) -> Flips | None:
        if not self.protected.columns:
            return None
        values, known = self.protected.values, self.protected.known
        change = self.found["change"] if self.head.classes is None else self.found["change"] != 0
        means = Means.of(change, (~known).astype(np.intp), 1, self.decisions.weights)
        estimate = means.bounds(self.options.confidence).estimate(0)
        if self.head.classes is None:
            return Flips(values=values, mean_change=estimate)
        return Flips(values=values, rows=int(change[known].sum()), share=estimate)

    def _compositions(self) -> dict[str, Any]:
        """The FCP paper's measures, for a column that the model takes."""
        if not self.protected.features:
            return {}
        known, labels = self.protected.known, self.head.classes or [None]
        parts = self.found["in predicted"][known]
        fields: dict[str, Any] = {"importance": np.abs(parts).mean(dtype=float)}
        if self.head.classes is None:
            classes = np.zeros(len(parts), np.intp)
        else:
            classes = self.decisions.predicted[known]
            fields["agreement"] = _agreement(classes, self.found["decided"][known])
        if self.protected.numbers is not None:
            numbers = self.protected.numbers[known]
            fields["correlations"] = [
                Correlation(
                    label=label,
                    rows=int(own.sum()),
                    r=pearson(numbers[own], parts[own]),
                )
                for index, label in enumerate(labels)
                for own in [classes == index]
            ]
            shown = sample(len(parts), _POINTS, self.options.seed)
            fields["points"] = Points(
                values=numbers[shown], compositions=parts[shown], classes=classes[shown].tolist()
            )
        return fields

    def _layers(self, ratios: list[float | None]) -> list[ProtectedLayer]:
        carried, rows = self.found.get("sum carried"), self.protected.known.sum()
        layers = []
        for index, layer in enumerate(self.network.layers[1:-1], start=1):
            neurons = self.network.neurons_of(index)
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
    if silent := [group.label for group in groups if group.undecided == group.rows]:
        rows = sum(group.rows for group in groups if group.undecided == group.rows)
        notes.append(
            f"The composition favours no class in {listing(silent)} ({count(rows, 'row')}), as "
            "happens when a feature enters the network as 0. That does not show that the column "
            "has no effect: see the flips."
        )
    return notes
