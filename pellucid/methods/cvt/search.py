"""The best paths, exactly, by a search that meets few others."""

import heapq
import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.methods.cvt.paths import Paths, log, variance

Neuron = tuple[int, int]
"""A layer, and an index in it."""
Path = tuple[Neuron, ...]


class ScoredPath(NamedTuple):
    path: Path
    dependences: list[float]
    """Between its neurons."""
    ccc: Floats
    score: float


class _Step(NamedTuple):
    """A way to go on from a neuron."""

    to: Neuron
    dependence: float
    gain: float
    """The log of the factor that it adds to a path's score."""
    promise: float
    """The same, with the best that can follow."""


class _Steps:
    """One neuron's steps, the most promising first. Few are asked for, so they are not sorted."""

    def __init__(self, paths: Paths, ways: Sequence[tuple[int, Indices, Floats]]) -> None:
        """Each way has a layer, some of its neurons and the dependences on them."""
        self._layers = np.concatenate([np.full(len(ends), layer) for layer, ends, _ in ways])
        self._ends = np.concatenate([ends for _, ends, _ in ways])
        self._dependences = np.concatenate([own for *_, own in ways], dtype=float)
        self._gains = log(self._dependences**2)
        after = np.concatenate([paths.best_after[layer][ends] for layer, ends, _ in ways])
        self._promises = self._gains + after
        self._waiting = np.maximum(self._promises, -sys.float_info.max)
        self._found: list[_Step] = []

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, choice: int) -> _Step:
        while len(self._found) <= choice:
            best = int(self._waiting.argmax())
            self._waiting[best] = -np.inf
            numbers = (float(own[best]) for own in (self._dependences, self._gains, self._promises))
            self._found.append(_Step((int(self._layers[best]), int(self._ends[best])), *numbers))
        return self._found[choice]


def best_paths(paths: Paths, count: int) -> list[ScoredPath]:
    """Best first."""
    if not (best := list(islice(_in_order(paths), min(count, paths.count, sys.maxsize)))):
        return []
    routes = [tuple(step.to for step in steps) for steps in best]
    along = [[step.dependence for step in steps[1:]] for steps in best]
    cccs = np.array([paths.to_outputs[layer][neuron] for *_, (layer, neuron) in routes])
    cccs = cccs * np.array([[math.prod(own)] for own in along]) + 0.0  # no -0.0
    found = map(ScoredPath, routes, along, cccs, variance(cccs).tolist())
    # The search adds logarithms, which may rank two scores differently in their last digit.
    return sorted(found, key=lambda one: -one.score)


def _in_order(paths: Paths) -> Iterator[tuple[_Step, ...]]:
    """Every path, best first.

    A queue entry stands for the paths that share a prefix and then take its n-th best step or a
    worse one. The best of them goes on greedily, since `best_after` is exact, and each runner-up
    that it passes becomes a new entry. Ties go to the lower indices.
    """
    leaving, leads_on = defaultdict(list), [counts > 0 for counts in paths.counts]
    for panel, dependences in paths.steps.items():
        leaving[panel.source].append((panel, dependences))

    @cache
    def steps_from(start: Neuron | None) -> _Steps:
        ways: list[tuple[int, Indices, Floats]] = [(0, paths.starts, np.ones(len(paths.starts)))]
        if start:
            ways = [
                (panel.target, panel.receivers[places[0]], dependences[places])
                for panel, dependences in leaving[start[0]]
                for places in [np.nonzero(panel.senders == start[1])]
            ]
        return _Steps(
            paths,
            [(to, ends[on], own[on]) for to, ends, own in ways for on in [leads_on[to][ends]]],
        )

    queue: list[tuple[float, tuple[_Step, ...], int, float]] = [(0.0, (), 0, 0.0)]
    while queue:
        _, taken, choice, gain = heapq.heappop(queue)
        taken = taken[:-1]
        while not taken or taken[-1].to[0] != paths.output:
            steps = steps_from(taken[-1].to if taken else None)
            if choice + 1 < len(steps):
                other = steps[choice + 1]
                heapq.heappush(queue, (-gain - other.promise, (*taken, other), choice + 1, gain))
            step = steps[choice]
            taken, gain, choice = (*taken, step), gain + step.gain, 0
        yield taken[:-1]
