"""A comparison as a job."""

from collections.abc import Sequence

from pellucid.cpus import usable_cpus
from pellucid.errors import OptionError
from pellucid.methods.analysis import Analysis, Part, Progress, describe_input, ignore_progress
from pellucid.methods.compare.changes import find_changes, input_drifts
from pellucid.methods.compare.contributions import Contributions
from pellucid.methods.compare.decisions import Decisions
from pellucid.methods.compare.dependences import DependenceTest
from pellucid.methods.compare.result import CompareOptions, CompareResult
from pellucid.methods.compare.sides import Side, check_comparable, is_same_data, is_same_model
from pellucid.methods.cost import forward_seconds
from pellucid.methods.fairness.grouping import find_protected
from pellucid.methods.fairness.options import FairnessOptions
from pellucid.methods.fairness.protected import Protected
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.model.relabel import relabelled

_FAMILIES = 4
"""Decisions, inputs, contributions and dependences share the chance of a false flag equally."""


class Compare(Analysis[CompareOptions, CompareResult]):
    """A model and its rows, `against` another model, other rows or both."""

    kind = "compare"
    title = "Comparison"
    question = "What differs between two models, or two data sets?"
    options_type = CompareOptions
    result_type = CompareResult

    def __init__(
        self,
        network: Network,
        rows: Rows,
        options: CompareOptions,
        threads: int = 1,
        *,
        against: tuple[Network, Rows],
    ) -> None:
        super().__init__(network, rows, options, threads)
        other = relabelled(*against)
        self._sides = first, second = (
            Side(self.network, rows, self.head),
            Side(other, against[1], options.find_head(other)),
        )
        check_comparable(first, second)
        self._same_model, self._same_data = (
            is_same_model(first, second),
            is_same_data(first, second),
        )
        self._contributions = Contributions(self._sides, options, self._same_model, self._same_data)
        self._protected = self._find_protected()
        inside = self._same_model and not self._same_data
        self._inside = DependenceTest(first, second, options.seed) if inside else None

    @property
    def seconds(self) -> float:
        return sum(self._costs)

    @property
    def cheaper(self) -> str:
        return "Use fewer 'shapley_rows', or a sample of the rows."

    def finish(self, parts: Sequence[Part], progress: Progress) -> CompareResult:
        options, (first, second), paired = self.options, self._sides, self._same_data
        alpha = (1 - options.confidence) / _FAMILIES
        *running, explaining, measuring = Pool(self.threads, progress).stages(self._costs)
        ours, theirs = (
            s.predict(first, r.progress) for s, r in zip(self._sides, running, strict=True)
        )
        decisions = Decisions(self.head, ours[0], theirs[0], paired)
        shares = decisions.shares(alpha)
        switched = None if decisions.switched is None else int(decisions.switched.sum())

        values = self._contributions.values((ours[1], theirs[1]), explaining)
        drifts = None if paired else input_drifts(first, second, alpha, options.seed)
        changes = find_changes(self._contributions.names, values, drifts, self._same_model, alpha)
        obstacle = self._inside.obstacle if self._inside else None
        inside = self._inside.run(alpha, measuring) if self._inside and not obstacle else None
        flags = [
            switched,
            inside and inside.changed,
            *(c.changed for c in changes),
            *(s.changed for s in shares),
        ]
        progress(1.0)
        return CompareResult(
            **dict(self.describe_input()),
            task=self.head.task,
            same_model=self._same_model,
            same_data=paired,
            changed=any(flags),
            against=describe_input(second.network, second.head, second.rows),
            changed_decisions=switched,
            switches=decisions.switches(),
            decisions=shares,
            groups=list(decisions.groups(self._protected, options.confidence)),
            changes=changes,
            score_name=values[0].score_name,
            shapley_rows=(len(values[0].errors), len(values[1].errors)),
            dependences=inside,
            notes=[obstacle] if obstacle else [],
            options=options,
        )

    @property
    def _costs(self) -> list[float]:
        running = [len(side.rows) * forward_seconds(side.network) for side in self._sides]
        inside = self._inside.seconds if self._inside and not self._inside.obstacle else 0
        return [*running, sum(self._contributions.costs), inside]

    def _find_protected(self) -> list[Protected]:
        if not (names := self.options.protected):
            return []
        if not (self._same_data and self.head.classes):
            raise OptionError(
                "'protected' counts changed decisions by group, which needs two classifiers on one "
                "data set. For the groups of two data sets, run the fairness audit on each."
            )
        grouping = FairnessOptions.of(protected=names, cuts=self.options.cuts)
        return [find_protected(self.network, self.rows, name, grouping) for name in names]


def compare(
    network: Network,
    data: object,
    *,
    against_model: Network | None = None,
    against_data: object = None,
    progress: Progress = ignore_progress,
    **options: object,
) -> CompareResult:
    """Find what differs when the model, the data or both are exchanged for others.

    The options are those of `CompareOptions`.

    >>> pellucid.compare(network, iris, against_model=network).changed_decisions
    0
    >>> pellucid.compare(network, iris[:50], against_data=iris[100:]).changes[0].changed
    True
    """
    if against_model is None and against_data is None:
        raise OptionError("Give 'against_model', 'against_data' or both.")
    chosen = CompareOptions.of(**options)
    rows = Compare.bind(network, data, chosen)
    other = against_model or relabelled(network, rows)
    against = other, Compare.bind(other, data if against_data is None else against_data, chosen)
    return Compare(network, rows, chosen, usable_cpus(), against=against).run(progress)
