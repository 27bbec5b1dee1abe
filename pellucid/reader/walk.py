"""Follows one instance through a graph, node by node."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from pellucid.errors import ModelError
from pellucid.model.program import Program
from pellucid.model.runtime import RUNTIME_ERRORS, reason
from pellucid.reader.operators import OPERATORS
from pellucid.reader.symbolic import Call, Data, describe_node

DOMAINS = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft"}
_DENSE_ONLY = "Pellucid explains feed-forward networks of dense layers."
RANDOM = {"Bernoulli", "Multinomial"} | {
    f"Random{law}{like}" for law in ("Normal", "Uniform") for like in ("", "Like")
}
_ADVICE = {
    tuple(RANDOM): "draws random numbers, so that an instance has no one answer.",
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


def walk(
    nodes: Sequence[onnx.NodeProto],
    values: dict[str, Any],
    program: Program,
    opsets: dict[str, int],
) -> None:
    """Follow the nodes. One that is refused leaves its refusal in all that depends on it."""
    for node in nodes:
        try:
            with (
                blame(f"Node '{describe_node(node).name}' ({node.op_type})"),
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
        values |= read_constants(branch)
        walk(branch.node, values, program, opsets)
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
    if node.domain in DOMAINS and (node.op_type in OPERATORS or node.op_type == "If"):
        for attribute in node.attribute:
            for inner in attribute.g.node:
                _check_allowed(inner)
        return
    other = f"is not a supported operator. {_DENSE_ONLY} Export the network without this node."
    if not node.domain and not onnx.defs.has(node.op_type):
        other = "is not an ONNX operator, so no runtime can load this file. Export without it."
    why = next((why for ops, why in _ADVICE.items() if node.op_type in ops), other)
    raise describe_node(node).refuse(why)


def read_constants(graph: onnx.GraphProto) -> dict[str, Any]:
    constants = {}
    for tensor in graph.initializer:
        with blame(f"Tensor '{tensor.name}'"):
            constants[tensor.name] = numpy_helper.to_array(tensor)
    for sparse in graph.sparse_initializer:
        values, places = map(numpy_helper.to_array, (sparse.values, sparse.indices))
        dense = constants[sparse.values.name] = np.zeros(sparse.dims, values.dtype)
        dense[tuple(places.T) if places.ndim > 1 else np.unravel_index(places, dense.shape)] = (
            values
        )
    return constants


@contextmanager
def blame(what: str) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except MemoryError as error:
        raise ModelError(f"{what} needs more memory than there is.") from error
    except _MALFORMED + RUNTIME_ERRORS as error:
        why = f"{error} is missing" if isinstance(error, KeyError) else reason(error)
        raise ModelError(f"{what} is not valid: {why}.") from error
