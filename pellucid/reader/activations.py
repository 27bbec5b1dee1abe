"""Where an activation starts and ends within its family of steps."""

import math
from dataclasses import dataclass

import numpy as np

from pellucid.arrays import Array
from pellucid.model.program import Step, ancestors, dominator
from pellucid.reader.algebra import Algebra, affine

_SPELLED_OUT = ("Clip", "Normalizer", "QuickGelu", "Swish")
"""Operators that become several steps, and are better known by their own names."""


@dataclass(frozen=True)
class Neurons:
    """Some neurons: the steps that hold their weighted sums and their activations."""

    sums: Step
    values: Step
    activation: str
    """The operators between the two, other than scales and shifts."""
    direction: Array
    """-1 for each neuron whose activation falls as its sum rises, and 1 for the others.

    The weights of the former are negated, so that a sign means the same in every layer and
    `1 / (1 + exp(-z))` reads as the sigmoid of z, not as some function of -z.
    """

    @classmethod
    def between(cls, sums: Step, values: Step) -> "Neurons":
        steps = ancestors([values], until=[sums])[1:]
        bends = [step for step in steps if step.op != "Select" and affine(step) is None]
        names = (step.node.op if step.node.op in _SPELLED_OUT else step.op for step in bends)
        activation = " ".join(dict.fromkeys(names)) or "Identity"
        return cls(sums, values, activation, _direction(sums, values))


def _direction(sums: Step, step: Step) -> Array:
    direction = np.ones(sums.width)
    while step is not sums:
        if (parts := affine(step)) and step.width == sums.width:
            direction *= np.where(parts[0] < 0, -1, 1)
        elif step.op == "Reciprocal" or (step.op == "Div" and step.constants):
            direction *= -1
        step = dominator(step) or sums
    return direction


def follows_activation(step: Step) -> bool:
    """Whether a bent step is a BatchNorm or a rounding that comes after the activation.

    A constant for each neuron marks a BatchNorm; a scalar, like GELU's 0.5, is the activation's.
    """
    parts = affine(step)
    return parts is not None and (step.op in ("Cast", "Rounded") or max(map(np.ndim, parts)) > 0)


def read_activation(algebra: Algebra, last: Step) -> tuple[Neurons, Array]:
    """The neurons whose activation ends at a bent step, and the scale that the step adds to it."""
    sums = last
    while algebra.bent(sums):
        sums = dominator(sums) or algebra.root(last)
    values, scale = _unscaled(algebra, last, sums)
    return Neurons.between(sums, values), scale


def _unscaled(algebra: Algebra, step: Step, sums: Step) -> tuple[Step, Array]:
    """Optimisers move a following BatchNorm into a product: `z * (sigmoid(z) * scale)`."""
    one = np.ones(())
    if step is sums or step.op != "Mul":
        return step, one
    if step.constants and step.constants[0].ndim:
        inner, scale = _unscaled(algebra, step.inputs[0], sums)
        return inner, scale * step.constants[0]
    factors = [_unscaled(algebra, factor, sums) for factor in step.inputs]
    if all(new is old for (new, _), old in zip(factors, step.inputs, strict=True)):
        return step, one
    operands: list[Step | Array] = [*(factor for factor, _ in factors), *step.constants]
    rebuilt = algebra.program.add("Mul", operands, step.width, step.dtype, step.node)
    return rebuilt, one * math.prod(scale for _, scale in factors)
