"""From bytes to a self-contained `ModelProto`."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

import onnx
import onnx.inliner
import orjson
from google.protobuf.message import DecodeError, Message
from pydantic import ValidationError

from pellucid.errors import ModelError
from pellucid.model.metadata import Metadata
from pellucid.model.runtime import IR_VERSION, OPSETS, newest_opset, reason

_OLDEST_OPSET = 7
STORED_NAMES = {
    "features": ("features", "feature_names"),
    "classes": ("classes", "class_names", "class_labels"),
}


def parse(model: bytes, sidecars: Mapping[str, bytes]) -> onnx.ModelProto:
    """The model, with no tensor left outside it.

    onnxruntime would look for an external tensor in the working directory, so none may reach it.
    """
    proto, external = _decode(model)
    by_name = {_file_name(name): data for name, data in sidecars.items()}
    for tensor in external:
        _fill(tensor, by_name)
    _check_opset(proto)
    proto.ir_version = min(proto.ir_version, IR_VERSION)  # later ones add types that we refuse
    return proto


def inline(proto: onnx.ModelProto) -> onnx.ModelProto:
    """The model without functions. The inliner forgets their defaults, so each call gets them."""
    if not proto.functions:
        return proto
    explicit = deepcopy(proto)
    defaults = {(f.domain, f.name, f.overload): f.attribute_proto for f in proto.functions}
    for node in [message for message in _messages(explicit) if isinstance(message, onnx.NodeProto)]:
        given = {attribute.name for attribute in node.attribute}
        known = defaults.get((node.domain, node.op_type, node.overload), ())
        node.attribute.extend(attribute for attribute in known if attribute.name not in given)
    try:
        return onnx.inliner.inline_local_functions(explicit)
    except (RuntimeError, ValueError, onnx.checker.ValidationError) as error:
        raise ModelError(f"The model's functions cannot be inlined: {reason(error)}.") from error


def used_sidecars(model: bytes, sidecars: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files that the model refers to, by bare file name."""
    wanted = {_file_name(location) for location in _locations(model)}
    return {_file_name(name): data for name, data in sidecars.items() if _file_name(name) in wanted}


def read_files(path: Path) -> tuple[bytes, dict[str, bytes]]:
    """A model file, and those of its sidecars that are in its folder."""
    model = read_file(path)
    wanted = [Path(location) for location in _locations(model)]
    inside = [path.parent / p for p in wanted if not p.is_absolute() and ".." not in p.parts]
    return model, {file.name: read_file(file) for file in inside if file.is_file()}


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"Cannot read '{error.filename}': {error.strerror}.") from error


def stored_metadata(proto: onnx.ModelProto) -> Metadata:
    """Names that the file carries in its `metadata_props`, as JSON lists."""
    props = {entry.key: entry.value for entry in proto.metadata_props}
    found = Metadata()
    for field, keys in STORED_NAMES.items():
        for key in (key for key in keys if key in props):
            with suppress(orjson.JSONDecodeError, ValidationError):
                found = Metadata.model_validate(dict(found) | {field: orjson.loads(props[key])})
    return found


def _decode(model: bytes) -> tuple[onnx.ModelProto, list[onnx.TensorProto]]:
    """The model, and those of its tensors whose values are in other files."""
    advice = "Export the model to ONNX and send that file as it is."
    try:
        proto = onnx.load_model_from_string(model)
    except DecodeError as error:
        raise ModelError(f"This is not an ONNX file, or it is cut short. {advice}") from error
    if not (proto.graph.node and proto.graph.output):
        raise ModelError(f"The file holds no ONNX graph. {advice}")
    tensors = (message for message in _messages(proto) if isinstance(message, onnx.TensorProto))
    return proto, [tensor for tensor in tensors if tensor.data_location == tensor.EXTERNAL]


def _messages(root: Message) -> list[Message]:
    """It and all the messages in it. Weights are left uncopied.

    Protobuf hands over text that is not UTF-8 as bytes, which nothing else expects.
    """
    found = [root]
    for message in found:
        for name, is_text, is_repeated in _fields(message.DESCRIPTOR):
            if not (values := getattr(message, name) if is_repeated else message.HasField(name)):
                continue
            values = values if is_repeated else [getattr(message, name)]
            if not is_text:
                found += values
            elif bytes in map(type, values):
                raise ModelError(f"The file is damaged: a '{name}' in it is not text.")
    return found


@cache
def _fields(descriptor: Any) -> list[tuple[str, bool, bool]]:
    """The name of each field of text or of messages, whether it is text, and whether a list."""
    return [
        (field.name, field.type == field.TYPE_STRING, field.is_repeated)
        for field in descriptor.fields
        if field.type in (field.TYPE_STRING, field.TYPE_MESSAGE)
    ]


def _place(tensor: onnx.TensorProto) -> dict[str, str]:
    return {"location": ""} | {entry.key: entry.value for entry in tensor.external_data}


def _locations(model: bytes) -> set[str]:
    return {_place(tensor)["location"] for tensor in _decode(model)[1]}


def _file_name(location: str) -> str:
    return PureWindowsPath(location).name  # splits at both kinds of slash


def _fill(tensor: onnx.TensorProto, sidecars: Mapping[str, bytes]) -> None:
    place = _place(tensor)
    name = _file_name(place["location"])
    if name not in sidecars:
        raise ModelError(
            f"The model keeps its weights in '{name}', which is missing. Upload that file as "
            "`external_data` with the model, or keep it in the model's folder.",
            code="missing_external_data",
            file=name,
        )
    data = sidecars[name]
    offset, length = place.get("offset", "0"), place.get("length", "0")
    if not (offset.isdecimal() and length.isdecimal()):
        raise ModelError(f"The file is damaged: tensor '{tensor.name}' has no place in '{name}'.")
    start = int(offset)
    stop = start + int(length) if "length" in place else len(data)
    if max(start, stop) > len(data):
        raise ModelError(
            f"'{name}' has {len(data)} bytes, too few for tensor '{tensor.name}'. "
            "It is cut short, or belongs to another export.",
            file=name,
        )
    tensor.raw_data = data[start:stop]
    tensor.data_location = onnx.TensorProto.DEFAULT
    del tensor.external_data[:]


def _check_opset(proto: onnx.ModelProto) -> None:
    for opset in proto.opset_import:
        if opset.domain not in ("", "ai.onnx") or _OLDEST_OPSET <= opset.version <= OPSETS[""]:
            continue
        newest = newest_opset()
        if not _OLDEST_OPSET <= opset.version <= newest:
            raise ModelError(
                f"The model uses opset {opset.version}, but onnxruntime starts at opset "
                f"{_OLDEST_OPSET} and stops at opset {newest}. Export it with one of those.",
                code="unsupported_opset",
            )
