"""The later layers of a small plain network, as one compiled loop.

onnxruntime makes a pass over memory for each operator, which for narrow layers takes about as long
as the products. Here a few lines at a time go through all the layers and stay in cache.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import njit, uint64

from pellucid.arrays import Floats, Indices
from pellucid.methods.fcp.simd import (
    LANES,
    PADDING,
    add_product,
    add_up,
    aligned_zeros,
    load,
    store,
    zeros,
)
from pellucid.methods.jit import borrowing, compiled, inlined
from pellucid.model.program import Step

_ACTIVATIONS = ("Identity", "Relu", "Tanh", "Sigmoid")
_MOST_WEIGHTS = 1 << 13
_TILE, _LINES, _NARROW = 6, 48, 3
_ABOVE = np.array([0.999999979, 0.133810241, 3.49558627e-3, 2.06090528e-5, 1.33546229e-8], "f")
_BELOW = np.array([1, 0.467143397, 2.58769751e-2, 3.28563182e-4, 7.776542e-7], "f")
"""tanh(x) / x as a ratio of polynomials in x², fitted on [-9, 9] to a relative error of 2e-8."""


class Chain(NamedTuple):
    """Dense layers, each with the activation that comes before it."""

    weights: Floats
    """Each layer's bias and matrix, in padded lines; those of a narrow layer are transposed."""
    layers: Indices
    """Rows of: activation, inputs, outputs, start in `weights`."""

    def __call__(self, sums: Floats) -> Floats:
        return run_chain(sums, self.weights, self.layers)


def as_chain(steps: Sequence[Step]) -> Chain | None:
    """The steps after the first, if they are nothing but known operators, one after the other."""
    layers: list[tuple[int, Floats, Floats]] = []
    activation = 0
    for before, step in pairwise(steps):
        if step.inputs != [before] or step.dtype != np.float32:
            return None
        if is_one_matrix(step):
            matrix = step.constants[0].reshape(before.width, step.width)
            layers.append((activation, matrix, np.zeros(step.width, np.float32)))
            activation = 0
        elif step.op == "Add" and layers and not activation and step.width == before.width:
            layers[-1][2][:] += step.constants[0].ravel()
        elif step.op in _ACTIVATIONS and not activation:
            activation = _ACTIVATIONS.index(step.op)
        else:
            return None
    small = 0 < sum(matrix.size for _, matrix, _ in layers) <= _MOST_WEIGHTS
    return _pack(layers) if small and not activation else None


def is_one_matrix(step: Step) -> bool:
    return step.op == "Dense" and step.attributes["shape"][:2] == (1, 1)


def _pack(layers: Sequence[tuple[int, Floats, Floats]]) -> Chain:
    parts, table, start = [], [], 0
    for activation, matrix, bias in layers:
        lines = [bias[None], matrix.T if len(bias) <= _NARROW else matrix]
        parts += [np.pad(part, ((0, 0), (0, -part.shape[1] % PADDING))).ravel() for part in lines]
        table.append((activation, *matrix.shape, start))
        start = sum(map(len, parts))
    weights = _aligned(start)
    weights[:] = np.concatenate(parts)
    return Chain(weights, np.array(table))


def warm_up() -> None:
    _pack([(0, np.zeros((1, 1), np.float32), np.zeros(1, np.float32))])(
        np.zeros((1, 1), np.float32)
    )


@compiled
def _aligned(count: int) -> Floats:
    return aligned_zeros(count, np.empty(0, np.float32))


@compiled
def run_chain(sums: Floats, weights: Floats, layers: Indices) -> Floats:
    """From the first layer's [lines, width] sums to the last layer's."""
    room = _LINES * _padded(layers[:, 1:3].max()) + PADDING
    out = np.empty((len(sums), layers[-1, 2]), np.float32)
    _run(sums.ravel(), weights, layers, _aligned(room), _aligned(room), out)
    return out


