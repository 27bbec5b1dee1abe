"""Branches and loops whose course is the same for every instance, which can be unrolled."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx

from pellucid.reader.symbolic import Call, Tensor, moved

Enter = Callable[[onnx.GraphProto, Sequence[Any]], list[Any]]
"""Follows a subgraph from its inputs to its outputs."""

_MOST_TURNS = 4096


def _branch(call: Call, enter: Enter) -> tuple[Any, ...]:
    """Exporters use it to test shapes, which are known by now."""
    return tuple(enter(call.attributes["then_branch" if call.constant(0) else "else_branch"], []))


def _loop(call: Call, enter: Enter) -> tuple[Any, ...]:
    most, going = call.constant(0, np.array(np.inf)), call.constant(1, np.array(True))
    carried, turns = call.inputs[2:], list[list[Any]]()
    while len(turns) < most and going:
        going, *results = enter(call.attributes["body"], [np.array(len(turns)), going, *carried])
        if isinstance(going, Tensor) or len(turns) == _MOST_TURNS:
            raise call.node.refuse("has no fixed number of turns. Export with a fixed length.")
        carried = results[: len(carried)]
        turns.append(results[len(carried) :])
    return *carried, *map(_stacked, zip(*turns, strict=True))


def _scan(call: Call, enter: Enter) -> tuple[Any, ...]:
    count = call.attributes["num_scan_inputs"]
    carried, turns = call.inputs[:-count], list[list[Any]]()

    def laid(side: str, index: int) -> tuple[int, int]:
        """The axis of an input or output that is scanned, and 1 or -1 for the direction."""
        lists = (call.attributes.get(f"scan_{side}_{key}") for key in ("axes", "directions"))
        axis, backwards = (0 if one is None else int(one[index]) for one in lists)
        return axis, -1 if backwards else 1

    scanned = []
    for index, x in enumerate(call.inputs[-count:]):
        axis, way = laid("input", index)
        scanned.append(
            [moved(x, partial(np.take, indices=t, axis=axis)) for t in range(x.shape[axis])][::way]
        )
    for items in zip(*scanned, strict=True):
        results = enter(call.attributes["body"], [*carried, *items])
        carried = results[: len(carried)]
        turns.append(results[len(carried) :])
    outputs = [(items, *laid("output", k)) for k, items in enumerate(zip(*turns, strict=True))]
    return *carried, *(_stacked(items[::way], axis) for items, axis, way in outputs)


def _each(call: Call, enter: Enter) -> tuple[Any, ...]:
    count = len(call.input(0))
    inputs = [value if isinstance(value, list) else [value] * count for value in call.inputs]
    turns = [enter(call.attributes["body"], items) for items in zip(*inputs, strict=True)]
    return tuple(map(list, zip(*turns, strict=True)))


def _stacked(items: Sequence[Any], axis: int = 0) -> Any:
    if isinstance(items[0], Tensor):
        return items[0].moved(np.stack([item.cells for item in items], axis))
    return np.stack(items, axis)


CONTROL = {"If": _branch, "Loop": _loop, "Scan": _scan, "SequenceMap": _each}
