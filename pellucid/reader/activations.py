"""Where an activation starts and ends within its family of steps."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pellucid.arrays import Array, Indices
from pellucid.model.emit import Evaluator
from pellucid.model.program import Program, Step, affine, ancestors, dominator
from pellucid.reader.algebra import Algebra

_SPELLED_OUT = ("Clip", "Normalizer", "QuickGelu", "Swish")
"""Operators that become several steps, and are better known by their own names."""
_RISING = ("LogSoftmax", "Relu", "Sigmoid", "Softmax", "Tanh")
"""The commonest activations, which need not be tried to know that they rise."""

GRID = np.concatenate([-np.geomspace(1e6, 1e-3, 46), [0], np.geomspace(1e-3, 1e6, 46)])
"""Sums at which an activation is tried."""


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
    source: Step
    columns: Indices
    """`sums` are these columns of `source`, all of which the activation may read."""
    even: bool = False
    """True for an activation such as a square, which reads only the size of its sum.

    Its weights take the sign of the instance's sum, and `direction` is that for positive sums.
    """

    @classmethod
    def between(
        cls, program: Program, source: Step, values: Step, columns: Indices | None = None
    ) -> "Neurons":
        steps = ancestors([values], until=[source])[1:]
        bends = [step for step in steps if step.op != "Select" and affine(step) is None]
        names = (step.node.op if step.node.op in _SPELLED_OUT else step.op for step in bends)
        activation = " ".join(dict.fromkeys(names)) or "Identity"
        columns = np.arange(source.width) if columns is None else columns
        sums = program.select(source.cells[columns], source.node)
        rising = cls(sums, values, activation, np.ones(len(columns)), source, columns)
        if not steps or (len(steps) == 1 and values.op in _RISING):
            return rising
        response = rising.respond(program, GRID[:, None])
        outward = response[len(GRID) // 2 :]
        direction = _direction(outward)
        with np.errstate(invalid="ignore"):
            steady = (np.diff(outward, axis=0) * direction >= 0).all() and np.ptp(outward, 0).all()
        if steady and sums.dtype.kind == "f" and np.array_equal(response, response[::-1]):
            return replace(rising, direction=direction, even=True)
        return replace(rising, direction=_direction(response))

    def signs(self, program: Program) -> Step | None:
        """The signs of the sums, if the weights take them."""
        return program.like(self.sums, "Sign", self.sums) if self.even else None

    def rising_sums(self, program: Program) -> Step:
        """The sums with the sign with which the activations rise: those that the weights give."""
        sums = program.like(self.sums, "Abs", self.sums) if self.even else self.sums
        if (self.direction == 1).all():
            return sums
        return program.like(sums, "Mul", sums, self.direction.astype(sums.dtype))

    def part(self, program: Program, chosen: list[int]) -> "Neurons":
        values = program.select(self.values.cells[chosen], self.values.node)
        return Neurons.between(program, self.source, values, self.columns[chosen])

    def respond(self, program: Program, sums: Array) -> Array:
        """[rows, width]: the activations of these sums.

        Every other neuron is held at 0 in turn, since a softmax ignores what moves them all.
        """
        given = np.zeros((len(sums), self.source.width))
        run = Evaluator(program, self.source, [self.values], given.dtype, exact=True, brief=True)
        given[:, self.columns] = sums
        odd = np.arange(self.source.width) % 2 == 1
        return np.where(odd[self.columns], run(given * odd), run(given * ~odd))


def _direction(values: Array) -> Array:
    """Whether each column falls over more of the grid than it rises, rounding errors aside."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(values, axis=0)
        real = np.abs(steps) > 1e-6 * np.maximum(np.abs(values[1:]), np.abs(values[:-1]))
    return np.where(np.sum(np.sign(steps), axis=0, where=real) < 0, -1.0, 1.0)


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
    return Neurons.between(algebra.program, sums, values), scale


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
    rebuilt = algebra.program.like(step, "Mul", *(factor for factor, _ in factors), *step.constants)
    return rebuilt, one * math.prod(scale for _, scale in factors)
