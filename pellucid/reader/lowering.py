"""Follows one instance through a graph, node by node, to make its `Program`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from pellucid.errors import ModelError
from pellucid.model.circuit import Output
from pellucid.model.columns import Input
from pellucid.model.program import Node, Program
from pellucid.model.runtime import RUNTIME_ERRORS, reason
from pellucid.phrases import listing, show
from pellucid.reader.feeds import Feed, possible_feeds
from pellucid.reader.operators import OPERATORS
from pellucid.reader.symbolic import COMPARISONS, Call, Data, carrier, describe_node

_DOMAINS = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft"}
_DENSE_ONLY = "Pellucid explains feed-forward networks of dense layers."
_RANDOM = {"Bernoulli", "Multinomial"} | {
    f"Random{law}{like}" for law in ("Normal", "Uniform") for like in ("", "Like")
}
_DECIDING = COMPARISONS | {"ArgMax", "ArgMin", "Binarizer", "Hardmax", "Round", "Sign", "TopK"}
_ADVICE = {
    tuple(_RANDOM): "draws random numbers, so that an instance has no one answer.",
    ("ConvInteger", "ConvTranspose", "FusedConv", "QLinearConv"): (
        f"is a convolution. {_DENSE_ONLY}"
    ),
    ("GRU", "LSTM", "Loop", "RNN", "Scan"): f"is recurrent. {_DENSE_ONLY}",
    ("Attention", "MultiHeadAttention"): f"is attention. {_DENSE_ONLY}",
    ("TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor"): (
        f"is a tree ensemble, which has no neurons. {_DENSE_ONLY}"
    ),
    ("Expm1", "Log1p"): "is newer than onnxruntime. Write it with Exp or Log, and export again.",
    ("Erfc",): (
        "is not an ONNX operator, so no runtime can load this file. Keras writes it for the exact "
        "GELU: use gelu(approximate=True), or export from the PyTorch back end."
    ),
}
# What a malformed node causes in NumPy, ONNX or onnxruntime.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError)


@dataclass(frozen=True)
class Lowered:
    """A program, with how its graph was fed and where its outputs are."""

    program: Program
    feed: Feed
    outputs: list[Output]
    left_out: dict[str, str]
    """The outputs that could not be followed, each with the reason."""
    from_sklearn: bool


def lower(model: onnx.ModelProto, wanted: Sequence[str] | None = None) -> Lowered:
    """Lower the nodes that the `wanted` outputs need; by default, all that can be explained."""
    with _blame("The graph"):
        names = [output.name for output in model.graph.output]
        if unknown := set(wanted or ()) - set(names):
            raise ModelError(
                f"The metadata's `outputs` lists {show(min(unknown))}, but the model's outputs "
                f"are {listing(names)}.",
                code="invalid_metadata",
            )
        nodes = needed(model.graph.node, wanted or names)
        constants = _constants(model.graph)
        feeds = list(possible_feeds(model.graph))
    failures = []
    for feed in feeds:
        try:
            return _trace(model, nodes, dict(constants), feed, wanted or names)
        except ModelError as error:
            if error.code != ModelError.code:  # refused whatever the shapes are
                raise
            failures.append(error)
    raise failures[0]


def with_way_out(error: ModelError, others: list[str]) -> ModelError:
    """A refusal that one output causes, with the advice to do without that output."""
    if not others:
        return error
    advice = f"To explain the rest, give the metadata {json.dumps({'outputs': others})}."
    return ModelError(f"{error} {advice}", code=error.code, **error.details)


def _trace(
    model: onnx.ModelProto,
    nodes: list[onnx.NodeProto],
    values: dict[str, Any],
    feed: Feed,
    names: Sequence[str],
) -> Lowered:
    opsets = {"" if o.domain == "ai.onnx" else o.domain: o.version for o in model.opset_import}
    opsets = {domain: version for domain, version in opsets.items() if domain in _DOMAINS}
    program = Program(feed.inputs[-1].columns.stop)
    for entry in feed.inputs:
        call = Call(program, onnx.NodeProto(name=entry.name, op_type="Input"), [], opsets)
        values[entry.name] = _enter(call, entry, feed.batch)
    _run(nodes, values, program, opsets)

    outputs = []
    for name in names:
        if isinstance(data := values.get(name), Data):
            own = data.cells >= 0
            step = program.select(data.cells[own], Node(name, "Output"))
            outputs.append(Output(name, step, own, data.keys))
    failed = {name: values[name] for name in names if isinstance(values.get(name), ModelError)}
    for name, error in failed.items():
        if not outputs or not _is_aside(needed(nodes, [name]), outputs):
            raise with_way_out(error, [output.name for output in outputs])
    left_out = {name: str(error) for name, error in failed.items()}
    return Lowered(program, feed, outputs, left_out, model.producer_name == "skl2onnx")


def _is_aside(nodes: list[onnx.NodeProto], others: list[Output]) -> bool:
    """Whether an output is random, or else can be neither a label nor the others' final form."""
    operators = {node.op_type for node in nodes}
    follows = {output.name for output in others}.intersection(n for x in nodes for n in x.input)
    return bool(operators & _RANDOM) or not (follows or operators & _DECIDING)


