"""Small ONNX networks for tests and benchmarks, made from a seed."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pellucid.model.metadata import Metadata
from pellucid.reader import read_network

CORPUS = Path(__file__).parent / "corpus"


class Graph:
    """Builds a model node by node: `g.Relu(g.dense(x, 4, 8))`. Arrays become initializers."""

    def __init__(self, seed=0, opset=21, dtype=np.float32):
        self.random, self.opset, self.dtype = np.random.default_rng(seed), opset, dtype
        self.nodes, self.inputs, self.initializers = [], [], []

    def input(self, *shape, name="x", dtype=None, batch=("batch",)):
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype or self.dtype))
        self.inputs.append(helper.make_tensor_value_info(name, element, [*batch, *shape]))
        return name

    def normal(self, *shape):
        return self.random.normal(size=shape).astype(self.dtype)

    def dense(self, x, fan_in, fan_out):
        weights = self.normal(fan_in, fan_out) / self.dtype(np.sqrt(fan_in))
        return self.Gemm(x, weights, self.normal(fan_out) / 4)

    def __getattr__(self, op):
        def add(*operands, outputs=1, **attributes):
            name = f"{op.lower()}{len(self.nodes)}"
            names = [name] if outputs == 1 else [f"{name}_{i}" for i in range(outputs)]
            inputs = [o if isinstance(o, str) else self.constant(o) for o in operands]
            self.nodes.append(helper.make_node(op, inputs, names, name, **attributes))
            return name if outputs == 1 else names

        return add

    def constant(self, value):
        array = np.asarray(value)
        array = array.astype(self.dtype) if array.dtype.kind == "f" else array
        self.initializers.append(numpy_helper.from_array(array, f"c{len(self.initializers)}"))
        return self.initializers[-1].name

    def model(self, *outputs):
        """The file's bytes."""
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, results, self.initializers)
        opsets = {"": self.opset, "ai.onnx.ml": 3, "com.microsoft": 1}
        imports = [helper.make_opsetid(*item) for item in opsets.items()]
        return helper.make_model(graph, opset_imports=imports, ir_version=10).SerializeToString()

    def network(self, *outputs, **metadata):
        return read_network(self.model(*outputs), metadata=Metadata(**metadata))


def random_layers(widths, seed=0):
    """(weights [from, to], bias) for each layer of a plain network."""
    g = Graph(seed)
    return [(g.normal(a, b) / np.float32(np.sqrt(a)), g.normal(b) / 4) for a, b in pairwise(widths)]


def chain(layers, activation="Relu", last="Softmax", dtype=np.float32):
    """The bytes of a plain network with these (weights, bias). `last` may be None."""
    g = Graph(dtype=dtype)
    x = g.input(len(layers[0][0]))
    for index, (weights, bias) in enumerate(layers, start=1):
        x = g.Gemm(x, weights, bias)
        if op := activation if index < len(layers) else last:
            x = getattr(g, op)(x)
    return g.model(x)


def mlp(widths, activation="Relu", seed=0):
    """The bytes of a random classifier; one output gets a sigmoid, several a softmax."""
    return chain(
        random_layers(widths, seed), activation, "Softmax" if widths[-1] > 1 else "Sigmoid"
    )


def network(widths, activation="Relu", seed=0, **metadata):
    return read_network(mlp(widths, activation, seed), metadata=Metadata(**metadata))
