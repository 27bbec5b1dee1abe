"""Quantised operators.

A quantised tensor is held as the real numbers that it stands for, so that the layers read as
those of a float model. The rounding is kept, and a dynamic quantiser takes its range from each
row alone: the answer is that of the file run on one row.
"""

from typing import Any

import numpy as np
from onnx import helper

from pellucid.arrays import Array
from pellucid.reader.operators.products import product, scaled_product
from pellucid.reader.operators.registry import operator
from pellucid.reader.symbolic import Call, Tensor


@operator("QuantizeLinear")
def quantise(call: Call) -> Tensor:
    return _requantised(call, call.input(0), 1)


@operator("DequantizeLinear")
def dequantise(call: Call) -> Any:
    return _real(call, 0)


@operator("DynamicQuantizeLinear")
def quantise_dynamically(call: Call) -> tuple[Tensor, Array, Array]:
    return _own_range(call, call.input(0)), np.ones((), np.float32), np.zeros((), np.uint8)


@operator("MatMulInteger")
def integer_product(call: Call) -> Any:
    return product(call, call.input(0), call.constant(1).astype(np.float32) - call.constant(3, 0))


@operator("DynamicQuantizeMatMul")
def dynamic_product(call: Call) -> Any:
    return call.plus(product(call, _own_range(call, call.input(0)), _real(call, 1)), call.input(4))


@operator("MatMulIntegerToFloat")
def integer_product_to_float(call: Call) -> Any:
    weights = (call.constant(1).astype(np.float32) - call.constant(5, 0)) * call.constant(3)
    return call.plus(product(call, call.input(0), weights), call.input(6))


@operator("MatMulNBits")
def packed_product(call: Call) -> Any:
    """The node unpacks its own weights when it is given the identity matrix."""
    packed = [call.constant(index) for index in range(1, min(5, len(call.inputs)))]
    identity = np.eye(call.attributes["K"], dtype=call.constant(2).dtype)
    x, weights = call.input(0), call.evaluate([identity, *packed])[0]
    return call.plus(product(call, call.rounded(x, x), weights), call.input(5))


@operator("QLinearMatMul")
def static_product(call: Call) -> Tensor:
    return _requantised(call, product(call, _real(call, 0), _real(call, 3)), 6)


@operator("QGemm")
def static_gemm(call: Call) -> Any:
    weights = _real(call, 3, axis=0 if call.attributes.get("transB") else -1)
    y = scaled_product(call, call.input(0), weights)
    if (bias := call.constant(6)) is not None:
        unit = call.constant(1) * call.constant(4) * call.attributes.get("alpha", 1.0)
        y = call.apply("Add", y, bias * unit)
    return y if call.input(7) is None else _requantised(call, y, 7)


@operator("QLinearAdd QLinearMul")
def static_arithmetic(call: Call) -> Tensor:
    op = call.node.op.removeprefix("QLinear")
    return _requantised(call, call.apply(op, _real(call, 0), _real(call, 3)), 6)


@operator("QLinearLeakyRelu QLinearSigmoid")
def static_activation(call: Call) -> Tensor:
    op = call.node.op.removeprefix("QLinear")
    return _requantised(call, call.apply(op, call.input(0), **call.attributes), 3)


@operator("QLinearSoftmax")
def static_softmax(call: Call) -> Tensor:
    axis = call.attributes.get("axis", -1)
    return _requantised(call, call.along("Softmax", call.input(0), [axis]), 3)


@operator("QLinearConcat")
def static_concat(call: Call) -> Tensor:
    parts = call.inputs[2::3]
    joined = np.concatenate([part.cells for part in parts], call.attributes["axis"])
    return _requantised(call, parts[0].moved(joined), 0)


def _real(call: Call, index: int, axis: int = -1) -> Any:
    """The numbers behind an input that is followed by its scale and zero point."""
    if isinstance(value := call.input(index), Tensor):
        return value
    scale, zero = call.constant(index + 1), call.constant(index + 2, np.zeros(()))
    shape = [1] * value.ndim
    if scale.size > 1:
        shape[axis] = -1
    return (value.astype(np.float32) - np.resize(zero, scale.shape).reshape(shape)) * scale.reshape(
        shape
    )


def _requantised(call: Call, x: Tensor, index: int) -> Tensor:
    """`x` on the grid whose scale and zero point are inputs `index` and `index + 1`."""
    dtype = helper.tensor_dtype_to_np_dtype(call.attributes.get("output_dtype") or 2)
    zero = call.constant(index + 1, np.zeros((), dtype))
    limits, offset = np.iinfo(zero.dtype), zero.astype(np.float32)
    return _on_grid(call, x, call.constant(index), limits.min - offset, limits.max - offset)


def _own_range(call: Call, x: Tensor) -> Tensor:
    row = x.moved(call.step(x).cells)
    low = call.apply("Min", call.along("ReduceMin", row, [0]), 0.0)
    high = call.apply("Max", call.along("ReduceMax", row, [0]), 0.0)
    scale = call.apply("Max", call.apply("Div", call.apply("Sub", high, low), 255.0), 1e-30)
    first = call.apply("Round", call.apply("Div", low, scale))
    return x.refilled(_on_grid(call, row, scale, first, call.apply("Add", first, 255.0)))


def _on_grid(call: Call, x: Tensor, scale: Any, first: Any, last: Any) -> Tensor:
    steps = call.apply("Round", call.apply("Div", x, scale))
    steps = call.apply("Min", call.apply("Max", steps, first), last)
    return call.rounded(x, call.apply("Mul", steps, scale))
