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
from pellucid.methods.passes import decided_compositions, sample, spans
from pellucid.methods.pool import Pool
from pellucid.methods.shapley import ShapleyOptions, bind_reference
from pellucid.methods.shapley.sketcher import Sketcher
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
_DOUBT = 1.5
"""A sketch settles which of two features is larger if they are this many errors apart."""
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
        explainer = self._explainer(given[self._typical] if given else typical)
        composing, explaining = pool.split(0.05)
        tasks = spans(len(chosen), fcp_seconds(self._network))
        fcp = np.abs(np.concatenate(composing.map(partial(self._compose, chosen), tasks)))
        shapley = np.abs(self._explain(explainer, chosen, fcp.argmax(axis=1), explaining))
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

    def _explainer(self, typical: Array) -> Sketcher:
        explainer = Sketcher(self._network, Rows(self._rows.columns, typical), self._options)
        return explainer.rivals or explainer

    def _compose(self, values: Floats, span: slice) -> Floats:
        """[rows, groups]"""
        parts = decided_compositions(self._network, self._head, values, span)
        return self._network.sum_groups(parts)

    def _explain(self, explainer: Sketcher, values: Floats, tops: Indices, pool: Pool) -> Floats:
        """[rows, groups]. A sketch does for a mean, but not always to tell whether FCP's top
        feature is the row's largest. Rows where that is in doubt are explained in full."""
        sketching, settling = pool.split(0.5)
        found, errors = self._by_group(explainer, explainer.sketch(values, sketching))
        top = tops[:, None] == np.arange(found.shape[1])
        leads = np.abs(found[top, None]) - np.abs(found)
        doubts = _DOUBT * np.hypot(errors[top, None], errors)
        clear = (leads < -doubts).any(axis=1) | ((leads > doubts) | top).all(axis=1)
        if len(rows := np.flatnonzero(~(clear & np.isfinite(errors).all(axis=1)))):
            answers = explainer.answers(values[rows], self._chosen[rows].tolist(), settling)
            settled = np.array([one.contributions for one in answers])
            found[rows] = self._by_group(explainer, settled)
        return np.asarray(found)

    def _by_group(self, explainer: Sketcher, by_player: Floats) -> Floats:
        """A raw column that feeds several groups of features is shared equally among them."""
        owners = explainer.players.owners
        players = [np.unique(owners[list(group.columns)]) for group in self._network.groups]
        sharers = np.bincount(np.concatenate(players), minlength=by_player.shape[-1])
        each = by_player / sharers.clip(1)
        return np.stack([each[..., own].sum(axis=-1) for own in players], axis=-1)

    def _disagreements(self, *importances: Floats) -> list[Disagreement]:
        fcp, shapley = (own / (own.sum() or 1) for own in importances)
        low, high = np.minimum(fcp, shapley), np.maximum(fcp, shapley)
        return [
            Disagreement(name=self._network.groups[i].name, fcp=fcp[i], shapley=shapley[i])
            for i in np.argsort(low - high, kind="stable")
            if high[i] >= max(_TIMES * low[i], low[i] + _POINTS)
        ]
