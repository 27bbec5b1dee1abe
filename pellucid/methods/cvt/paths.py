"""Sums and maxima over all paths, without listing them.

A path's score is the product of the squared dependences along it, times the variance of its last
neuron's dependences on the outputs. So both can be built up layer by layer. They are kept as
logarithms, because a deep network takes them out of the range of a float.
"""

import heapq
import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.cvt.graph import Link

Neuron = tuple[int, int]
"""A layer, and an index in it."""
Path = tuple[Neuron, ...]

_LARGEST_LOG = math.log(sys.float_info.max / 2)


@dataclass(frozen=True)
class _Steps:
    """The ways to go on from one neuron, the most promising first."""

    layers: Array
    neurons: Array
    gains: Floats
    """The log of the factor that the step adds to a path's score."""
    promises: Floats
    """The same, with the best that can follow."""

    def neuron(self, choice: int) -> Neuron:
        return int(self.layers[choice]), int(self.neurons[choice])


class Paths:
    """Every path of a network whose links have these [from, to] dependences."""

    def __init__(
        self, widths: Sequence[int], links: Sequence[Link], dependences: Sequence[Floats]
    ) -> None:
        self._widths, self._output = widths, len(widths) - 1
        self._dependences = {
            (link.source, link.target): d for link, d in zip(links, dependences, strict=True)
        }
        # A link's factors in the score. The output layer acts as one neuron, where all paths end.
        self._factors = {
            link: _variance(d)[:, None] if link.target == self._output else d * d
            for link, d in zip(links, dependences, strict=True)
        }
        self._leaving = [[k for k in links if k.source == layer] for layer in range(len(widths))]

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
        known: dict[Path, _Steps] = {}
        queue: list[tuple[float, Path, Path, int, float]] = [(0.0, (), (), 0, 0.0)]
        while queue:
            _, _, path, choice, gain = heapq.heappop(queue)
            while not path or path[-1][0] != self._output:
                if (last := path[-1:]) not in known:
                    known[last] = self._steps(*last)
                steps = known[last]
                if choice + 1 < len(steps.gains):
                    promise = gain + float(steps.promises[choice + 1])
                    runner_up = (*path, steps.neuron(choice + 1))
                    heapq.heappush(queue, (-promise, runner_up, path, choice + 1, gain))
                path = (*path, steps.neuron(choice))
                gain, choice = gain + float(steps.gains[choice]), 0
            yield path[:-1]

    def _steps(self, start: Neuron | None = None) -> _Steps:
        options: list[tuple[int, Array, Floats]]
        if start is None:
            options = [(0, np.arange(self._widths[0]), np.zeros(self._widths[0]))]
        else:
            layer, neuron = start
            options = [
                (link.target, self._ends(link), _log(self._factors[link][neuron, self._ends(link)]))
                for link in self._leaving[layer]
                if neuron in link.senders
            ]
        columns = [
            (np.full(len(ends), layer), ends, gains, gains + self._best_after[layer][ends])
            for layer, ends, gains in options
        ]
        layers, neurons, gains, promises = map(np.concatenate, zip(*columns, strict=True))
        order = np.argsort(-promises, kind="stable")
        return _Steps(layers[order], neurons[order], gains[order], promises[order])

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
