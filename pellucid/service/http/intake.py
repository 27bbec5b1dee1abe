"""Where clients are waited for: on an event loop, so that a slow one holds no thread.

A request gets a thread once its body is here, and its reply is made a piece at a time. A small one
is first tried on the loop itself, because waking a thread costs as much as explaining a row.
"""

import asyncio
import io
import sys
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, TypeVar
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIApplication, WSGIEnvironment

from pellucid.errors import PellucidError
from pellucid.schemas.errors import RequestError
from pellucid.schemas.settings import Settings
from pellucid.service.http.access import Access
from pellucid.service.http.bodies import (
    FAILURE,
    PIECE_BYTES,
    QUICK_BYTES,
    SHARE,
    allowance,
    temporary_file,
)
from pellucid.service.http.fast_lane import FastLane
from pellucid.service.operations import resources
from pellucid.service.operations.resources import DISK, NeedsThread, Share

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
T = TypeVar("T")

_SENT_BYTES = 1 << 22
_PATIENCE_SECONDS = 60
_FAST_THREADS = 4  # their work is all computing, which more would only slow


class Intake:
    """An ASGI application around the WSGI ones.

    Each has threads of its own, so that uploads and reports cannot hold up explanations.
    """

    def __init__(
        self,
        flask: WSGIApplication,
        fast_lane: FastLane,
        access: Access,
        settings: Settings,
    ) -> None:
        self._access, self._settings, self._is_fast = access, settings, fast_lane.takes
        self._flask = flask, ThreadPoolExecutor(settings.api_threads)
        self._fast_lane = fast_lane, ThreadPoolExecutor(_FAST_THREADS)
        self.in_flight = 0

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        environ = _environ(scope)
        app, pool = self._fast_lane if (fast := self._is_fast(environ)) else self._flask
        request = _Request(environ, pool, Share(self._settings))
        self.in_flight += 1
        try:
            await request.receive(receive, allowance(self._settings, self._access, environ))
            with suppress(TimeoutError):
                await request.answer(app, fast, receive, send)
        finally:
            self.in_flight -= 1
            request.close()


class _Request:
    def __init__(self, environ: WSGIEnvironment, pool: ThreadPoolExecutor, share: Share) -> None:
        self._pool, self._share, self._unread = pool, share, True
        self._work: Future[Any] | None = None
        self.environ, environ[SHARE] = environ, share

    async def receive(self, receive: Receive, most: int) -> None:
        """Take in the body, as far as it takes to see that it is too long."""
        if int(self.environ.get("CONTENT_LENGTH", 0)) > most:
            return
        body: IO[bytes] = io.BytesIO()
        try:
            while self._unread and body.tell() <= most:
                message = await receive()  # the server ends the wait for a silent client
                if message["type"] != "http.request":
                    raise RequestError("The body is malformed or cut short.")
                self._unread, piece = message["more_body"], message["body"]
                if isinstance(body, io.BytesIO) and body.tell() + len(piece) > PIECE_BYTES:
                    piece, body = body.getvalue() + piece, temporary_file(self.environ)
                if isinstance(body, io.BytesIO):
                    body.write(piece)
                else:
                    self._share.take(DISK, len(piece))
                    await asyncio.to_thread(body.write, piece)
        except (PellucidError, OSError) as error:
            self.environ[FAILURE] = error
        self.environ["wsgi.input"] = body

    async def answer(self, app: WSGIApplication, fast: bool, receive: Receive, send: Send) -> None:
        self._share.on_loop = fast and self.environ["wsgi.input"].tell() <= QUICK_BYTES
        started = None
        if self._share.on_loop:
            with suppress(NeedsThread):
                started = self._start(app)
            self._share.on_loop = False
        start, chunks, data, more = started or await self._in_thread(self._start, app)
        await send(start)
        if not (more or self._unread or len(data) > PIECE_BYTES):
            return await send({"type": "http.response.body", "body": data})
        gone = asyncio.ensure_future(_discard(receive))
        try:
            while True:
                for at in range(0, len(data), _SENT_BYTES):
                    piece = {"body": data[at : at + _SENT_BYTES], "more_body": True}
                    async with asyncio.timeout(_PATIENCE_SECONDS):
                        await send({"type": "http.response.body", **piece})
                if not more or (gone.done() and not self._unread):
                    break
                data, more = await self._in_thread(_gather, chunks)
            self.close()
            if self._unread:  # closing on a client that still sends would cost it the reply
                await asyncio.wait([gone], timeout=_PATIENCE_SECONDS)
            if not more:
                await send({"type": "http.response.body"})
        finally:
            gone.cancel()

    def close(self) -> None:
        """Let go of what the request holds, once no thread works on it."""
        if self._work:
            self._work.add_done_callback(lambda _: self._share.close())
        else:
            self._share.close()
        self._work = None

    def _start(self, app: WSGIApplication) -> Any:
        resources.current.set(self._share)
        started: list[Any] = []
        reply = app(self.environ, lambda *given: started.extend(given))  # type: ignore[arg-type]
        if hasattr(reply, "close"):
            self._share.callback(reply.close)
        headers = [(name.encode(), value.encode("latin-1")) for name, value in started[1]]
        start = {"type": "http.response.start", "status": int(started[0][:3]), "headers": headers}
        chunks = iter(reply)
        first = (b"".join(reply), False) if isinstance(reply, list) else _gather(chunks)
        return start, chunks, *first

    def _in_thread(self, work: Callable[..., T], *arguments: Any) -> Awaitable[T]:
        self._work = self._pool.submit(work, *arguments)
        return asyncio.wrap_future(self._work)


async def _discard(receive: Receive) -> None:
    """Until the rest of the body has come or, if there is none, until the client has left."""
    while (await receive()).get("more_body"):
        pass


def _gather(chunks: Iterator[bytes]) -> tuple[bytes, bool]:
    """Enough of a reply to be worth a trip to the loop, and whether there may be more."""
    gathered, size = [], 0
    for chunk in chunks:
        gathered.append(chunk)
        if (size := size + len(chunk)) > PIECE_BYTES:
            break
    return b"".join(gathered), size > PIECE_BYTES


def _environ(scope: Message) -> WSGIEnvironment:
    path = scope["raw_path"]
    if not path.startswith(b"/"):  # a whole URL, as a proxy may send
        path = b"/" + b"".join(path.split(b"/", 3)[3:])
    environ = {
        "REQUEST_METHOD": scope["method"],
        "PATH_INFO": unquote_to_bytes(path).decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": "localhost",
        "SERVER_PORT": str(scope["server"][1]),
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.input": io.BytesIO(),
        "wsgi.errors": sys.stderr,
    }
    for name, value in scope["headers"]:
        key, text = name.decode().upper().replace("-", "_"), value.decode("latin-1")
        key = key if key in ("CONTENT_LENGTH", "CONTENT_TYPE") else f"HTTP_{key}"
        environ[key] = f"{environ[key]},{text}" if key in environ else text
    return environ