@borrowing
def _run(
    sums: Floats, weights: Floats, layers: Indices, inputs: Floats, totals: Floats, out: Floats
) -> None:
    for first in range(0, len(out), _LINES):
        lines, stride = min(_LINES, len(out) - first), layers[0, 1]
        source = sums[first * stride :]
        for layer in range(len(layers)):
            _activate(layers[layer, 0], source[: lines * stride], inputs)
            fan_in, fan_out, own = layers[layer, 1], layers[layer, 2], weights[layers[layer, 3] :]
            if fan_out <= _NARROW:
                _dots(inputs, stride, lines, own, fan_in, fan_out, totals)
            else:
                _products(inputs, stride, lines, own, fan_in, fan_out, totals)
            source, stride = totals, fan_out
        for line in range(lines):
            for j in range(stride):
                out[uint64(first + line), j] = totals[uint64(line * stride + j)]


@inlined
def _padded(width: int) -> int:
    return -(-width // PADDING) * PADDING


@borrowing
def _activate(kind: int, source: Floats, target: Floats) -> None:
    half = np.float32(0.5)
    if kind == 1:
        for i in range(len(source)):
            target[i] = max(source[i], np.float32(0))
    elif kind == 2:
        for i in range(len(source)):
            target[i] = _tanh(source[i])
    elif kind == 3:
        for i in range(len(source)):
            target[i] = half + half * _tanh(half * source[i])
    else:
        for i in range(len(source)):
            target[i] = source[i]


@njit(fastmath={"contract"}, error_model="numpy")  # type: ignore[untyped-decorator]
def _tanh(x: Any) -> Any:
    x = min(max(x, np.float32(-9)), np.float32(9))
    u, a, b = x * x, _ABOVE, _BELOW
    above = a[0] + u * (a[1] + u * (a[2] + u * (a[3] + u * a[4])))
    below = b[0] + u * (b[1] + u * (b[2] + u * (b[3] + u * b[4])))
    return x * above / below


@borrowing
def _products(
    inputs: Floats, stride: int, lines: int, own: Floats, fan_in: int, fan_out: int, totals: Floats
) -> None:
    """`_TILE` lines at a time. Lanes past a line's end spill into the next, and are overwritten."""
    padded = _padded(fan_out)
    for line in range(0, lines, _TILE):
        for lane in range((fan_out - 1) // LANES * LANES, -1, -LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = load(own, lane)
            for i in range(fan_in):
                row, at = load(own, (i + 1) * padded + lane), line * stride + i
                s0 = add_product(s0, inputs[uint64(at)], row)
                s1 = add_product(s1, inputs[uint64(at + stride)], row)
                s2 = add_product(s2, inputs[uint64(at + 2 * stride)], row)
                s3 = add_product(s3, inputs[uint64(at + 3 * stride)], row)
                s4 = add_product(s4, inputs[uint64(at + 4 * stride)], row)
                s5 = add_product(s5, inputs[uint64(at + 5 * stride)], row)
            at = line * fan_out + lane
            store(totals, at, s0)
            store(totals, at + fan_out, s1)
            store(totals, at + 2 * fan_out, s2)
            store(totals, at + 3 * fan_out, s3)
            store(totals, at + 4 * fan_out, s4)
            store(totals, at + 5 * fan_out, s5)


@borrowing
def _dots(
    inputs: Floats, stride: int, lines: int, own: Floats, fan_in: int, fan_out: int, totals: Floats
) -> None:
    """Lanes past a line's end meet weights of 0."""
    padded = _padded(fan_in)
    for line in range(lines):
        for j in range(fan_out):
            total = zeros(own)
            for lane in range(0, fan_in, LANES):
                column = load(own, PADDING + j * padded + lane)
                total = add_product(total, load(inputs, line * stride + lane), column)
            totals[uint64(line * fan_out + j)] = own[j] + add_up(total)
