"""Calls the views marked `fast` without Flask's request context, which costs more than a row."""

from functools import lru_cache, partial
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask
from werkzeug.exceptions import HTTPException

from pellucid.service.http.access import Access
from pellucid.service.http.errors import refusal
from pellucid.service.http.exchange import Exchange
from pellucid.service.operations.core import Core
from pellucid.service.operations.resources import needs_thread


class FastLane:
    def __init__(self, app: Flask, core: Core, access: Access) -> None:
        self._core, self._access = core, access
        self._routes, self._views = app.url_map.bind(""), app.view_functions
        self._find = lru_cache(maxsize=1024)(self._match)

    def takes(self, environ: WSGIEnvironment) -> bool:
        found = self._find(environ["REQUEST_METHOD"], environ["PATH_INFO"])
        return found is not None and not environ["QUERY_STRING"]

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        if self._core.tracer:
            needs_thread()  # a first try would leave its span open
        route, view = self._find(environ["REQUEST_METHOD"], environ["PATH_INFO"])
        exchange = Exchange(self._core, environ, route)
        try:
            exchange.admit(self._access)
            body, status, headers = view()
        except Exception as error:
            body, status, headers = refusal(error)
        headers = [*headers, ("Content-Length", str(len(body))), *exchange.close(status)]
        start_response(f"{status} {HTTPStatus(status).phrase}", headers)
        return [body]

    def _match(self, method: str, path: str) -> Any:
        """The rule and the view, by Flask's own table; None unless the view is fast."""
        try:
            rule, parts = self._routes.match(path, method, return_rule=True)
        except HTTPException:
            return None
        view = getattr(self._views[rule.endpoint], "fast", None)
        if not (view and method in ("GET", "POST") and path.isascii()):
            return None
        return rule.rule, partial(view, view.__annotations__["path"](**parts)) if parts else view
