"""Gradient descent on a network's weights, from where they are."""

from collections.abc import Callable, Sequence

import autograd.numpy as anp
import numpy as np
from autograd import grad

from pellucid.arrays import Floats
from pellucid.methods.analysis import Progress
from pellucid.methods.cost import forward_seconds
from pellucid.methods.repair.operators import Traced
from pellucid.methods.repair.trunk import Constants, Run, Trunk
from pellucid.model.program import Step

_MOMENTUM, _MEMORY, _WARM_UP = 0.9, 0.99, 10
_OVERHEAD, _A_WEIGHT = 1e-4, 1e-8


class Dials:
    """A trunk's constants as their first values plus changes, each in a unit of its own.

    The units come from the spread of what a step reads and gives on some rows, so that one
    learning rate suits raw amounts, 0/1 flags and folded BatchNorms alike.
    """

    def __init__(self, run: Run, loose: Sequence[int] = ()) -> None:
        """The weights that leave the `loose` features are not drawn back to their first values."""
        trunk = run.trunk
        cells = trunk.wires.cells[np.isin(trunk.network.wires, loose)]
        self._held = {step: ~np.isin(step.inputs[0].cells, cells)[:, None] for step in trunk.dense}
        self._trunk, self._means = trunk, dict[Step, Floats]()
        self._start, self._units = dict[Step, Floats](), dict[Step, Floats]()
        for step in trunk.dense:
            x, bias, weights = run(step.inputs[0]), trunk.biases[step], run.constant(step)
            reach, spread = np.ptp(x, axis=0) / 2, float(np.median(run(step).std(axis=0)))
            if not set(step.inputs).isdisjoint(trunk.varying):  # a neuron may fire more elsewhere
                reach = np.maximum(reach, np.median(reach))
            even = spread / np.sqrt(len(weights)) / np.where(reach > 0, reach, np.inf)
            self._means[step] = x.mean(axis=0)
            self._start[step], self._units[step] = weights, even[:, None] + np.abs(weights)
            self._start[bias] = np.broadcast_to(run.constant(bias), step.width)
            self._units[bias] = np.full(step.width, spread)
        for step in trunk.tables:
            table = self._start[step] = run.constant(step)
            self._units[step] = np.abs(table) + table.std()

    def constants(self, given: Sequence[Traced]) -> dict[Step, Traced]:
        """A change of a matrix leaves its step's mean as it is, and one of two opposite columns,
        as in scikit-learn's logistic regression, leaves them opposite."""
        moves = dict(zip(self._units, given, strict=True))
        for step, bias in self._trunk.biases.items():
            moves[bias] = moves[bias] - anp.dot(self._means[step], moves[step])
            if step.width == 2 and not self._start[step].sum(axis=1).any():
                for one in (step, bias):
                    moves[one] = (moves[one] - moves[one][..., ::-1]) / 2
        return {step: self._start[step] + move for step, move in moves.items()}

    def descend(
        self,
        loss: Callable[[Constants], Traced],
        steps: int,
        rate: float,
        anchor: float,
        progress: Progress,
    ) -> dict[Step, Floats]:
        """Adam, at a rate that falls to 0. `anchor` weighs the squared changes."""
        gradient = grad(lambda moves: loss(self.constants(moves)))
        flat, dtype = np.concatenate, self._trunk.network.circuit.dtype
        units = flat([unit.ravel() for unit in self._units.values()]).astype(dtype)
        held = [np.broadcast_to(self._held.get(s, True), u.shape) for s, u in self._units.items()]
        pulls = 2 * anchor * flat(held, axis=None, dtype=dtype)
        change, mean, square, moved = np.zeros((4, len(units)), dtype)
        parts = np.split(moved, np.cumsum([unit.size for unit in self._units.values()])[:-1])
        moves = [x.reshape(unit.shape) for x, unit in zip(parts, self._units.values(), strict=True)]
        for done in range(1, steps + 1):
            size = rate * min(done / _WARM_UP, 1) * (1 - done / (steps + 1))
            size *= (1 - _MEMORY**done) ** 0.5 / (1 - _MOMENTUM**done)
            with np.errstate(all="ignore"):
                slope = units * flat(gradient(moves), axis=None, dtype=dtype) + pulls * change
            if np.isfinite(slope).all():
                mean += (1 - _MOMENTUM) * (slope - mean)
                square += (1 - _MEMORY) * (slope * slope - square)
                change -= size * mean / (np.sqrt(square) + 1e-9)
                np.multiply(units, change, out=moved)
            progress(done / steps)
        return self.constants(moves)


def step_seconds(trunk: Trunk, rows: int) -> float:
    """Roughly, for one step of descent on a batch."""
    tables = sum(step.constants[0].size for step in trunk.tables)
    return (
        _OVERHEAD * (10 + len(trunk.varying))
        + _A_WEIGHT * (tables + sum(trunk.network.weight_counts))
        + 8 * rows * forward_seconds(trunk.network)
    )
