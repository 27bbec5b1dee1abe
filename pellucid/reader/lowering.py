"""Turns a model, after its preprocessor if it has one, into a `Program`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from pellucid.arrays import Array, Indices
from pellucid.errors import ModelError, invalid_metadata
from pellucid.model.circuit import Output
from pellucid.model.columns import Input
from pellucid.model.program import Node, Program
from pellucid.phrases import listing, show
from pellucid.reader.chain import handed_over
from pellucid.reader.encoding import ENCODER
from pellucid.reader.feeds import Feed, possible_feeds
from pellucid.reader.files import inline
from pellucid.reader.symbolic import COMPARISONS, Call, Tensor, carrier
from pellucid.reader.walk import DOMAINS, RANDOM, Walk, blame, needed, read_constants

_DECIDING = COMPARISONS | {"ArgMax", "ArgMin", "Binarizer", "Hardmax", "Round", "Sign", "TopK"}


@dataclass(frozen=True)
class Stage:
    """One file of those that run in turn: how it was fed, and where its outputs are."""

    model: onnx.ModelProto
    """As it was uploaded."""
    feed: Feed
    outputs: list[Output]
    constants: dict[str, Array]
    """The outputs that are the same for every instance."""


@dataclass(frozen=True)
class Lowered:
    """The program of a model, after its preprocessor if it has one."""

    program: Program
    stages: list[Stage]
    left_out: dict[str, str]
    """The outputs that could not be followed, each with the reason."""

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self.stages[0].feed.inputs

    @property
    def outputs(self) -> list[Output]:
        return self.stages[-1].outputs

    @property
    def producer(self) -> str:
        return str(self.stages[-1].model.producer_name)

    @property
    def from_sklearn(self) -> bool:
        return self.producer == "skl2onnx"


def lower(
    model: onnx.ModelProto,
    wanted: Sequence[str] | None = None,
    after: Lowered | None = None,
    grid: Sequence[int] = (),
) -> Lowered:
    """Lower the nodes that the `wanted` outputs need; by default, all that can be explained."""
    flat = inline(model)
    with blame("The graph"):
        names = [output.name for output in flat.graph.output]
        if unknown := set(wanted or ()) - set(names):
            raise invalid_metadata(
                f"The metadata's `outputs` lists {show(min(unknown))}, but the model's outputs "
                f"are {listing(names)}."
            )
        nodes = needed(flat.graph.node, wanted or names)
        constants = read_constants(flat.graph)
        feeds = list(possible_feeds(flat.graph, grid))
    opsets = {"" if o.domain == "ai.onnx" else o.domain: o.version for o in flat.opset_import}
    opsets = {domain: version for domain, version in opsets.items() if domain in DOMAINS}
    failures = []
    for feed in feeds:
        try:
            program, values = _start(feed, after, opsets)
            Walk(program, opsets, values := constants | values).follow(nodes)
            outputs, left_out = _collect(program, nodes, values, wanted or names)
        except ModelError as error:
            if error.code != ModelError.code:  # refused whatever the shapes are
                raise
            failures.append(error)
            continue
        fixed = {name: values[name] for name in names if isinstance(values.get(name), np.ndarray)}
        stages = [*(after.stages if after else ()), Stage(model, feed, outputs, fixed)]
        return Lowered(program, stages, left_out)
    raise failures[0]


def with_way_out(error: ModelError, others: list[str]) -> ModelError:
    """A refusal that one output causes, with the advice to do without that output."""
    if not others:
        return error
    advice = f"To explain the rest, give the metadata {json.dumps({'outputs': others})}."
    return ModelError(f"{error} {advice}", code=error.code, **error.details)


def _start(
    feed: Feed, after: Lowered | None, opsets: dict[str, int]
) -> tuple[Program, dict[str, Any]]:
    """A program, and the graph's inputs in it: raw columns, or a preprocessor's outputs."""
    if after:
        giver = "encoding" if after.producer == ENCODER else "preprocessor"
        program = after.program
        cells = handed_over(program, after.outputs, feed.inputs, giver)
    else:
        program = Program(feed.inputs[-1].columns.stop)
        cells = program.input.cells
    values = {}
    for entry in feed.inputs:
        call = Call(program, onnx.NodeProto(name=entry.name, op_type="Input"), [], opsets)
        values[entry.name] = _enter(call, entry, cells[entry.columns], feed.batch)
    return program, values


def _collect(
    program: Program, nodes: list[onnx.NodeProto], values: dict[str, Any], names: Sequence[str]
) -> tuple[list[Output], dict[str, str]]:
    """The outputs that were followed, and the reasons for those that can be done without."""
    outputs = []
    for name in names:
        if isinstance(data := values.get(name), Tensor):
            own = data.cells >= 0
            step = program.select(data.cells[own], Node(name, "Output"))
            outputs.append(Output(name, step, own, data.keys))
        elif isinstance(data, list):
            values[name] = ModelError("It is a sequence. Export each of its items as an output.")
    failed = {name: values[name] for name in names if isinstance(values.get(name), ModelError)}
    for name, error in failed.items():
        if not outputs or not _is_aside(needed(nodes, [name]), outputs):
            raise with_way_out(error, [output.name for output in outputs])
    return outputs, {name: str(error) for name, error in failed.items()}


def _is_aside(nodes: list[onnx.NodeProto], others: list[Output]) -> bool:
    """Whether an output is random, or else can be neither a label nor the others' final form."""
    operators = {node.op_type for node in nodes}
    follows = {output.name for output in others}.intersection(n for x in nodes for n in x.input)
    return bool(operators & RANDOM) or not (follows or operators & _DECIDING)


def _enter(call: Call, entry: Input, own: Indices, batch: int | None) -> Tensor:
    cells = np.full((batch or 1, *entry.shape), -1)
    cells[0] = own.reshape(entry.shape)
    raw = Tensor(
        cells if batch else cells.reshape(entry.shape), call.program.select(own, call.node).dtype
    )
    dtype = np.dtype(entry.dtype)
    x = call.cast(raw, carrier(dtype))
    if dtype == np.float16:
        x = call.cast(call.cast(x, dtype), x.dtype)
    return x
