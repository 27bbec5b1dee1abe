"""Answers the KServe protocols' busiest routes without Flask, which costs more than a row does."""

import re
from collections.abc import Callable, Iterable, Mapping
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from pellucid.service.http.envelope import ROUTE, Headers
from pellucid.service.operations.core import Core

Answer = tuple[bytes, Headers]
"""The body and headers of a 200. A Flask view may return one as it is."""
Verb = Callable[[Core, WSGIEnvironment, str], Answer]
"""A whole POST route, given the model's name."""

JSON: Headers = [("Content-Type", "application/json")]

_MODEL_PATH = re.compile(r"(/v[12]/models/)([\w.-]+)([:/]\w+)", re.ASCII)


def bypass(core: Core, flask: WSGIApplication, verbs: Mapping[str, Verb]) -> WSGIApplication:
    """`verbs` is keyed by Flask's rule, which still documents the route and takes odd names."""
    rules = {re.sub("<.+>", "", rule): rule for rule in verbs}

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        found = environ["REQUEST_METHOD"] == "POST" and _MODEL_PATH.fullmatch(environ["PATH_INFO"])
        if not (found and (rule := rules.get(found[1] + found[3]))):
            return flask(environ, start_response)
        environ[ROUTE] = rule
        body, headers = verbs[rule](core, environ, found[2])
        start_response("200 OK", [*headers, ("Content-Length", str(len(body)))])
        return [body]

    return application
