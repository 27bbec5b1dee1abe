"""Writes the metadata's `encoding` as the ONNX preprocessor that it describes."""

from typing import Any

import numpy as np
import onnx

from pellucid.arrays import Array
from pellucid.model.metadata import Encoded
from pellucid.model.runtime import OPSETS, make_model
from pellucid.model.writing import Nodes, declare
from pellucid.structs import Label

ENCODER = "pellucid encoding"
_SINGLE, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)


def write_encoding(encoding: list[Encoded]) -> onnx.ModelProto:
    """A graph with an input for each raw column, and the model's inputs as its one output."""
    columns = list(dict.fromkeys(entry.column for entry in encoding))
    types = {c: _type([v for e in encoding if e.column == c for v in e.levels]) for c in columns}
    nodes = Nodes(reserved=columns)
    parts = [_encode(nodes, entry, types[entry.column]) for entry in encoding]
    output = onnx.ValueInfoProto(name=nodes.add("Concat", *parts, axis=1))
    inputs = [declare(name, dtype, ["rows", 1]) for name, dtype in types.items()]
    model = make_model(nodes.graph(inputs, [output]), OPSETS)
    model.producer_name = ENCODER
    return model


def _encode(nodes: Nodes, entry: Encoded, dtype: np.dtype[Any]) -> str:
    text = dtype.kind == "O"
    x = entry.column if text else nodes.cast(entry.column, dtype, _DOUBLE)
    if entry.fill is not None:
        absent = nodes.add("Equal", x, _array([""], text)) if text else nodes.add("IsNaN", x)
        x = nodes.add("Where", absent, _array([entry.fill], text), x)
    levels = _array(entry.levels, text)
    if entry.one_hot:
        if not text and (levels % 1).any():  # 0.1 is one level, as float32 or as float64
            x, levels = nodes.cast(x, _DOUBLE, _SINGLE), levels.astype(_SINGLE)
        hot = nodes.add("Equal", x, levels)
        hot = nodes.add("Slice", hot, [0], [len(entry.one_hot)], [1])
        x = nodes.cast(hot, np.dtype(bool), _DOUBLE)
    elif entry.ordinal:
        x = nodes.look_up(x, levels, np.arange(len(levels), dtype=_DOUBLE), np.array([np.nan]))
    if (entry.center, entry.scale) == (0, 1):
        return x
    centred = nodes.add("Sub", x, np.array(entry.center, _DOUBLE))
    return nodes.add("Div", centred, np.array(entry.scale, _DOUBLE))


def _type(levels: list[Label]) -> np.dtype[Any]:
    if any(isinstance(level, str) for level in levels):
        return np.dtype(object)
    return np.dtype(bool) if levels and all(isinstance(v, bool) for v in levels) else _DOUBLE


def _array(values: list[Label], text: bool) -> Array:
    return np.array(list(map(str, values)), object) if text else np.array(values, _DOUBLE)
