"""Sums and maxima over all paths, without listing them.

A path's score is the product of the squared dependences along it, times the variance of its last
neuron's dependences on the outputs. So both can be built up layer by layer. They are kept as
logarithms, because a deep network takes them out of the range of a float.
"""

import heapq
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.cvt.graph import Link

Neuron = tuple[int, int]
"""A layer, and an index in it."""
Path = tuple[Neuron, ...]

_LARGEST_LOG = math.log(sys.float_info.max / 2)


class _Step(NamedTuple):
    """A way to go on from a neuron."""

    to: Neuron
    gain: float
    """The log of the factor that it adds to a path's score."""
    promise: float
    """The same, with the best that can follow."""


class _Steps:
    """One neuron's steps, the most promising first. Few are asked for, so they are not sorted."""

    def __init__(self, to: Sequence[Neuron], gains: Floats, best_after: Floats) -> None:
        self._to, self._gains, self._promises = to, gains, gains + best_after
        self._waiting = np.maximum(self._promises, -sys.float_info.max)
        self._found: list[_Step] = []

    def __len__(self) -> int:
        return len(self._to)

    def __getitem__(self, choice: int) -> _Step:
        while len(self._found) <= choice:
            best = int(self._waiting.argmax())
            self._waiting[best] = -np.inf
            gain, promise = float(self._gains[best]), float(self._promises[best])
            self._found.append(_Step(self._to[best], gain, promise))
        return self._found[choice]


