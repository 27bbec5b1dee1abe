"""Summaries of some rows that join into those of all rows, and do not grow with them.

A part's arrays are named for how they join: "sum" and the rest as in `gather`, "moments" as
`moments` gives them, "cells" as `cells` does, and "distinct" by keeping each line once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.analysis import Part
from pellucid.methods.passes import gather

_HELD_VALUES = 1 << 16


def counts(first: Indices, second: Array, shape: tuple[int, int]) -> Indices:
    """How many rows have each pair of codes."""
    return np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)


def moments(codes: Indices, groups: int, weights: Floats, *variables: Array) -> Floats:
    """[1, groups, 1 + variables, 1 + variables], which `unpack` takes apart.

    Each group is measured from one of its own rows, so a constant has no spread at all.
    """
    found, centred = np.zeros((groups, len(variables) + 1, len(variables) + 1)), []
    total = found[:, 0, 0] = np.bincount(codes, weights, groups)
    for i, values in enumerate(variables, start=1):
        origin = np.zeros(groups)
        origin[codes] = values
        shift = np.bincount(codes, weights * (values - origin[codes]), groups)
        mean = found[:, 0, i] = origin + shift / np.where(total > 0, total, 1)
        centred.append(values - mean[codes])
        for j, other in enumerate(centred, start=1):
            found[:, i, j] = found[:, j, i] = np.bincount(
                codes, weights * centred[-1] * other, groups
            )
    return found[None]


def unpack(found: Floats) -> tuple[Floats, Floats, Floats]:
    """Of `moments`: the weight, the means, and the sums of products about those means."""
    return found[..., 0, 0], found[..., 0, 1:], found[..., 1:, 1:]


def _pool(stacked: Floats) -> Floats:
    """Chan, Golub and LeVeque's update, which loses no digits to a large mean."""
    weights, means, products = unpack(stacked)
    total, pooled = weights.sum(axis=0), np.zeros_like(stacked[0])
    origin = means[weights.argmax(axis=0), np.arange(len(total))]
    shares = weights / np.where(total > 0, total, 1)
    mean = origin + np.einsum("pg,pgi->gi", shares, means - origin)
    between = np.einsum("pg,pgi,pgj->gij", weights, means - mean, means - mean)
    pooled[:, 0, 0], pooled[:, 0, 1:], pooled[:, 1:, 1:] = total, mean, products.sum(0) + between
    return np.expand_dims(pooled, 0)


def cells(keys: Indices) -> Indices:
    """[distinct keys, 2]: each with its count, for a table in which most counts would be 0."""
    return np.column_stack(np.unique(keys, return_counts=True))


def _add_cells(stacked: Indices) -> Indices:
    keys, places = np.unique(stacked[:, 0], return_inverse=True)
    return np.column_stack([keys, np.bincount(places, stacked[:, 1]).astype(np.int64)])


_CONDENSERS: dict[str, Callable[[Array], Array]] = {
    "moments": _pool,
    "cells": _add_cells,
    "distinct": lambda lines: np.unique(lines, axis=0),
}


def join(parts: Iterable[Part]) -> Part:
    """Parts as one."""
    held: dict[str, list[Array]] = defaultdict(list)
    sizes: dict[str, int] = defaultdict(int)

    def condensed(name: str) -> Array:
        return _CONDENSERS[name.split()[0]](np.concatenate(held[name]))

    def others(part: Part) -> Part:
        own = [name for name in part if name.split()[0] in _CONDENSERS]
        for name in own:
            held[name].append(array := part[name])
            sizes[name] += array.size
            if sizes[name] > held[name][0].size + _HELD_VALUES:
                held[name], sizes[name] = [condensed(name)], 0
        return {name: part[name] for name in part if name not in held}

    return {**gather(map(others, parts)), **{name: condensed(name) for name in held}}


def at(part: Part, place: int) -> Part:
    """A part under names that set it apart from those of another protected column, or side."""
    return {f"{name}/{place}": array for name, array in part.items()}


def taken_from(found: Part, place: int) -> Part:
    """What `at` put there."""
    ending = f"/{place}"
    return {name.removesuffix(ending): found[name] for name in found if name.endswith(ending)}


def scrambled(keys: Array) -> Array:
    """64 bits that look random for each 64, by SplitMix64's one-to-one function."""
    bits = keys.view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    scrambled: Array = bits ^ (bits >> np.uint64(31))
    return scrambled
