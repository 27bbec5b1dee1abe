"""A graph's inputs, as far as they can be told without running it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
import onnx
from onnx import helper

from pellucid.errors import ModelError
from pellucid.model.columns import Input

_MOST_COLUMNS = 1 << 20


@dataclass(frozen=True)
class Feed:
    """One way to feed the graph."""

    inputs: tuple[Input, ...]
    batch: int | None
    """How many rows the inputs' first axis holds; None when they have no such axis."""


def possible_feeds(graph: onnx.GraphProto, grid: Sequence[int] = ()) -> Iterator[Feed]:
    """The ways to fill in the axes that the graph leaves open, the most telling first.

    Two rows show whether a graph mixes them, but some that claim any batch size take only one.
    `grid` is the size of the metadata's axes, which says how long a sequence of any length is.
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
    shapes = [[*grid] if _fits(shape, grid) else shape for shape in shapes]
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


def _fits(shape: list[int | None], grid: Sequence[int]) -> bool:
    return len(shape) == len(grid) and all(a in (None, b) for a, b in zip(shape, grid, strict=True))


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
