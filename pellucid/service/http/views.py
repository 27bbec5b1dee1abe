"""What the routes share."""

import io
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from flask import Response, current_app, request
from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.formparser import FormDataParser

from pellucid.schemas.errors import RequestError
from pellucid.schemas.requests import PageQuery
from pellucid.service.http.access import Scope, require
from pellucid.service.http.bodies import read_body
from pellucid.service.operations.core import Core
from pellucid.structs import Struct

P = ParamSpec("P")
T = TypeVar("T")

BINARY = {"type": "string", "format": "binary"}


def core() -> Core:
    found: Core = current_app.extensions["pellucid"]
    return found


def needs(scope: Scope) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Let only keys with this scope use a route. Without it, any key may."""

    def guard(view: Callable[P, T]) -> Callable[P, T]:
        @wraps(view)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
            require(request.environ, scope)
            return view(*args, **kwargs)

        return guarded

    return guard


def reply(body: Struct | bytes, status: int = 200, location: str | None = None) -> Response:
    text = body if isinstance(body, bytes) else body.to_json()
    headers = {"Location": request.script_root + location} if location else {}
    return Response(text, status, headers, content_type="application/json")


def no_content() -> Response:
    response = Response(status=204)
    del response.headers["Content-Type"]
    return response


def paging(query: PageQuery, total: int) -> dict[str, Any]:
    """The fields that every `Page` has."""
    end = query.offset + query.limit
    return {"total": total, "next_offset": end if end < total else None}


def json_body(kind: type[Struct]) -> dict[str, Any]:
    """Documents a body that the route parses itself. `kind` must be among the app's schemas."""
    schema = {"$ref": f"#/components/schemas/{kind.__name__}"}
    return {"required": True, "content": {"application/json": {"schema": schema}}}


def read_upload(setting: str, field: str) -> MultiDict[str, FileStorage]:
    """The parts of a multipart body, which must have `field`. Any other body is that one part."""
    body = read_body(request.environ, core().settings, setting)
    if request.mimetype != "multipart/form-data":
        return MultiDict({field: FileStorage(io.BytesIO(body), content_type=request.content_type)})
    parser = FormDataParser(lambda *_, **__: io.BytesIO(), silent=False, max_form_parts=5000)
    try:
        _, form, parts = parser.parse(
            io.BytesIO(body), request.mimetype, len(body), request.mimetype_params
        )
    except ValueError as error:
        raise RequestError(f"The multipart body is malformed: {error}") from None
    for name, text in form.items(multi=True):
        parts.add(name, FileStorage(io.BytesIO(text.encode())))
    if len(parts.getlist(field)) != 1:
        raise RequestError(f"The multipart body must have one file named '{field}'.")
    return parts
