"""What every request passes through: access, errors, the log, metrics and traces.

It is plain WSGI, because Flask's request context costs more than a one-row explanation.
"""

import logging
import re
import time
from collections.abc import Callable, Iterable, Mapping
from http import HTTPStatus
from random import getrandbits
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.exceptions import HTTPException

from pellucid.errors import LimitError, PellucidError
from pellucid.schemas import errors
from pellucid.service.http.access import HEALTH_PATHS, Access
from pellucid.service.operations.core import Core
from pellucid.structs import to_json
from pellucid.telemetry import metrics
from pellucid.telemetry.logs import crash_fields, log
from pellucid.telemetry.tracing import Tracer

Shortcut = Callable[[Core, WSGIEnvironment], bytes]
"""A POST route that needs nothing of Flask and answers 200 with JSON."""
Headers = list[tuple[str, str]]

REQUEST_ID = "pellucid.request_id"
ROUTE = "pellucid.route"
"""The keys of the environment that hold a request's id and the pattern that it matched."""

_ANSWERS: dict[type[Exception], tuple[int, Headers]] = {
    errors.RequestError: (400, []),
    errors.UnauthorizedError: (401, [("WWW-Authenticate", "Bearer")]),
    errors.ForbiddenError: (403, []),
    errors.NotFoundError: (404, []),
    errors.ConflictError: (409, []),
    LimitError: (413, []),
    errors.QueueFullError: (429, [("Retry-After", "5")]),
    errors.UnavailableError: (503, [("Retry-After", "2")]),
    errors.StorageFullError: (507, []),
    PellucidError: (422, []),
}
_STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}
_GIVEN_ID = re.compile(r"[\w.:=-]{1,128}", re.ASCII)


class Gateway:
    def __init__(
        self, core: Core, flask: WSGIApplication, shortcuts: Mapping[str, Shortcut]
    ) -> None:
        self._core, self._flask, self._shortcuts = core, flask, shortcuts
        self._access = Access(core.settings)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = time.perf_counter()
        given = environ.get("HTTP_X_REQUEST_ID")
        request_id = given if given and _GIVEN_ID.fullmatch(given) else f"{getrandbits(64):016x}"
        environ[REQUEST_ID], environ[ROUTE] = request_id, "none"
        tracer = self._core.tracer
        status, headers, body = self._traced(tracer, environ) if tracer else self._answer(environ)
        headers += [("X-Request-ID", request_id), ("X-Content-Type-Options", "nosniff")]
        start_response(_STATUS_LINES[status], headers)

        seconds = time.perf_counter() - started
        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        metrics.count_request(method, environ[ROUTE], status, seconds)
        log(
            "request",
            logging.DEBUG if path in HEALTH_PATHS else logging.INFO,
            request_id=request_id,
            method=method,
            path=path,
            status=status,
            seconds=round(seconds, 6),
        )
        return body

    def _traced(
        self, tracer: Tracer, environ: WSGIEnvironment
    ) -> tuple[int, Headers, Iterable[bytes]]:
        method = environ["REQUEST_METHOD"]
        about = {"http.request.method": method, "request_id": environ[REQUEST_ID]}
        with tracer.span(method, environ.get("HTTP_TRACEPARENT"), about) as span:
            answer = self._answer(environ)
            span.update_name(f"{method} {environ[ROUTE]}")
            span.set_attribute("http.response.status_code", answer[0])
        return answer

    def _answer(self, environ: WSGIEnvironment) -> tuple[int, Headers, Iterable[bytes]]:
        try:
            self._access.admit(environ)
            path = environ["PATH_INFO"]
            if environ["REQUEST_METHOD"] == "POST" and (shortcut := self._shortcuts.get(path)):
                environ[ROUTE] = path
                return _json(200, [], shortcut(self._core, environ))
            started: list[Any] = []
            body = self._flask(environ, lambda *reply: started.extend(reply))  # type: ignore[arg-type]
            return int(started[0][:3]), started[1], body
        except Exception as error:
            return _refusal(error, environ[REQUEST_ID])


def _refusal(error: Exception, request_id: str) -> tuple[int, Headers, Iterable[bytes]]:
    reply: dict[str, object]
    if isinstance(error, PellucidError):
        status, headers = next(_ANSWERS[kind] for kind in type(error).mro() if kind in _ANSWERS)
        reply = {"error": str(error), "code": error.code, **error.details}
    elif isinstance(error, HTTPException):
        status = error.code or 500
        headers = [(name, value) for name, value in error.get_headers() if name == "Allow"]
        reply = {"error": error.description, "code": HTTPStatus(status).name.lower()}
    else:
        log("request crashed", logging.ERROR, request_id=request_id, **crash_fields(error))
        status, headers = 500, []
        message = f"An internal error occurred. The log has more under request id {request_id}."
        reply = {"error": message, "code": "internal_error"}
    return _json(status, headers, to_json(reply))


def _json(status: int, headers: Headers, body: bytes) -> tuple[int, Headers, Iterable[bytes]]:
    length = str(len(body))
    return (
        status,
        [("Content-Type", "application/json"), ("Content-Length", length), *headers],
        [body],
    )
