"""Every neuron's compositions, added up over the rows by the kernel as it goes.

The whole lines of dense rows are added in the model's precision, a few hundred rows at a time.
The short lines of a sparse row are turned, so that each of its features is one run of neurons.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.fcp.simd import LANES, add_absolute, add_product, load, store, zeros
from pellucid.methods.jit import inlined


class Totals(NamedTuple):
    """Where the sums go; with no lines, nowhere."""

    sums: Floats
    """[2N + pools, neurons]: with their signs, without, and how much cancels within each pool."""
    pools: Indices
    """Each feature's group of several features, or -1."""


NO_TOTALS = Totals(np.zeros((0, 0)), np.zeros(0, np.int64))


@inlined
def add_line(running: Floats, neuron: int, theta: Floats, at: int, stride: int, share: Any) -> None:
    """`running` is [neurons, 2, stride]."""
    for k in range(0, stride, LANES):
        part, signed = (
            add_product(zeros(theta), share, load(theta, at + k)),
            2 * neuron * stride + k,
        )
        store(running, signed, add_product(load(running, signed), 1, part))
        store(running, signed + stride, add_absolute(load(running, signed + stride), part))


@inlined
def settle(sums: Floats, running: Floats, stride: int, features: int) -> None:
    """Move what `add_line` has gathered to the totals."""
    for start in range(0, sums.shape[1], LANES):
        for k in range(features):
            for j in range(start, min(start + LANES, sums.shape[1])):
                sums[k, uint64(j)] += running[uint64(2 * j * stride + k)]
                sums[features + k, uint64(j)] += running[uint64((2 * j + 1) * stride + k)]
    running[:] = 0


@inlined
def add_turned(sums: Floats, turned: Floats, present: Indices, features: int) -> None:
    """`turned` is [present, neurons]."""
    neurons = sums.shape[1]
    for k in range(len(present)):
        own, signed, absolute = turned[k * neurons :], sums[present[k]], sums[features + present[k]]
        for j in range(neurons):
            signed[uint64(j)] += own[uint64(j)]
        for j in range(neurons):
            absolute[uint64(j)] += abs(own[uint64(j)])


@inlined
def list_clashes(
    pools: Indices,
    embedded: Array,
    present: Indices,
    sizes: Floats,
    pooled: Floats,
    clashing: Indices,
) -> int:
    """The places of the features that share their pool with another; a one-hot row has none."""
    count = 0
    for k in range(len(present)):
        if pools[present[k]] >= 0:
            pooled[pools[present[k]]] += (sizes[k] != 0) | embedded[present[k]]
    for k in range(len(present)):
        if pools[present[k]] >= 0 and pooled[pools[present[k]]] > 1:
            clashing[count] = k
            count += 1
    pooled[: len(pools)] = 0
    return count


@inlined
def cancel(
    cancelled: Floats,
    line: Floats,
    share: Any,
    pools: Indices,
    present: Indices,
    clashing: Indices,
    pooled: Floats,
) -> None:
    for k in clashing:
        pooled[pools[present[k]]] += line[k] * share
        cancelled[pools[present[k]]] += abs(line[k] * share)
    for k in clashing:
        cancelled[pools[present[k]]] -= abs(pooled[pools[present[k]]])
        pooled[pools[present[k]]] = 0
