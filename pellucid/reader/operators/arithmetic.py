"""Operators that act on each cell alone, softmax and reductions."""

from functools import partial, reduce
from typing import Any

import numpy as np
import onnx
from onnx import helper

from pellucid.model.program import TEXT
from pellucid.reader.operators.registry import operator
from pellucid.reader.symbolic import COMPARISONS, Call, Tensor, carrier

_MOST_WEIGHTS = 1 << 24


@operator(
    "Abs Acos Acosh Add And Asin Asinh Atan Atanh Ceil Celu Cos Cosh Div Elu Erf Exp Floor Gelu "
    "HardSigmoid HardSwish LeakyRelu Log Mish Mod Mul Neg Not Or Pow PRelu Reciprocal Relu Round "
    "Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Tan Tanh ThresholdedRelu "
    "Where Xor " + " ".join(COMPARISONS)
)
def cellwise(call: Call) -> Any:
    if len(call.inputs) != onnx.defs.get_schema(call.node.op).max_input:
        raise ValueError(f"it has {len(call.inputs)} inputs")
    if call.node.op == "Where" and not isinstance(call.input(0), Tensor) and _is_mask(call):
        return _masked(call, *call.inputs)
    return call.apply(call.node.op, *call.inputs, **call.attributes)


def _is_mask(call: Call) -> bool:
    """A constant choice among tokens, or between two computed tensors."""
    data = [value for value in call.inputs if isinstance(value, Tensor)]
    return len(data) == 2 or len(data[0].shape) > 2


def _masked(call: Call, test: Any, *sides: Any) -> Tensor:
    like = next(side for side in sides if isinstance(side, Tensor))
    own = np.broadcast_to(like.cells, np.broadcast_shapes(*(v.shape for v in call.inputs))) >= 0
    cells = [
        side.cells
        if isinstance(side, Tensor)
        else np.where(own, call.constant_cells(side, like.dtype).reshape(side.shape), -1)
        for side in sides
    ]
    return like.moved(np.where(test, cells[0], cells[1]))


@operator("Max Min Sum Mean")
def variadic(call: Call) -> Any:
    op = call.node.op if call.node.op in ("Max", "Min") else "Add"
    total = reduce(lambda a, b: call.apply(op, a, b), call.inputs)
    return call.apply("Div", total, len(call.inputs)) if call.node.op == "Mean" else total


@operator("Clip")
def clip(call: Call) -> Any:
    x = call.input(0)
    low = call.input(1, call.attributes.get("min"))
    high = call.input(2, call.attributes.get("max"))
    x = x if low is None else call.apply("Max", x, low)
    return x if high is None else call.apply("Min", x, high)


@operator("BiasGelu FastGelu")
def fused_gelu(call: Call) -> Any:
    x = call.plus(call.input(0), call.input(1))
    return call.apply("Gelu", x, approximate="tanh" if call.node.op == "FastGelu" else "none")


@operator("QuickGelu Swish")
def swish(call: Call) -> Any:
    x = call.input(0)
    alpha = call.attributes.get("alpha", 1.0 if call.node.op == "Swish" else 1.702)
    return call.apply("Mul", x, call.apply("Sigmoid", call.apply("Mul", x, alpha)))


@operator("Cast CastLike")
def cast(call: Call) -> Any:
    x, like = call.input(0), call.input(1)
    if not isinstance(x, Tensor):
        return x.astype(like.dtype)
    if isinstance(like, Tensor):
        return call.cast(x, like.dtype)
    target = helper.tensor_dtype_to_np_dtype(call.attributes["to"]) if like is None else like.dtype
    if (x.dtype == TEXT) != (carrier(target) == TEXT):
        raise call.node.refuse("converts between text and numbers. Export that column as a number.")
    x = call.cast(x, carrier(target))
    if target == np.float16:
        return call.rounded(x, call.cast(call.cast(x, target), x.dtype))
    return x


@operator("Softmax LogSoftmax")
def softmax(call: Call) -> Tensor:
    x = call.input(0)
    if call.opsets[""] >= 13:
        return call.along(call.node.op, x, [call.attributes.get("axis", -1)])
    return call.along(call.node.op, x, range(len(x.shape))[call.attributes.get("axis", 1) :])


