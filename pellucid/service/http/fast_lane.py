"""Calls the views marked `fast` without Flask's request context, which costs more than a row."""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from werkzeug.exceptions import HTTPException

from pellucid.service.http.access import Access
from pellucid.service.http.errors import refusal
from pellucid.service.http.exchange import Exchange
from pellucid.service.http.views import Answer
from pellucid.service.operations.core import Core


def with_fast_lane(app: Flask, core: Core, access: Access) -> WSGIApplication:
    routes = app.url_map.bind("")

    @lru_cache(maxsize=1024)
    def find(method: str, path: str) -> tuple[str, Callable[[], Answer]] | None:
        """The rule and the view, by Flask's own table."""
        try:
            rule, parts = routes.match(path, method, return_rule=True)
        except HTTPException:
            return None
        view = getattr(app.view_functions[rule.endpoint], "fast", None)
        if not (view and method == "POST" and path.isascii()):
            return None
        return rule.rule, partial(view, view.__annotations__["path"](**parts)) if parts else view

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        found = find(environ["REQUEST_METHOD"], environ["PATH_INFO"])
        if not found or environ["QUERY_STRING"]:
            return app(environ, start_response)
        route, view = found
        exchange = Exchange(core, environ, route)
        try:
            exchange.admit(access)
            body, status, headers = view()
        except Exception as error:
            body, status, headers = refusal(error)
        headers = [*headers, ("Content-Length", str(len(body))), *exchange.close(status)]
        start_response(f"{status} {HTTPStatus(status).phrase}", headers)
        return [body]

    return application
