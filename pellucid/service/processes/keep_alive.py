"""gunicorn's threaded worker, made quicker for clients that keep their connections open."""

import select
import time
from collections.abc import Callable
from multiprocessing import RawArray
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

_LINGER_MILLISECONDS = 2
_GIVE_WAY_SECONDS = 0.0005


def seating(processes: int) -> Callable[[Any, "KeepAliveWorker"], None]:
    """A `pre_fork` hook that gives each process a seat in a shared table of open connections."""
    connections = RawArray("i", processes)

    def seat(arbiter: Any, worker: KeepAliveWorker) -> None:
        taken = {other.seat for other in arbiter.WORKERS.values()}
        worker.seat = min(set(range(processes)) - taken, default=0)
        worker.connections = connections

    return seat


class KeepAliveWorker(ThreadWorker):  # type: ignore[misc]
    """Spreads connections over the processes, and spares busy ones a trip through the main loop."""

    seat: int
    connections: Any

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._handed_out = 0
        """The connections that have a thread or wait for one. Only the main loop changes it."""

    def notify(self) -> None:
        self.connections[self.seat] = self.nr_conns
        super().notify()

    def accept(self, listener: Any) -> None:
        """Give way to an emptier process, or one would take a whole pool and keep it for good."""
        if self.nr_conns > min(self.connections) + 1:
            time.sleep(_GIVE_WAY_SECONDS)
        super().accept(listener)

    def enqueue_req(self, conn: Any) -> None:
        self._handed_out += 1
        super().enqueue_req(conn)

    def finish_request(self, conn: Any, fs: Any) -> None:
        self._handed_out -= 1
        super().finish_request(conn, fs)

    def handle(self, conn: Any) -> Any:
        """Keep the connection for a moment after a reply, unless another one needs a thread.

        Handing it to the main loop and back costs as much as a one-row explanation does.
        """
        socket = select.poll()
        socket.register(conn.sock, select.POLLIN)
        while (stays_open := super().handle(conn)) is True:
            needed = not self.alive or self._handed_out > self.cfg.threads
            if needed or not socket.poll(_LINGER_MILLISECONDS):
                break
        return stays_open
