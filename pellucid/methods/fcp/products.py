"""Equation 2 of the FCP paper: what one connection adds to the lines of some neurons."""

from typing import Any

from numba import uint64

from pellucid.arrays import Floats, Indices
from pellucid.methods.fcp.simd import LANES, add_product, load, store, zeros
from pellucid.methods.jit import inlined

TILE = 6
"""Neurons summed at once: their twelve registers leave room for the operands on AVX2."""

_Block = tuple[Floats, int, Any, bool]
"""A connection: its weights, the length of a line in them, its gain, and whether it is its
layer's first, which overwrites the previous row's sums."""


@inlined
def add_inputs(
    theta: Floats, stride: int, base: int, targets: Indices, block: _Block, sizes: Floats
) -> None:
    weights, line, gain, fresh = block
    for k in range(0, stride, LANES):
        size = add_product(zeros(theta), gain, load(sizes, k))
        for j in targets:
            at = base + j * stride + k
            before = zeros(theta) if fresh else load(theta, at)
            store(theta, at, add_product(before, size, load(weights, j * line + k)))


@inlined
def gather_inputs(
    theta: Floats,
    stride: int,
    base: int,
    targets: Indices,
    block: _Block,
    sizes: Floats,
    present: Indices,
    width: int,
) -> None:
    """`add_inputs` for lines that hold only the features `present`, in a layer of this width."""
    weights, line, gain, fresh = block
    if fresh:
        for j in targets:
            for k in range(0, stride, LANES):
                store(theta, base + j * stride + k, zeros(theta))
    for k in range(len(present)):
        own, size = weights[(width + 1) * line + present[k] * width :], gain * sizes[k]
        for j in targets:
            theta[uint64(base + j * stride + k)] += size * own[j]


@inlined
def add_wires(
    theta: Floats,
    stride: int,
    base: int,
    targets: Indices,
    block: _Block,
    values: Floats,
    wires: Indices,
    slots: Indices,
    features: int,
) -> None:
    """The rest of each embedding row, whose first entry `add_inputs` took."""
    weights, line, gain, _ = block
    for wire in range(features, len(wires)):
        size, at = gain * values[wire], base + slots[wires[wire]]
        for j in targets:
            theta[uint64(at + j * stride)] += size * weights[uint64(j * line + wire)]


@inlined
def add_layer(
    theta: Floats,
    stride: int,
    base: int,
    targets: Indices,
    count: int,
    block: _Block,
    origin: int,
    sources: Indices,
) -> None:
    """Equation 2 for `TILE` neurons and `LANES` features at a time."""
    weights, line, gain, fresh = block
    for k in range(0, stride, LANES):
        for t in range(0, count, TILE):
            j0, j1, j2 = targets[t], targets[t + 1], targets[t + 2]
            j3, j4, j5 = targets[t + 3], targets[t + 4], targets[t + 5]
            s0 = s1 = s2 = s3 = s4 = s5 = zeros(theta)
            for i in sources:
                source = load(theta, origin + k + i * stride)
                s0 = add_product(s0, weights[uint64(j0 * line + i)], source)
                s1 = add_product(s1, weights[uint64(j1 * line + i)], source)
                s2 = add_product(s2, weights[uint64(j2 * line + i)], source)
                s3 = add_product(s3, weights[uint64(j3 * line + i)], source)
                s4 = add_product(s4, weights[uint64(j4 * line + i)], source)
                s5 = add_product(s5, weights[uint64(j5 * line + i)], source)
            _put(theta, base + k + j0 * stride, gain, s0, fresh)
            _put(theta, base + k + j1 * stride, gain, s1, fresh)
            _put(theta, base + k + j2 * stride, gain, s2, fresh)
            _put(theta, base + k + j3 * stride, gain, s3, fresh)
            _put(theta, base + k + j4 * stride, gain, s4, fresh)
            _put(theta, base + k + j5 * stride, gain, s5, fresh)


@inlined
def _put(theta: Floats, at: int, gain: float, sums: Any, fresh: bool) -> None:
    store(theta, at, add_product(zeros(theta) if fresh else load(theta, at), gain, sums))
