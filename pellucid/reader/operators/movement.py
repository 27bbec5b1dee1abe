"""Operators that only move cells. onnxruntime itself runs them, on the cells' ids."""

from typing import Any

import numpy as np
from onnx import helper

from pellucid.arrays import Array
from pellucid.reader.operators.registry import operator
from pellucid.reader.symbolic import Call, Tensor, moved


@operator("Identity Dropout")
def identity(call: Call) -> Any:
    if call.constant(2, False):
        raise call.node.refuse("drops neurons at random. Export the model in evaluation mode.")
    return call.input(0)


@operator("Shape Size")
def measure(call: Call) -> Any:
    return call.evaluate([call.input(0).cells])[0]


@operator(
    "Compress Expand Flatten GatherND Reshape ReverseSequence Slice Split SplitToSequence Squeeze "
    "Tile Transpose Unsqueeze"
)
def move(call: Call) -> Any:
    return _rearrange(call, carrying=(0,))


@operator("Concat")
def concatenate(call: Call) -> Any:
    like = next(value for value in call.inputs if isinstance(value, Tensor))
    call.inputs = [
        value if isinstance(value, Tensor) or not value.size else _once_a_row(call, value, like)
        for value in call.inputs
    ]
    return _rearrange(call, carrying=tuple(range(len(call.inputs))))


def _once_a_row(call: Call, value: Array, like: Tensor) -> Any:
    """A constant among columns is a feature, as a column of ones is. A class token is none."""
    first = like.moved(like.cells.take([0], call.attributes["axis"]))
    if value.ndim <= 2 and value.any():
        return call.apply("Add", call.apply("Mul", first, 0), value)
    cells, own = np.full(value.shape, -1), np.broadcast_to(first.cells, value.shape) >= 0
    cells[own] = call.constant_cells(value[own], like.dtype)
    return like.moved(cells)


@operator("ScatterElements ScatterND")
def overwrite(call: Call) -> Any:
    if call.attributes.get("reduction", "none") != "none":
        raise call.node.refuse("accumulates while it scatters, which is not supported.")
    return _rearrange(call, carrying=(0, 2))


@operator("Gather")
def gather(call: Call) -> Any:
    table, indices = call.inputs
    if isinstance(table, Tensor) or call.attributes.get("axis", 0) % table.ndim:
        return move(call)
    return call.lookup(table, indices)


@operator("GatherElements")
def pick(call: Call) -> Any:
    """Computed indices, as when the best experts are chosen, leave one term of a sum."""
    (x, indices), axis = call.inputs, call.attributes.get("axis", 0)
    if not isinstance(indices, Tensor):
        return move(call)
    chosen = call.apply("Equal", moved(indices, lambda v: v[..., None]), np.arange(x.shape[axis]))
    choices = moved(x, lambda cells: cells[..., None].swapaxes(axis % cells.ndim, -1))
    total = call.along("ReduceSum", call.apply("Where", chosen, choices, 0.0), [-1])
    return total.moved(total.cells[..., 0])


@operator("ArrayFeatureExtractor")
def extract(call: Call) -> Any:
    table, indices = call.inputs
    if isinstance(table, Tensor) or table.ndim > 1:
        return move(call)
    return call.lookup(table, indices.moved(indices.cells.reshape(1, -1)))


@operator("SequenceAt")
def item(call: Call) -> Any:
    return call.input(0)[int(call.constant(1).item())]


@operator("SequenceConstruct")
def sequence(call: Call) -> list[Any]:
    return call.inputs


@operator("SequenceInsert")
def insert(call: Call) -> list[Any]:
    items = list(call.input(0))
    items.insert(int(call.constant(2, np.array(len(items))).item()), call.input(1))
    return items


@operator("SequenceLength")
def length(call: Call) -> Array:
    return np.array(len(call.input(0)))


@operator("ConcatFromSequence")
def join(call: Call) -> Any:
    items, axis = call.input(0), call.attributes["axis"]
    if call.attributes.get("new_axis"):
        items = [moved(one, lambda cells: np.expand_dims(cells, axis)) for one in items]
    if not any(isinstance(one, Tensor) for one in items):
        return np.concatenate(items, axis)
    node = helper.make_node("Concat", [], call.proto.output, call.proto.name, axis=axis)
    return concatenate(Call(call.program, node, items, call.opsets))


@operator("FeatureVectorizer")
def vectorise(call: Call) -> Tensor:
    parts = [call.cast(x, np.dtype(np.float32)) for x in call.inputs]
    return parts[0].moved(np.hstack([x.cells.reshape(x.shape[0], -1) for x in parts]))


@operator("Constant ConstantOfShape EyeLike NonZero Range SequenceEmpty Trilu")
def constants_only(call: Call) -> Any:
    raise call.node.refuse("depends on the instance, and is supported on constants alone.")


def _rearrange(call: Call, carrying: tuple[int, ...]) -> tuple[Any, ...]:
    arrays = [None if i in carrying else call.constant(i) for i in range(len(call.inputs))]
    for index in carrying:
        arrays[index] = _cells(call, call.inputs[index])
    like = next(call.inputs[i] for i in carrying if isinstance(call.inputs[i], Tensor))
    return tuple(
        [_moved(like, part) for part in cells] if isinstance(cells, list) else _moved(like, cells)
        for cells in call.evaluate(arrays)
    )


def _moved(like: Tensor, cells: Array) -> Tensor:
    return like.moved(cells.astype(np.intp))


def _cells(call: Call, value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.cells.astype(float)  # old opsets move only floats
    if value.size == 0:
        return value.astype(float)
    raise call.node.refuse(
        "overwrites features or neurons with constants. Multiply by a mask instead."
    )
