"""What an embedded feature, or a group of features, adds to the neurons that it feeds.

Categories have no order, so an edge from one measures how its neuron follows that contribution.
"""

import numpy as np

from pellucid.arrays import Floats, Indices, runs
from pellucid.methods.cvt.graph import Panel, wires_of
from pellucid.model.blocks import Block, Term
from pellucid.model.network import Trace

_PUSHED_VALUES = 1 << 21


def contributions(trace: Trace, panel: Panel) -> Floats:
    """[rectangles, senders, receivers, rows]."""
    if not trace.network.plain:
        return _through_block(trace, panel)
    [senders], [receivers] = panel.senders, panel.receivers
    return np.array([[_through_weights(trace, panel.target, s, receivers) for s in senders]])


def _through_weights(trace: Trace, layer: int, sender: int, receivers: Indices) -> Floats:
    wires = wires_of(trace.network, sender)
    entering = np.ascontiguousarray(trace.layer(0)[:, wires], float)
    as_bytes = entering.view(f"V{entering[0].nbytes}")[:, 0]
    _, examples, categories = np.unique(as_bytes, return_index=True, return_inverse=True)
    total = np.zeros((len(entering), len(receivers)))
    for connection in trace.network.layers[layer].connections:
        if connection.source == 0:
            weights = connection.weights[np.ix_(wires, receivers)]
            # Not BLAS, which could round a category differently in another chunk and break its tie.
            sums = sum(map(np.outer, entering[examples].T, weights), np.zeros(()))
            total += sums[categories] * trace.gains[:, connection.gain, None]
    return total.T.astype(trace.values.dtype)


def _through_block(trace: Trace, panel: Panel) -> Floats:
    """Found in double precision and kept in single, so that BLAS's rounding breaks no tie."""
    block, entering = _from_input(trace.network.blocks[panel.target]), trace.layer(0).T
    added = np.empty((*panel.shape, len(trace.values)), np.float32)
    senders, vectors = np.unique(panel.senders, return_inverse=True)
    for some in runs(len(senders), _PUSHED_VALUES / (block.widest * len(trace.values))):
        sent = np.zeros((len(entering), some.stop - some.start, len(trace.values)))
        for vector, sender in enumerate(senders[some]):
            wires = wires_of(trace.network, sender)
            sent[wires, vector] = entering[wires]
        stack, down = np.nonzero((some.start <= vectors) & (vectors < some.stop))
        arrived = block.push({0: sent}, trace.values.T)
        added[stack, down] = arrived[
            panel.receivers[stack], vectors[stack, down, None] - some.start
        ]
    return added


def _from_input(block: Block) -> Block:
    """Without the terms that come from other layers."""
    stages: list[tuple[Term, ...]] = []
    for stage in block.stages:
        reached = {0, *(~index for index, earlier in enumerate(stages) if earlier)}
        stages.append(tuple(term for term in stage if term.source in reached))
    return Block(tuple(stages), block.width)