def _enter(call: Call, entry: Input, batch: int | None) -> Data:
    cells = np.full((batch or 1, *entry.shape), -1)
    cells[0] = call.program.input.cells[entry.columns].reshape(entry.shape)
    raw = Data(cells if batch else cells.reshape(entry.shape), call.program.input.dtype)
    dtype = np.dtype(entry.dtype)
    x = call.cast(raw, carrier(dtype))
    if dtype == np.float16:
        x = call.cast(call.cast(x, dtype), x.dtype)
    return x


def _run(
    nodes: Sequence[onnx.NodeProto],
    values: dict[str, Any],
    program: Program,
    opsets: dict[str, int],
) -> None:
    """Follow the nodes. One that is refused leaves its refusal in all that depends on it."""
    for node in nodes:
        try:
            with (
                _blame(f"Node '{describe_node(node).name}' ({node.op_type})"),
                np.errstate(all="ignore"),
            ):
                results = _follow(node, values, program, opsets)
        except ModelError as error:
            if error.code == ModelError.code:
                raise
            results = (error,) * len(node.output)
        results = results if isinstance(results, tuple) else (results,)
        values.update((n, r) for n, r in zip(node.output, results, strict=False) if r is not None)


def _follow(
    node: onnx.NodeProto, values: dict[str, Any], program: Program, opsets: dict[str, int]
) -> Any:
    inputs = [values[name] if name else None for name in node.input]
    if refusal := next((value for value in inputs if isinstance(value, ModelError)), None):
        return (refusal,) * len(node.output)
    _check_allowed(node)
    call = Call(program, node, inputs, opsets)
    if node.op_type == "If":  # exporters use it to test shapes, which are known by now
        branch = call.attributes["then_branch" if call.constant(0) else "else_branch"]
        values |= _constants(branch)
        _run(branch.node, values, program, opsets)
        return tuple(values[output.name] for output in branch.output)
    if any(isinstance(value, Data | list) for value in inputs):
        return OPERATORS[node.op_type](call)
    if node.op_type == "Constant" and "value" in call.attributes:
        return call.attributes["value"]
    return tuple(call.evaluate(inputs))


def needed(nodes: Sequence[onnx.NodeProto], tensors: Sequence[str]) -> list[onnx.NodeProto]:
    """The nodes that some tensors depend on, each after those that it reads."""
    producers = {name: index for index, node in enumerate(nodes) for name in node.output if name}
    earlier: dict[int, list[int]] = {}
    waiting = [producers[name] for name in tensors if name in producers]
    while waiting:
        if (index := waiting.pop()) not in earlier:
            earlier[index] = [producers[name] for name in _reads(nodes[index]) if name in producers]
            waiting += earlier[index]
    in_order = all(before < index for index in earlier for before in earlier[index])
    order = sorted(earlier) if in_order else TopologicalSorter(earlier).static_order()
    return [nodes[index] for index in order]


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _reads(inner)


def _check_allowed(node: onnx.NodeProto) -> None:
    if node.domain in _DOMAINS and (node.op_type in OPERATORS or node.op_type == "If"):
        for attribute in node.attribute:
            for inner in attribute.g.node:
                _check_allowed(inner)
        return
    other = f"is not a supported operator. {_DENSE_ONLY} Export the network without this node."
    if not node.domain and not onnx.defs.has(node.op_type):
        other = "is not an ONNX operator, so no runtime can load this file. Export without it."
    why = next((why for ops, why in _ADVICE.items() if node.op_type in ops), other)
    raise describe_node(node).refuse(why)


def _constants(graph: onnx.GraphProto) -> dict[str, Any]:
    constants = {}
    for tensor in graph.initializer:
        with _blame(f"Tensor '{tensor.name}'"):
            constants[tensor.name] = numpy_helper.to_array(tensor)
    for sparse in graph.sparse_initializer:
        values, places = map(numpy_helper.to_array, (sparse.values, sparse.indices))
        dense = constants[sparse.values.name] = np.zeros(sparse.dims, values.dtype)
        dense[tuple(places.T) if places.ndim > 1 else np.unravel_index(places, dense.shape)] = (
            values
        )
    return constants


@contextmanager
def _blame(what: str) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except MemoryError as error:
        raise ModelError(f"{what} needs more memory than there is.") from error
    except _MALFORMED + RUNTIME_ERRORS as error:
        why = f"{error} is missing" if isinstance(error, KeyError) else reason(error)
        raise ModelError(f"{what} is not valid: {why}.") from error
