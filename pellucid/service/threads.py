"""gunicorn's threaded worker, made quicker for clients that send one request after another."""

import select
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

_LINGER_MILLISECONDS = 2


class LingeringWorker(ThreadWorker):  # type: ignore[misc]
    """A thread keeps its connection for a moment after a reply, unless another needs a thread.

    Handing a connection back to the main loop, and from there to a thread again, costs more than a
    one-row explanation does.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._handed_out = 0
        """The connections that have a thread or wait for one. Only the main loop changes it."""

    def enqueue_req(self, conn: Any) -> None:
        self._handed_out += 1
        super().enqueue_req(conn)

    def finish_request(self, conn: Any, fs: Any) -> None:
        self._handed_out -= 1
        super().finish_request(conn, fs)

    def handle(self, conn: Any) -> Any:
        socket = select.poll()
        socket.register(conn.sock, select.POLLIN)
        while (stays_open := super().handle(conn)) is True:
            needed = not self.alive or self._handed_out > self.cfg.threads
            if needed or not socket.poll(_LINGER_MILLISECONDS):
                break
        return stays_open
