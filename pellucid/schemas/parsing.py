"""JSON from outside, as one of the schemas."""

import re
from typing import Any, TypeVar

import numpy as np
import orjson
from pydantic import ValidationError

from pellucid.errors import OptionError
from pellucid.schemas.errors import RequestError
from pellucid.schemas.settings import Settings
from pellucid.structs import Struct, explain_invalid

StructT = TypeVar("StructT", bound=Struct)

_ESCAPE = re.compile(rb"\\.")
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))
_NESTING = np.zeros(256, np.int8)
_NESTING[list(b"[{")], _NESTING[list(b"]}")] = 1, -1


def parse_json(
    text: bytes, settings: Settings, kind: type[StructT], what: str = "The body"
) -> StructT:
    return validated(parse_object(text, settings, what), kind)


def parse_object(text: bytes, settings: Settings, what: str = "The body") -> dict[str, Any]:
    text = text.removeprefix(b"\xef\xbb\xbf")
    if len(text) > 4096 or text.count(b"[") + text.count(b"{") > settings.max_json_depth:
        settings.enforce("max_json_depth", _depth(text), what + " nests {} levels deep")
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise RequestError(f"{what} is not valid JSON: {error}.", code="invalid_json") from None
    if not isinstance(value, dict):
        raise RequestError(f"{what} must be a JSON object.", code="invalid_json")
    return value


def validated(value: dict[str, Any], kind: type[StructT]) -> StructT:
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        raise OptionError(explain_invalid(error)) from None


def parsed_size(text: bytes) -> int:
    """About how much memory some JSON takes while it is parsed, and its numbers are bound."""
    marks = np.frombuffer(text, np.uint8)
    values, lists, objects, quotes = (int(np.count_nonzero(marks == mark)) for mark in b',[{"')
    return 3 * len(text) + 60 * values + 80 * lists + 200 * objects + 30 * quotes


def _depth(text: bytes) -> int:
    """How deeply JSON nests, found without parsing it."""
    if b"\\" in text:
        text = _ESCAPE.sub(b"", text)
    marks = np.frombuffer(text.translate(None, _NOT_MARKS), np.uint8)
    quoted = np.logical_xor.accumulate(marks == ord('"'))
    return int(_NESTING[marks[~quoted]].cumsum(dtype=np.int32).max(initial=0))
