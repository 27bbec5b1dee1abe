"""One attempt at a step: the heartbeat that keeps its lease, and the reasons to stop it."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from pellucid.errors import PellucidError
from pellucid.jobs.leases import Claim, Leases, StaleError
from pellucid.schemas.errors import StorageFullError, UnavailableError
from pellucid.schemas.settings import Settings
from pellucid.telemetry.logs import log

T = TypeVar("T")

_BEAT_SECONDS = 0.4
_GRACE_SECONDS = 1.0
"""How long work that was told to stop may go on before its process is ended."""
_ROOM_SECONDS = 5
"""How long to wait for room, which an upload that is about to be refused may be taking."""
_SAFE_SHARE = 0.75
"""How much of a lease may pass without a renewal before the work is stopped."""


class InterruptError(Exception):
    """The work must stop through no fault of the job, and its step be handed back."""


class Attempt:
    """While it is open, the step is this process's alone, or else the work is stopped."""

    def __init__(
        self, claim: Claim, leases: Leases, settings: Settings, overdue: Callable[[], bool]
    ) -> None:
        self._claim, self._leases, self._settings, self._overdue = claim, leases, settings, overdue
        self._started = self._renewed = time.monotonic()
        self._done = 0.0
        self._stop: Exception | None = None
        self._closed = threading.Event()

    def __enter__(self) -> "Attempt":
        threading.Thread(target=self._beat, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()

    def progress(self, done: float) -> None:
        """The `Progress` of the step."""
        self._done = done
        if reason := self._reason_to_stop():
            raise reason

    def insist(self, action: Callable[[], T]) -> T:
        """Repeat an action through a short outage of storage, so that no work is thrown away."""
        started = time.monotonic()
        while True:
            try:
                return action()
            except UnavailableError:
                pass
            except StorageFullError:
                if time.monotonic() - started > _ROOM_SECONDS:
                    raise
            self.progress(self._done)
            time.sleep(_BEAT_SECONDS)

    def _reason_to_stop(self) -> Exception | None:
        now, settings = time.monotonic(), self._settings
        if self._stop:
            return self._stop
        if now - self._renewed > _SAFE_SHARE * settings.lease_seconds or self._overdue():
            self._stop = InterruptError()
        elif now - self._started > settings.max_block_seconds:
            self._stop = settings.refusal("max_block_seconds", "A block of the job ran too long")
        return self._stop

    def _beat(self) -> None:
        while not self._closed.wait(_BEAT_SECONDS) and not self._reason_to_stop():
            asked = time.monotonic()
            try:
                self._leases.renew(self._claim, self._done)
                self._renewed = asked
            except StaleError as error:
                self._stop = error
                break
            except (UnavailableError, StorageFullError):
                continue
        if not self._closed.wait(_GRACE_SECONDS):
            self._end_process()

    def _end_process(self) -> None:
        """Work that does not report progress can be stopped no other way. Celery forks anew."""
        log("block killed", logging.WARNING, job_id=self._claim.job.job_id)
        with suppress(StaleError, UnavailableError, StorageFullError):
            settle(self._leases, self._claim, self._stop or InterruptError())
        os._exit(1)


def settle(leases: Leases, claim: Claim, error: Exception) -> None:
    """Record an attempt that did not finish its step."""
    if isinstance(error, InterruptError | UnavailableError):
        leases.release(claim)
    elif isinstance(error, PellucidError):
        leases.fail(claim, error)
    elif not isinstance(error, StaleError):
        cause = "ran out of memory" if isinstance(error, MemoryError) else "hit an internal error"
        message = (
            f"The job {cause} ({type(error).__name__}). "
            f"The worker's log has more under request id {claim.job.request_id}."
        )
        leases.fail(claim, PellucidError(message, code="internal_error"))
