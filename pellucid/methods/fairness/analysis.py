"""Fairness as a job."""

from collections.abc import Sequence
from typing import Literal

from pellucid.cpus import usable_cpus
from pellucid.errors import OptionError
from pellucid.methods.analysis import Part, Progress, ignore_progress
from pellucid.methods.audit.base import Audit
from pellucid.methods.audit.labels import find_option, true_values
from pellucid.methods.fairness import flips, inside
from pellucid.methods.fairness.options import FairnessOptions
from pellucid.methods.fairness.protected import find_protected
from pellucid.methods.fairness.report import ColumnReport
from pellucid.methods.fairness.result import FairnessResult, ProtectedColumn
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.tables import bind

# Seconds to report on a column: for each row, and for each resample of a group.
_ROW, _RESAMPLE = 1e-7, 5e-7


class Fairness(Audit[FairnessOptions, FairnessResult]):
    """The audit of some protected columns."""

    kind = "fairness"
    options_type = FairnessOptions
    result_type = FairnessResult

    def __init__(
        self, network: Network, rows: Rows, options: FairnessOptions, threads: int = 1
    ) -> None:
        super().__init__(network, rows, options, threads)
        self._favourable = self._find_favourable()
        self._protected = {
            name: find_protected(network, rows, name, options.cuts_for(name))
            for name in options.protected
        }
        self._references = {
            name: column.find_reference(options.reference_for(name))
            for name, column in self._protected.items()
        }
        self._truth = None if options.label is None else true_values(rows, options.label, self.head)

    @property
    def seconds(self) -> float:
        return sum(self._costs)

    @property
    def cheaper(self) -> str:
        return "Use a sample of the rows, or fewer protected columns."

    def finish(self, parts: Sequence[Part], progress: Progress) -> FairnessResult:
        first, *pools = Pool(self.threads, progress).stages(self._costs)
        columns, classes = list(self._protected.values()), self.head.classes or ()
        found = inside.Inside(
            self.network, self.head, self.rows.values, columns, self._favourable or 0
        )
        found.fill(first)
        named = zip(self._protected, pools, strict=True)
        result = FairnessResult(
            **dict(self.describe_input()),
            favourable=None if self._favourable is None else classes[self._favourable],
            defaulted=["favourable"] if classes and self.options.favourable is None else [],
            protected=[self._audit(name, found, pool) for name, pool in named],
            options=self.options,
        )
        progress(1.0)
        return result

    @property
    def _costs(self) -> list[float]:
        """Seconds for the pass that all columns share, and then for each column."""
        columns, rows = list(self._protected.values()), len(self.rows)
        return [rows * inside.row_seconds(self.network, columns)] + [
            rows * (flips.row_seconds(self.network, column) + _ROW)
            + len(column.labels) * self.options.resamples * _RESAMPLE
            for column in columns
        ]

    def _find_favourable(self) -> int | None:
        asked, classes = self.options.favourable, self.head.classes
        if classes is None and asked is not None:
            raise OptionError(
                f"Output '{self.head.name}' is a regression, so it has no 'favourable' class. "
                "Leave that out, and the groups' mean predictions are compared."
            )
        if classes is None:
            return None
        if asked is None:
            return len(classes) - 1
        return find_option("favourable", asked, classes, "one of the model's classes")

    def _audit(self, name: str, found: inside.Inside, pool: Pool) -> ProtectedColumn:
        model, column = (self.network, self.head, self.rows), self._protected[name]
        reference, flipped = self._references[name], None
        flipping, reporting = pool.split(0.8)
        if column.columns:
            flipped = flips.try_other_values(*model, column, reference, found.predicted, flipping)
        defaulted: list[Literal["cuts", "reference"]] = []
        if column.cuts is not None and self.options.cuts_for(name) is None:
            defaulted.append("cuts")
        if self.options.reference_for(name) is None:
            defaulted.append("reference")
        report = ColumnReport(
            *model, self.options, column, reference, self._favourable, self._truth, found, flipped
        )
        return reporting.map(report.build, [defaulted])[0]  # in the pool, so that progress goes on


def fairness(
    network: Network, data: object, *, progress: Progress = ignore_progress, **options: object
) -> FairnessResult:
    """Compare how a network treats the groups of the `protected` columns of `data`.

    The options are those of `FairnessOptions`.

    >>> result = pellucid.fairness(network, table, protected="age", cuts=[25])  # doctest: +SKIP
    >>> result.protected[0].widest.impact_ratio  # doctest: +SKIP
    """
    rows, chosen = bind(network, data), FairnessOptions.of(**options)
    return Fairness(network, rows, chosen, usable_cpus()).run(progress)
