"""Writes a network as an ONNX file with the inputs and outputs of the one that it came from."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pellucid.arrays import Array
from pellucid.model.circuit import Output
from pellucid.model.emit import Writer
from pellucid.model.network import Network
from pellucid.model.program import TEXT, Step
from pellucid.model.runtime import OPSETS, make_model
from pellucid.model.writing import Nodes

_DOUBLE = np.dtype(np.float64)


def to_onnx(network: Network) -> bytes:
    """The file takes any number of rows, holds the preprocessor if any, and is not quantised."""
    circuit, outputs = network.circuit, network.circuit.outputs
    nodes = Nodes(reserved=[one.name for one in network.inputs] + [one.name for one in outputs])
    names = _FileWriter(nodes, network).write([output.step for output in outputs])
    results = [_finish(nodes, *pair) for pair in zip(names, outputs, strict=True)]
    inputs = [_declare(one.name, np.dtype(one.dtype), one.shape) for one in network.inputs]
    model = make_model(nodes.graph(inputs, results), OPSETS)
    model.producer_name = circuit.producer
    data: bytes = model.SerializeToString()
    return data


class _FileWriter(Writer):
    """Keeps text as text, where a `Runner` has codes."""

    def __init__(self, nodes: Nodes, network: Network) -> None:
        program = network.circuit.program
        self._words = np.array(list(program.words), object)
        flat = {entry: nodes.add("Reshape", entry.name, [0, -1]) for entry in network.inputs}
        numbers = [entry for entry in flat if entry.dtype != "object"]
        columns = [nodes.cast(flat[entry], np.dtype(entry.dtype), _DOUBLE) for entry in numbers]
        name = nodes.add("Concat", *columns, axis=1) if columns else flat[network.inputs[0]]
        cells = [cell for entry in numbers for cell in program.input.cells[entry.columns]]
        super().__init__(nodes, program, name, np.array(cells, np.intp), _DOUBLE, exact=True)
        starts = {entry.start: x for entry, x in flat.items()}
        for step in program.steps:
            if step.op == "Cast" and step.dtype == TEXT:
                self._names[step] = starts[int(step.inputs[0].cells[0])]

    def _constant(self, value: Array) -> Array:
        return self._words[value.ravel()].reshape(value.shape) if value.dtype == TEXT else value

    def _lookup(self, step: Step, x: str) -> str:
        return self._add("Reshape", self._add("Gather", step.constants[0], x), [-1, step.width])

    def _map(self, step: Step, x: str) -> str:
        reads, gives = step.inputs[0].dtype, step.dtype
        types = {"keys": reads, "values": gives, "default": gives}
        table = {
            f"{name}_tensor": numpy_helper.from_array(self._entries(step.attributes[name], dtype))
            for name, dtype in types.items()
        }
        x = x if reads == TEXT else self._nodes.cast(x, reads, _DOUBLE)
        found = self._add("LabelEncoder", x, domain="ai.onnx.ml", **table)
        return found if gives == TEXT else self._nodes.cast(found, _DOUBLE, gives)

    def _entries(self, values: Array, dtype: np.dtype[Any]) -> Array:
        return self._constant(values.astype(TEXT)) if dtype == TEXT else values


def _finish(nodes: Nodes, x: str, output: Output) -> onnx.ValueInfoProto:
    if output.keys:
        kind = "strings" if isinstance(output.keys[0], str) else "int64s"
        x = nodes.cast(x, output.step.dtype, np.dtype(np.float32))
        keys: dict[str, Any] = {f"classlabels_{kind}": output.keys}
        nodes.add("ZipMap", x, to_name=output.name, domain="ai.onnx.ml", **keys)
        return onnx.ValueInfoProto(name=output.name)
    shape = output.own.shape[1:]
    shape = shape if np.prod(shape) == output.step.width else (output.step.width,)
    nodes.add("Reshape", x, [-1, *shape], to_name=output.name)
    dtype = output.step.dtype
    return _declare(output.name, np.dtype(object) if dtype == TEXT else dtype, shape)


def _declare(name: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(dtype)
    return helper.make_tensor_value_info(name, element, ["rows", *shape])
