"""The values of a block's variables in every row."""

from dataclasses import dataclass

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.cvt.graph import wires_of
from pellucid.methods.cvt.plan import Block, Tile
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


def draw_sample(network: Network, rows: Floats, block: Block, pool: Pool) -> tuple[Sample, Array]:
    """A block's sample, and whether each column of `Trace.values` varies."""
    variables = np.unique(np.concatenate([v for tile in block for v in tile.variables(network)]))
    pairs = np.searchsorted(variables, np.hstack([tile.pairs(network) for tile in block]))
    neurons = variables[variables < network.trace_width]
    embedded = [
        (tile, np.searchsorted(variables, tile.variables(network)[0]))
        for tile in block
        if tile.embedded
    ]
    values = np.empty((len(variables), len(rows)), activation_type(network, rows))

    def fill(chunk: slice) -> tuple[Floats, Array]:
        trace = network.run(rows[chunk], chunk.start)
        values[: len(neurons), chunk] = trace.values.T[neurons]
        for tile, places in embedded:
            values[places, chunk] = _contributions(trace, tile)
        return trace.values[0].copy(), (trace.values != trace.values[0]).any(axis=0)

    chunks = network.chunks(len(rows))
    firsts, varies = map(np.array, zip(*pool.map(fill, chunks), strict=True))
    return Sample(values, variables, pairs), (varies | (firsts != firsts[0])).any(axis=0)


def activation_type(network: Network, rows: Floats) -> np.dtype[np.floating]:
    return network.run(rows[:1]).values.dtype


def _contributions(trace: Trace, tile: Tile) -> Floats:
    """[receivers, rows]: what the tile's one sender adds to the receivers' weighted sums."""
    wires = wires_of(trace.network, tile.senders[0])
    entering = np.ascontiguousarray(trace.layer(0)[:, wires], float)
    as_bytes = entering.view(f"V{entering[0].nbytes}")[:, 0]
    _, examples, categories = np.unique(as_bytes, return_index=True, return_inverse=True)
    total = np.zeros((len(entering), len(tile.receivers)))
    for connection in trace.network.layers[tile.link.target].connections:
        if connection.source == 0:
            weights = connection.weights[np.ix_(wires, tile.receivers)]
            # Not BLAS, which could round a category differently in another chunk and break its tie.
            sums = sum(map(np.outer, entering[examples].T, weights), np.zeros(()))
            total += sums[categories] * trace.gains[:, connection.gain, None]
    return total.T


def histogram_cdf(values: Floats, bins: int) -> Floats:
    """For each value, the share of all values in its bin or a lower one. Bins are equally wide."""
    edges = np.linspace(float(values.min()), float(values.max()), bins + 1)
    chosen = np.searchsorted(edges[1:-1], values, side="right")
    shares: Floats = np.bincount(chosen).cumsum() / len(values)
    return shares[chosen]
