"""Shapley values on a sample of the rows, which FCP and other rankings are measured against."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from pydantic import Field

from pellucid.arrays import Array, Floats, Indices
from pellucid.cpus import usable_cpus
from pellucid.errors import LimitError
from pellucid.methods.analysis import Analysis, AxisOptions, Part
from pellucid.methods.audit.base import AuditOptions, AuditResult
from pellucid.methods.audit.picks import Picks
from pellucid.methods.audit.statistics import spearman
from pellucid.methods.cost import fcp_seconds
from pellucid.methods.passes import compositions, sample, spans, sweep
from pellucid.methods.pool import Pool
from pellucid.methods.shapley import Explainer, ShapleyOptions, bind_reference
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.model.relabel import relabelled
from pellucid.phrases import count
from pellucid.structs import Struct, Vector

AnalysisT = TypeVar("AnalysisT", bound=Analysis[Any, Any])

_MOST_ROWS, _LEAST_ROWS, _BUDGET_SECONDS = 200, 10, 10.0
_REFERENCE_ROWS, _ERROR = 128, 0.1
"""Coarser than for one row's reasons, since the errors average out over the rows."""
_TIMES, _POINTS = 2, 0.04


class YardstickOptions(AuditOptions, AxisOptions):
    """What an audit that compares with Shapley values takes."""

    shapley_rows: int | None = Field(None, ge=0)
    """How many rows get Shapley values, as a seeded sample. By default 200, or as many as take
    about ten seconds on one core; none if that is under ten."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds everything that is drawn at random."""


class Disagreement(Struct):
    """A feature whose share of all importance differs at least twofold, and by four points."""

    name: str
    fcp: float
    shapley: float


class ShapleyCheck(Struct):
    """FCP against the Shapley values of each row's prediction, on the same sample of rows."""

    rows: int
    reference_rows: int
    importance: Vector
    """For each of `groups`, the mean absolute Shapley value."""
    spearman: float | None
    """Between that and FCP's importance."""
    same_top_feature: float | None
    """The share of rows in which FCP's largest feature has the largest Shapley value too, both
    without their sign. Null if no feature moves any row."""
    disagreements: list[Disagreement]
    """The largest first."""

    def remarks(self) -> list[str]:
        if self.same_top_feature is None:
            return []
        rho = (
            "" if self.spearman is None else f" The two rankings have a rho of {self.spearman:.2f}."
        )
        return [
            f"FCP's top feature is a row's main cause, by its Shapley values, in "
            f"{self.same_top_feature:.0%} of {count(self.rows, 'row')}.{rho}"
        ]


class CheckedResult(AuditResult):
    """What an audit that compares with Shapley values reports."""

    shapley: ShapleyCheck | None = None
    """What moves the predictions, beside what their neurons are made of."""

    def remarks(self) -> list[str]:
        skipped = "There are no Shapley values to compare with. Ask for some with 'shapley_rows'."
        return [*(self.shapley.remarks() if self.shapley else [skipped]), *super().remarks()]


def with_reference(network: Network, data: object) -> Network:
    return network if data is None else replace(network, reference=bind_reference(network, data))


def against(
    kind: type[AnalysisT], network: Network, data: object, reference: object, **options: object
) -> AnalysisT:
    """`Analysis.of`, with reference rows that are matched to the data's names."""
    chosen = kind.options_type.of(**options)
    rows = kind.bind(network, data, chosen)
    return kind(with_reference(relabelled(network, rows), reference), rows, chosen, usable_cpus())


