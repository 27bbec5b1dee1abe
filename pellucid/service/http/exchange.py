"""One request, from its arrival to its line in the log."""

import logging
import re
import time
from contextlib import ExitStack
from contextvars import ContextVar
from random import getrandbits
from wsgiref.types import WSGIEnvironment

from pellucid.service.http.access import HEALTH_PATHS, NOBODY, Access, check_scopes
from pellucid.service.operations.core import Core
from pellucid.telemetry import metrics
from pellucid.telemetry.logs import log

Headers = list[tuple[str, str]]

_GIVEN_ID = re.compile(r"[\w.:=-]{1,128}", re.ASCII)
_current = ContextVar["Exchange"]("exchange")

exchange = _current.get
"""The request that this thread is answering."""


class Exchange:
    """Flask's hooks and the fast lane both make one, `admit` it, and `close` it."""

    def __init__(self, core: Core, environ: WSGIEnvironment, route: str) -> None:
        self.core, self.environ, self.route, self.caller = core, environ, route, NOBODY
        self._started = time.perf_counter()
        given = environ.get("HTTP_X_REQUEST_ID", "")
        self.id: str = given if _GIVEN_ID.fullmatch(given) else f"{getrandbits(64):016x}"
        self._tracing, self._span = ExitStack(), None
        if core.tracer:
            method = environ["REQUEST_METHOD"]
            about = {"http.request.method": method, "http.route": route, "request_id": self.id}
            parent = f"{environ.get('HTTP_TRACEPARENT', '')} {environ.get('HTTP_TRACESTATE', '')}"
            span = core.tracer.span(f"{method} {route}", parent, about, "SERVER")
            self._span = self._tracing.enter_context(span)
        _current.set(self)

    def admit(self, access: Access) -> None:
        """Find out who is asking, or refuse them. `core` is then their team's."""
        self.caller = access.identify(self.environ)
        check_scopes(self.caller, self.environ["PATH_INFO"])
        self.core = self.core.for_team(self.caller.team)

    def close(self, status: int) -> Headers:
        """Record the outcome, and return the headers that every reply has."""
        seconds = time.perf_counter() - self._started
        method, path = self.environ["REQUEST_METHOD"], self.environ["PATH_INFO"]
        if self._span:
            self._span.set_attribute("http.response.status_code", status)
            self._tracing.close()
        metrics.count_request(method, self.route, status, seconds)
        log(
            "request",
            logging.DEBUG if path in HEALTH_PATHS else logging.INFO,
            request_id=self.id,
            key=self.caller.name,
            team=self.caller.team if self.caller.scopes else None,
            method=method,
            path=path,
            status=status,
            seconds=round(seconds, 6),
        )
        return [("X-Request-ID", self.id), ("X-Content-Type-Options", "nosniff")]
