"""Writes a network as an ONNX file with the inputs and outputs of the one that it came from."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
import onnx
from onnx import helper

from pellucid.arrays import Array
from pellucid.model.circuit import Interface, Output
from pellucid.model.emit import Writer
from pellucid.model.metadata import METADATA_KEY, Metadata
from pellucid.model.network import Network
from pellucid.model.program import TEXT, Step
from pellucid.model.writing import Nodes, declare

_DOUBLE = np.dtype(np.float64)
_OLDEST_OPSET = 19
"""The first in which all that a `Writer` writes means what it does now, but for Gelu."""


def to_onnx(network: Network, properties: Mapping[str, str] | None = None) -> bytes:
    """The file holds the preprocessor and the metadata, if any, and is not quantised.

    It takes any number of rows, unless the original's shapes had room for only one.
    """
    circuit, interface = network.circuit, network.circuit.interface
    nodes = Nodes(reserved=[*(one.name for one in network.inputs), *interface.outputs])
    names = _FileWriter(nodes, network).write([output.step for output in circuit.outputs])
    squeezed = any(output.own.shape[:1] != (1,) for output in circuit.outputs)
    rows: list[int | str] = (
        [] if interface.batch is None else [1] if interface.batch == 1 and squeezed else ["rows"]
    )
    results = [
        _finish(nodes, name, output, interface, many=rows == ["rows"])
        for name, output in zip(names, circuit.outputs, strict=True)
    ]
    for name, value in interface.constants.items():
        nodes.add("Identity", value, to_name=name)
        results.append(declare(name, value.dtype, [*value.shape]))
    results.sort(key=lambda result: list(interface.outputs).index(result.name))
    inputs = [declare(e.name, np.dtype(e.dtype), [*rows, *e.shape]) for e in network.inputs]

    model = _oldest_model(nodes.graph(inputs, results))
    model.producer_name = interface.producer
    carried = {METADATA_KEY: carried_metadata(network).model_dump_json(exclude_none=True)}
    helper.set_model_props(model, {**interface.properties, **carried, **(properties or {})})
    data: bytes = model.SerializeToString()
    return data


def carried_metadata(network: Network) -> Metadata:
    """The network's metadata, as it applies to a file that holds the preprocessing."""
    given, named = network.circuit.interface.metadata, all(c.named for c in network.columns)
    features = given.features or (list(network.column_names) if named else None)
    return given.model_copy(update={"name": None, "encoding": None, "features": features})


def _oldest_model(graph: onnx.GraphProto) -> onnx.ModelProto:
    """So that a runtime which ran the original need not be upgraded."""
    used = {node.op_type for node in graph.node}
    imports = [helper.make_opsetid("", _OLDEST_OPSET + ("Gelu" in used))]
    if used & {"LabelEncoder", "ZipMap"}:
        imports.append(helper.make_opsetid("ai.onnx.ml", 4 if "LabelEncoder" in used else 1))
    return helper.make_model_gen_version(graph, opset_imports=imports)


class _FileWriter(Writer):
    """Keeps text as text, where an `Evaluator` has codes."""

    def __init__(self, nodes: Nodes, network: Network) -> None:
        program = network.circuit.program
        self._words = np.array(list(program.words), object)
        flat = {e: nodes.add("Reshape", e.name, [-1, prod(e.shape)]) for e in network.inputs}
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

    def _in_tables(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        return TEXT if dtype == TEXT else _DOUBLE


def _finish(
    nodes: Nodes, x: str, output: Output, interface: Interface, *, many: bool
) -> onnx.ValueInfoProto:
    if output.keys:
        named = isinstance(output.keys[0], str)
        x = nodes.cast(x, output.step.dtype, np.dtype(np.float32))
        keys: dict[str, Any] = {f"classlabels_{'strings' if named else 'int64s'}": output.keys}
        nodes.add("ZipMap", x, to_name=output.name, domain="ai.onnx.ml", **keys)
        key = onnx.TensorProto.STRING if named else onnx.TensorProto.INT64
        value = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [])
        maps = helper.make_sequence_type_proto(helper.make_map_type_proto(key, value))
        return helper.make_value_info(output.name, maps)
    own = np.dtype(object) if output.step.dtype == TEXT else output.step.dtype
    element = interface.outputs[output.name]
    dtype = helper.tensor_dtype_to_np_dtype(element) if element else own
    x, shape = nodes.cast(x, own, dtype), list(output.own.shape)
    if many:
        axis = next((k for k in range(len(shape)) if not output.own.all(axis=k).any()), 0)
        if axis and (before := prod(shape[:axis])) > 1:
            x = nodes.add("Reshape", x, [0, before, -1])
            x = nodes.add("Transpose", x, perm=[1, 0, 2])
        shape[axis] = -1
    nodes.add("Reshape", x, np.array(shape, np.int64), to_name=output.name)
    open_size = "cells" if len(shape) == 1 and output.step.width > 1 else "rows"
    return declare(output.name, dtype, [open_size if size < 0 else size for size in shape])
