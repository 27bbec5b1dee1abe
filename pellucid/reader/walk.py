"""Follows one instance through a graph, node by node."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from pellucid.errors import ModelError
from pellucid.model.program import Program
from pellucid.model.runtime import RUNTIME_ERRORS, reason
from pellucid.reader.control import CONTROL
from pellucid.reader.operators import OPERATORS
from pellucid.reader.scopes import describe_node, name_of
from pellucid.reader.symbolic import Call, Tensor

DOMAINS = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft"}
RANDOM = {"Bernoulli", "Multinomial"} | {
    f"Random{law}{like}" for law in ("Normal", "Uniform") for like in ("", "Like")
}
_ADVICE = {
    tuple(RANDOM): "draws random numbers, so that an instance has no one answer.",
    (
        "ConvInteger",
        "QLinearConv",
    ): "is a quantised convolution. Upload the model from before that.",
    ("TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor"): (
        "is a tree ensemble, which has no neurons. Pellucid explains neural networks."
    ),
    ("SVMClassifier", "SVMRegressor"): (
        "is a support vector machine, which has no neurons. Pellucid explains neural networks."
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
class Walk:
    """Adds the steps of some nodes to a program. `values` has the tensors that are known."""

    program: Program
    opsets: dict[str, int]
    values: dict[str, Any]

    @np.errstate(all="ignore")
    def follow(self, nodes: Sequence[onnx.NodeProto]) -> None:
        """A node that is refused leaves its refusal in all that depends on it."""
        for node in nodes:
            try:
                with blame(f"Node '{name_of(node)}' ({node.op_type})"):
                    results = self._results(node)
            except ModelError as error:
                if error.code == ModelError.code:
                    raise
                results = (error,) * len(node.output)
            named = zip(node.output, results if type(results) is tuple else [results], strict=False)
            self.values.update((name, result) for name, result in named if result is not None)

    def _results(self, node: onnx.NodeProto) -> Any:
        inputs = self._known(node.input)
        _check_allowed(node)
        call = Call(self.program, node, inputs, self.opsets)
        if node.op_type in CONTROL:
            return CONTROL[node.op_type](call, self._enter)
        if any(isinstance(value, Tensor | list) for value in inputs):
            return OPERATORS[node.op_type](call)
        if node.op_type == "Constant" and "value" in call.attributes:
            return call.attributes["value"]
        return tuple(call.evaluate(inputs))

    def _enter(self, graph: onnx.GraphProto, inputs: Sequence[Any]) -> list[Any]:
        """The outputs of a branch or of a loop's body."""
        given = dict(zip((value.name for value in graph.input), inputs, strict=True))
        inner = replace(self, values=self.values | read_constants(graph) | given)
        inner.follow(graph.node)
        return inner._known([output.name for output in graph.output])

    def _known(self, names: Sequence[str]) -> list[Any]:
        values = [self.values[name] if name else None for name in names]
        if refusal := next((value for value in values if isinstance(value, ModelError)), None):
            raise refusal
        return values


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
    if node.domain in DOMAINS and (node.op_type in OPERATORS or node.op_type in CONTROL):
        for attribute in node.attribute:
            for inner in attribute.g.node:
                _check_allowed(inner)
        return
    other = (
        "is not a supported operator. If it prepares the inputs, export the network from after it, "
        "and give that step as an `encoding`. If it comes after the scores, export those too, and "
        "name them in the metadata's `outputs`."
    )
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
