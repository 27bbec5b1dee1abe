"""What makes sure that every accepted job ends, and that what has expired goes.

Each API process runs one, so a queue with no workers at all still shows its depth to an
autoscaler, and so does each worker that has no API beside it. All of it is safe to do twice.
"""

import logging

from pellucid.jobs.leases import Leases
from pellucid.jobs.lifecycle import Jobs
from pellucid.jobs.queue import Queue
from pellucid.schemas.settings import Settings
from pellucid.storage.mapped import return_memory
from pellucid.storage.store import Store
from pellucid.telemetry.logs import log

_CALM_ROUNDS = 3
_MOST_JOBS = 32


class Janitor:
    def __init__(self, store: Store, queue: Queue, settings: Settings) -> None:
        self._store, self._queue = store, queue
        self._jobs, self._leases = Jobs(store, settings), Leases(store, settings)
        self._calm = 0
        """The rounds since storage last failed to answer."""

    def round(self) -> None:
        """To be called about once a second."""
        return_memory()
        store, calm, self._calm = self._store, self._calm, 0
        now = store.backend.now()
        # After an outage every lease looks dead, until its worker has had time to speak up.
        if calm >= _CALM_ROUNDS:
            for job in self._leases.reclaim(now):
                log("worker lost", logging.WARNING, request_id=job.request_id, job_id=job.job_id)
        self._calm = calm + 1
        self._jobs.sweep(now)
        store.sweep(now)
        # Steps that wait while the queue is empty have lost their calls.
        if self._leases.ready(1) and not self._queue.depth():
            for job in self._leases.ready(_MOST_JOBS):
                self._queue.call(len(job.free_steps))
