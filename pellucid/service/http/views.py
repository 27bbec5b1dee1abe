"""What the views of every protocol share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from flask import Response

from pellucid.schemas.caller import Scope
from pellucid.schemas.errors import ForbiddenError
from pellucid.schemas.replies import Page
from pellucid.schemas.requests import PageQuery
from pellucid.service.http.exchange import Headers, exchange
from pellucid.service.operations.core import Core
from pellucid.structs import Struct

P = ParamSpec("P")
T = TypeVar("T")

Answer = tuple[bytes, int, Headers]
"""A body, a status and headers, which a view may return in place of a `Response`."""

JSON: Headers = [("Content-Type", "application/json")]
BINARY = {"type": "string", "format": "binary"}

referenced: dict[str, type[Struct]] = {}
"""The schemas that the OpenAPI document must define because of `schema_of`."""


def core() -> Core:
    """The service, as the caller's team sees it."""
    return exchange().core


def needs(scope: Scope) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Let only keys with this scope use a route."""

    def guard(view: Callable[P, T]) -> Callable[P, T]:
        @wraps(view)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
            if scope not in exchange().caller.scopes:
                raise ForbiddenError(f"This needs a key with the scope '{scope}'.", scope=scope)
            return view(*args, **kwargs)

        return guarded

    return guard


def fast(view: Callable[P, Answer]) -> Callable[P, Answer]:
    """Mark a view for the fast lane. It takes at most a `path`, and uses nothing of Flask.

    It is first tried on the event loop, so whatever is slow in it must call `needs_thread`.
    """
    view.__dict__["fast"] = view
    return view


def reply(body: Struct | bytes, status: int = 200, location: str | None = None) -> Response:
    text = body if isinstance(body, bytes) else body.to_json()
    return Response(text, status, JSON + ([("Location", location)] if location else []))


def no_content() -> Response:
    response = Response(status=204)
    del response.headers["Content-Type"]
    return response


def page_reply(kind: type[Page], query: PageQuery, total: int, **entries: Any) -> Response:
    end = query.offset + query.limit
    return reply(kind(total=total, next_offset=end if end < total else None, **entries))


def schema_of(*kinds: type[Struct]) -> dict[str, Any]:
    """A reference to one schema, or to any of several."""
    referenced.update({kind.__name__: kind for kind in kinds})
    links = [{"$ref": f"#/components/schemas/{kind.__name__}"} for kind in kinds]
    return links[0] if len(links) == 1 else {"anyOf": links}


def json_content(*kinds: type[Struct]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema_of(*kinds)}}}


def json_body(*kinds: type[Struct]) -> dict[str, Any]:
    """Documents a body that the view parses itself, which is quicker than flask-openapi's way."""
    return {"required": True, **json_content(*kinds)}
