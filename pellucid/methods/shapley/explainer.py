"""Shapley values for any rows, against one set of reference rows."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cached_property, partial
from threading import Event
from typing import Any, Self

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.errors import DataError, OptionError
from pellucid.methods.analysis import Progress, ignore_progress
from pellucid.methods.passes import spans
from pellucid.methods.pool import Pool
from pellucid.methods.shapley.cost import plan
from pellucid.methods.shapley.exact import enumerate_all
from pellucid.methods.shapley.game import Game
from pellucid.methods.shapley.kernel import read_only
from pellucid.methods.shapley.options import ShapleyOptions
from pellucid.methods.shapley.players import Players
from pellucid.methods.shapley.reference import about_reference
from pellucid.methods.shapley.result import Answer, ShapleyResult
from pellucid.methods.shapley.sampled import Sampler
from pellucid.methods.shapley.scores import Score, deciding, has_rivals, head_score, neuron_score
from pellucid.methods.shapley.walker import walkers
from pellucid.model.columns import Rows
from pellucid.model.grid import by_axis
from pellucid.model.network import Network
from pellucid.structs import Label


class Explainer:
    """Making one is quick and raises what is wrong with the request. Threads may share it."""

    cheap_runs = 1 << 17
    """A row that takes no more runs of the model than this gets exact values."""

    def __init__(self, network: Network, reference: Rows, options: ShapleyOptions) -> None:
        network = by_axis(network, options.by)
        self.network, self.reference, self.options = network, reference, options
        self.head, self.players = options.find_head(network), Players.of(network)
        self._scored = deciding(network, self.head)
        self._neuron, self._asked = self._find_target(options.target)
        self.labels: Sequence[Any] = [options.target] if self._neuron else self.head.targets
        """What each target is called."""
        self._games: dict[int, Game] = {}
        if self._neuron is None:
            head_score(network, self._scored, 0, options.scale, falls=False)
        steep = not self._neuron and options.scale == "output" and self.head.scale == "probability"
        sizes = len(self.players), len(reference), self.cheap_runs
        self._plan = plan(network, *sizes, options.error, steep)

    @property
    def seconds(self) -> float:
        """A rough estimate for one row on one core, with its reasons."""
        return self._plan.seconds + (self.rivals.seconds if self.rivals else 0)

    @cached_property
    def rivals(self) -> Self | None:
        """A column can raise a class's score and its rival's more. The log-odds show that."""
        own_output = not self._neuron and self.options.scale == "output"
        if not (own_output and has_rivals(self.network, self._scored)):
            return None
        options = self.options.model_copy(update={"scale": "log_odds"})
        return type(self)(self.network, self.reference, options)

    def explain(
        self, rows: Rows, threads: int = 1, first_row: int = 0, progress: Progress = ignore_progress
    ) -> ShapleyResult:
        """Errors count rows from `first_row`."""
        indices = range(first_row, first_row + len(rows))
        answers = self.answers(rows.values, indices, Pool(threads, progress))
        predicted, targets, names, *numbers = zip(*answers, strict=True)
        about = self.network, rows, self.options, self.head, self.players, len(self.reference)
        said = np.array(predicted), [self.labels[target] for target in targets], list(names)
        scores, base, contributions, errors = map(np.array, numbers)
        later = partial(self.rivals.explain, rows, threads, first_row) if self.rivals else None
        return ShapleyResult(*about, *said, scores, base, contributions, errors, later)

    def answer(self, values: Floats, index: int, progress: Progress = ignore_progress) -> Answer:
        """One row of `Rows.values`, always run alone so that no batch can change a digit."""
        row = self._canonical(values[None])
        trace = self.network.run(row, index)
        target = int(self.head.decide(trace)[0]) if self._asked is None else self._asked
        with np.errstate(all="ignore"):
            game = self._game(target)
            ends = game.run(row)
            if self._plan.strata:
                [walker] = walkers(game, row, ends, self.options.seed)
                contributions, errors = Sampler(walker, self._plan).run(
                    self.options.error, progress
                )
            else:
                contributions = enumerate_all(game, row[0], progress)
                errors = np.zeros_like(contributions)
        if not np.isfinite([contributions, errors]).all():
            raise DataError(
                f"Row {index + 1} makes the model overflow or compute NaN when its columns are "
                "mixed with those of the reference rows.",
                row=index + 1,
            )
        score, predicted = ends[0, 0], self.head.predict(trace)[0]
        _balance(contributions, errors, score - game.base)
        return Answer(predicted, target, game.score.name, score, game.base, contributions, errors)

    def answers(self, values: Floats, indices: Sequence[int], pool: Pool) -> list[Answer]:
        def work(span: slice, tick: Progress) -> list[Answer]:
            return list(map(partial(self.answer, progress=tick), values[span], indices[span]))

        tasks = spans(len(values), self._plan.seconds)
        if len(tasks) == 1:  # a thread would cost a tenth of a small request
            return work(tasks[0], pool.progress if len(values) == 1 else ignore_progress)
        with abandoning() as tick:
            return [answer for part in pool.map(partial(work, tick=tick), tasks) for answer in part]

    def _find_target(self, target: Label | None) -> tuple[Score | None, int | None]:
        if target is None:
            return None, None
        try:
            return None, self.head.find_class(target)
        except OptionError as error:
            if neuron := neuron_score(self.network, target, self.options.scale):
                return neuron, 0
            first = self.network.layers[1]
            raise OptionError(f"{error} A neuron is named as in '{first.name}[0]'.") from None

    def _game(self, target: int) -> Game:
        if target not in self._games:
            score = self._neuron or head_score(
                self.network, self._scored, target, self.options.scale, self._falls(target)
            )
            reference, strata = self._reference[0], self._plan.strata
            self._games[target] = Game(self.network, self.players, score, reference, strata)
        return self._games[target]

    def _falls(self, target: int) -> bool:
        """Whether it is by falling that its neuron leads from the reference rows to a class."""
        if len(self._scored.neurons) > 1 or self.head.task != "classification":
            return self.head.lowest_wins
        return target < len(self.head.targets) - 1 and (target == 0 or target < self._reference[1])

    @cached_property
    def _reference(self) -> tuple[Floats, float]:
        """The reference rows, which the model is known to run, and their mean class."""
        values: Floats = self.reference.values
        values = read_only(self._canonical(values) if self._texts.any() else values)
        with about_reference():
            classes = [self.head.decide(trace).sum() for _, trace in self.network.stream(values)]
        return values, sum(classes) / len(values)

    def _canonical(self, values: Floats) -> Floats:
        """One spelling for each value: the code of an unknown word depends on its batch."""
        values = np.where(np.isnan(values), np.nan, values + 0.0)
        return np.where(self._texts & (values < 0), -1.0, values)

    @cached_property
    def _texts(self) -> Array:
        return np.array([column.kind == "text" for column in self.network.columns])


@contextmanager
def abandoning() -> Iterator[Progress]:
    """A `Progress` for other threads, which stops them when the block ends. A row can take long."""
    ended = Event()

    def tick(_: float) -> None:
        if ended.is_set():
            raise CancelledError

    try:
        yield tick
    finally:
        ended.set()


def _balance(contributions: Floats, errors: Floats, total: float) -> None:
    """Share out what rounding, or a sample of the reference rows, leaves of the total."""
    weights = errors**2 + (1e-7 * contributions) ** 2
    if weights.any():
        contributions += (total - contributions.sum()) * weights / weights.sum()
