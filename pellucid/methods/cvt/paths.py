"""Sums over all paths, without listing them.

A path's score is the product of the squared dependences along it, times the variance of its last
neuron's dependences on the outputs. So it can be built up layer by layer. Sums are kept as
logarithms, because a deep network takes them out of the range of a float.
"""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.cvt.graph import Panel

_LARGEST_LOG = math.log(sys.float_info.max / 2)


class Paths:
    """Every path from the `starts` of the input layer, over panels with these dependences.

    With `shared`, the importances weigh a path as its score, divided at each hidden neuron by the
    sum of the squared dependences that arrive there. A neuron then hands on no more and no less
    than it has, so that neither the length of paths nor their number counts.
    """

    def __init__(
        self,
        widths: Sequence[int],
        measured: Mapping[Panel, Floats],
        starts: Indices,
        outputs: slice = slice(None),
        *,
        shared: bool = False,
    ) -> None:
        self.output, self.starts = len(widths) - 1, starts
        self._widths, self._measured, self._shared = widths, measured, shared
        self.to_outputs: dict[int, Floats] = {}
        """By layer that feeds the output layer, its [neurons, outputs] dependences."""
        self.steps = {panel: d for panel, d in measured.items() if panel.target != self.output}
        """The same panels, but with the output layer as one neuron, where all paths end."""
        last = [panel for panel in measured if panel.target == self.output]
        for source in dict.fromkeys(panel.source for panel in last):
            own = [panel for panel in last if panel.source == source]
            matrix = np.zeros((widths[source], widths[-1]))
            for panel in own:
                matrix[panel.ends] = measured[panel]
            self.to_outputs[source] = matrix[:, outputs]
            senders = np.unique(np.concatenate([panel.senders for panel in own], None))
            end = Panel(source, self.output, senders[None], np.zeros((1, 1), np.intp))
            self.steps[end] = np.sqrt(variance(matrix[senders, outputs]))[None, :, None]

    @property
    def count(self) -> int:
        return int(self.counts[0][self.starts].sum())

    def feature_importance(self) -> Floats:
        """The mean score of each start's paths, or if `shared` their weight; scaled to sum to 1."""
        logs = self._after[0][self.starts]
        if not self._shared:
            logs = logs - [math.log(count or 1) for count in self.counts[0][self.starts]]
        return _share(logs, np.logaddexp.reduce(logs))

    def neuron_importance(self) -> list[Floats]:
        """By layer, each neuron's share of the total. Every path reaches every output."""
        total = np.logaddexp.reduce(self._after[0][self.starts])
        return [
            np.broadcast_to(_share(before + after, total), width)
            for before, after, width in zip(self._before, self._after, self._widths, strict=True)
        ]

    def edge_importance(self, panel: Panel) -> Floats:
        """The sum of the scores, or the weights, of the paths through each of a panel's edges."""
        senders, receivers = panel.ends
        if panel.target == self.output:
            onward = log(variance(self.to_outputs[panel.source]))[senders]
        else:
            after = self._after[panel.target] - self._arriving[panel.target]
            onward = log(_squares(self._measured[panel])) + after[receivers]
        logs = self._before[panel.source][senders] + onward
        return np.broadcast_to(np.exp(np.minimum(logs, _LARGEST_LOG)), panel.shape)

    @cached_property
    def counts(self) -> list[Array]:
        """By layer, how many paths go on from each neuron, as Python's unbounded integers."""
        counts = [np.zeros(width, object) for width in self._widths[:-1]] + [np.ones(1, object)]
        for panel in reversed(self.steps):
            onward = counts[panel.target][panel.receivers].sum(axis=1, keepdims=True)
            np.add.at(counts[panel.source], panel.senders, onward)
        return counts

    @cached_property
    def best_after(self) -> list[Floats]:
        """By layer, the log of the largest factor that can follow a neuron in a path's score."""
        return self._backwards(_largest, np.maximum, self._blank(0.0))

    @cached_property
    def _after(self) -> list[Floats]:
        """Likewise for the sum of those factors."""
        return self._backwards(_total, np.logaddexp, self._arriving)

    @cached_property
    def _before(self) -> list[Floats]:
        """Likewise from any start to a neuron."""
        logs = self._blank(-np.inf)
        logs[0][self.starts] = 0
        for panel, dependences in self.steps.items():
            arrived = _log_product(_total, dependences.mT, logs[panel.source][panel.senders])
            arrived -= self._arriving[panel.target][panel.receivers]
            np.logaddexp.at(logs[panel.target], panel.receivers, arrived)
        return logs

    @cached_property
    def _arriving(self) -> list[Floats]:
        """By layer, the log of what a path's weight is divided by at each neuron."""
        sums, sends = self._blank(0.0), self._blank(1.0)
        if not self._shared:
            return sums
        sends[0] = np.bincount(self.starts, minlength=self._widths[0]).astype(float)
        for panel, dependences in self.steps.items():
            if panel.target != self.output:
                arrived = _total(dependences.mT, sends[panel.source][panel.senders])
                np.add.at(sums[panel.target], panel.receivers, arrived)
        return [np.log(np.where(own > 0, own, 1)) for own in sums]

    def _backwards(
        self, product: Callable[[Floats, Floats], Floats], join: np.ufunc, less: Sequence[Floats]
    ) -> list[Floats]:
        logs = self._blank(-np.inf)
        logs[-1][:] = 0
        for panel, dependences in reversed(self.steps.items()):
            onward = logs[panel.target][panel.receivers] - less[panel.target][panel.receivers]
            join.at(logs[panel.source], panel.senders, _log_product(product, dependences, onward))
        return logs

    def _blank(self, value: float) -> list[Floats]:
        return [np.full(width, value) for width in (*self._widths[:-1], 1)]


def variance(by_output: Floats) -> Floats:
    """The sample variance of each row. A lone output c is paired with its complement, -c."""
    if by_output.shape[1] == 1:
        return 2 * by_output[:, 0] ** 2
    variances: Floats = by_output.var(axis=1, ddof=1)
    return variances


def log(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def _squares(dependences: Floats) -> Floats:
    return np.square(dependences, dtype=float)


def _total(dependences: Floats, factors: Floats) -> Floats:
    totals: Floats = np.einsum("sij,sij,sj->si", dependences, dependences, factors, dtype=float)
    return totals


def _largest(dependences: Floats, factors: Floats) -> Floats:
    products = _squares(dependences)
    products *= factors[:, None]
    largest: Floats = products.max(axis=2)
    return largest


def _log_product(
    product: Callable[[Floats, Floats], Floats], dependences: Floats, logs: Floats
) -> Floats:
    """log(product(dependences, exp(logs))), with each rectangle on a scale of its own."""
    peaks = np.maximum(logs.max(axis=1, keepdims=True), -sys.float_info.max)
    products: Floats = log(product(dependences, np.exp(logs - peaks))) + peaks
    return products


def _share(logs: Floats, whole: float) -> Floats:
    """exp(logs) / exp(whole), where 0 / 0 is 0."""
    return np.exp(logs - whole) if whole > -np.inf else np.zeros_like(logs)
