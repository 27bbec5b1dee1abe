"""The values of a block's variables in every row."""

from dataclasses import dataclass

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.cvt.contributions import contributions
from pellucid.methods.cvt.plan import Block, variables_of
from pellucid.methods.pool import Pool
from pellucid.model.network import Network


@dataclass(frozen=True, eq=False)
class Sample:
    """What an estimator works on. It may overwrite `values`."""

    values: Floats
    """[variables, rows]."""
    variables: Indices
    """Each variable's number, which is the same in every block."""
    pairs: Indices
    """[2, edges]: indices into `values`. Edges with the same second variable come together."""


def draw_sample(network: Network, rows: Floats, block: Block, pool: Pool) -> tuple[Sample, Array]:
    """A block's sample, and whether each column of `Trace.values` varies."""
    variables = variables_of(network, block)
    places = [
        [np.searchsorted(variables, end).astype(np.int32) for end in tile.variables(network)]
        for tile in block
    ]
    pairs = np.hstack([np.stack(np.broadcast_arrays(*ends)).mT.reshape(2, -1) for ends in places])
    neurons = variables[variables < network.trace_width]
    embedded = [
        (tile.panel, senders)
        for tile, (senders, _) in zip(block, places, strict=True)
        if tile.panel.embedded
    ]
    values = np.empty((len(variables), len(rows)), network.circuit.dtype)
    chunks, varies = network.chunks(len(rows)), np.zeros(network.trace_width, bool)
    opening = network.run(rows[chunks[0]])

    def fill(chunk: slice) -> None:
        trace = network.run(rows[chunk], chunk.start) if chunk.start else opening
        values[: len(neurons), chunk] = trace.values.T[neurons]
        for panel, senders in embedded:
            values[senders, chunk] = contributions(trace, panel)
        varies[(trace.values != opening.values[0]).any(axis=0)] = True

    pool.map(fill, chunks)
    return Sample(values, variables, pairs), varies


def histogram_cdf(values: Floats, bins: int) -> Floats:
    """For each value, the share of all values in its bin or a lower one. Bins are equally wide."""
    edges = np.linspace(float(values.min()), float(values.max()), bins + 1)
    chosen = np.searchsorted(edges[1:-1], values, side="right")
    shares: Floats = np.bincount(chosen).cumsum() / len(values)
    return shares[chosen]
