"""Faithfulness as a job."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.errors import DataError
from pellucid.methods.analysis import Part, Progress, ignore_progress
from pellucid.methods.audit.base import Audit
from pellucid.methods.audit.labels import true_values
from pellucid.methods.audit.statistics import rank_agreement, varies
from pellucid.methods.cost import forward_seconds
from pellucid.methods.faithfulness import compare, rankings
from pellucid.methods.faithfulness.curves import Bench, prepare, removal_counts
from pellucid.methods.faithfulness.options import FaithfulnessOptions, Method
from pellucid.methods.faithfulness.result import FaithfulnessResult, RankAgreement, Ranking
from pellucid.methods.passes import sample
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.phrases import show

_RANKERS = {
    "fcp": rankings.by_fcp,
    "cvt": rankings.by_cvt,
    "lrp": rankings.by_lrp,
    "shap": compare.by_shap,
    "random_forest": compare.by_random_forest,
}
_POINT_SECONDS = 1e-4


class Faithfulness(Audit[FaithfulnessOptions, FaithfulnessResult]):
    """Feature flipping, in the order of each of some rankings."""

    kind = "faithfulness"
    options_type = FaithfulnessOptions
    result_type = FaithfulnessResult

    def __init__(
        self, network: Network, rows: Rows, options: FaithfulnessOptions, threads: int = 1
    ) -> None:
        super().__init__(network, rows, options, threads)
        if len(rows) < 2:
            raise DataError("A feature's mean is its own value in a single row. Give several rows.")
        self._truth = None if options.label is None else true_values(rows, options.label, self.head)
        if self._truth is not None and not varies(self._truth):
            raise DataError(
                f"Column {show(options.label)} has the same label in every row, so no score is "
                "defined against it.",
                column=options.label,
            )
        subject = rankings.Subject(self.network, self.head, rows, self._truth, options.seed)
        self._rankers: dict[Method, rankings.Ranker] = {
            method: _RANKERS[method](subject) for method in options.rankings if method != "random"
        }
        self._repeats = options.repeats if "random" in options.rankings else 0
        self._scored = sample(len(rows), options.max_rows, options.seed)
        self._removed = removal_counts(len(network.groups), options.steps)

    @property
    def seconds(self) -> float:
        return sum(self._costs)

    @property
    def cheaper(self) -> str:
        return "Use fewer rankings, 'repeats' or 'steps', a lower 'max_rows', or fewer rows."

    def finish(self, parts: Sequence[Part], progress: Progress) -> FaithfulnessResult:
        preparing, *pools, flipping = Pool(self.threads, progress).stages(self._costs)
        bench = prepare(
            self.network, self.head, self.rows.values, self._scored, self._truth, preparing
        )
        staged = zip(self._rankers.items(), pools, strict=True)
        importances = {method: ranker.rank(pool) for (method, ranker), pool in staged}
        flipped = self._flip(bench, importances, flipping) if bench.can_tell else {}
        result = FaithfulnessResult(
            **dict(self.describe(bench.predicted)),
            groups=[group.name for group in self.network.groups],
            metric="r2" if self.head.classes is None else "kappa",
            against="predictions" if self._truth is None else "labels",
            scored_rows=len(self._scored),
            removed=self._removed,
            rankings=[
                Ranking(method=m, **self._ranked(m, importances.get(m)), **flipped.get(m, {}))
                for m in self.options.rankings
            ],
            agreement=_agreement(importances),
            notes=self._notes(bench, importances),
            options=self.options,
        )
        progress(1.0)
        return result

    @property
    def _costs(self) -> list[float]:
        """Seconds for the means, for each ranking and for the curves."""
        forward = forward_seconds(self.network)
        points = (len(self._rankers) + self._repeats) * len(self._removed)
        return [
            len(self.rows) * forward,
            *(ranker.seconds for ranker in self._rankers.values()),
            points * (len(self._scored) * forward + _POINT_SECONDS),
        ]

    def _ranked(self, method: Method, importance: Floats | None) -> dict[str, Any]:
        if importance is None:
            return {}
        order = [self.network.groups[index].name for index in _order(importance)]
        return {"importance": importance, "order": order, "rows": self._rankers[method].rows}

    def _flip(
        self, bench: Bench, importances: Mapping[Method, Floats], pool: Pool
    ) -> dict[Method, dict[str, Any]]:
        """For each method, the fields of its `Ranking` that come from the curves."""
        groups, random = len(self.network.groups), np.random.default_rng(self.options.seed)
        shuffled = [random.permutation(groups) for _ in range(self._repeats)]
        curves = bench.curves([*map(_order, importances.values()), *shuffled], self._removed, pool)
        areas = np.asarray(np.trapezoid(curves, np.divide(self._removed, groups)))
        chance, chance_areas = curves[len(importances) :], areas[len(importances) :]
        fields: dict[Method, dict[str, Any]] = {
            method: {"curve": curve, "area": area}
            for method, curve, area in zip(importances, curves, areas, strict=False)
        }
        if shuffled:
            for own in fields.values():
                own["beats_random"] = (chance_areas > own["area"]).mean()
            fields["random"] = {
                "curve": chance.mean(axis=0),
                "area": chance_areas.mean(),
                "low": chance.min(axis=0),
                "high": chance.max(axis=0),
                "areas": chance_areas,
            }
        return fields

    def _notes(self, bench: Bench, importances: Mapping[Method, Floats]) -> list[str]:
        rows, notes = len(self.rows), []
        if not bench.can_tell:
            outcome = "label" if varies(bench.predicted) else "prediction"
            notes.append(f"Every scored row has the same {outcome}, so the curves are undefined.")
        if len(self._scored) < rows:
            notes.append(f"The curves are scored on {len(self._scored):,} of the {rows:,} rows.")
        for method, ranker in self._rankers.items():
            if ranker.rows < rows:
                notes.append(f"The '{method}' ranking uses {ranker.rows:,} of the {rows:,} rows.")
            if not varies(importances[method]):
                notes.append(f"'{method}' ranks all features alike, so their own order is used.")
        return notes


def _order(importance: Floats) -> Indices:
    return np.argsort(-importance, kind="stable")


def _agreement(importances: Mapping[Method, Floats]) -> list[RankAgreement]:
    return [
        RankAgreement(first=first, second=second, spearman=rho, kendall=tau)
        for (first, x), (second, y) in combinations(importances.items(), 2)
        for rho, tau in [rank_agreement(x, y)]
    ]


def faithfulness(
    network: Network, data: object, *, progress: Progress = ignore_progress, **options: object
) -> FaithfulnessResult:
    """Test feature rankings on a network, by taking its features away in their order.

    The options are those of `FaithfulnessOptions`.

    >>> result = pellucid.faithfulness(network, table, label="outcome")  # doctest: +SKIP
    >>> {ranking.method: ranking.area for ranking in result.rankings}  # doctest: +SKIP
    """
    return Faithfulness.of(network, data, **options).run(progress)
