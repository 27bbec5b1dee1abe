"""What a head's numbers are, as far as their values tell: probabilities, logits or neither."""

import math
from dataclasses import dataclass

import numpy as np

from pellucid.arrays import Array
from pellucid.model.heads import Scale, Task
from pellucid.model.maps import NO_VALUES
from pellucid.model.program import Program, Step
from pellucid.reader.activations import GRID
from pellucid.reader.layers import Layers, RawLayer
from pellucid.reader.linear import Linear

_FAR, _SLACK = 1e12, 2e-3
_MOST_BIAS = 50
"""Of a logit. It stands for odds of more than 1e21."""


@dataclass(frozen=True)
class Scores:
    scale: Scale = "score"
    task: Task | None = None
    """What such numbers are for, if they say so."""
    middle: float | None = None
    """The score at which two classes are equally likely, if it has one."""


def read_scores(
    program: Program, layers: Layers, head: RawLayer, seen: Array, output: Array
) -> Scores:
    """`seen` and `output` are the head's activations and its output on some probe rows."""
    neurons, several = head.neurons, head.neurons.sums.width > 1
    seen, output = (values[np.isfinite(values).all(axis=1)] for values in (seen, output))
    are_pairs = not several and output.shape[1] == 2 and _are_shares(output)
    if several and _are_shares(seen):
        return Scores("probability", "classification", 0.5)
    if several and (seen < 1e-3).all() and _are_shares(np.exp(seen)):
        return Scores("log-probability", "classification", math.log(0.5))

    least, most = _reach(program, layers, head)
    linear = neurons.activation == "Identity"
    if linear and _joins_probabilities(program, layers, head, seen):
        if not _is_mixture(layers, head):  # it may be a chance, or a share such as a loss rate
            return Scores("probability", None, 0.5)
        least, most = np.zeros_like(least), np.ones_like(most)
    averages = _near(least, 0) and _near(most, 1)
    tried = np.clip(GRID[:, None], least, most) if averages or linear else GRID[:, None]
    values = neurons.respond(program, tried)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    at_rest = values[len(GRID) // 2]
    task: Task = "multilabel" if several else "classification"
    bounded = bool((low > -_SLACK).all() and (high < 1 + _SLACK).all())
    squashed = not linear and (_near(at_rest, 0.5) or _ends_in_sigmoid(neurons.values))
    if bounded and (averages or squashed or are_pairs):
        return Scores("probability", task, 0.5)
    if _near(low, 0) and _near(high, 1):
        return Scores("probability", None, 0.5)
    if _near(high, 0) and (low < -5).all() and (averages or _near(np.exp(at_rest), 0.5)):
        return Scores("log-probability", task, math.log(0.5))
    odd = _may_be_logits(layers, head, seen) if linear else np.allclose(low, -high, rtol=1e-3)
    return Scores(middle=0.0 if odd and (low < 0).all() and (high > 0).all() else None)


def _reach(program: Program, layers: Layers, found: RawLayer) -> Array:
    """[2, width]: the least and the most that some sums can be, by the range of what they add."""
    steps, sources = layers.between(found)
    known = {step: _range(program, layers, step, source) for step, source in sources.items()}
    for step, linear in steps.items():
        known[step] = _through(step, linear, known)
    return known[found.neurons.sums]


def _range(program: Program, layers: Layers, step: Step, source: RawLayer | None) -> Array:
    if source is None:
        return _unbounded(step)
    if source.neurons.activation == "Identity":
        softmax = any(one.kind == "softmax" for one in layers.between(source)[0].values())
        return _reach(program, layers, source) if softmax else _unbounded(step)
    values = np.nan_to_num(source.neurons.respond(program, GRID[:, None])).clip(-_FAR, _FAR)
    return np.sort([values.min(axis=0), values.max(axis=0)] * source.scale, axis=0)


def _through(step: Step, linear: Linear, known: dict[Step, Array]) -> Array:
    if linear.kind == "softmax":
        return np.repeat([[0.0], [1.0]], step.width, axis=1)
    if linear.kind != "sum" or linear.gain:
        return _unbounded(step)
    middle, radius = np.zeros(step.width) + np.clip(linear.shift, -_FAR, _FAR), np.zeros(step.width)
    for operand, maps in linear.terms:
        low, high = known[operand][..., None, None]
        centre, half = (low + high) / 2, (high - low) / 2
        for one in maps:
            centre, half = one.push(centre, NO_VALUES), one.absolute().push(half, NO_VALUES)
        middle, radius = middle + centre.ravel(), radius + half.ravel()
    return np.array([middle - radius, middle + radius])


def _unbounded(step: Step) -> Array:
    return np.repeat([[-_FAR], [_FAR]], step.width, axis=1)


def _joins_probabilities(program: Program, layers: Layers, head: RawLayer, seen: Array) -> bool:
    """Whether some product of probabilities, or choice among them, makes the sums."""
    steps, sources = layers.between(head)
    summed = all(linear.kind == "sum" for linear in steps.values())
    if summed or any(step.op == "Dense" for step in steps) or not _near(seen.clip(0, 1) - seen, 0):
        return False
    ranges = (_range(program, layers, *source) for source in sources.items())
    return all(_near(low, 0) and _near(high, 1) for low, high in ranges)


def _is_mixture(layers: Layers, head: RawLayer) -> bool:
    """Whether a softmax weighs what is joined, as in a mixture of experts, or one is chosen."""
    steps, sources = layers.between(head)
    kinds = [linear.kind for step, linear in steps.items() if step.op != "Select"]
    gated = any(s and s.neurons.sums.op == "Softmax" for s in sources.values())
    return kinds == ["choice"] or (gated and kinds in (["product"], ["product", "sum"]))


def _may_be_logits(layers: Layers, head: RawLayer, seen: Array) -> bool:
    """Points on a scorecard have an offset, and a product of activations may have one sign."""
    for step, linear in reversed(layers.between(head)[0].items()):
        if step.op == "Dense":
            return True
        if np.abs(linear.shift).min() > _MOST_BIAS:
            return False
    return bool((seen < 0).any())


def _ends_in_sigmoid(step: Step) -> bool:
    while step.op in ("Cast", "Rounded", "Select"):
        step = step.inputs[0]
    return step.op == "Sigmoid"


def _are_shares(values: Array) -> bool:
    """Whether rows add up to 1, as nearly as a quantised softmax does."""
    whole = np.abs(values.sum(axis=1) - 1) < 0.02
    return bool((values >= 0).all() and whole.sum() > 0.95 * len(whole))


def _near(values: Array, wanted: float) -> bool:
    return bool((np.abs(values - wanted) < _SLACK).all())
