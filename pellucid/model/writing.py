"""Builds an ONNX graph node by node."""

from collections.abc import Collection
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pellucid.arrays import Array


def declare(name: str, dtype: np.dtype[Any], shape: list[int | str]) -> onnx.ValueInfoProto:
    """An input or an output of a graph."""
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


class Nodes:
    """The nodes and constants of a graph. No value gets one of the `reserved` names."""

    def __init__(self, reserved: Collection[str] = ()) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[int, tuple[Array, onnx.TensorProto]] = {}
        """By the array's identity, so that shared weights are written once."""
        self._names = (name for index in count() if (name := f"value{index}") not in reserved)

    def add(
        self,
        op: str,
        *operands: str | Array | int | list[int],
        to_name: str = "",
        **attributes: Any,
    ) -> str:
        """Append a node, and return its output's name. An operand is a name or a constant."""
        names = [o if isinstance(o, str) else self._constant(np.asarray(o)) for o in operands]
        name = to_name or next(self._names)
        self._nodes.append(helper.make_node(op, names, [name], **attributes))
        return name

    def look_up(self, x: str, keys: Array, values: Array, default: Array) -> str:
        """Each cell's entry in a table."""
        table = {"keys_tensor": keys, "values_tensor": values, "default_tensor": default}
        tensors: dict[str, Any] = {name: numpy_helper.from_array(a) for name, a in table.items()}
        return self.add("LabelEncoder", x, domain="ai.onnx.ml", **tensors)

    def cast(self, x: str, source: np.dtype[Any], target: np.dtype[Any]) -> str:
        if source == target:
            return x
        return self.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(target))

    def graph(
        self, inputs: list[onnx.ValueInfoProto], outputs: list[onnx.ValueInfoProto]
    ) -> onnx.GraphProto:
        constants = [tensor for _, tensor in self._constants.values()]
        return helper.make_graph(self._nodes, "pellucid", inputs, outputs, constants)

    def _constant(self, value: Array) -> str:
        if id(value) not in self._constants:
            self._constants[id(value)] = value, numpy_helper.from_array(value, next(self._names))
        return str(self._constants[id(value)][1].name)
