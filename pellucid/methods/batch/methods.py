"""Each method's explanation of a run of rows, in one form."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.errors import DataError
from pellucid.methods import fcp
from pellucid.methods.analysis import Progress
from pellucid.methods.batch.result import BatchOptions
from pellucid.methods.cost import fcp_seconds
from pellucid.methods.shapley import MOST_OWN_ROWS, Explainer, find_reference
from pellucid.methods.shapley.game import Scorer
from pellucid.methods.shapley.players import Players
from pellucid.methods.shapley.reasons import Citations, margins
from pellucid.methods.shapley.scores import head_score
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.structs import Label


class Lines(NamedTuple):
    """Some explained rows."""

    rows: Indices
    """Counted from 0, from the top of the data."""
    predicted: Array
    targets: Indices
    scores: Floats
    base: Floats
    errors: Floats
    """The largest standard error in each row."""
    values: Floats
    pushed: Array
    """[rows, players]: the values, and which of them clearly raised the score."""
    cited: Indices
    """[rows, top]: indices into `Method.citations`, then -1."""


class Method(ABC):
    """Making one raises what is wrong with the options."""

    citations: Citations
    labels: list[Label]
    """What each target is called."""
    seconds: float
    """For one row."""
    reference_rows: int | None = None

    def __init__(self, network: Network, rows: Rows, options: BatchOptions) -> None:
        self.network, self.rows, self.options = network, rows, options
        self.head, self.players = options.find_head(network), Players.of(network)

    @property
    def top(self) -> int:
        every = len(self.citations.members)
        return min(self.options.top or every, every)

    def no_lines(self) -> Lines:
        none, nothing = np.zeros(0, np.intp), np.zeros(0)
        values, cited = np.zeros((0, len(self.players))), np.zeros((0, self.top), np.intp)
        return Lines(none, none, none, nothing, nothing, nothing, values, values > 0, cited)

    @abstractmethod
    def explain(self, rows: Indices, failed: dict[int, str], tick: Progress) -> list[Lines]:
        """The rows that the model can compute. The others go to `failed`, with the reason."""


class Shapley(Method):
    def __init__(self, network: Network, rows: Rows, options: BatchOptions) -> None:
        super().__init__(network, rows, options)
        first = None if network.reference else rows.part(0, MOST_OWN_ROWS)
        draft = Explainer(network, find_reference(network, None, first), options)
        self.labels, self.seconds = list(draft.labels), draft.seconds
        self.citations = Citations(network.reasons, self.players, network.column_names)

    @cached_property
    def explainer(self) -> Explainer:
        reference = self.network.reference or self._usable_rows()
        return Explainer(self.network, reference, self.options)

    @property
    def reference_rows(self) -> int:  # type: ignore[override]
        return len(self.explainer.reference)

    def explain(self, rows: Indices, failed: dict[int, str], tick: Progress) -> list[Lines]:
        lines = []
        for row, values in zip(rows.tolist(), self.rows[rows], strict=True):
            try:
                lines.append(self._line(row, values, tick))
            except DataError as error:
                if "row" not in error.details:  # the reference rows are at fault
                    raise
                failed[row] = str(error)
        return lines

    def _line(self, row: int, values: Floats, tick: Progress) -> Lines:
        explainers = filter(None, [self.explainer, self.explainer.rivals])
        own, *_ = answers = [each.answer(values, row, tick) for each in explainers]
        found = [margins(a.contributions, a.errors, a.score, a.base) for a in answers]
        pushed, citable = self.citations.judge(found)
        cited = (self.citations.ranked(own.contributions, citable) + [-1] * self.top)[: self.top]
        numbers = own.score, own.base, own.errors.max(), own.contributions, pushed, cited
        return Lines(*(np.array([field]) for field in (row, own.predicted, own.target, *numbers)))

    def _usable_rows(self) -> Rows:
        """The data as its own reference, without the rows that the model cannot compute."""
        own = find_reference(self.network, None, self.rows)
        usable = own.sound
        for chunk in self.network.chunks(len(usable)):
            if len(rows := chunk.start + np.flatnonzero(usable[chunk])):
                trace = self.network.circuit.from_columns(own.values[rows])
                usable[rows] = np.isfinite(trace).all(axis=1)
        return own if usable.all() else Rows(own.columns, own.values[usable])


class Fcp(Method):
    def __init__(self, network: Network, rows: Rows, options: BatchOptions) -> None:
        super().__init__(network, rows, options)
        self._options = fcp.FcpOptions(
            head=options.head, threshold=options.threshold, target=options.target
        )
        self._options.target_index(self.head)
        self.labels = list(self.head.targets)
        self.seconds = fcp_seconds(network) + len(self.players) * 1.2e-7
        self.citations = Citations((), self.players, network.column_names)

    def explain(self, rows: Indices, failed: dict[int, str], tick: Progress) -> list[Lines]:
        try:
            return [self._lines(rows)] if len(rows) else []
        except DataError as error:
            if len(rows) == 1:
                failed[int(rows[0])] = str(error)
                return []
        return [
            lines for half in np.array_split(rows, 2) for lines in self.explain(half, failed, tick)
        ]

    def _lines(self, rows: Indices) -> Lines:
        part = Rows(self.rows.columns, self.rows[rows])
        result = fcp.explain(self.network, part, self._options, first_row=int(rows[0]))
        values, targets, scores = (
            self._by_player(result.grouped),
            result.targets,
            np.empty(len(rows)),
        )
        for target in np.unique(targets).tolist():
            scores[targets == target] = self._scorer(target).run(part.values[targets == target])[0]
        cited = np.argsort(-np.abs(values), axis=1, kind="stable")[:, : self.top]
        cited[np.take_along_axis(values, cited, axis=1) == 0] = -1
        none = np.zeros(len(rows))
        return Lines(rows, result.predicted, targets, scores, none, none, values, values > 0, cited)

    def _by_player(self, grouped: Floats) -> Floats:
        """A feature that is made from several columns, as a product is, is shared equally."""
        values = np.zeros((len(self.players), len(grouped)), grouped.dtype)
        for group, parts in zip(self.network.groups, grouped.T, strict=True):
            if len(players := np.unique(self.players.owners[list(group.columns)])):
                values[players] += parts / len(players)
        return values.T

    def _scorer(self, target: int) -> Scorer:
        head = self.head
        lone = head.task == "classification" and len(head.neurons) == 1
        falls = target == 0 if lone else head.lowest_wins
        score = head_score(
            self.network, head, min(target, len(head.classes or head.outputs) - 1), "output", falls
        )
        return Scorer(self.network, self.players, score)
