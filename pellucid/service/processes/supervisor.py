"""Keeps a few forked children alive, and makes sure that none outlives this process."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing import get_context
from multiprocessing.process import BaseProcess

from pellucid.telemetry.logs import log

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_RESTART_SECONDS = 1.0
_TICK_SECONDS = 0.1


class Supervisor:
    """Each child leads a process group, so that its own children can be ended with it."""

    def __init__(
        self, roles: Mapping[str, Callable[[], object]], on_orphaned: Callable[[], None]
    ) -> None:
        self._roles, self._on_orphaned = roles, on_orphaned
        self._children: dict[str, BaseProcess] = {}
        self._stops = 0
        # Only this process keeps the writing end, so the pipe closes however it dies.
        self._lifeline, self._anchor = os.pipe()

    def run(self, grace_seconds: float, on_stopping: Callable[[], None]) -> None:
        """Until a signal; the children then get `grace_seconds`, or until a second signal."""
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # nohup
                signal.signal(number, self._note_stop)
        try:
            self._keep_alive()
            on_stopping()
            for child in self._children.values():
                child.terminate()
            deadline = time.monotonic() + grace_seconds
            while self._stops < 2 and time.monotonic() < deadline:
                if not any(child.is_alive() for child in self._children.values()):
                    break
                time.sleep(_TICK_SECONDS)
        finally:
            for child in self._children.values():
                _kill_group(child)

    def _keep_alive(self) -> None:
        due = dict.fromkeys(self._roles, 0.0)
        while not self._stops:
            for name in self._roles:
                if (child := self._children.get(name)) and not child.is_alive():
                    log("process died", logging.ERROR, role=name, exit_code=child.exitcode)
                    _kill_group(self._children.pop(name))
                if name not in self._children and time.monotonic() >= due[name]:
                    due[name] = time.monotonic() + _RESTART_SECONDS
                    self._children[name] = get_context("fork").Process(target=self._be, args=[name])
                    self._children[name].start()
                    log("process started", role=name, pid=self._children[name].pid)
            time.sleep(_TICK_SECONDS)

    def _note_stop(self, *_: object) -> None:
        self._stops += 1

    def _be(self, name: str) -> None:
        os.setsid()
        os.close(self._anchor)
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=self._die_with_parent, daemon=True).start()
        self._roles[name]()

    def _die_with_parent(self) -> None:
        os.read(self._lifeline, 1)
        self._on_orphaned()
        os.killpg(0, signal.SIGKILL)


def _kill_group(child: BaseProcess) -> None:
    with suppress(ProcessLookupError, PermissionError):  # none is left
        os.killpg(child.pid or 0, signal.SIGKILL)
    child.kill()
    child.join()
