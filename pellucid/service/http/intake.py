"""Where clients are waited for: on an event loop, so that a slow one holds no thread.

A request gets a thread once its body is here, and its reply is made a piece at a time.
"""

import asyncio
import io
import sys
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from tempfile import NamedTemporaryFile
from typing import IO, Any, TypeVar
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIApplication, WSGIEnvironment

from pellucid.errors import PellucidError
from pellucid.schemas.errors import RequestError

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
T = TypeVar("T")

HELD, FAILURE = "pellucid.held", "pellucid.failure"
"""In the environment: an `ExitStack` that closes after the reply, and why the body is missing."""

PIECE_BYTES = 1 << 18
_PATIENCE_SECONDS = 60


class Intake:
    """An ASGI application around a WSGI one."""

    def __init__(
        self, app: WSGIApplication, allowance: Callable[[WSGIEnvironment], int], threads: int
    ) -> None:
        """`allowance` gives the most bytes of a request's body that `app` would accept."""
        self._app, self._allowance, self._pool = app, allowance, ThreadPoolExecutor(threads)
        self.in_flight = 0

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request = _Request(scope, self._pool)
        self.in_flight += 1
        try:
            await request.receive(receive, self._allowance(request.environ))
            with suppress(TimeoutError):
                await request.answer(self._app, receive, send)
        finally:
            self.in_flight -= 1
            request.close()


class _Request:
    def __init__(self, scope: Message, pool: ThreadPoolExecutor) -> None:
        self._pool, self._held, self._unread = pool, ExitStack(), True
        self._work: Future[Any] | None = None
        self.environ: WSGIEnvironment = _environ(scope) | {HELD: self._held}

    async def receive(self, receive: Receive, allowance: int) -> None:
        """Take in the body, as far as it takes to see that it is too long."""
        if int(self.environ.get("CONTENT_LENGTH", 0)) > allowance:
            return
        body: IO[bytes] = io.BytesIO()
        try:
            while self._unread and body.tell() <= allowance:
                message = await receive()  # the server ends the wait for a silent client
                if message["type"] != "http.request":
                    raise RequestError("The body is malformed or cut short.")
                self._unread, piece = message["more_body"], message["body"]
                if isinstance(body, io.BytesIO) and body.tell() + len(piece) > PIECE_BYTES:
                    piece, body = body.getvalue() + piece, temporary_file(self.environ)
                if isinstance(body, io.BytesIO):
                    body.write(piece)
                else:
                    await asyncio.to_thread(body.write, piece)
        except (PellucidError, OSError) as error:
            self.environ[FAILURE] = error
        self.environ["wsgi.input"] = body

    async def answer(self, app: WSGIApplication, receive: Receive, send: Send) -> None:
        start, pieces, piece, more = await self._in_thread(self._start, app)
        await send(start)
        if not (more or self._unread):
            return await send({"type": "http.response.body", "body": piece})
        gone = asyncio.ensure_future(_discard(receive))
        try:
            while True:
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
                if not more or (gone.done() and not self._unread):
                    break
                piece, more = await self._in_thread(next, pieces)
            if self._unread:  # closing on a client that still sends would cost it the reply
                await asyncio.wait([gone], timeout=_PATIENCE_SECONDS)
            if not more:
                await send({"type": "http.response.body"})
        finally:
            gone.cancel()

    def close(self) -> None:
        """Let go of what the request holds, once no thread works on it."""
        if self._work:
            self._work.add_done_callback(lambda _: self._held.close())
        else:
            self._held.close()
        self._work = None

    def _start(self, app: WSGIApplication) -> Any:
        started: list[Any] = []
        reply = app(self.environ, lambda *given: started.extend(given))  # type: ignore[arg-type]
        if hasattr(reply, "close"):
            self._held.callback(reply.close)
        headers = [(name.encode(), value.encode("latin-1")) for name, value in started[1]]
        start = {"type": "http.response.start", "status": int(started[0][:3]), "headers": headers}
        pieces = _pieces(iter(reply))
        return start, pieces, *next(pieces)

    def _in_thread(self, work: Callable[..., T], *arguments: Any) -> Awaitable[T]:
        self._work = self._pool.submit(work, *arguments)
        return asyncio.wrap_future(self._work)


def temporary_file(environ: WSGIEnvironment) -> IO[bytes]:
    """A file with a path, which lasts as long as the request."""
    held: ExitStack = environ[HELD]
    return held.enter_context(NamedTemporaryFile())


async def _discard(receive: Receive) -> None:
    """Until the rest of the body has come or, if there is none, until the client has left."""
    while (await receive()).get("more_body"):
        pass


def _pieces(chunks: Iterator[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Chunks of any size as pieces of about `PIECE_BYTES`, each with whether more follow."""
    piece = b""
    for chunk in chunks:
        for start in range(0, len(chunk), PIECE_BYTES):
            if len(piece) >= PIECE_BYTES:
                yield piece, True
                piece = b""
            piece += chunk[start : start + PIECE_BYTES]
    yield piece, False


def _environ(scope: Message) -> WSGIEnvironment:
    environ = {
        "REQUEST_METHOD": scope["method"],
        "PATH_INFO": unquote_to_bytes(scope["raw_path"]).decode("latin-1"),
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
