"""Checks a reading against onnxruntime on probe rows, so that no explanation is a guess."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import onnx
from onnx import helper

from pellucid.arrays import Array, Floats
from pellucid.errors import ModelError
from pellucid.model.circuit import Output
from pellucid.model.emit import Evaluator
from pellucid.model.network import Network, Trace
from pellucid.model.program import TEXT, Program, Step
from pellucid.model.runtime import RUNTIME_ERRORS, cannot_run, start
from pellucid.phrases import show
from pellucid.reader.chain import in_input_order
from pellucid.reader.feeds import Feed
from pellucid.reader.lowering import Lowered, Stage
from pellucid.reader.probes import probe_rows
from pellucid.reader.walk import needed

_TOLERANCE = 1e-3
_COARSE_TOLERANCE = 5e-2
"""For float16 and quantised files, where one rounding that falls the other way shows."""
_MISREAD = "so it is not explained. Export it again without graph optimisation, or report this."


@np.errstate(all="ignore")
def check_reading(lowered: Lowered, network: Network) -> None:
    """Refuse a network that does not compute what its file does, or not by its own weights."""
    circuit, program, rows = network.circuit, lowered.program, probe_rows(network)
    values = circuit.from_columns(rows)
    usable = np.isfinite(values).all(axis=1)
    if not usable.any():
        raise ModelError("The model gives NaN or infinity for every row. Did training diverge?")
    rows, trace = rows[usable], Trace(network, values[usable])

    # A block is not folded: its maps are those of the steps themselves.
    sums = [site.sums for site in circuit.sites] if network.plain else []
    wanted = [*(output.step for output in lowered.outputs), *sums]
    dtype = np.result_type(circuit.dtype, *(step.dtype for step in wanted))
    run = Evaluator(program, program.input, wanted, dtype, brief=True)
    coarse = any(step.op == "Rounded" or step.dtype == np.float16 for step in program.steps)
    tolerance, theirs = _COARSE_TOLERANCE if coarse else _TOLERANCE, _run_files(lowered, rows)
    found, width = run(rows), theirs.shape[1]
    ours, computed = found[:, :width], found[:, width:]
    if not _close(ours, theirs, tolerance).all():
        wobble = _wobble(run, network, rows)[:, :width]
        _check_outputs(lowered, trace, _close(ours, theirs, tolerance, wobble), coarse)
    if sums:
        _check_weights(*(_unrounded(network, sums, rows) if coarse else (trace, computed)))


def _check_outputs(lowered: Lowered, trace: Trace, close: Array, coarse: bool) -> None:
    """Every output, labels included, must be what the uploaded file gives for one row at a time."""
    parts = [part for head in trace.network.heads for part in head.parts if part.classes]
    decided = [part.predict(trace) for part in parts]
    stops = np.cumsum([output.step.width for output in lowered.outputs])
    for output, cells in zip(lowered.outputs, np.hsplit(close, stops[:-1]), strict=True):
        right = np.asarray(cells.all(axis=1))
        sides = [right[classes == one] for classes in decided for one in np.unique(classes)]
        lost_side = any(side.mean() < 0.5 for side in sides if len(side) > 3 * coarse)
        if lost_side or right.mean() < (0.75 if coarse else 0.97):
            raise ModelError(
                f"On probe rows, output {show(output.name)} is not what was read, {_MISREAD}"
            )


def _check_weights(trace: Trace, computed: Floats) -> None:
    """Each layer's folded weights must give the sums that the graph has `computed`."""
    network, finite = trace.network, np.isfinite(computed).all(axis=1)
    for index in range(1, len(network.layers)):
        own = computed[:, network.neurons_of(index)]
        error = np.abs(trace.sums(index) - own).max(axis=1)
        right = (error <= _TOLERANCE * (1 + np.abs(own).max(axis=1)))[finite]
        if right.sum() < 0.75 * len(right):  # sums of large terms that cancel are not exact
            node = network.circuit.sites[index - 1].sums.node
            raise node.refuse(f"does not compute the weighted sums that were read, {_MISREAD}")


def _unrounded(network: Network, sums: list[Step], rows: Floats) -> tuple[Trace, Floats]:
    """A trace and its sums without the quantisers, which the weights leave out."""
    circuit, program = network.circuit, network.circuit.program
    wanted = [*circuit.traced, *sums]
    found = Evaluator(program, program.input, wanted, circuit.dtype, exact=True, brief=True)(rows)
    values, computed = np.hsplit(found[np.isfinite(found).all(axis=1)], [network.trace_width])
    return Trace(network, values), computed


def _wobble(run: Evaluator, network: Network, rows: Floats) -> Floats:
    """How far the outputs move when the inputs' last digits do. Rounding may move them as far."""
    free = [column.kind == "number" and not column.categories for column in network.columns]
    nudge = np.random.default_rng(0).choice([-1e-6, 1e-6], rows.shape) * free
    return np.abs(run(rows * (1 + nudge)) - run(rows * (1 - nudge)))


def _close(ours: Floats, theirs: Floats, tolerance: float, wobble: Floats | float = 0) -> Array:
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
        runs = [session.run(names, feed) for feed in _feeds(rows, stage.feed, words)]
    except RUNTIME_ERRORS as error:
        raise cannot_run(error) from error
    return {
        output: _first_rows(output, values, program)
        for output, values in zip(stage.outputs, zip(*runs, strict=True), strict=True)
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


def _first_rows(output: Output, values: Sequence[Array], program: Program) -> Floats:
    """From each run's value of an output, the cells of the batch's first row."""
    if {value.size for value in values} != {output.own.size}:
        raise ModelError(f"Output {show(output.name)} has an unexpected shape, {_MISREAD}")
    cells = np.concatenate(values, axis=None).reshape(len(values), -1)[:, output.own.ravel()]
    if output.step.dtype == TEXT:
        return np.array([[program.words.get(word, -1) for word in row] for row in cells], float)
    return cells.astype(float)


def _feeds(rows: Floats, feed: Feed, words: Array) -> list[dict[str, Array]]:
    """Each row on its own, repeated to fill the batch."""
    feeds: list[dict[str, Array]] = [{} for _ in rows]
    batch = [feed.batch] if feed.batch else []
    for entry in feed.inputs:
        values = rows[:, None, entry.columns].repeat(feed.batch or 1, axis=1)
        if entry.dtype == "object":
            values = words[values.astype(int)]
        values = values.astype(entry.dtype).reshape(len(rows), *batch, *entry.shape)
        for row, own in enumerate(feeds):
            own[entry.name] = values[row, ...]
    return feeds
