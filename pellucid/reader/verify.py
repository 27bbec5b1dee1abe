"""Checks a reading against onnxruntime on probe rows, so that no explanation is a guess."""

from typing import Any

import numpy as np
import onnx
from onnx import helper

from pellucid.arrays import Array, Floats
from pellucid.errors import ModelError
from pellucid.model.columns import Column, Input, Rows
from pellucid.model.emit import Runner
from pellucid.model.network import Network, Trace
from pellucid.model.program import Program
from pellucid.model.runtime import RUNTIME_ERRORS, make_model, reason, start
from pellucid.reader.assembly import Layout
from pellucid.reader.lowering import Lowered

_PROBES = 12
_TOLERANCE = 1e-3
_COARSE_TOLERANCE = 5e-2
"""For float16 and quantised files, where one rounding that falls the other way shows."""
_MISREAD = "so it is not explained. Export it again without graph optimisation, or report this."


def check_outputs(
    model: onnx.ModelProto, lowered: Lowered, network: Network, layout: Layout
) -> None:
    """The network must give what the file itself gives for one row at a time."""
    rows = _probes(network)
    ours = Trace(network, network.from_columns(rows.values)).output
    usable = np.flatnonzero(np.isfinite(ours).all(axis=1)).tolist()
    if not usable:
        raise ModelError("The model gives NaN or infinity for every row. Did training diverge?")

    tensors = list(dict.fromkeys(head.scores.tensor for head in layout.heads))
    try:
        session = start(_original(model, lowered, tensors))
        runs = [session.run(tensors, _feed(rows, row, lowered)) for row in usable]
    except RUNTIME_ERRORS as error:
        raise ModelError(f"onnxruntime cannot run this model: {reason(error)}.") from error

    theirs = []
    for head in layout.heads:
        cells = lowered.cells[head.scores]
        flat = [np.ravel(run[tensors.index(head.scores.tensor)]) for run in runs]
        if any(len(values) != len(cells) for values in flat):
            raise ModelError(f"Output '{head.name}' has an unexpected shape, {_MISREAD}")
        places = [np.argmax(cells == cell) for cell in head.output.cells]
        theirs.append(np.array(flat, float)[:, places])
    coarse = any(s.op == "Rounded" or s.dtype == np.float16 for s in lowered.program.steps)
    if not _agree(ours[usable], np.hstack(theirs), _COARSE_TOLERANCE if coarse else _TOLERANCE):
        raise ModelError(f"The model's output on probe rows is not what was read, {_MISREAD}")


def check_weights(program: Program, network: Network, layout: Layout) -> None:
    """Each layer's folded weights must give the sums that the graph computes."""
    wanted = layout.traced + [sums.neurons.sums for sums in layout.sums]
    runner = Runner(program, program.input, wanted, layout.dtype, exact=True)
    values, computed = np.hsplit(runner(_probes(network).values), [network.trace_width])
    computed = computed * np.concatenate([sums.neurons.direction for sums in layout.sums])
    trace = Trace(network, values)
    for index, layer in enumerate(network.layers[1:], start=1):
        own, computed = np.hsplit(computed, [layer.width])
        with np.errstate(all="ignore"):
            folded = trace.sums(index)
        if not _agree(folded, own, _TOLERANCE):
            node = layout.sums[index - 1].neurons.sums.node
            raise node.refuse(f"does not compute the weighted sums that were read, {_MISREAD}")


def _original(model: onnx.ModelProto, lowered: Lowered, outputs: list[str]) -> onnx.ModelProto:
    """The file's own graph, cut down to the nodes that were found on the allow-list."""
    graph = helper.make_graph(
        lowered.nodes,
        "original",
        model.graph.input,
        [onnx.ValueInfoProto(name=name) for name in outputs],
        model.graph.initializer,
        sparse_initializer=model.graph.sparse_initializer,
    )
    return make_model(graph, lowered.opsets)


def _agree(ours: Floats, theirs: Floats, tolerance: float) -> bool:
    """A misreading shows in nearly every row; an unlucky rounding or an overflow in a few."""
    usable = np.isfinite(theirs).all(axis=1)
    ours, theirs = ours[usable], theirs[usable]
    close = np.abs(ours - theirs).max(axis=1) <= tolerance * (1 + np.abs(theirs).max(axis=1))
    return bool(len(close) and close.mean() >= 0.75)


def _probes(network: Network) -> Rows:
    random = np.random.default_rng(0)
    values = np.stack([_probe(column, random) for column in network.columns], axis=1)
    return Rows(network.columns, values)


def _probe(column: Column, random: np.random.Generator) -> Any:
    if column.categories or column.kind == "text":
        return random.choice(np.array([*column.categories.values()] or [-1.0]), _PROBES)
    values = random.uniform(0, 1, _PROBES) * np.resize([1, 4, 1, -2], _PROBES)
    values = values if column.kind == "number" else np.round(np.abs(values))
    return np.clip(values, column.low, column.high)


def _feed(rows: Rows, row: int, lowered: Lowered) -> dict[str, Array]:
    """One row, repeated to fill the batch."""
    batch = lowered.feed.batch

    def tensor(entry: Input) -> Array:
        values = rows.values[row, entry.columns]
        if entry.dtype == "object":
            values = np.array([*lowered.program.words, ""], object)[values.astype(int)]
        shape = (batch, *entry.shape) if batch else entry.shape
        return np.broadcast_to(values.reshape(entry.shape), shape).astype(entry.dtype, order="C")

    return {entry.name: tensor(entry) for entry in lowered.feed.inputs}
