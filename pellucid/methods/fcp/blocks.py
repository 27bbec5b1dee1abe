"""Equations 2 and 3 of the FCP paper for a network whose weights are blocks.

Each layer's compositions are pushed through the next layers' maps, N vectors at a time, so the
work is N times that of the model itself.
"""

import numpy as np

from pellucid.arrays import CHUNK_VALUES, Floats, Indices, runs
from pellucid.model.network import Network, Trace


def propagate_blocks(trace: Trace, places: Indices, out: Floats) -> int:
    """As `kernel.propagate`: fills `out`, and returns the first row that overflows or -1."""
    network = trace.network
    widest = max(block.widest for block in network.blocks.values())
    with np.errstate(all="ignore"):
        for rows in runs(len(out), CHUNK_VALUES // (widest * len(network.features))):
            if not (finite := _fill(Trace(network, trace.values[rows]), places, out[rows])).all():
                return int(rows.start + finite.argmin())
    return -1


def _fill(trace: Trace, places: Indices, out: Floats) -> Floats:
    network = trace.network
    last_readers = {source: i for i, block in network.blocks.items() for source in block.sources}
    sent, total = {0: _sent_by_inputs(network, trace.layer(0))}, np.zeros(len(out))
    for index, block in network.blocks.items():
        raw = trace.push(index, sent)
        norms = np.abs(raw).sum(axis=1, keepdims=True)
        total += norms.max(axis=(0, 1))
        norms[norms < np.finfo(raw.dtype).tiny] = np.inf
        if places[index] >= 0:
            out[:, places[index] : places[index] + block.width] = (raw / norms).transpose(2, 0, 1)
        sent = {source: x for source, x in sent.items() if last_readers[source] > index}
        if index in last_readers:
            sent[index] = raw / norms
            sent[index] *= np.abs(trace.layer(index)).T[:, None]
    return np.isfinite(total)


def _sent_by_inputs(network: Network, wires: Floats) -> Floats:
    """[wires, N, rows]. A feature sends its size, and an embedded one its embedding."""
    embedded = np.isin(network.wires, list(network.embedded))
    sent = np.zeros((len(network.wires), len(network.features), len(wires)), wires.dtype)
    sent[np.arange(len(sent)), network.wires] = np.where(embedded, wires, np.abs(wires)).T
    return sent
