"""The values of a block's variables in every row."""

from dataclasses import dataclass

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.errors import DataError
from pellucid.methods.cvt import room
from pellucid.methods.cvt.contributions import contributions
from pellucid.methods.cvt.plan import Block, variables_of
from pellucid.methods.pool import Pool
from pellucid.model.network import Network, Trace


@dataclass(frozen=True, eq=False)
class Sample:
    """What an estimator works on. It may overwrite `values`."""

    values: Floats
    """[variables, rows]."""
    variables: Indices
    """Each variable's number, which is the same in every block."""
    pairs: Indices
    """[2, edges]: indices into `values`. Edges with the same second variable come together."""
    weights: Indices | None = None
    """How many rows of the data each row here stands for, if not one."""


def draw_sample(
    network: Network,
    rows: Floats,
    block: Block,
    pool: Pool,
    distinct: tuple[Indices, Indices] | None = None,
) -> tuple[Sample, Array]:
    """A block's sample, and whether each column of `Trace.values` varies.

    `distinct` has the only rows to run, and their weights.
    """
    picked, weights = distinct or (None, None)
    count = len(rows if picked is None else picked)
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
    values = room.empty((len(variables), count), network.circuit.dtype)
    chunks, varies = network.chunks(count), np.zeros(network.trace_width, bool)
    opening = _run(network, rows, picked, chunks[0])

    def fill(chunk: slice) -> None:
        trace = _run(network, rows, picked, chunk) if chunk.start else opening
        values[: len(neurons), chunk] = trace.values.T[neurons]
        for panel, senders in embedded:
            values[senders, chunk] = contributions(trace, panel)
        still = np.flatnonzero(~varies)
        varies[still[(trace.values[:, still] != opening.values[0, still]).any(axis=0)]] = True

    pool.map(fill, chunks)
    return Sample(values, variables, pairs, weights), varies


def _run(network: Network, rows: Floats, picked: Indices | None, chunk: slice) -> Trace:
    if picked is None:
        return network.run(rows[chunk], chunk.start)
    try:
        return network.run(rows[picked[chunk]])
    except DataError:
        for row in picked[chunk].tolist():  # so that the error has the row's number in the data
            network.run(rows[row : row + 1], row)
        raise


def histogram_cdf(values: Floats, bins: int) -> Floats:
    """For each value, the share of all values in its bin or a lower one. Bins are equally wide."""
    edges = np.linspace(float(values.min()), float(values.max()), bins + 1)
    chosen = np.searchsorted(edges[1:-1], values, side="right")
    shares: Floats = np.bincount(chosen).cumsum() / len(values)
    return shares[chosen]
