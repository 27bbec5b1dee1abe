"""The Open Inference Protocol's tensors, as JSON and as bytes, to and from arrays.

Text is an array of objects. Only text costs a Python step for each value.
"""

import struct
from collections.abc import Iterable, Sequence
from itertools import chain
from math import prod
from types import NoneType
from typing import Any, get_args

import numpy as np

from pellucid.arrays import Array
from pellucid.errors import DataError
from pellucid.phrases import count, show
from pellucid.schemas.kserve_v2 import Datatype, InputTensor
from pellucid.structs import to_json

_DTYPES: dict[Datatype, np.dtype[Any]] = {
    name: np.dtype(name.lower().replace("fp", "float").replace("bytes", "object"))
    for name in get_args(Datatype)
}
_DATATYPES = {dtype: name for name, dtype in _DTYPES.items()}
_JSON_TYPES = {"BOOL": {bool, NoneType}, "BYTES": {str, NoneType}}
_JSON_NUMBERS = {int, float, NoneType}
_LENGTH = struct.Struct("<I")


def datatype(dtype: np.dtype[Any] | str) -> Datatype:
    return _DATATYPES[np.dtype(dtype)]


def decode(inputs: Sequence[InputTensor], raw: memoryview) -> dict[str, Array]:
    """Each input by name. `raw` is what follows the JSON; numbers are views of it."""
    arrays: dict[str, Array] = {}
    for tensor in inputs:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if tensor.name in arrays:
            raise _refusal(tensor, "is given twice")
        if size is None and tensor.data is not None:
            flat = _from_json(tensor, tensor.data)
        elif size is None or tensor.data is not None:
            raise _refusal(tensor, "needs either 'data' or the parameter 'binary_data_size'")
        elif size > len(raw):
            raise _refusal(tensor, f"claims {count(size, 'byte')}, and the body has {len(raw):,}")
        else:
            flat, raw = _from_bytes(tensor, raw[:size]), raw[size:]
        if len(flat) != prod(tensor.shape):
            raise _refusal(tensor, f"has {count(len(flat), 'value')} and the shape {tensor.shape}")
        arrays[tensor.name] = flat.reshape(tensor.shape)
    if len(raw):
        raise DataError(f"The body ends with {count(len(raw), 'byte')} that no input claims.")
    return arrays


def encode(
    fields: dict[str, object], outputs: Iterable[tuple[str, Array, bool]]
) -> tuple[bytes, int | None]:
    """A reply's body, and the length of its JSON if bytes follow that.

    Each output is a name, an array and whether to send it as bytes.
    """
    described, raws = [], []
    for name, array, binary in outputs:
        entry = {"name": name, "datatype": datatype(array.dtype), "shape": array.shape}
        flat = array.ravel()
        if binary:
            raws.append(_text_to_bytes(flat) if flat.dtype == object else flat.view(np.uint8).data)
            described.append({**entry, "parameters": {"binary_data_size": len(raws[-1])}})
        else:
            described.append({**entry, "data": flat})
    header = to_json({**fields, "outputs": described})
    return (b"".join([header, *raws]), len(header)) if raws else (header, None)


def _from_json(tensor: InputTensor, cells: list[Any]) -> Array:
    for size in tensor.shape[1:]:
        if not cells or type(cells[0]) is not list:
            break
        if set(map(type, cells)) != {list} or set(map(len, cells)) != {size}:
            raise _refusal(tensor, f"is not nested as its shape {tensor.shape} says")
        cells = list(chain.from_iterable(cells))
    allowed = _JSON_TYPES.get(tensor.datatype, _JSON_NUMBERS)
    if not allowed.issuperset(map(type, cells)):
        odd = next(cell for cell in cells if type(cell) not in allowed)
        raise _refusal(tensor, f"is {tensor.datatype}, but holds {show(odd)}")
    return np.fromiter(cells, object if tensor.datatype == "BYTES" else np.float64, len(cells))


def _from_bytes(tensor: InputTensor, raw: memoryview) -> Array:
    dtype = _DTYPES[tensor.datatype]
    try:
        if tensor.datatype == "BYTES":
            return _text_from_bytes(bytes(raw))
        return np.frombuffer(raw, dtype.newbyteorder("<"))
    except UnicodeDecodeError:
        raise _refusal(tensor, "holds text that is not UTF-8") from None
    except (ValueError, struct.error):
        raise _refusal(tensor, f"ends in the middle of a {tensor.datatype} value") from None


def _text_from_bytes(raw: bytes) -> Array:
    words, end = [], 0
    while end < len(raw):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(raw, end)[0]
        words.append(raw[start:end])
    if end > len(raw):
        raise ValueError("cut short")
    return np.fromiter(map(bytes.decode, words), object, len(words))


def _text_to_bytes(words: Array) -> memoryview:
    packed = {word: _LENGTH.pack(len(word.encode())) + word.encode() for word in set(words)}
    return memoryview(b"".join(map(packed.__getitem__, words)))


def _refusal(tensor: InputTensor, problem: str) -> DataError:
    return DataError(f"Input {show(tensor.name)} {problem}.", input=tensor.name[:128])
