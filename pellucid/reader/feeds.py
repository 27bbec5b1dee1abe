"""A graph's inputs and outputs, as far as they can be told without running it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pellucid.errors import ModelError
from pellucid.model.columns import Input
from pellucid.structs import Label

_DECISIONS = {"ArgMax", "Binarizer", "Greater", "GreaterOrEqual", "Round", "TopK"}
_RESHAPES = {"Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze", "LabelEncoder"}
_LABEL_LISTS = ("classlabels_strings", "classlabels_int64s", "classlabels_ints")
_MOST_COLUMNS = 1 << 20


@dataclass(frozen=True)
class Feed:
    """One way to feed the graph."""

    inputs: tuple[Input, ...]
    batch: int | None
    """How many rows the inputs' first axis holds; None when they have no such axis."""


@dataclass(frozen=True)
class Scores:
    """The numbers behind an output of the graph."""

    name: str
    tensor: str
    labels: tuple[Label, ...] | None = None
    decided: bool = False
    """True when the graph only returns the label that it chooses from them."""
    from_sklearn: bool = False


def possible_feeds(graph: onnx.GraphProto) -> Iterator[Feed]:
    """The ways to fill in the axes that the graph leaves open, the most telling first.

    Two rows show whether a graph mixes them, but some that claim any batch size take only one.
    """
    weights = {t.name for t in graph.initializer} | {
        t.values.name for t in graph.sparse_initializer
    }
    values = [value for value in graph.input if value.name not in weights]
    if not values:
        raise ModelError("The graph has no input.")
    shapes = [_shape(value) for value in values]
    leading = {shape[0] if shape else 1 for shape in shapes}
    batched = all(shapes) and (None in leading or any(len(shape) > 1 for shape in shapes))
    _refuse_lost_constants(values, shapes, batched and len(leading) > 1)

    batches: list[int | None] = [2, 1] if None in leading else list(leading)
    shapes = [shape[1:] for shape in shapes] if batched else shapes
    for width in _widths(graph) if any(shape[-1:] == [None] for shape in shapes) else [1]:
        inputs, start = [], 0
        for value, shape in zip(values, shapes, strict=True):
            known = (*(size or 1 for size in shape[:-1]), *(size or width for size in shape[-1:]))
            inputs.append(Input(value.name, _dtype(value), known, start))
            start += prod(known)
        if start * (batches[0] or 1) > _MOST_COLUMNS * 16 or start > _MOST_COLUMNS:
            raise ModelError(f"The graph's inputs hold {start:,} values a row: not a table's row.")
        for batch in batches if batched else [None]:
            yield Feed(tuple(inputs), batch)


def find_scores(model: onnx.ModelProto) -> list[Scores]:
    """For each output, the tensor to explain: a label leads back to the scores that chose it."""
    graph = model.graph
    producers = {name: node for node in graph.node for name in node.output}
    tables = {tensor.name: tensor for tensor in graph.initializer}
    found = (_trace_back(output.name, producers, tables) for output in graph.output)
    return [replace(scores, from_sklearn=model.producer_name == "skl2onnx") for scores in found]


def _trace_back(
    output: str, producers: dict[str, onnx.NodeProto], tables: dict[str, onnx.TensorProto]
) -> Scores:
    name, labels = output, None
    for _ in range(len(producers)):
        if (node := producers.get(name)) is None or not node.input:
            break
        labels = labels or _listed_labels(node)
        if node.op_type == "ZipMap":
            return Scores(output, node.input[0], labels)
        if node.op_type == "LinearClassifier" and name == node.output[0]:
            return Scores(output, node.output[-1], labels, decided=True)
        if node.op_type in _DECISIONS:
            return Scores(output, node.input[0], labels, decided=True)
        if node.op_type in ("ArrayFeatureExtractor", "Gather") and node.input[0] in tables:
            labels = tuple(numpy_helper.to_array(tables[node.input[0]]).ravel().tolist())
            name = node.input[-1]
        elif node.op_type in _RESHAPES:
            name = node.input[0]
        else:
            break
    return Scores(output, output)


def _listed_labels(node: onnx.NodeProto) -> tuple[Label, ...] | None:
    for attribute in node.attribute:
        if attribute.name in _LABEL_LISTS and (attribute.strings or attribute.ints):
            return (*(word.decode() for word in attribute.strings), *attribute.ints)
    return None


def _shape(value: onnx.ValueInfoProto) -> list[int | None]:
    if not value.type.HasField("tensor_type"):
        raise ModelError(f"Input '{value.name}' is not a tensor. Export one tensor a column.")
    if not value.type.tensor_type.HasField("shape"):
        return [None, None]
    return [
        dim.dim_value if dim.dim_value > 0 else None for dim in value.type.tensor_type.shape.dim
    ]


def _dtype(value: onnx.ValueInfoProto) -> str:
    dtype = helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
    if not (np.issubdtype(dtype, np.integer) or dtype in (bool, object, "f2", "f4", "f8")):
        raise ModelError(f"Input '{value.name}' has the type {dtype}. Export the model in float32.")
    return dtype.name


def _widths(graph: onnx.GraphProto) -> list[int]:
    """Candidates for an input whose width is not declared: the sizes that the weights have."""
    sizes = [size for tensor in graph.initializer for size in tensor.dims]
    for node in graph.node:
        lists = {a.name: len(a.floats) for a in node.attribute if a.floats}
        sizes += [lists.get("coefficients", 0) // lists.get("intercepts", 1), *lists.values()]
    return [*dict.fromkeys(size for size in sizes if size > 1), 1][-16:]


def _refuse_lost_constants(
    values: list[onnx.ValueInfoProto], shapes: list[list[int | None]], uneven: bool
) -> None:
    """Keras can export a Normalization layer's statistics as inputs, without their values."""
    for value, shape in zip(values, shapes, strict=True):
        if (uneven and shape[0] is not None) or value.name.endswith("/Sub/y:0"):
            raise ModelError(
                f"Input '{value.name}' does not hold one entry for each row, as the others do. "
                "It looks like a constant that the exporter left out of the file, as Keras does "
                "with a Normalization layer. Use Rescaling, or the PyTorch back end.",
                code="unsupported_model",
            )
