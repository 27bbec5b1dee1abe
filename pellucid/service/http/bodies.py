"""Reading request bodies, within the limits."""

import zlib
from wsgiref.types import WSGIEnvironment

from pellucid.schemas.errors import RequestError
from pellucid.schemas.parsing import RecordT, parse_json
from pellucid.schemas.settings import Settings

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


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


def _inflate(body: bytes, most: int) -> bytes:
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        inflated = inflater.decompress(body, most)
    except zlib.error:
        inflated = b""
    if len(inflated) < most and (not inflater.eof or inflater.unused_data):
        raise RequestError("With a Content-Encoding, the body must be one gzip or deflate stream.")
    return inflated
