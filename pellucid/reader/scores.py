"""What a head's numbers are, as far as their values tell: probabilities, logits or neither."""

import math
from dataclasses import dataclass

import numpy as np

from pellucid.arrays import Array
from pellucid.model.heads import Scale, Task
from pellucid.model.program import Program, Step
from pellucid.reader.activations import GRID, Neurons
from pellucid.reader.layers import Sums


@dataclass(frozen=True)
class Scores:
    scale: Scale = "score"
    task: Task | None = None
    """What such numbers are for, if they say so."""
    middle: float | None = None
    """The score at which two classes are equally likely, if it has one."""


def read_scores(program: Program, sums: Sums, hidden: list[Sums], seen: Array) -> Scores:
    """`seen` has the head's activations on some probe rows."""
    neurons, several = sums.neurons, sums.neurons.sums.width > 1
    seen = seen[np.isfinite(seen).all(axis=1)]
    if several and _are_shares(seen):
        return Scores("probability", "classification", 0.5)
    if several and (seen < 1e-3).all() and _are_shares(np.exp(seen)):
        return Scores("log-probability", "classification", math.log(0.5))

    least, most = _reach(program, sums, {layer.neurons.values: layer.neurons for layer in hidden})
    averages, linear = _near(least, 0) and _near(most, 1), neurons.activation == "Identity"
    tried = np.clip(GRID[:, None], least, most) if averages or linear else GRID[:, None]
    values = neurons.respond(program, tried)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    at_rest = values[len(GRID) // 2]
    task: Task = "multilabel" if several else "classification"
    if _near(low, 0) and _near(high, 1):
        return Scores("probability", task if averages or _near(at_rest, 0.5) else None, 0.5)
    if _near(high, 0) and (low < -5).all() and (averages or _near(np.exp(at_rest), 0.5)):
        return Scores("log-probability", task, math.log(0.5))
    odd = linear or np.allclose(low, -high, rtol=1e-3)
    return Scores(middle=0.0 if odd and (low < 0).all() and (high > 0).all() else None)


def _reach(program: Program, sums: Sums, hidden: dict[Step, Neurons]) -> tuple[Array, Array]:
    """The least and the most that some sums can be, given the range of what they add up."""
    neurons = sums.neurons
    least = most = np.zeros(neurons.sums.width) + sums.bias.get(None, 0)
    for (source, gain), weights in sums.weights.items():
        if gain or source not in hidden:
            return np.array(-np.inf), np.array(np.inf)
        values = hidden[source].respond(program, GRID[:, None])
        bounds = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
        rising, falling = np.maximum(weights, 0), np.minimum(weights, 0)
        least = least + bounds[0] @ rising + bounds[1] @ falling
        most = most + bounds[1] @ rising + bounds[0] @ falling
    ends = np.array([least, most]) * neurons.direction
    return ends.min(axis=0), ends.max(axis=0)


def _are_shares(values: Array) -> bool:
    """Whether rows add up to 1, as nearly as a quantised softmax does."""
    whole = np.abs(values.sum(axis=1) - 1) < 0.02
    return bool((values >= 0).all() and whole.sum() > 0.95 * len(whole))


def _near(values: Array, wanted: float) -> bool:
    return bool((np.abs(values - wanted) < 2e-3).all())