class Yardstick:
    """The reference rows are the model's, or else the data."""

    def __init__(self, network: Network, head: Head, rows: Rows, options: YardstickOptions) -> None:
        self._network, self._head, self._rows = network, head, rows
        self._chosen: Indices = np.arange(0)
        self._checked: ShapleyCheck | None = None
        self.seconds, asked = 0.0, options.shapley_rows
        reference = network.reference or rows
        if asked == 0 or len(reference) < 2:
            return
        self._typical = sample(len(reference), _REFERENCE_ROWS, options.seed + 1)
        self._options = ShapleyOptions(
            head=head.name, threshold=options.threshold, error=_ERROR, seed=options.seed
        )
        with suppress(*[LimitError] * (asked is None)):
            draft = self._explainer(np.zeros((len(self._typical), len(rows.columns))))
            self._row_seconds = draft.seconds + fcp_seconds(network)
            wanted = asked or min(_MOST_ROWS, int(_BUDGET_SECONDS / self._row_seconds))
            if asked or wanted >= _LEAST_ROWS:
                self._chosen = sample(len(rows), wanted, options.seed)
                self.seconds = len(self._chosen) * self._row_seconds
        typical = self._typical[:0] if network.reference else self._typical
        self._picks = Picks(rows, chosen=self._chosen, typical=typical)

    def visit(self, span: slice) -> Part:
        """What `check` needs of some rows."""
        return self._picks.visit(span) if len(self._chosen) else {}

    def check(self, found: Part, pool: Pool) -> ShapleyCheck | None:
        """Made once, for all the audits that share this yardstick."""
        if len(self._chosen) and not self._checked:
            self._checked = self._check(found, pool)
        return self._checked

    def _check(self, found: Part, pool: Pool) -> ShapleyCheck:
        chosen, typical = (self._picks.rows(found, name).values for name in ("chosen", "typical"))
        given = self._network.reference
        explain = partial(
            self._explain, self._explainer(given[self._typical] if given else typical), chosen
        )
        answers = sweep(pool, explain, spans(len(self._chosen), self._row_seconds))
        fcp, shapley = np.abs(np.concatenate(list(answers), axis=1))
        moved, by_fcp, importance = shapley.any(axis=1), fcp.mean(axis=0), shapley.mean(axis=0)
        same = (fcp.argmax(axis=1) == shapley.argmax(axis=1)) & fcp.any(axis=1)
        return ShapleyCheck(
            rows=len(fcp),
            reference_rows=len(self._typical),
            importance=importance,
            spearman=spearman(by_fcp, importance),
            same_top_feature=same[moved].mean() if moved.any() else None,
            disagreements=self._disagreements(by_fcp, importance) if moved.any() else [],
        )

    def _explainer(self, typical: Array) -> Explainer:
        explainer = Explainer(self._network, Rows(self._rows.columns, typical), self._options)
        return explainer.rivals or explainer

    def _explain(self, explainer: Explainer, sampled: Floats, span: slice) -> Floats:
        """[2, rows, groups]: the compositions, and the Shapley values."""
        network, head, chosen = self._network, self._head, self._chosen[span].tolist()
        values = [one.contributions for one in map(explainer.answer, sampled[span], chosen)]
        traced = compositions(network, sampled, span, [-1])
        parts = [head.composition(own, head.decide(trace)) for _, trace, own in traced]
        return np.stack(
            [network.sum_groups(np.concatenate(parts)), self._by_group(explainer, np.array(values))]
        )

    def _by_group(self, explainer: Explainer, by_player: Floats) -> Floats:
        """A raw column that feeds several groups of features is shared equally among them."""
        owners = explainer.players.owners
        players = [np.unique(owners[list(group.columns)]) for group in self._network.groups]
        each = by_player / np.bincount(np.concatenate(players), minlength=by_player.shape[1]).clip(
            1
        )
        return np.column_stack([each[:, own].sum(axis=1) for own in players])

    def _disagreements(self, *importances: Floats) -> list[Disagreement]:
        fcp, shapley = (own / (own.sum() or 1) for own in importances)
        low, high = np.minimum(fcp, shapley), np.maximum(fcp, shapley)
        return [
            Disagreement(name=self._network.groups[i].name, fcp=fcp[i], shapley=shapley[i])
            for i in np.argsort(low - high, kind="stable")
            if high[i] >= max(_TIMES * low[i], low[i] + _POINTS)
        ]
