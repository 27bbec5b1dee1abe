"""Mitigation as a job: a block tunes one candidate, and `finish` chooses among them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.errors import DataError, OptionError
from pellucid.methods.analysis import Part, Progress, ignore_progress
from pellucid.methods.cost import fcp_seconds, forward_seconds
from pellucid.methods.fairness.outcomes import Decisions, Outcomes
from pellucid.methods.fairness.population import Population
from pellucid.methods.fairness.protected import Protected
from pellucid.methods.fairness.survey import Survey
from pellucid.methods.fairness.tallies import taken_from
from pellucid.methods.passes import gather, sample, spans, sweep
from pellucid.methods.pool import Pool
from pellucid.methods.repair.base import Repair, closeness, same_head, share, tried_in
from pellucid.methods.repair.fair_loss import BATCH, COMPOSED, FairLoss
from pellucid.methods.repair.options import MitigateOptions
from pellucid.methods.repair.result import ColumnOutcome, GroupOutcome, MitigateResult, Tuned
from pellucid.methods.repair.scores import Smooth
from pellucid.methods.repair.trunk import Run
from pellucid.methods.repair.tuning import Dials, step_seconds
from pellucid.methods.repair.verdicts import choose_tuned
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.phrases import count, show

_RATE, _ANCHOR = 0.03, 2e-3
_LEAST_IN_GROUP, _COMPOSED_ROWS = 10, 4096


class Mitigate(Repair[MitigateOptions, MitigateResult]):
    """Fine-tunes a classifier until protected groups are treated alike."""

    kind = "mitigate"
    title = "Mitigate"
    question = "Can the model be made fairer, and at what cost in accuracy?"
    options_type = MitigateOptions
    result_type = MitigateResult

    def __init__(
        self, network: Network, rows: Rows, options: MitigateOptions, threads: int = 1
    ) -> None:
        if (head := network.head(options.head).parts[0]).classes is None:
            raise OptionError(
                f"Output {show(head.name)} is a regression, so it has no impact ratio to raise. If "
                "decisions are made at a cut-off, give that as `threshold` in the model's metadata."
            )
        super().__init__(network, rows, options, threads)
        head = self.head
        self._favourable = np.array([one in head.favourable for one in head.classes or ()])
        population = Population(self.network, head, rows, options)
        self._protected = [column.of(rows) for column in population.protected]
        self._truth, self._weights = population.truth(rows), population.weights(rows)
        for column in self._protected:
            sizes = column.add_up(self._weights > 0)
            if (least := int(sizes.min())) < _LEAST_IN_GROUP:
                raise DataError(
                    f"Group {show(column.labels[sizes.argmin()])} of {show(column.name)} has "
                    f"{count(least, 'row')}. To be both fitted and measured, a group needs at "
                    f"least {_LEAST_IN_GROUP}: use more rows, or coarser groups.",
                    column=column.name,
                )

    @property
    def blocks(self) -> int:
        return len(self.options.strengths)

    @property
    def seconds(self) -> float:
        each = sum(self._costs) + len(self.rows) * forward_seconds(self.network)
        return self.blocks * each + self.comparing_seconds

    @property
    def cheaper(self) -> str:
        return "Use fewer 'strengths' or 'steps', or a sample of the rows."

    @property
    def strata(self) -> list[Array]:
        known = [self._weights > 0, *([] if self._truth is None else [self._truth])]
        return [*known, *(column.codes for column in reversed(self._protected))]

    def attempt(self, block: int, progress: Progress) -> tuple[bytes, list[Tuned]]:
        options, trace = self.options, self.network.run(self.sample)
        others = [part for part in self.parts if part.name != self.head.name]
        loss = FairLoss(
            self.trunk,
            self.rows.values,
            self.split[0],
            self._weights,
            self._truth,
            self._protected,
            [Smooth(part, trace) for part in (self.head, *others)],
            options.composition_weight,
            options.strengths[block],
            np.random.default_rng(options.seed),
        )
        tuning, measuring = Pool(self.threads, progress).stages(self._costs)
        dials = Dials(Run(self.trunk, self.sample), loss.features)
        constants = dials.descend(loss, options.steps, _RATE, _ANCHOR, tuning.progress)
        file, network = self.written(self.trunk, constants)
        return file, [self._measure(network, options.strengths[block], measuring)]

    def finish(self, parts: Sequence[Part], progress: Progress) -> MitigateResult:
        costs = [self._costs[1], self.comparing_seconds]
        measuring, comparing = Pool(self.threads, progress).stages(costs)
        candidates = [tried_in(part, Tuned)[0] for part in parts]
        original = self._measure(self.network, None, measuring)
        return self.conclude(
            parts,
            comparing.progress,
            *choose_tuned(original, candidates, self.options),
            favourable=self.head.favourable,
            original=original,
            candidates=candidates,
        )

    def _measure(self, network: Network, strength: float | None, pool: Pool) -> Tuned:
        held, confidence = self.split[1], self.options.confidence
        protected = [self._for(network, column).among(held) for column in self._protected]
        values, head = self.recoded(network, self.held_out), same_head(network, self.head)
        survey = Survey(network, head, self._favourable, values[:1])
        flipping, rest, *composing = pool.stages([3, 1, *[3] * len(protected)])
        found = _surveyed(survey, values, [replace(p, features=()) for p in protected], flipping)
        outputs = zip(
            self.parts, self.predictions(network, rest.progress), self.before, strict=True
        )
        pairs = {part.name: (part, new, old) for part, new, old in outputs}
        _, after, before = pairs.pop(head.name)
        decisions = Decisions(after, None, self._weights[held], self._favourable)
        shares = map(partial(self._composition, survey, values), protected, composing)
        columns = [
            self._outcome(column, decisions, before, taken_from(found, place), own)
            for place, (column, own) in enumerate(zip(protected, shares, strict=True))
        ]
        right = after == (before if self._truth is None else self._truth[held])
        rate = float(np.average(self._favourable[after], weights=decisions.weights))
        return Tuned(
            strength=strength,
            accuracy=share(right, confidence, decisions.weights),
            changed_decisions=int((after != before).sum()),
            selection_rate=rate,
            protected=columns,
            clear=0 < rate < 1 and all(map(self._is_clear, columns)),
            others={name: closeness(*pair) for name, pair in pairs.items()},
        )

    def _composition(
        self, survey: Survey, values: Floats, column: Protected, pool: Pool
    ) -> float | None:
        """Of a sample, since FCP on many rows would take longer than the tuning."""
        weights = self._weights[self.split[1]] * column.known
        if not column.features:
            return None
        counted = np.flatnonzero(weights)
        few = counted[sample(len(counted), _COMPOSED_ROWS, self.options.seed)]
        found = taken_from(_surveyed(survey, values[few], [column.among(few)], pool), 0)
        return float(np.average(abs(found["in predicted"]), weights=weights[few]))

    def _outcome(
        self,
        column: Protected,
        decisions: Decisions,
        before: Array,
        found: Part,
        composition: float | None,
    ) -> ColumnOutcome:
        confidence, weights = self.options.confidence, decisions.weights * column.known
        outcomes = Outcomes(
            column.labels, decisions.tally(column.codes, len(column.labels)), confidence
        )
        change = self._favourable[decisions.predicted].astype(int) - self._favourable[before]
        groups = [
            GroupOutcome(
                label=label,
                rows=len(own := change[column.codes == code]),
                selection_rate=outcomes.of(code)["selection_rate"],
                gained=int((own > 0).sum()),
                lost=int((own < 0).sum()),
            )
            for code, label in enumerate(column.labels)
        ]
        return ColumnOutcome(
            name=column.name,
            impact_ratio=outcomes.widest().impact_ratio,
            flips=share(found["flipped"], confidence, weights) if column.columns else None,
            composition=composition,
            groups=groups,
        )

    def _is_clear(self, column: ColumnOutcome) -> bool:
        least = column.impact_ratio.low if column.impact_ratio else None
        measured = all(group.selection_rate for group in column.groups)
        return measured and least is not None and least >= self.options.min_ratio

    def _for(self, network: Network, column: Protected) -> Protected:
        """A column's groups, with the values that a candidate takes."""
        stand_ins = column.stand_ins
        return replace(
            column,
            stand_ins=None
            if stand_ins is None
            else self.recoded(network, stand_ins, column.columns),
            members=tuple((self._for(network, one), codes) for one, codes in column.members),
        )

    @property
    def _costs(self) -> list[float]:
        """Seconds to tune one candidate, and to measure it."""
        survey = Survey(self.network, self.head, None, self.rows[:1])
        step = 2 * step_seconds(self.trunk, BATCH) + 20 * COMPOSED * fcp_seconds(self.network)
        held = len(self.rows) * self.options.holdout
        flips = held * survey.row_seconds([replace(p, features=()) for p in self._protected])
        shares = min(held, _COMPOSED_ROWS) * sum(survey.row_seconds([p]) for p in self._protected)
        return [self.options.steps * step, 0.1 + flips + shares]


def _surveyed(survey: Survey, values: Floats, protected: list[Protected], pool: Pool) -> Part:
    def visit(span: slice) -> Part:
        found = survey.visit(values[span], span.start, [one.among(span) for one in protected])
        return {  # a prediction for each row and group would take much room
            name: (own != own[:, :1]).any(axis=1) if name.startswith("flipped") else own
            for name, own in found.items()
        }

    return gather(sweep(pool, visit, spans(len(values), survey.row_seconds(protected))))


def mitigate(
    network: Network, data: object, *, progress: Progress = ignore_progress, **options: object
) -> MitigateResult:
    """Fine-tune a classifier until the groups of the `protected` columns are treated alike.

    The options are those of `MitigateOptions`.

    >>> result = pellucid.mitigate(network, iris, protected="sepal_width", favourable="setosa",
    ...                            strengths=[10], steps=50)
    >>> result.options.protected
    ['sepal_width']
    """
    return Mitigate.of(network, data, **options).run(progress)
