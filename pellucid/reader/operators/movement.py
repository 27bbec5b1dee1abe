"""Operators that only move cells. onnxruntime itself runs them, on the cells' ids."""

from typing import Any

import numpy as np

from pellucid.arrays import Array
from pellucid.reader.operators.registry import operator
from pellucid.reader.symbolic import Call, Data


@operator("Identity Dropout")
def identity(call: Call) -> Any:
    if call.constant(2, False):
        raise call.node.refuse("drops neurons at random. Export the model in evaluation mode.")
    return call.input(0)


@operator("Shape Size")
def measure(call: Call) -> Any:
    return call.evaluate([call.input(0).cells])[0]


@operator(
    "Compress Expand Flatten GatherElements GatherND Reshape Slice Split SplitToSequence Squeeze "
    "Tile Transpose Unsqueeze"
)
def move(call: Call) -> Any:
    return _rearrange(call, carrying=(0,))


@operator("Concat")
def concatenate(call: Call) -> Any:
    like = next(value for value in call.inputs if isinstance(value, Data))
    first = like.moved(like.cells.take([0], call.attributes["axis"]))
    call.inputs = [
        value
        if isinstance(value, Data) or not value.size
        else call.apply("Add", call.apply("Mul", first, 0), value)  # a constant, once a row
        for value in call.inputs
    ]
    return _rearrange(call, carrying=tuple(range(len(call.inputs))))


@operator("ScatterElements ScatterND")
def overwrite(call: Call) -> Any:
    if call.attributes.get("reduction", "none") != "none":
        raise call.node.refuse("accumulates while it scatters, which is not supported.")
    return _rearrange(call, carrying=(0, 2))


@operator("Gather")
def gather(call: Call) -> Any:
    table, indices = call.inputs
    if isinstance(table, Data) or call.attributes.get("axis", 0) % table.ndim:
        return move(call)
    return call.lookup(table, indices)


@operator("ArrayFeatureExtractor")
def extract(call: Call) -> Any:
    table, indices = call.inputs
    if isinstance(table, Data) or table.ndim > 1:
        return move(call)
    return call.lookup(table, indices.moved(indices.cells.reshape(1, -1)))


@operator("SequenceAt")
def item(call: Call) -> Any:
    return call.input(0)[int(call.constant(1).item())]


@operator("FeatureVectorizer")
def vectorise(call: Call) -> Data:
    parts = [call.cast(x, np.dtype(np.float32)) for x in call.inputs]
    return parts[0].moved(np.hstack([x.cells.reshape(x.shape[0], -1) for x in parts]))


@operator("Constant ConstantOfShape EyeLike NonZero Range Trilu")
def constants_only(call: Call) -> Any:
    raise call.node.refuse("depends on the instance, and is supported on constants alone.")


def _rearrange(call: Call, carrying: tuple[int, ...]) -> tuple[Any, ...]:
    arrays = [None if i in carrying else call.constant(i) for i in range(len(call.inputs))]
    for index in carrying:
        arrays[index] = _cells(call, call.inputs[index])
    like = next(call.inputs[i] for i in carrying if isinstance(call.inputs[i], Data))
    return tuple(
        [_moved(like, part) for part in cells] if isinstance(cells, list) else _moved(like, cells)
        for cells in call.evaluate(arrays)
    )


def _moved(like: Data, cells: Array) -> Data:
    return like.moved(cells.astype(np.intp))


def _cells(call: Call, value: Any) -> Any:
    if isinstance(value, Data):
        return value.cells.astype(float)  # old opsets move only floats
    if value.size == 0:
        return value.astype(float)
    raise call.node.refuse(
        "overwrites features or neurons with constants. Multiply by a mask instead."
    )
