"""Mitigation as a job: a block tunes one candidate, and `finish` chooses among them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.errors import DataError, OptionError
from pellucid.methods.analysis import Part, Progress, ignore_progress
from pellucid.methods.cost import fcp_seconds, forward_seconds
from pellucid.methods.fairness.outcomes import Decisions, Outcomes
from pellucid.methods.fairness.population import Population
from pellucid.methods.fairness.protected import FLIP_SECONDS, Protected
from pellucid.methods.passes import decided_compositions, sample, spans
from pellucid.methods.pool import Pool
from pellucid.methods.repair.base import Repair, closeness, share, tried_in
from pellucid.methods.repair.fair_loss import BATCH, COMPOSED, FairLoss, boosts
from pellucid.methods.repair.holdout import key, same_head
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
        self._population = Population(self.network, head, rows, options)
        for column in self._population.protected:
            sizes = self._least_sizes(column)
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

    def facts(self, rows: Rows) -> dict[str, Array]:
        population = self._population
        groups = np.column_stack([column.sort(rows) for column in population.protected])
        facts = {"groups": groups, "weights": population.weights(rows)}
        return facts if (truth := population.truth(rows)) is None else facts | {"truth": truth}

    def strata(self, facts: Part) -> list[Array]:
        known = [facts["weights"] > 0, *([facts["truth"]] if "truth" in facts else [])]
        return [*known, *facts["groups"].T[::-1]]

    def worth(self, facts: Part) -> Floats:
        return facts["weights"] * boosts(facts["weights"], self._protected(facts))

    def attempt(self, block: int, progress: Progress) -> tuple[bytes, list[Tuned]]:
        options, trace, (fitted, held) = self.options, self.network.run(self.sample), self.split
        others = [part for part in self.parts if part.name != self.head.name]
        loss = FairLoss(
            self.trunk,
            fitted["values"],
            len(self.rows) - len(held["row"]),
            fitted["weights"] / fitted["chance"],
            fitted.get("truth"),
            self._protected(fitted),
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

    def _least_sizes(self, column: Protected) -> Array:
        """The rows with a weight in each group: in the census's sample, or else in all the data."""
        population = self._population

        def in_all() -> Array:
            each = [column.of(p).add_up(population.weights(p) > 0) for p in self.rows.parts()]
            return np.asarray(sum(each))

        sizes = column.add_up(population.sampled_weights > 0)
        enough = sizes.min() >= _LEAST_IN_GROUP
        return sizes if enough else population.census.ask(f"sizes of {column.name}", in_all)

    def _protected(self, facts: Part) -> list[Protected]:
        """With the codes of the rows that some facts are about."""
        pairs = zip(self._population.protected, facts["groups"].T, strict=True)
        return [replace(column, codes=codes) for column, codes in pairs]

    def _measure(self, network: Network, strength: float | None, pool: Pool) -> Tuned:
        held, head, recode = self.split[1], same_head(network, self.head), self.recoder(network)
        protected, (flipping, composing) = self._protected(held), pool.split(0.6)

        def predict(values: Floats) -> Array:
            return head.predict(network.run(recode(values)))

        def visit(rows: slice, values: Floats) -> Part:
            found = self.predicted(network.run(recode(values)))
            for column in (column for column in protected if column.columns):
                flipped = column.among(rows).flipped(values, found[key(head)], predict)
                found[f"flips {column.name}"] = (flipped != flipped[:, :1]).any(axis=1)
            return found

        found = self.over_held_out(visit, flipping)
        after, before = found[key(head)], held[key(head)]
        decisions = Decisions(after, None, held["weights"], self._favourable)
        stages = composing.stages([1] * len(protected))
        shares = map(partial(self._composition, network), protected, self._composed, stages)
        columns = [
            self._outcome(column, decisions, before, found.get(f"flips {column.name}"), own)
            for column, own in zip(protected, shares, strict=True)
        ]
        right = after == held.get("truth", before)
        others = [part for part in self.parts if part.name != head.name]
        rate = float(np.average(self._favourable[after], weights=decisions.weights))
        return Tuned(
            strength=strength,
            accuracy=share(right, self.options.confidence, decisions.weights),
            changed_decisions=int((after != before).sum()),
            selection_rate=rate,
            protected=columns,
            clear=0 < rate < 1 and all(map(self._is_clear, columns)),
            others={p.name: closeness(p, found[key(p)], held[key(p)]) for p in others},
        )

    @cached_property
    def _composed(self) -> list[tuple[Floats, Floats]]:
        """For each column, a sample's values and weights. FCP on all would outlast the tuning."""
        held, found = self.split[1], []
        for column in self._protected(held):
            counted = np.flatnonzero(held["weights"] * column.known * bool(column.features))
            few = counted[sample(len(counted), _COMPOSED_ROWS, self.options.seed)]
            found.append((self.held_out(few), held["weights"][few]))
        return found

    def _composition(
        self, network: Network, column: Protected, few: tuple[Floats, Floats], pool: Pool
    ) -> float | None:
        if not column.features:
            return None
        head, values = same_head(network, self.head), self.recoder(network)(few[0])

        def visit(span: slice) -> Floats:
            own = decided_compositions(network, head, values, span)
            return np.asarray(own[:, column.features].sum(axis=1))

        shares = pool.map(visit, spans(len(values), fcp_seconds(network)))
        return float(np.average(abs(np.concatenate(shares)), weights=few[1]))

    def _outcome(
        self,
        column: Protected,
        decisions: Decisions,
        before: Array,
        flips: Array | None,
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
            flips=None if flips is None else share(flips, confidence, weights),
            composition=composition,
            groups=groups,
        )

    def _is_clear(self, column: ColumnOutcome) -> bool:
        least = column.impact_ratio.low if column.impact_ratio else None
        measured = all(group.selection_rate for group in column.groups)
        return measured and least is not None and least >= self.options.min_ratio

    @property
    def _costs(self) -> list[float]:
        """Seconds to tune one candidate, and to measure it."""
        network, protected = self.network, self._population.protected
        step = 2 * step_seconds(self.trunk, BATCH) + 20 * COMPOSED * fcp_seconds(network)
        held = len(self.rows) * self.options.holdout
        others = sum(len(column.labels) - 1 for column in protected if column.columns)
        flips = held * (1 + others) * (forward_seconds(network) + FLIP_SECONDS)
        shares = min(held, _COMPOSED_ROWS) * len(protected) * fcp_seconds(network)
        return [self.options.steps * step, 0.1 + flips + shares]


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
