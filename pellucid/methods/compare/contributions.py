"""Both sides' Shapley values, for one score and against the same reference rows."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.methods.analysis import Progress
from pellucid.methods.compare.result import CompareOptions
from pellucid.methods.compare.sides import Side
from pellucid.methods.passes import sample, spans
from pellucid.methods.pool import Pool
from pellucid.methods.shapley import Explainer, ShapleyOptions
from pellucid.methods.shapley.explainer import abandoning
from pellucid.methods.shapley.result import Answer
from pellucid.methods.shapley.scores import has_rivals
from pellucid.model.columns import Rows

_MOST_ROWS, _LEAST_ROWS, _BUDGET_SECONDS = 500, 10, 60.0
_REFERENCE_ROWS, _ERROR = 128, 0.1


class Values(NamedTuple):
    """One side's [rows, columns of either side]; 0 for a column that its model does not take."""

    contributions: Floats
    errors: Floats
    score_name: str


class Contributions:
    def __init__(
        self, sides: tuple[Side, Side], options: CompareOptions, same_model: bool, same_data: bool
    ) -> None:
        self._sides, self._options, self._same_data = sides, options, same_data
        first, second = sides
        self.names = list(dict.fromkeys([*first.players.names, *second.players.names]))
        unlike = first.head.scale != second.head.scale or has_rivals(first.head)
        self._scale = "log_odds" if first.head.classes and unlike else "output"
        self._references = _references(sides, options.seed, same_model, same_data)

        self._target: int | None = None
        if options.target is not None:
            known = str(options.target) in first.labels
            self._target = (
                first.labels.index(str(options.target))
                if known
                else first.head.find_class(options.target)
            )
        elif first.head.task == "classification" and len(first.labels) == 2:
            self._target = 1
        self._row_seconds = [self._explainer(side, self._target or 0).seconds for side in range(2)]
        affordable = int(np.clip(_BUDGET_SECONDS / sum(self._row_seconds), _LEAST_ROWS, _MOST_ROWS))
        self.chosen = [
            sample(len(s.rows), options.shapley_rows or affordable, options.seed) for s in sides
        ]
        self.costs = [
            len(rows) * cost for rows, cost in zip(self.chosen, self._row_seconds, strict=True)
        ]

    def values(self, decided: tuple[Indices, Indices], pool: Pool) -> list[Values]:
        """On one data set, both models explain the class that the first one gives."""
        by_side = (decided[0], decided[0 if self._same_data else 1])
        return [
            self._values(side, by_side[side], stage)
            for side, stage in enumerate(pool.stages(self.costs))
        ]

    def _values(self, side: int, decided: Indices, pool: Pool) -> Values:
        own, rows = self._sides[side], self.chosen[side]
        targets = decided[rows] if self._target is None else np.full(len(rows), self._target)
        explainers = {t: self._explainer(side, t) for t in np.unique(targets).tolist()}

        def work(span: slice, tick: Progress) -> list[Answer]:
            pairs = zip(rows[span].tolist(), targets[span].tolist(), strict=True)
            return [explainers[t].answer(own.rows.values[row], row, tick) for row, t in pairs]

        with abandoning() as tick:
            parts = pool.map(partial(work, tick=tick), spans(len(rows), self._row_seconds[side]))
        answers = [answer for part in parts for answer in part]
        contributions, errors = np.zeros((2, len(rows), len(self.names)))
        places = [self.names.index(name) for name in own.players.names]
        contributions[:, places] = [answer.contributions for answer in answers]
        errors[:, places] = [answer.errors for answer in answers]
        kind = "log-odds" if self._scale == "log_odds" else own.head.scale
        name = answers[0].score_name if len(explainers) == 1 else f"the {kind} of each row's class"
        return Values(contributions, errors, name)

    def _explainer(self, side: int, target: int) -> Explainer:
        own, options = self._sides[side], self._options
        chosen = ShapleyOptions.of(
            head=own.head.name,
            threshold=options.threshold,
            target=self._sides[0].labels[target],
            scale=self._scale,
            error=_ERROR,
            seed=options.seed,
        )
        return Explainer(own.network, self._references[side], chosen)


def _references(
    sides: tuple[Side, Side], seed: int, same_model: bool, same_data: bool
) -> list[Rows]:
    """The same rows for both sides where both models can take them, and else each its own data."""
    if not (same_model or same_data):
        return [side.rows for side in sides]
    each = _REFERENCE_ROWS if same_data else _REFERENCE_ROWS // 2
    drawn = [side.rows.values[sample(len(side.rows), each, seed + 1)] for side in sides]
    drawn = drawn if same_data else [np.vstack(drawn)] * 2
    return [replace(side.rows, values=values) for side, values in zip(sides, drawn, strict=True)]
