"""Reading request bodies, within the limits."""

import io
import zlib
from functools import partial
from tempfile import TemporaryFile
from typing import IO, BinaryIO, cast
from wsgiref.types import WSGIEnvironment

from flask import request
from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.formparser import FormDataParser

from pellucid.errors import PellucidError
from pellucid.schemas.errors import RequestError
from pellucid.schemas.parsing import StructT, parse_json, parsed_size
from pellucid.schemas.settings import Settings
from pellucid.service.http.access import USING, Access
from pellucid.service.http.exchange import exchange
from pellucid.service.operations.resources import (
    MEMORY,
    Share,
    needs_disk,
    needs_memory,
    needs_memory_for_model,
    needs_memory_for_table,
    needs_thread,
)
from pellucid.service.operations.uploads import TableFile

SHARE, FAILURE = "pellucid.share", "pellucid.failure"
"""In the environment: what the request holds, and why its body is missing."""
QUICK_BYTES, PIECE_BYTES = 1 << 13, 1 << 18

_UPLOAD_LIMITS = {"/models": "max_model_bytes", "/datasets": "max_dataset_bytes"}
_MEMORY_PER_TENSOR_BYTE = 6
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def allowance(settings: Settings, access: Access, environ: WSGIEnvironment) -> int:
    """How much of a body is worth receiving: none, if its sender is going to be refused."""
    try:
        scopes = access.identify(environ).scopes
    except PellucidError:
        return 0
    upload = _UPLOAD_LIMITS.get(environ["PATH_INFO"])
    allowed = "manage" in scopes if upload else scopes & USING
    return int(getattr(settings, upload or "max_json_bytes")) if allowed else 0


def read_bytes(json_bytes: int | None = None) -> bytes:
    """The whole body of a request that is no upload. What follows `json_bytes` is tensors."""
    body, settings = _body("max_json_bytes"), exchange().core.settings
    if isinstance(body, io.BytesIO) and len(text := body.read()) <= QUICK_BYTES:
        return text
    whole = body.seek(0, io.SEEK_END)
    leading = whole if json_bytes is None else min(json_bytes, whole)
    body.seek(0)
    pieces = (body.read(min(PIECE_BYTES, leading - at)) for at in range(0, leading, PIECE_BYTES))
    size = sum(map(parsed_size, pieces)) + _MEMORY_PER_TENSOR_BYTE * (whole - leading)
    advice = "Upload the rows as a data set."
    settings.enforce(MEMORY, size, "Reading the body would take about {} bytes", advice)
    needs_memory(size)
    body.seek(0)
    return body.read()


def read_json(kind: type[StructT]) -> StructT:
    """The body as a `kind`, whatever its Content-Type says."""
    return parse_json(read_bytes(), exchange().core.settings, kind)


def read_upload(setting: str, field: str, *, required: bool = True) -> MultiDict[str, FileStorage]:
    """The parts of a multipart body, which must have `field`. Any other body is that one part."""
    body, new_file = _body(setting), partial(temporary_file, request.environ)
    book = needs_memory_for_model if field == "model" else needs_memory_for_table
    book(body.seek(0, io.SEEK_END))
    body.seek(0)
    if request.mimetype != "multipart/form-data":
        return MultiDict({field: FileStorage(body, "", content_type=request.content_type)})
    parser = FormDataParser(
        lambda *_, **__: new_file(),
        max_form_memory_size=exchange().core.settings.max_json_bytes,
        silent=False,
        max_form_parts=5000,
    )
    try:
        _, form, parts = parser.parse(body, request.mimetype, None, request.mimetype_params)
    except ValueError as error:
        raise RequestError(f"The multipart body is malformed: {error}") from None
    body.close()
    for name, text in form.items(multi=True):
        parts.add(name, FileStorage(io.BytesIO(text.encode())))
    if not required <= len(parts.getlist(field)) <= 1:
        raise RequestError(f"The multipart body must have one file named '{field}'.")
    return parts


def temporary_file(environ: WSGIEnvironment) -> IO[bytes]:
    """A file that lasts as long as the request."""
    share: Share = environ[SHARE]
    return share.enter_context(TemporaryFile())


def table_file(part: FileStorage) -> TableFile:
    return TableFile(cast(BinaryIO, part.stream), part.filename, part.content_type)


def _body(setting: str) -> IO[bytes]:
    """Inflated if need be, and at no time much larger than the `setting` allows."""
    environ, settings = exchange().environ, exchange().core.settings
    settings.enforce(setting, int(environ.get("CONTENT_LENGTH", 0)), "The body has {} bytes")
    if FAILURE in environ:
        raise environ.pop(FAILURE)
    body: IO[bytes] = environ["wsgi.input"]
    limit = getattr(settings, setting)
    if body.tell() <= limit and environ.get("HTTP_CONTENT_ENCODING", "identity") != "identity":
        needs_thread()
        _inflate(body, body := temporary_file(environ), limit)
    if body.tell() > limit:
        raise settings.refusal(setting, "The body has too many bytes")
    body.seek(0)
    return body


def _inflate(source: IO[bytes], target: IO[bytes], limit: int) -> None:
    """Stop once past the limit."""
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    source.seek(0)
    try:
        while target.tell() <= limit and not inflater.eof:
            packed = inflater.unconsumed_tail or source.read(PIECE_BYTES)
            if not ((piece := inflater.decompress(packed, PIECE_BYTES)) or packed):
                break
            needs_disk(target.write(piece))
        whole = inflater.eof and not (inflater.unused_data or source.read(1))
    except zlib.error:
        whole = False
    if not whole and target.tell() <= limit:
        raise RequestError("With a Content-Encoding, the body must be one gzip or deflate stream.")
