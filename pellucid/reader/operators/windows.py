"""Convolution, pooling and padding. A window is only a selection of cells."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pellucid.arrays import Array
from pellucid.reader.operators.products import named_activation
from pellucid.reader.operators.registry import operator
from pellucid.reader.symbolic import Call, Tensor


@operator("Conv FusedConv")
def convolution(call: Call) -> Any:
    """A dense layer on each window. One whose kernel covers its input is just a dense layer."""
    x, kernel, groups = call.input(0), call.constant(1), call.attributes.get("group", 1)
    sides = kernel.shape[2:]
    windows = np.moveaxis(_windows(call, x, sides, 0.0).cells, 1, 1 + len(sides))
    places = windows.shape[1 : 1 + len(sides)]
    by_group = windows.reshape(len(windows), int(np.prod(places)), groups, -1).swapaxes(1, 2)
    y = call.dense(x.moved(by_group), kernel.reshape(groups, len(kernel) // groups, -1).mT)
    if (bias := call.input(2)) is not None:
        y = call.apply("Add", y, bias.reshape(groups, 1, -1))
    y = y.moved(y.cells.mT.reshape(len(windows), len(kernel), *places))
    y = call.plus(y, call.input(3))
    name = call.attributes.get("activation")
    given = zip(("alpha", "beta"), call.attributes.get("activation_params", ()), strict=False)
    return named_activation(call, name, y, **dict(given)) if name else y


@operator("ConvTranspose")
def transposed_convolution(call: Call) -> Any:
    """A convolution with the mirrored kernel, over the input with zeros between its cells."""
    x, kernel, given = call.input(0), call.constant(1), call.attributes
    if "output_shape" in given or given.get("auto_pad", "").startswith("SAME"):
        raise call.node.refuse("works out its own padding. Export it with `pads`.")
    sides, groups, strides = (
        kernel.shape[2:],
        given.get("group", 1),
        _each(call, "strides", kernel.shape[2:]),
    )
    shape = (*x.shape[:2], *((np.array(x.shape[2:]) - 1) * strides + 1))
    own = np.broadcast_to(x.cells[(..., *[slice(1)] * len(sides))] >= 0, shape)
    cells = np.where(own, call.constant_cells(np.zeros(1), x.dtype), -1)
    cells[_every(strides)] = x.cells
    reach = (np.array(sides) - 1) * _each(call, "dilations", sides)
    pads = reach - np.reshape(given.get("pads", [0] * 2 * len(sides)), (2, -1))
    pads[1] += given.get("output_padding", 0)
    by_group = kernel.reshape(groups, -1, *kernel.shape[1:]).swapaxes(1, 2)
    mirrored = np.flip(by_group.reshape(-1, *by_group.shape[2:]), tuple(range(2, kernel.ndim)))
    call.inputs[:2] = x.moved(cells), mirrored
    call.attributes = given | {"pads": pads.ravel(), "strides": [1] * len(sides)}
    return convolution(call)


@operator("MaxPool")
def maximum(call: Call) -> Tensor:
    sides = call.attributes["kernel_shape"]
    return _pooled(call, "ReduceMax", _windows(call, call.input(0), sides, None), len(sides))


@operator("AveragePool")
def average(call: Call) -> Any:
    x, sides = call.input(0), call.attributes["kernel_shape"]
    total = _pooled(call, "ReduceSum", _windows(call, x, sides, 0.0), len(sides))
    stated, overhang = _padding(call, x, sides)
    counted = np.pad(
        np.ones(x.shape[2:]), stated, constant_values=call.attributes.get("count_include_pad", 0)
    )
    counts = _slide(call, np.pad(counted, overhang)[None, None], sides)
    return call.apply("Div", total, counts.sum(axis=tuple(range(-len(sides), 0))))


@operator("GlobalAveragePool GlobalMaxPool")
def overall(call: Call) -> Tensor:
    x, op = call.input(0), "ReduceMax" if "Max" in call.node.op else "ReduceMean"
    return call.along(op, x, range(2, len(x.shape)))


@operator("Pad")
def pad(call: Call) -> Any:
    x, mode = call.input(0), call.attributes.get("mode", "constant")
    widths = np.zeros((len(x.shape), 2), int)
    axes = call.constant(3, np.arange(len(x.shape)))
    widths[axes] = call.constant(1, call.attributes.get("pads")).reshape(2, -1).T
    cuts = np.maximum(-widths, 0)
    x = x.moved(x.cells[tuple(slice(a, n - b) for (a, b), n in zip(cuts, x.shape, strict=True))])
    if mode != "constant":
        return x.moved(np.pad(x.cells, widths + cuts, mode))
    value = np.ravel(call.constant(2, call.attributes.get("value", 0.0)))[0]
    return _padded(call, x, widths + cuts, value)


def _windows(call: Call, x: Tensor, sides: Any, fill: float | None) -> Tensor:
    """[batch, channels, *places, *sides]. Without a `fill`, the edge is repeated."""
    widths = np.vstack([np.zeros((2, 2), int), sum(_padding(call, x, sides))])
    x = x.moved(np.pad(x.cells, widths, "edge")) if fill is None else _padded(call, x, widths, fill)
    return x.moved(_slide(call, x.cells, sides))


def _slide(call: Call, cells: Array, sides: Any) -> Array:
    strides, gaps = (_each(call, name, sides) for name in ("strides", "dilations"))
    spans = (np.array(sides) - 1) * gaps + 1
    windows = sliding_window_view(cells, spans.tolist(), axis=tuple(range(2, cells.ndim)))
    chosen: Array = windows[_every([*strides, *gaps])]
    return chosen


def _every(steps: Any) -> Any:
    """An index that takes every so many cells along the last axes."""
    return (..., *(slice(None, None, step) for step in steps))


def _padding(call: Call, x: Tensor, sides: Any) -> tuple[Array, Array]:
    """[axes, 2]: the padding that the node states, and what `ceil_mode` adds to it."""
    sizes, strides = np.array(x.shape[2:]), _each(call, "strides", sides)
    spans = (np.array(sides) - 1) * _each(call, "dilations", sides) + 1
    stated = np.reshape(call.attributes.get("pads", [0] * 2 * len(sides)), (2, -1)).T
    if (mode := call.attributes.get("auto_pad", "")).startswith("SAME"):
        total = np.maximum((-(-sizes // strides) - 1) * strides + spans - sizes, 0)
        stated = np.stack([total // 2, total - total // 2], axis=1)[
            :, :: 1 if "UPPER" in mode else -1
        ]
    overhang = np.zeros_like(stated)
    if call.attributes.get("ceil_mode"):
        room = sizes + stated.sum(axis=1) - spans
        short = -room % strides
        overhang[:, 1] = np.where(room + short < sizes + stated[:, 0], short, 0)
    return stated, overhang


def _padded(call: Call, x: Tensor, widths: Array, value: float) -> Tensor:
    if not widths.any():
        return x
    cells = np.pad(x.cells, widths, constant_values=-1)
    margin = np.pad(x.cells >= 0, widths, "edge") & (cells < 0)
    cells[margin] = call.constant_cells(np.array([value]), x.dtype)
    return x.moved(cells)


def _pooled(call: Call, op: str, windows: Tensor, rank: int) -> Tensor:
    axes = tuple(range(len(windows.shape) - rank, len(windows.shape)))
    pooled = call.along(op, windows, axes)
    return pooled.moved(pooled.cells.squeeze(axes))


def _each(call: Call, name: str, sides: Any) -> Array:
    return np.array(call.attributes.get(name, [1] * len(sides)))
