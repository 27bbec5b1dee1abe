"""A comparison as a job."""

from collections.abc import Iterable, Sequence

from pellucid.cpus import usable_cpus
from pellucid.errors import OptionError
from pellucid.methods.analysis import Part, Progress, describe_input, ignore_progress
from pellucid.methods.audit.base import RowPass
from pellucid.methods.audit.picks import Picks
from pellucid.methods.compare.changes import find_changes, input_drifts
from pellucid.methods.compare.contributions import Contributions
from pellucid.methods.compare.decisions import PredictionTally
from pellucid.methods.compare.dependences import DependenceTest
from pellucid.methods.compare.result import CompareOptions, CompareResult
from pellucid.methods.compare.sides import both_sides, is_same_data, is_same_model
from pellucid.methods.cost import forward_seconds
from pellucid.methods.fairness import tallies
from pellucid.methods.fairness.options import FairnessOptions
from pellucid.methods.fairness.population import Population
from pellucid.methods.fairness.protected import Protected
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.model.relabel import relabelled

_FAMILIES = 4
"""Decisions, inputs, contributions and dependences share the chance of a false flag equally."""
_TALLY_SECONDS = 5e-8
"""For each row, and again for each protected column."""
_DRIFT_SECONDS = 2e-7
"""For each sampled value."""


class Compare(RowPass[CompareOptions, CompareResult]):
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
        networks = self.network, relabelled(*against)
        self._sides = first, second = both_sides(networks, [rows, against[1]], options)
        self._same_model, self._same_data = (
            is_same_model(first, second),
            is_same_data(first, second),
        )
        self._contributions = Contributions(self._sides, options, self._same_model, self._same_data)
        self._protected = self._find_protected()
        self._decisions = PredictionTally(self.head, [len(rows), len(against[1])], self._same_data)
        self._samples = {
            "chosen": self._contributions.chosen,
            "typical": self._contributions.typical,
        }
        if not self._same_data:
            self._samples["drift"] = [side.sample(options.seed) for side in self._sides]
        self._inside, self._obstacle = None, None
        if self._same_model and not self._same_data:
            test = DependenceTest(first, second, options.seed)
            self._obstacle = test.obstacle
            if not test.obstacle:
                self._inside, self._samples["folds"] = test, test.draws[0]
        self._picks = [
            Picks(side.rows, **{name: both[place] for name, both in self._samples.items()})
            for place, side in enumerate(self._sides)
        ]

    @property
    def length(self) -> int:
        return max(len(side.rows) for side in self._sides)

    @property
    def row_seconds(self) -> float:
        running = sum(len(side.rows) * forward_seconds(side.network) for side in self._sides)
        return running / self.length + (1 + len(self._protected)) * _TALLY_SECONDS

    @property
    def stored_bytes(self) -> int:
        return sum(picks.bytes for picks in self._picks) if self.blocks else 0

    @property
    def seconds(self) -> float:
        return sum(self._costs)

    @property
    def cheaper(self) -> str:
        return "Use fewer 'shapley_rows', or a sample of the rows."

    def visit(self, span: slice) -> Part:
        parts = [side.rows.part(span.start, span.stop) for side in self._sides]
        first, second = (
            side.predict(self._sides[0], part.values, span.start)[0]
            for side, part in zip(self._sides, parts, strict=True)
        )
        found = dict(
            self._decisions.tally(first, second, [p.of(parts[0]) for p in self._protected])
        )
        for place, picks in enumerate(self._picks):
            found |= tallies.at(picks.visit(span), place)
        return found

    def join(self, parts: Iterable[Part]) -> Part:
        return tallies.join(parts)

    def finish(self, parts: Sequence[Part], progress: Progress) -> CompareResult:
        options, (first, second), paired = self.options, self._sides, self._same_data
        alpha, decisions = (1 - options.confidence) / _FAMILIES, self._decisions
        running, explaining, measuring = Pool(self.threads, progress).stages(self._costs)
        found = self.all_rows(parts, running)
        shares = decisions.shares(found, alpha)
        switched = int(found["sum switched"][0]) if "sum switched" in found else None

        def sampled(name: str) -> list[Rows]:
            both = enumerate(self._picks)
            return [picks.rows(tallies.taken_from(found, side), name) for side, picks in both]

        chosen, typical = ([rows.values for rows in sampled(n)] for n in ("chosen", "typical"))
        values = self._contributions.values(chosen, typical, explaining)
        drifts = None if paired else input_drifts(first, second, sampled("drift"), alpha)
        changes = find_changes(self._contributions.names, values, drifts, self._same_model, alpha)
        inside = self._inside.run(sampled("folds"), alpha, measuring) if self._inside else None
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
            switches=decisions.switches(found),
            decisions=shares,
            groups=list(decisions.groups(found, self._protected, options.confidence)),
            changes=changes,
            score_name=values[0].score_name,
            shapley_rows=(len(values[0].errors), len(values[1].errors)),
            dependences=inside,
            notes=[self._obstacle] if self._obstacle else [],
            options=options,
        )

    @property
    def _costs(self) -> list[float]:
        inside = self._inside.seconds if self._inside else 0
        tested = sum(map(len, self._samples.get("drift", ()))) * len(self.network.columns)
        explaining = sum(self._contributions.costs) + tested * _DRIFT_SECONDS
        return [self.length * self.row_seconds, explaining, inside]

    def _find_protected(self) -> list[Protected]:
        if not (names := self.options.protected):
            return []
        if not (self._same_data and self.head.classes):
            raise OptionError(
                "'protected' counts changed decisions by group, which needs two classifiers on one "
                "data set. For the groups of two data sets, run the fairness audit on each."
            )
        grouping = FairnessOptions.of(protected=names, cuts=self.options.cuts)
        return Population(self.network, self.head, self.rows, grouping).protected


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
