"""Checks a reading against onnxruntime on probe rows, so that no explanation is a guess."""

from copy import deepcopy
from typing import Any

import numpy as np
import onnx
from onnx import helper

from pellucid.arrays import Array, Floats
from pellucid.errors import ModelError
from pellucid.model.circuit import Output
from pellucid.model.emit import Evaluator
from pellucid.model.network import Network, Trace
from pellucid.model.program import TEXT, Program
from pellucid.model.runtime import RUNTIME_ERRORS, cannot_run, start
from pellucid.phrases import show
from pellucid.reader.chain import in_input_order
from pellucid.reader.feeds import Feed
from pellucid.reader.lowering import Lowered, Stage
from pellucid.reader.walk import needed

_TOLERANCE = 1e-3
_COARSE_TOLERANCE = 5e-2
"""For float16 and quantised files, where one rounding that falls the other way shows."""
_MISREAD = "so it is not explained. Export it again without graph optimisation, or report this."


def check_outputs(lowered: Lowered, network: Network, rows: Floats) -> None:
    """Every output, labels included, must be what the uploaded file gives for one row at a time."""
    program = lowered.program
    trace = Trace(network, network.circuit.from_columns(rows))
    usable = np.isfinite(trace.values).all(axis=1)
    if not usable.any():
        raise ModelError("The model gives NaN or infinity for every row. Did training diverge?")
    rows, trace = rows[usable], Trace(network, trace.values[usable])

    run = Evaluator(program, program.input, [o.step for o in lowered.outputs], np.dtype(float))
    ours, theirs = run(rows), _run_files(lowered, rows)
    coarse = any(step.op == "Rounded" or step.dtype == np.float16 for step in program.steps)
    close = _close(ours, theirs, _wobble(run, network, rows), coarse)
    decided = [part.predict(trace) for head in network.heads for part in head.parts if part.classes]
    stops = np.cumsum([output.step.width for output in lowered.outputs])
    for output, cells in zip(lowered.outputs, np.hsplit(close, stops[:-1]), strict=True):
        right = np.asarray(cells.all(axis=1))
        sides = [right[classes == one] for classes in decided for one in np.unique(classes)]
        lost_side = any(side.mean() < 0.5 for side in sides if len(side) > 3 * coarse)
        if lost_side or right.mean() < (0.75 if coarse else 0.97):
            raise ModelError(
                f"On probe rows, output {show(output.name)} is not what was read, {_MISREAD}"
            )


def check_weights(network: Network, rows: Floats) -> None:
    """Each layer's folded weights must give the sums that the graph computes."""
    program, sites = network.circuit.program, network.circuit.sites
    sums = [site.sums for site in sites]
    wanted = [*network.circuit.traced, *sums]
    values = Evaluator(program, program.input, wanted, network.circuit.dtype, exact=True)(rows)
    values, computed = np.hsplit(values[np.isfinite(values).all(axis=1)], [network.trace_width])
    trace = Trace(network, values)
    for index, layer in enumerate(network.layers[1:], start=1):
        own, computed = np.hsplit(computed, [layer.width])
        with np.errstate(all="ignore"):
            error = np.abs(trace.sums(index) - own).max(axis=1)
        right = error <= _TOLERANCE * (1 + np.abs(own).max(axis=1))
        if right.sum() < 0.75 * len(right):  # sums of large terms that cancel are not exact
            node = sums[index - 1].node
            raise node.refuse(f"does not compute the weighted sums that were read, {_MISREAD}")


def _wobble(run: Evaluator, network: Network, rows: Floats) -> Floats:
    """How far the outputs move when the inputs' last digits do. Rounding may move them as far."""
    free = [column.kind == "number" and not column.categories for column in network.columns]
    nudge = np.random.default_rng(0).choice([-1e-6, 1e-6], rows.shape) * free
    with np.errstate(invalid="ignore"):
        return np.abs(run(rows * (1 + nudge)) - run(rows * (1 - nudge)))


def _close(ours: Floats, theirs: Floats, wobble: Floats, coarse: bool) -> Array:
    tolerance = _COARSE_TOLERANCE if coarse else _TOLERANCE
    with np.errstate(invalid="ignore"):
        close = np.abs(ours - theirs) <= tolerance * (1 + np.abs(theirs)) + 4 * wobble
    agreed: Array = close | ~np.isfinite(theirs)
    return agreed


def _run_files(lowered: Lowered, rows: Floats) -> Floats:
    """The model's outputs side by side, with text as the program's codes."""
    first, *later = lowered.stages
    program, found = lowered.program, _run_file(lowered.program, first, rows)
    for stage in later:
        handed = [found[output] for output in in_input_order(first.outputs, stage.feed.inputs)]
        found = _run_file(program, stage, np.hstack(handed))
    return np.hstack(list(found.values()))


def _run_file(program: Program, stage: Stage, rows: Floats) -> dict[Output, Floats]:
    names, words = [o.name for o in stage.outputs], np.array([*program.words, ""], object)
    try:
        session = start(_pruned(stage.model, names))
        runs = [session.run(names, _feed(row, stage.feed, words)) for row in rows]
    except RUNTIME_ERRORS as error:
        raise cannot_run(error) from error
    return {
        output: np.array([_first_row(output, run[index], program) for run in runs])
        for index, output in enumerate(stage.outputs)
    }


def _pruned(model: onnx.ModelProto, outputs: list[str]) -> onnx.ModelProto:
    """The file as it came, functions and all, less the nodes that these outputs do not need.

    A ZipMap only names its cells, and skl2onnx writes one that no runtime takes for float64.
    """
    nodes = [
        helper.make_node("Identity", node.input, node.output) if node.op_type == "ZipMap" else node
        for node in needed(model.graph.node, outputs)
    ]
    pruned = deepcopy(model)
    del pruned.graph.node[:], pruned.graph.output[:], pruned.graph.value_info[:]
    pruned.graph.node.extend(nodes)
    pruned.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    pruned.ir_version = max(model.ir_version, 4)  # before that, every initializer was an input
    return pruned


def _first_row(output: Output, value: Any, program: Program) -> Array:
    flat = np.ravel(value)
    if len(flat) != output.own.size:
        raise ModelError(f"Output {show(output.name)} has an unexpected shape, {_MISREAD}")
    if output.step.dtype == TEXT:
        return np.array([program.words.get(word, -1) for word in flat[output.own.ravel()]], float)
    return np.array(flat[output.own.ravel()], float)


def _feed(row: Floats, feed: Feed, words: Array) -> dict[str, Array]:
    """One row, repeated to fill the batch."""
    batch, tensors = feed.batch, {}
    for entry in feed.inputs:
        values = row[entry.columns].reshape(entry.shape)
        if entry.dtype == "object":
            values = words[values.astype(int)]
        shape = (batch, *entry.shape) if batch else entry.shape
        tensors[entry.name] = np.broadcast_to(values, shape).astype(entry.dtype, order="C")
    return tensors