class Paths:
    """Every path of a network whose links have these [from, to] dependences."""

    def __init__(
        self, widths: Sequence[int], links: Sequence[Link], dependences: Sequence[Floats]
    ) -> None:
        self._widths, self._output = widths, len(widths) - 1
        self.dependences = list(dependences)
        self._dependences = {
            (link.source, link.target): d for link, d in zip(links, dependences, strict=True)
        }
        # A link's factors in the score. The output layer acts as one neuron, where all paths end.
        self._factors = {
            link: _variance(d)[:, None] if link.target == self._output else d * d
            for link, d in zip(links, dependences, strict=True)
        }
        self._leaving: dict[Neuron, list[Link]] = {}
        for link in links:
            for sender in link.senders.tolist():
                self._leaving.setdefault((link.source, sender), []).append(link)

    @property
    def count(self) -> int:
        return int(self._counts.sum())

    def feature_importance(self) -> Floats:
        """The mean score of each feature's paths, scaled to sum to 1."""
        means = self._after[0] - [math.log(count) for count in self._counts]
        return _share(means, np.logaddexp.reduce(means))

    def neuron_importance(self) -> list[Floats]:
        """By layer, each neuron's share of the total score. Every path reaches every output."""
        total = np.logaddexp.reduce(self._after[0])
        return [
            np.broadcast_to(_share(before + after, total), width)
            for before, after, width in zip(self._before, self._after, self._widths, strict=True)
        ]

    def edge_importance(self) -> list[Floats]:
        """By link, the sum of the scores of the paths through each edge."""
        matrices = []
        for link, factors in self._factors.items():
            logs = self._before[link.source][:, None] + _log(factors) + self._after[link.target]
            has_edges = np.isin(np.arange(self._widths[link.target]), link.receivers)
            matrices.append(np.exp(np.minimum(logs, _LARGEST_LOG)) * has_edges)
        return matrices

    def best(self, count: int) -> list[tuple[Path, Floats, float]]:
        """The best paths, each with its CCCs and its score."""
        paths = list(islice(self._in_order(), min(count, self.count, sys.maxsize)))
        cccs = np.array([self._ccc(path) for path in paths])
        scores = _variance(cccs)
        # The search adds logarithms, which may rank two scores differently in their last digit.
        return [(paths[i], cccs[i], float(scores[i])) for i in np.argsort(-scores, kind="stable")]

    def _ccc(self, path: Path) -> Floats:
        along = math.prod(self._dependences[a, b][i, j] for (a, i), (b, j) in pairwise(path))
        layer, neuron = path[-1]
        ccc: Floats = along * self._dependences[layer, self._output][neuron] + 0.0  # no -0.0
        return ccc

    def _in_order(self) -> Iterator[Path]:
        """Every path, best first.

        A queue entry stands for the paths that share a prefix and then take its n-th best step or
        a worse one. The best of them goes on greedily, since `_best_after` is exact, and each
        runner-up that it passes becomes a new entry. Ties go to the lower indices.
        """
        steps_from = self._step_finder()
        queue: list[tuple[float, Path, Path, int, float]] = [(0.0, (), (), 0, 0.0)]
        while queue:
            _, _, path, choice, gain = heapq.heappop(queue)
            while not path or path[-1][0] != self._output:
                steps = steps_from(*path[-1:])
                if choice + 1 < len(steps):
                    to, _, promise = steps[choice + 1]
                    heapq.heappush(queue, (-gain - promise, (*path, to), path, choice + 1, gain))
                step = steps[choice]
                path, gain, choice = (*path, step.to), gain + step.gain, 0
            yield path[:-1]

    def _step_finder(self) -> Callable[..., _Steps]:
        """A function from a neuron to its steps; with no neuron, to the choice of a feature."""

        @cache
        def targets(*links: Link) -> tuple[list[Neuron], Floats]:
            ends = [(link.target, end) for link in links for end in self._ends(link).tolist()]
            best_after = [self._best_after[link.target][self._ends(link)] for link in links]
            return ends, np.concatenate(best_after)

        @cache
        def steps_from(start: Neuron | None = None) -> _Steps:
            if start is None:
                features = [(0, feature) for feature in range(self._widths[0])]
                return _Steps(features, np.zeros(len(features)), self._best_after[0])
            links = self._leaving[start]
            factors = [self._factors[link][start[1]].take(self._ends(link)) for link in links]
            to, best_after = targets(*links)
            return _Steps(to, _log(np.concatenate(factors)), best_after)

        return steps_from

    def _ends(self, link: Link) -> Array:
        return np.zeros(1, int) if link.target == self._output else link.receivers

    @cached_property
    def _counts(self) -> Array:
        """How many paths start at each feature, as Python's unbounded integers."""
        counts = [np.zeros(width, object) for width in self._widths[:-1]] + [np.ones(1, object)]
        for link in reversed(self._factors):
            counts[link.source][link.senders] += counts[link.target][self._ends(link)].sum()
        return counts[0]

    @cached_property
    def _before(self) -> list[Floats]:
        """By layer, the log of the sum of the factors' products from any feature to a neuron."""
        logs = self._blank(start=0)
        for link, factors in self._factors.items():
            arriving = _log_product(np.add, factors.T, logs[link.source])
            logs[link.target] = np.logaddexp(logs[link.target], arriving)
        return logs

    @cached_property
    def _after(self) -> list[Floats]:
        """Likewise from a neuron to the end."""
        return self._backwards(np.add, np.logaddexp)

    @cached_property
    def _best_after(self) -> list[Floats]:
        """Likewise, but the largest product instead of the sum."""
        return self._backwards(np.maximum, np.maximum)

    def _backwards(self, combine: np.ufunc, combine_logs: np.ufunc) -> list[Floats]:
        logs = self._blank(start=self._output)
        for link, factors in reversed(self._factors.items()):
            leaving = _log_product(combine, factors, logs[link.target])
            logs[link.source] = combine_logs(logs[link.source], leaving)
        return logs

    def _blank(self, start: int) -> list[Floats]:
        logs: list[Floats] = [np.full(width, -np.inf) for width in (*self._widths[:-1], 1)]
        logs[start][:] = 0
        return logs


def _variance(by_output: Floats) -> Floats:
    """The sample variance of each row. A lone output c is paired with its complement, -c."""
    if by_output.shape[1] == 1:
        return 2 * by_output[:, 0] ** 2
    variance: Floats = by_output.var(axis=1, ddof=1)
    return variance


def _log(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def _log_product(combine: np.ufunc, matrix: Floats, logs: Floats) -> Floats:
    """log(matrix @ exp(logs)), with `combine` in place of the sum."""
    peak = logs.max()
    product: Floats = _log(combine.reduce(matrix * _share(logs, peak), axis=1)) + peak
    return product


def _share(logs: Floats, whole: float) -> Floats:
    """exp(logs) / exp(whole), where 0 / 0 is 0."""
    return np.exp(logs - whole) if whole > -np.inf else np.zeros_like(logs)
