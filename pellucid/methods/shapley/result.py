"""The arrays of Shapley values, and their reading in the user's terms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.shapley.options import ShapleyOptions
from pellucid.methods.shapley.players import Players
from pellucid.methods.shapley.reasons import Citations, margins
from pellucid.model.columns import Mark, Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network


class Answer(NamedTuple):
    """One row's part of a result."""

    predicted: Array
    target: int
    score_name: str
    score: float
    base: float
    contributions: Floats
    errors: Floats


@dataclass(repr=False)
class ShapleyResult:
    """Shapley values for some rows."""

    network: Network
    rows: Rows
    options: ShapleyOptions
    head: Head
    players: Players
    reference_rows: int
    predicted: Array
    """As `Head.predict` gives it."""
    targets: list[Any]
    """The class, number or neuron that is explained for each row."""
    score_names: list[str]
    scores: Floats
    base: Floats
    """[rows]: the mean over the reference rows of each row's kind of score."""
    contributions: Floats
    """[rows, C]. A row's sum to its score minus its base."""
    errors: Floats
    """[rows, C]: standard errors."""
    rivals: Callable[[], "ShapleyResult"] | None = None
    """Where the score has rivals, as a logit does: the same on the log-odds scale."""

    def __repr__(self) -> str:
        return f"ShapleyResult(contributions={list(self.contributions.shape)})"

    @property
    def columns(self) -> tuple[str, ...]:
        """The C raw columns. Those of a group in the metadata are one, under its name."""
        return self.players.names

    @property
    def predictions(self) -> list[Any]:
        """Each row's class, its labels, or the value or values of a regression."""
        return self.head.spell(self.predicted)

    @property
    def mean_absolute(self) -> Floats:
        """[C]: how far each column moves the score of a typical row."""
        means: Floats = np.abs(self.contributions).mean(axis=0)
        return means

    @cached_property
    def values(self) -> list[tuple[Any, ...]]:
        """[rows][C]: as they were typed."""
        return self.players.typed(self.rows)

    @cached_property
    def marks(self) -> list[dict[str, Mark]]:
        """For each row, the raw columns whose value the model does not know, or filled in."""
        return self.rows.marks()

    @cached_property
    def citations(self) -> Citations:
        return Citations(self.network.reasons, self.players, self.network.column_names)

    @cached_property
    def _judged(self) -> tuple[Array, Array]:
        scales = [self, self.rivals()] if self.rivals else [self]
        found = [margins(own.contributions, own.errors, own.scores, own.base) for own in scales]
        return self.citations.judge(found)

    def reasons(self, top: int | None = None) -> list[list[dict[str, Any]]]:
        """For each row, a `CitedReason` as a dictionary for all that raised its score."""
        return [self.reasons_of(row, top) for row in range(len(self.rows))]

    def reasons_of(self, row: int, top: int | None = None) -> list[dict[str, Any]]:
        own, (pushed, citable) = self.contributions[row], self._judged
        cited = self.citations.ranked(own, citable[row])[: top or self.options.top]
        return [self.citations.cite(index, own, pushed[row], self.values[row]) for index in cited]

    def reply(self) -> dict[str, Any]:
        """A `ShapleyReply` of plain values and views of the arrays, for `structs.to_json`."""
        fields = {
            "prediction": self.predictions,
            "target": self.targets,
            "score": self.scores.tolist(),
            "score_name": self.score_names,
            "base": self.base.tolist(),
            "contributions": list(self.contributions),
            "errors": list(self.errors),
            "values": self.values,
            "marks": self.marks,
            "reasons": self.reasons(),
        }
        rows = zip(*fields.values(), strict=True)
        return {
            "columns": self.columns,
            "scale": self.options.scale,
            "rule": self.head.rule,
            "left_out": dict(self.network.left_out),
            "reference_rows": self.reference_rows,
            "explanations": [dict(zip(fields, row, strict=True)) for row in rows],
        }
