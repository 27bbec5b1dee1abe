"""Requests that are tried again while that is safe, and refusals as the library's own errors."""

import random
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import httpx
import orjson

from pellucid.errors import DataError, ModelError, OptionError, PellucidError
from pellucid.schemas.errors import STATUSES, UnavailableError

_PASSING = frozenset([429, 502, 503, 504])
_KINDS: list[type[PellucidError]] = [*STATUSES, DataError, ModelError, OptionError]
_BY_CODE = {kind.code: kind for kind in _KINDS}
_BY_STATUS = {status: kind for kind, status in STATUSES.items()}
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 10


class Transport:
    """Every request may be repeated: an upload is known by its content, and a job by its key."""

    def __init__(self, url: str, key: str | None, timeout: float, retry_seconds: float) -> None:
        if not url.startswith(("http://", "https://")):
            raise OptionError("The service's URL must start with http:// or https://.")
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=timeout)
        self._retry_seconds = retry_seconds

    def call(self, method: str, path: str, **content: Any) -> httpx.Response:
        """A whole reply that is no refusal."""
        return self._send(method, path, content, stream=False)

    @contextmanager
    def stream(self, path: str, **content: Any) -> Iterator[Iterator[bytes]]:
        with closing(self._send("GET", path, content, stream=True)) as reply:
            try:
                yield reply.iter_bytes()
            except httpx.TransportError as error:
                raise self._unreachable(error) from error

    def _send(self, method: str, path: str, content: Any, *, stream: bool) -> httpx.Response:
        deadline, pause = time.monotonic() + self._retry_seconds, _FIRST_PAUSE
        maybe_done = False
        while True:
            try:
                request = self.http.build_request(method, path, **content)
                reply = self.http.send(request, stream=stream)
                was_deleted = maybe_done and method == "DELETE" and reply.status_code == 404
                if reply.is_success or was_deleted:
                    return reply
                failure, asked = _refusal(reply), reply.headers.get("Retry-After", "")
                if reply.status_code not in _PASSING:
                    raise failure
                wait = max(pause, int(asked) if asked.isdecimal() else 0)
                maybe_done = True
            except httpx.TransportError as error:
                failure, wait = self._unreachable(error), pause
                maybe_done |= not isinstance(error, httpx.ConnectError)
            if time.monotonic() + wait > deadline:
                raise failure
            time.sleep(wait * random.uniform(1, 1.3))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _unreachable(self, error: httpx.TransportError) -> PellucidError:
        where = self.http.base_url.netloc.decode()
        return UnavailableError(
            f"The service at {where} does not answer: {error}", code="unreachable"
        )


def _refusal(reply: httpx.Response) -> PellucidError:
    try:
        body = orjson.loads(reply.read())
        message, code = body.pop("error"), body.pop("code")
    except (ValueError, KeyError, TypeError, AttributeError):  # a proxy's own page
        message = f"The reply was {reply.status_code} {reply.reason_phrase}."
        code, body = "http_error", {}
    kind = _BY_CODE.get(code) or _BY_STATUS.get(reply.status_code, PellucidError)
    return kind(message, code=code, **body)
