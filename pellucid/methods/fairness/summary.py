"""From what the passes found about one protected column to its part of the result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from pellucid.arrays import Array, Indices
from pellucid.methods.analysis import Part
from pellucid.methods.audit.statistics import kappa_of_counts
from pellucid.methods.fairness.carriers import MOST_GROUPS, split_gap, spread
from pellucid.methods.fairness.intervals import Means
from pellucid.methods.fairness.ledger import POINTS, Ledger
from pellucid.methods.fairness.options import FairnessOptions, name_of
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
    ScoreGap,
    Swap,
    Sweep,
)
from pellucid.methods.fairness.scores import calibrate, sweep_threshold
from pellucid.methods.fairness.tallies import unpack
from pellucid.methods.passes import sample
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.phrases import count, listing, show

_LISTED_NEURONS = 5


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """`found` is what the `Ledger` has of the column."""

    network: Network
    head: Head
    favourable: Array | None
    options: FairnessOptions
    ledger: Ledger
    entry: str | list[str]
    """What the options call it."""
    protected: Protected
    found: Part

    def build(self) -> ProtectedColumn:
        protected, confidence = self.protected, self.options.confidence
        outcomes = Outcomes(protected.labels, self.found, confidence)
        ratios = correlation_ratios(self._sizes, self.found["sum activations"])
        groups = [self._group(code, outcomes) for code in range(len(protected.labels))]
        for code, gap in self._score_gaps():
            groups[code].score_gap = gap
        return ProtectedColumn(
            name=protected.name,
            kind="categorical" if protected.cuts is None else "numeric",
            in_model=bool(protected.columns),
            features=[self.network.features[feature] for feature in protected.features],
            cuts=protected.cuts,
            reference=protected.labels[self._reference],
            defaulted=self._defaulted(),
            missing_rows=self.found["sum decisions"][-1].sum(),
            groups=groups,
            widest=outcomes.widest(),
            clearest=outcomes.clearest(),
            sweep=self._sweep(),
            flips=self._flips(),
            **self._compositions(),
            layers=self._layers(ratios[len(self.network.wires) :]),
            proxies=find_proxies(self.network, protected, self._sizes, self.found, ratios),
            notes=self._partner_notes() + _notes(groups),
        )

    @cached_property
    def _sizes(self) -> Indices:
        return np.asarray(self.found["sum decisions"][:-1].sum(axis=1))

    @cached_property
    def _reference(self) -> int:
        allowed = self.protected.references
        return int((self._sizes if allowed is None else self._sizes * allowed).argmax())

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
        rows, found = self._sizes[code], self.found
        fields: dict[str, Any] = outcomes.of(code)
        fields["calibration"] = calibrate(found, code, self.options.confidence)
        if self.protected.features:
            fields["mean_composition"] = found["sum compositions"][0, code] / rows
        if self.head.classes:
            fields["decisions"] = found["sum decisions"][code].tolist()
        if self.head.classes and self.protected.features:
            undecided, *decided = found["sum decided"][code].tolist()
            fields |= {"composition_decisions": decided, "undecided": undecided}
        if code != self._reference:
            fields |= {"gaps": outcomes.gaps(code, self._reference), "swap": self._swap(code)}
        return ProtectedGroup(label=self.protected.labels[code], rows=rows, **fields)

    def _sweep(self) -> Sweep | None:
        if self.favourable is None or (table := self.found.get("sum steps")) is None:
            return None
        thresholds, labelled = self.found["distinct thresholds"], self.options.label is not None
        return sweep_threshold(thresholds, table, self.favourable[0], labelled)

    def _score_gaps(self) -> Iterator[tuple[int, ScoreGap]]:
        totals, sums = self.found["sum scores"]
        codes, scores, weights = self.found["drawn"].T
        means = sums / np.where(np.isin(np.arange(len(totals)), codes), totals, np.nan)
        gaps = means - means[self._reference]
        furthest = np.argsort(-np.abs(gaps), kind="stable")[: np.isfinite(gaps).sum()].tolist()
        if not (shown := [code for code in furthest if code != self._reference][:MOST_GROUPS]):
            return
        drawn = [
            spread(np.flatnonzero(codes == code), scores, weights, self.ledger.pairs)
            for code in (self._reference, *shown)
        ]
        values = self.ledger.values(self.found, np.concatenate(drawn))
        reference, *others = np.split(values, len(drawn))
        model = self.network, self.head, self.favourable
        for code, own in zip(shown, others, strict=True):
            yield code, split_gap(*model, own, reference, gaps[code], self.options.seed)

    def _swap(self, code: int) -> Swap | None:
        if not self.protected.columns:
            return None
        moves = self.found["sum swaps"][:, self._reference, code]
        if self.head.classes:
            return Swap(gained=int(moves[0]), lost=int(moves[1]))
        weight = self.found["sum scores"][0, code]
        return Swap(mean_change=moves[0] / weight if weight else None)

    def _flips(self) -> Flips | None:
        if not self.protected.columns:
            return None
        values = self.protected.values
        estimate = Means.found(self.found, "flips").bounds(self.options.confidence).estimate(0)
        if self.head.classes is None:
            return Flips(values=values, mean_change=estimate)
        return Flips(values=values, rows=int(self.found["sum flipped"].sum()), share=estimate)

    def _compositions(self) -> dict[str, Any]:
        """The FCP paper's measures, for a column that the model takes."""
        if not self.protected.features:
            return {}
        found, labels = self.found, self.head.classes or [None]
        fields = {"importance": found["sum compositions"][1].sum() / self._sizes.sum()}
        if self.head.classes:
            fields["agreement"] = _agreement(found["sum agreement"], found["sum decided"])
        if self.protected.is_number:
            sizes, _, products = unpack(found["moments pairs"][0])
            fields["correlations"] = [
                Correlation(label=label, rows=int(rows), r=_pearson(own))
                for label, rows, own in zip(labels, sizes, products, strict=True)
            ]
            shown = sample(len(found["points"]), POINTS, self.options.seed)
            values, parts, classes = found["points"][shown].T
            fields["points"] = Points(
                values=values.copy(),
                compositions=parts.astype(self.network.circuit.dtype),
                classes=classes.astype(int).tolist(),
            )
        return fields

    def _layers(self, ratios: list[float | None]) -> list[ProtectedLayer]:
        carried, rows = self.found.get("sum carried"), self._sizes.sum()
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


def _agreement(verdicts: Indices, decided: Indices) -> Agreement:
    """`verdicts` has, by predicted class, the rows that are undecided, disagreed and agreed on."""
    undecided, disagreed, agreed = verdicts.sum(axis=0).tolist()
    rows, alone = agreed + disagreed, decided[:, 1:].sum(axis=0)
    return Agreement(
        kappa=kappa_of_counts(rows, agreed, verdicts[:, 1:].sum(axis=1), alone),
        decided=rows,
        agreed=agreed,
        undecided=undecided,
        kappa_all_rows=kappa_of_counts(rows + undecided, agreed, verdicts.sum(axis=1), alone),
    )


def _pearson(products: Array) -> float | None:
    spreads = np.sqrt(products.diagonal()).prod()
    return float(np.clip(products[0, 1] / spreads, -1, 1)) if 0 < spreads < np.inf else None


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
