"""Fairness as a job."""

from collections.abc import Sequence

import numpy as np

from pellucid.methods.analysis import Part, Progress, ignore_progress
from pellucid.methods.audit.base import RowAudit
from pellucid.methods.audit.labels import sample_weights, true_values
from pellucid.methods.fairness import carriers
from pellucid.methods.fairness.grouping import find_protected
from pellucid.methods.fairness.options import FairnessOptions
from pellucid.methods.fairness.outcomes import Decisions
from pellucid.methods.fairness.result import FairnessResult
from pellucid.methods.fairness.summary import ColumnSummary
from pellucid.methods.fairness.survey import Survey
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.network import Network

_REPORT_SECONDS = 2e-7
"""For each row and protected column."""


class Fairness(RowAudit[FairnessOptions, FairnessResult]):
    """The audit of some protected columns."""

    kind = "fairness"
    title = "Fairness"
    question = "Are protected groups treated alike?"
    options_type = FairnessOptions
    result_type = FairnessResult

    def __init__(
        self, network: Network, rows: Rows, options: FairnessOptions, threads: int = 1
    ) -> None:
        super().__init__(network, rows, options, threads)
        head = self.head
        self._favourable = (
            None if head.classes is None else np.array([c in head.favourable for c in head.classes])
        )
        self._protected = [
            find_protected(self.network, rows, entry, options) for entry in options.protected
        ]
        self._truth = None if options.label is None else true_values(rows, options.label, head)
        self._weights = sample_weights(rows, options.weight)
        self._survey = Survey(self.network, head, rows.values, self._protected, self._favourable)

    @property
    def seconds(self) -> float:
        return sum(self._costs)

    @property
    def row_seconds(self) -> float:
        return self._survey.row_seconds

    @property
    def stored_bytes(self) -> int:
        return len(self.rows) * (16 + 32 * len(self._protected)) if self.blocks else 0

    @property
    def cheaper(self) -> str:
        return "Use a sample of the rows, or fewer protected columns."

    def visit(self, span: slice) -> Part:
        return self._survey.visit(span)

    def finish(self, parts: Sequence[Part], progress: Progress) -> FairnessResult:
        surveying, reporting = Pool(self.threads, progress).stages(self._costs)
        found, options, wanted = self.all_rows(parts, surveying), self.options, self.head.favourable
        decisions = Decisions(
            found["predicted"], self._truth, self._weights, self._favourable, found
        )
        model = self.network, self.head, self.rows, options, decisions
        reports = [
            ColumnSummary(*model, entry, column, Survey.of_column(found, place))
            for place, (entry, column) in enumerate(
                zip(options.protected, self._protected, strict=True)
            )
        ]
        result = FairnessResult(
            **dict(self.describe(decisions.predicted)),
            favourable=None
            if self._favourable is None
            else list(wanted)
            if wanted[1:]
            else wanted[0],
            intervals="score",
            protected=reporting.map(ColumnSummary.build, reports),
            options=options,
        )
        progress(1.0)
        return result

    @property
    def _costs(self) -> list[float]:
        """Seconds for the pass that all columns share, and for the reports on them."""
        rows = len(self.rows)
        gaps = sum(min(len(column.labels) - 1, carriers.MOST_GROUPS) for column in self._protected)
        reports = rows * len(self._protected) * _REPORT_SECONDS
        return [rows * self.row_seconds, reports + gaps * carriers.plan(self.network)[1]]


def fairness(
    network: Network, data: object, *, progress: Progress = ignore_progress, **options: object
) -> FairnessResult:
    """Compare how a network treats the groups of the `protected` columns of `data`.

    The options are those of `FairnessOptions`.

    >>> result = pellucid.fairness(network, iris, protected="species", favourable="setosa")
    >>> result.protected[0].widest.impact_ratio.value
    0.0
    """
    return Fairness.of(network, data, **options).run(progress)
