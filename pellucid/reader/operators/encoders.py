"""Imputers and encoders of categories."""

from typing import Any

import numpy as np

from pellucid.model.program import TEXT
from pellucid.reader.operators.registry import operator
from pellucid.reader.symbolic import Call, Tensor

_DEFAULTS = {"strings": "_Unused", "int64s": -1, "floats": 0.0, "tensor": -1}


@operator("Imputer")
def imputer(call: Call) -> Any:
    x, given = call.input(0), call.attributes
    if "imputed_value_floats" in given:
        fill, missing = given["imputed_value_floats"], given.get("replaced_value_float", 0.0)
    else:
        fill, missing = given["imputed_value_int64s"], given.get("replaced_value_int64", 0)
    absent = call.apply("IsNaN", x) if np.isnan(missing) else call.apply("Equal", x, missing)
    return call.apply("Where", absent, fill, x)


@operator("Binarizer")
def binarizer(call: Call) -> Tensor:
    x = call.input(0)
    return call.cast(call.apply("Greater", x, call.attributes.get("threshold", 0.0)), x.dtype)


@operator("OneHotEncoder")
def one_hot_encoder(call: Call) -> Tensor:
    x = call.input(0)
    categories = call.attributes["cats_strings" if x.dtype == TEXT else "cats_int64s"]
    hot = _indicators(call, x, categories)
    call.step(hot).attributes["closed"] = not call.attributes.get("zeros", 1)
    return call.cast(hot, np.dtype(np.float32))


@operator("OneHot")
def one_hot(call: Call) -> Tensor:
    """A negative index counts from the end, so each level has two names."""
    depth = int(call.constant(1).item())
    hot = _indicators(call, call.input(0), np.arange(depth))
    wrapped = _indicators(call, call.input(0), np.arange(-depth, 0))
    call.step(wrapped).attributes["alias"] = True
    hot = call.apply("Or", hot, wrapped)
    off, on = call.constant(2).reshape(2, 1)
    values: Tensor = call.apply("Where", hot, on, off)
    return values.moved(np.moveaxis(values.cells, -1, call.attributes.get("axis", -1)))


@operator("ZipMap")
def zip_map(call: Call) -> Tensor:
    keys = call.listed("classlabels_strings", "classlabels_int64s")
    return Tensor(call.input(0).cells, call.input(0).dtype, tuple(keys.tolist()))


@operator("LabelEncoder")
def label_encoder(call: Call) -> Tensor:
    given = call.attributes
    if "classes_strings" in given:
        return _between_words_and_numbers(call, given["classes_strings"], None)
    keys = next(given[f"keys_{kind}"] for kind in _DEFAULTS if f"keys_{kind}" in given)
    kind = next(kind for kind in _DEFAULTS if f"values_{kind}" in given)
    default = given.get(f"default_{kind.removesuffix('s')}", _DEFAULTS[kind])
    values = np.asarray(given[f"values_{kind}"], np.float32 if kind == "floats" else None)
    return call.map(call.input(0), keys, values, default)


@operator("CategoryMapper")
def category_mapper(call: Call) -> Tensor:
    given = call.attributes
    return _between_words_and_numbers(call, given["cats_strings"], given["cats_int64s"])


def _between_words_and_numbers(call: Call, words: Any, numbers: Any) -> Tensor:
    x, given = call.input(0), call.attributes
    numbers = np.arange(len(words)) if numbers is None else numbers
    if x.dtype == TEXT:
        return call.map(x, words, numbers, given.get("default_int64", _DEFAULTS["int64s"]))
    return call.map(x, numbers, words, given.get("default_string", _DEFAULTS["strings"]))


def _indicators(call: Call, x: Tensor, categories: Any) -> Tensor:
    """A new last axis that says which of the categories each cell is."""
    x = x if x.dtype == TEXT else call.cast(x, np.dtype(np.int64))
    hot: Tensor = call.apply("Equal", x.moved(x.cells[..., None]), categories)
    return hot
