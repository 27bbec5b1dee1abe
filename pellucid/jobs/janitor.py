"""What makes sure that every accepted job ends, and that what has expired goes.

Each API process runs one, so a queue with no workers at all still shows its depth to an
autoscaler, and so does each worker that has no API beside it. All of it is safe to do twice.
"""

import logging

from pellucid.jobs.leases import Leases
from pellucid.jobs.lifecycle import Jobs
from pellucid.jobs.queue import Queue
from pellucid.schemas.settings import Settings
from pellucid.storage.migrations import migrate
from pellucid.storage.store import Store
from pellucid.tables.spool import return_memory
from pellucid.telemetry.logs import log

_CALM_ROUNDS = 3
_MOST_JOBS = 32


class Janitor:
    """Call each method about once a second, apart, so that a slow sweep holds up no job."""

    def __init__(self, store: Store, queue: Queue, settings: Settings) -> None:
        self._store, self._queue, self._settings = store, queue, settings
        self._leases = Leases(store, settings)
        self._calm = 0
        """The rounds since storage last failed to answer."""

    def rescue(self) -> None:
        """Free the steps of dead workers, and replace the calls that were lost."""
        calm, self._calm = self._calm, 0
        self._store.shared.check()
        # After an outage every lease looks dead, until its worker has had time to speak up.
        if calm >= _CALM_ROUNDS:
            for job in self._leases.reclaim(self._store.shared.now()):
                log("worker lost", logging.WARNING, request_id=job.request_id, job_id=job.job_id)
        self._calm = calm + 1
        if any(self._leases.ready(1)) and not self._queue.depth():
            for job in self._leases.ready(_MOST_JOBS):
                self._queue.call(len(job.free_steps) or 1)

    def sweep(self) -> None:
        """Delete what has expired or was let go."""
        return_memory()
        migrate(self._store)
        now = self._store.shared.now()
        for store in self._store.teams():
            for holder in (Jobs(store, self._settings), store.datasets, store.blobs):
                holder.sweep(now)
        self._store.shared.shrink()
