"""Fairness as a job."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from pellucid.methods.analysis import Part, Progress, ignore_progress
from pellucid.methods.audit.base import RowAudit
from pellucid.methods.fairness import carriers, proxies, tallies
from pellucid.methods.fairness.ledger import Ledger
from pellucid.methods.fairness.options import FairnessOptions
from pellucid.methods.fairness.population import Population
from pellucid.methods.fairness.result import FairnessResult
from pellucid.methods.fairness.summary import ColumnSummary
from pellucid.methods.fairness.survey import Survey
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.network import Network

_TALLY_SECONDS = 2e-7
"""For each row and protected column."""
_SUMS_A_GROUP = 200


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
        population = Population(self.network, head, rows, options)
        self._protected = population.protected
        self._survey = Survey(self.network, head, self._favourable, rows[:1])
        self._ledger = Ledger(self._survey, population, options.seed)

    @property
    def seconds(self) -> float:
        return sum(self._costs)

    @property
    def row_seconds(self) -> float:
        return self._survey.row_seconds(self._protected) + len(self._protected) * _TALLY_SECONDS

    @property
    def stored_bytes(self) -> int:
        return self._ledger.drawn_bytes + self.blocks * self.sum_bytes if self.blocks else 0

    @cached_property
    def sum_bytes(self) -> int:
        return sum(
            8 * (groups + 4) * (self.network.trace_width + 2 * groups + _SUMS_A_GROUP)
            + proxies.table_bytes(self.network, groups, len(self.rows))
            for groups in (len(column.labels) for column in self._protected)
        )

    @property
    def cheaper(self) -> str:
        return "Use a sample of the rows, or fewer protected columns."

    def visit(self, span: slice) -> Part:
        return self._ledger.visit(span)

    def join(self, parts: Iterable[Part]) -> Part:
        return tallies.join(parts)

    def finish(self, parts: Sequence[Part], progress: Progress) -> FairnessResult:
        surveying, reporting = Pool(self.threads, progress).stages(self._costs)
        found, options, wanted = self.all_rows(parts, surveying), self.options, self.head.favourable
        model = self.network, self.head, self._favourable, options, self._ledger
        reports = [
            ColumnSummary(*model, entry, column, self._ledger.close(found, place))
            for place, (entry, column) in enumerate(
                zip(options.protected, self._protected, strict=True)
            )
        ]
        given = np.flatnonzero(reports[0].found["sum decisions"].sum(axis=0))
        result = FairnessResult(
            **dict(self.describe(given)),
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
        gaps = sum(min(len(column.labels) - 1, carriers.MOST_GROUPS) for column in self._protected)
        return [len(self.rows) * self.row_seconds, gaps * carriers.plan(self.network)[1]]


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
