"""Reading request bodies, within the limits."""

import re
import zlib
from typing import TypeVar
from wsgiref.types import WSGIEnvironment

import numpy as np
import orjson
from pydantic import ValidationError

from pellucid.errors import OptionError
from pellucid.schemas.errors import RequestError
from pellucid.schemas.settings import Settings
from pellucid.structs import Struct, explain_invalid

RecordT = TypeVar("RecordT", bound=Struct)

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_ESCAPE = re.compile(rb"\\.")
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))
_NESTING = np.zeros(256, np.int8)
_NESTING[list(b"[{")], _NESTING[list(b"]}")] = 1, -1


def read_body(environ: WSGIEnvironment, settings: Settings, setting: str) -> bytes:
    """The whole body, inflated if need be, and at no time larger than the `setting` allows."""
    limit, length = getattr(settings, setting), int(environ.get("CONTENT_LENGTH") or 0)
    settings.enforce(setting, length, "The body has {} bytes")
    try:
        body: bytes = environ["wsgi.input"].read(length or limit + 1)
    except OSError:
        raise RequestError("The body's chunks are malformed or cut short.") from None
    if len(body) < length:
        raise RequestError("The body is shorter than its Content-Length.")
    if len(body) <= limit and environ.get("HTTP_CONTENT_ENCODING", "identity") != "identity":
        body = _inflate(body, limit + 1)
    if len(body) > limit:
        raise settings.refusal(setting, "The body has too many bytes")
    return body


def read_json(environ: WSGIEnvironment, settings: Settings, kind: type[RecordT]) -> RecordT:
    """The body as a `kind`, whatever its Content-Type says."""
    return parse_json(read_body(environ, settings, "max_json_bytes"), settings, kind)


def parse_json(
    text: bytes, settings: Settings, kind: type[RecordT], what: str = "The body"
) -> RecordT:
    text = text.removeprefix(b"\xef\xbb\xbf")
    if len(text) > 4096 or text.count(b"[") + text.count(b"{") > settings.max_json_depth:
        settings.enforce("max_json_depth", _depth(text), what + " nests {} levels deep")
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise RequestError(f"{what} is not valid JSON: {error}.", code="invalid_json") from None
    if not isinstance(value, dict):
        raise RequestError(f"{what} must be a JSON object.", code="invalid_json")
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        raise OptionError(explain_invalid(error)) from None


def _depth(text: bytes) -> int:
    """How deeply JSON nests, found without parsing it."""
    if b"\\" in text:
        text = _ESCAPE.sub(b"", text)
    marks = np.frombuffer(text.translate(None, _NOT_MARKS), np.uint8)
    quoted = np.logical_xor.accumulate(marks == ord('"'))
    return int(_NESTING[marks[~quoted]].cumsum(dtype=np.int32).max(initial=0))


def _inflate(body: bytes, most: int) -> bytes:
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        inflated = inflater.decompress(body, most)
    except zlib.error:
        inflated = b""
    if len(inflated) < most and (not inflater.eof or inflater.unused_data):
        raise RequestError("With a Content-Encoding, the body must be one gzip or deflate stream.")
    return inflated
