"""Scalers and normalisations, spelled out so that one rule reads them in every form."""

from typing import Any

import numpy as np

from pellucid.reader.operators.arithmetic import reduce_over
from pellucid.reader.operators.registry import operator
from pellucid.reader.symbolic import Call, Tensor, moved


@operator("Scaler")
def scaler(call: Call) -> Any:
    x = call.cast(call.input(0), np.dtype(np.float32))
    centred = call.apply("Sub", x, call.attributes.get("offset", 0.0))
    return call.apply("Mul", centred, call.attributes.get("scale", 1.0))


@operator("BatchNormalization")
def batch_norm(call: Call) -> Any:
    if call.attributes.get("training_mode"):
        raise call.node.refuse("is in training mode. Export the model in evaluation mode.")
    x = call.input(0)
    scale, bias, mean, variance = (_per_channel(x, call.input(i)) for i in range(1, 5))
    return _standardise(call, call.apply("Sub", x, mean), variance, scale, bias)


@operator("InstanceNormalization")
def instance_norm(call: Call) -> Any:
    x = call.input(0)
    scale, bias = (_per_channel(x, call.input(i)) for i in (1, 2))
    return _normalise(call, x, list(range(2, len(x.shape))), scale, bias, centre=True)


@operator("GroupNormalization")
def group_norm(call: Call) -> Any:
    x, groups = call.input(0), call.attributes["num_groups"]
    grouped = x.moved(x.cells.reshape(len(x.cells), groups, -1))
    y = _normalise(call, grouped, [2], 1.0, None, centre=True)
    scale, bias = (call.constant(i).repeat(x.shape[1] // call.constant(i).size) for i in (1, 2))
    y = call.apply("Mul", y.moved(y.cells.reshape(x.shape)), _per_channel(x, scale))
    return call.apply("Add", y, _per_channel(x, bias))


@operator("LayerNormalization RMSNormalization SimplifiedLayerNormalization")
def layer_norm(call: Call) -> Any:
    x = call.input(0)
    axes = list(range(len(x.shape))[call.attributes.get("axis", -1) :])
    centre = call.node.op == "LayerNormalization"
    return _normalise(call, x, axes, call.input(1), call.input(2), centre=centre)


@operator("SkipLayerNormalization SkipSimplifiedLayerNormalization")
def skip_layer_norm(call: Call) -> tuple[Any, ...]:
    centre = call.node.op == "SkipLayerNormalization"
    call.attributes.setdefault("epsilon", 1e-12)
    total = call.plus(call.apply("Add", *call.inputs[:2]), call.input(4 if centre else 3))
    shift = call.input(3) if centre else None
    return _normalise(call, total, [-1], call.input(2), shift, centre=centre), None, None, total


@operator("Normalizer LpNormalization")
def unit_length(call: Call) -> Any:
    x, norm = call.input(0), call.attributes.get("norm", "MAX")
    if call.node.op == "LpNormalization":
        norm = f"L{call.attributes.get('p', 2)}"
    else:
        x = call.cast(x, np.dtype(np.float32))
    op = {"L1": "ReduceL1", "L2": "ReduceL2", "MAX": "ReduceMax"}[norm]
    length = reduce_over(call, op, x, [call.attributes.get("axis", -1)])
    return call.apply("Div", x, call.apply("Where", call.apply("Equal", length, 0.0), 1.0, length))


def _normalise(
    call: Call, x: Tensor, axes: list[int], scale: Any, bias: Any, *, centre: bool
) -> Any:
    if centre:
        x = call.apply("Sub", x, call.along("ReduceMean", x, axes))
    variance = call.along("ReduceMean", call.apply("Mul", x, x), axes)
    return _standardise(call, x, variance, scale, bias)


def _standardise(call: Call, x: Tensor, variance: Any, scale: Any, bias: Any) -> Any:
    if not isinstance(variance, Tensor):
        variance = variance.astype(x.dtype)
    sigma = call.apply("Sqrt", call.apply("Add", variance, call.attributes.get("epsilon", 1e-5)))
    return call.plus(call.apply("Mul", call.apply("Div", x, sigma), scale), bias)


def _per_channel(x: Tensor, value: Any) -> Any:
    return moved(value, lambda v: v.reshape(-1, *[1] * (len(x.shape) - 2)))
