"""Attention as one node, spelled out so that one rule reads it in every form."""

from typing import Any

import numpy as np

from pellucid.reader.operators.products import product, scaled, transposed
from pellucid.reader.operators.registry import operator
from pellucid.reader.symbolic import Call, moved


@operator("Attention")
def attention(call: Call) -> Any:
    given = call.attributes
    if call.proto.domain:  # onnxruntime's own, which also holds the three projections
        joined = call.plus(product(call, call.input(0), call.constant(1)), call.input(2))
        cuts = np.cumsum(given.get("qkv_hidden_sizes", [joined.shape[-1] // 3] * 3))[:-1]
        parts = [joined.moved(cells) for cells in np.split(joined.cells, cuts, axis=-1)]
        _refuse_inputs(call, 3, 4)
        return _attend(call, parts, [given["num_heads"]] * 3, call.constant(5))
    _refuse_inputs(call, 4, 5, 6)
    heads = [given.get("q_num_heads"), given.get("kv_num_heads"), given.get("kv_num_heads")]
    return _attend(call, call.inputs[:3], heads, call.constant(3))


@operator("MultiHeadAttention")
def multi_head(call: Call) -> Any:
    parts = call.inputs[:3]
    _refuse_inputs(call, 4, 6, 7)
    if (bias := call.input(3)) is not None:
        shifts = np.split(bias, np.cumsum([part.shape[-1] for part in parts])[:-1])
        parts = [call.apply("Add", *pair) for pair in zip(parts, shifts, strict=True)]
    return _attend(call, parts, [call.attributes["num_heads"]] * 3, call.constant(5))


def _attend(call: Call, parts: list[Any], heads: list[Any], mask: Any) -> Any:
    given, joined = call.attributes, len(parts[0].shape) == 3
    queries, keys, values = map(_by_head, parts, heads)
    sharing = queries.shape[1] // keys.shape[1]
    keys, values = (moved(x, lambda cells: cells.repeat(sharing, axis=1)) for x in (keys, values))
    scores = product(call, queries, transposed(keys))
    scores = scaled(call, scores, given.get("scale") or queries.shape[-1] ** -0.5)
    if cap := given.get("softcap"):
        scores = scaled(call, call.apply("Tanh", scaled(call, scores, 1 / cap)), cap)
    masks = [np.tri(*scores.shape[-2:], dtype=np.bool_)] * given.get(
        "is_causal", given.get("unidirectional", 0)
    )
    for one in masks + ([] if mask is None else [mask]):
        scores = call.apply("Add", scores, np.where(one, 0, -np.inf) if one.dtype == bool else one)
    y = product(call, call.along("Softmax", scores, [-1]), values)
    return moved(y, lambda v: v.swapaxes(1, 2).reshape(len(v), v.shape[2], -1)) if joined else y


def _by_head(x: Any, heads: int) -> Any:
    """[batch, heads, tokens, width]."""
    if len(x.shape) == 4:
        return x
    return moved(x, lambda cells: cells.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2))


def _refuse_inputs(call: Call, *indices: int) -> None:
    if any(call.input(index) is not None for index in indices):
        raise call.node.refuse(
            "takes a cache or sequence lengths. Export at opset 22 or below and without "
            "onnxruntime's optimiser, which spells attention out."
        )