@operator(
    "ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare"
)
def reduction(call: Call) -> Any:
    x = call.input(0)
    axes = np.ravel(call.constant(1, call.attributes.get("axes", []))).tolist()
    if not axes and call.attributes.get("noop_with_empty_axes"):
        return x
    axes = axes or list(range(len(x.shape)))
    result = reduce_over(call, call.node.op, x, axes)
    keep = call.attributes.get("keepdims", 1)
    return result if keep else result.moved(result.cells.squeeze(tuple(axes)))


@operator("ArgMax ArgMin")
def position(call: Call) -> Tensor:
    axis = call.attributes.get("axis", 0)
    result = call.along(call.node.op, call.input(0), [axis])
    call.step(result).attributes["last"] = call.attributes.get("select_last_index", 0)
    return (
        result if call.attributes.get("keepdims", 1) else result.moved(result.cells.squeeze(axis))
    )


@operator("Hardmax")
def hardmax(call: Call) -> Tensor:
    x, axis = call.input(0), call.attributes.get("axis", -1 if call.opsets[""] >= 13 else 1)
    if call.opsets[""] < 13:
        x, axis = x.moved(x.cells.reshape(*x.shape[:axis], -1)), -1
    hot = call.cast(_is_at(call, call.along("ArgMax", x, [axis]), x, axis), x.dtype)
    return hot.moved(hot.cells.reshape(call.input(0).shape))


@operator("TopK")
def top(call: Call) -> tuple[Tensor, Tensor]:
    """The best cell k times, each time without those that were already taken."""
    x, axis = call.input(0), call.attributes.get("axis", -1)
    extreme, taken = ("Max", -np.inf) if call.attributes.get("largest", 1) else ("Min", np.inf)
    values, places = [], []
    for _ in range(int(np.ravel(call.constant(1, call.attributes.get("k")))[0])):
        values.append(call.along(f"Reduce{extreme}", x, [axis]))
        places.append(call.along(f"Arg{extreme}", x, [axis]))
        x = call.apply("Where", _is_at(call, places[-1], x, axis), taken, x)
    best, where = (
        parts[0].moved(np.concatenate([part.cells for part in parts], axis))
        for parts in (values, places)
    )
    call.step(where)  # so that the selection is known by this node
    return best, where


def _is_at(call: Call, place: Tensor, x: Tensor, axis: int) -> Any:
    """For each cell of `x`, whether its position on an axis is `place`."""
    return call.apply("Equal", place, np.indices(x.shape, sparse=True)[axis])


def reduce_over(call: Call, op: str, x: Tensor, axes: list[int]) -> Any:
    """A reduction that keeps its axes; norms are spelled out so that they look like any other."""
    if op == "ReduceL1":
        return call.along("ReduceSum", call.apply("Abs", x), axes)
    if op == "ReduceSumSquare":
        return call.along("ReduceSum", call.apply("Mul", x, x), axes)
    if op == "ReduceL2":
        return call.apply("Sqrt", reduce_over(call, "ReduceSumSquare", x, axes))
    if np.prod([x.shape[axis] for axis in axes]) == 1:
        return x
    if op == "ReduceProd":
        for axis in axes:
            factors = map(x.moved, np.split(x.cells, x.shape[axis], axis))
            x = reduce(partial(call.apply, "Mul"), factors)
        return x
    result = call.along(op, x, axes)
    return _as_dense(call, result) if op == "ReduceSum" else result


def _as_dense(call: Call, total: Tensor) -> Tensor:
    """`(x * weights).sum()` is a dense layer in another spelling."""
    step = call.step(total)
    (product, columns, _), *others = call.program.runs(step.inputs[0].cells)
    if others or product.op != "Mul" or [c.ndim for c in product.constants] != [1]:
        return total
    if product.width * step.width > _MOST_WEIGHTS:
        return total
    matrix = np.zeros((product.width, step.width))
    neurons = np.arange(len(columns)) // step.attributes["size"]
    np.add.at(matrix, (columns, neurons), product.constants[0][columns])
    return total.refilled(call.dense(total.moved(product.inputs[0].cells), matrix))
