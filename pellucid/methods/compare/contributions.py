"""Both sides' Shapley values, for one score and against the same reference rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.errors import OptionError
from pellucid.methods.compare.result import CompareOptions
from pellucid.methods.compare.sides import Side
from pellucid.methods.passes import sample
from pellucid.methods.pool import Pool
from pellucid.methods.shapley import Explainer, ShapleyOptions
from pellucid.methods.shapley.scores import has_rivals, is_graded
from pellucid.model.columns import Rows
from pellucid.phrases import show
from pellucid.structs import Label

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
        rivals = any(has_rivals(side.network, side.head) for side in sides)
        unlike = rivals or first.head.scale != second.head.scale
        self._scale = "log_odds" if first.head.classes and unlike else "output"
        self._pooled = same_model and not same_data
        each = _REFERENCE_ROWS // 2 if self._pooled else _REFERENCE_ROWS
        self.typical = [
            sample(len(side.rows), each, options.seed + 1)
            if same_model or same_data
            else side.sample(options.seed)
            for side in sides
        ]
        """The reference rows are the same for both sides where both models can take them."""

        self._target = _find_target(sides, options.target)
        blank = [
            np.zeros((len(own), len(s.rows.columns)))
            for s, own in zip(sides, self.typical, strict=True)
        ]
        try:
            drafts = [self._explainer(side, self._target or 0, blank) for side in range(2)]
        except OptionError:
            raise OptionError(
                f"The models' outputs are a {first.head.scale} and a {second.head.scale}, and one "
                "has no log-odds, so their columns' contributions have no scale in common."
            ) from None
        affordable = int(
            np.clip(_BUDGET_SECONDS / sum(d.seconds for d in drafts), _LEAST_ROWS, _MOST_ROWS)
        )
        self.chosen = [
            sample(len(s.rows), options.shapley_rows or affordable, options.seed) for s in sides
        ]
        self.costs = [len(rows) * d.seconds for rows, d in zip(self.chosen, drafts, strict=True)]

    def values(self, chosen: Sequence[Array], typical: Sequence[Array], pool: Pool) -> list[Values]:
        """Given both sides' values of those rows."""
        return [
            self._values(side, chosen, typical, stage)
            for side, stage in enumerate(pool.stages(self.costs))
        ]

    def _values(
        self, side: int, chosen: Sequence[Array], typical: Sequence[Array], pool: Pool
    ) -> Values:
        """On one data set, both models explain the class that the first one gives."""
        own, rows, judge = self._sides[side], self.chosen[side], 0 if self._same_data else side
        decided = self._sides[judge].predict(self._sides[0], chosen[judge])[1]
        targets = decided if self._target is None else np.full(len(rows), self._target)
        contributions, errors = np.zeros((2, len(rows), len(self.names)))
        places = [self.names.index(name) for name in own.players.names]
        classes, counts = np.unique(targets, return_counts=True)
        for target, stage in zip(classes.tolist(), pool.stages(counts.tolist()), strict=True):
            explainer, its = self._explainer(side, target, typical), targets == target
            answers = explainer.answers(chosen[side][its], rows[its].tolist(), stage)
            contributions[np.ix_(its, places)] = [answer.contributions for answer in answers]
            errors[np.ix_(its, places)] = [answer.errors for answer in answers]
        kind = "log-odds" if self._scale == "log_odds" else own.head.scale
        name = answers[0].score_name if len(classes) == 1 else f"the {kind} of each row's class"
        return Values(contributions, errors, name)

    def _explainer(self, side: int, target: int, typical: Sequence[Array]) -> Explainer:
        own, options = self._sides[side], self._options
        chosen = ShapleyOptions.of(
            head=own.head.name,
            threshold=own.head.threshold,
            target=self._sides[0].labels[target],
            scale=self._scale,
            error=_ERROR,
            seed=options.seed,
        )
        values = np.vstack(typical) if self._pooled else typical[side]
        return Explainer(own.players.network, Rows(own.rows.columns, values), chosen)


def _find_target(sides: tuple[Side, Side], target: Label | None) -> int | None:
    """The class that all rows are explained by, if there is one."""
    head, labels = sides[0].head, sides[0].labels
    graded = [side.labels for side in sides if is_graded(side.head)]
    if target is None:
        if graded:
            return labels.index(graded[0][-1])
        return 1 if head.task == "classification" and len(labels) == 2 else None
    index = head.find_class(target)
    if any(labels[index] in own[1:-1] for own in graded):
        raise OptionError(
            f"'target': The grades are cuts of one number, so {show(target)} has no score of its "
            "own. Give the lowest grade or the highest."
        )
    return index
