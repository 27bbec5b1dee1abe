"""The life of a job, as its client sees it. `leases.py` has the workers' side.

Every change is one transaction on the job's record, which also keeps the indexes in step with it.
"""

import math
from functools import partial
from typing import Any

from pellucid.schemas.errors import NotFoundError, QueueFullError
from pellucid.schemas.settings import Settings, variable
from pellucid.schemas.stored import Blob, Job, Pointer, Status, Tally
from pellucid.storage.backend import ALL, Transaction
from pellucid.storage.blobs import adopt, release
from pellucid.storage.catalog import Catalog
from pellucid.storage.store import Store

_LISTING = "jobs"
UNFINISHED = "jobs-unfinished"
READY = "jobs-free"
"""The jobs with a free step, the most deserving first."""
LEASED = "jobs-taken"
"""The jobs that are being worked on, by when their first lease runs out."""
_EXPIRY = "job-expiry"
_SCAN = 500

DURATION_BOUNDS = (0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, math.inf)


def job_key(job_id: str) -> str:
    return f"job:{job_id}"


def save(transaction: Transaction, job: Job) -> None:
    key = job_key(job.job_id)
    transaction.put(key, job)
    # Jobs are served by when they could be done: short ones pass long ones, and none waits forever.
    due = transaction.now + job.seconds * (1 - job.progress)
    transaction.index(READY, key, due if job.free_steps else None)
    transaction.index(LEASED, key, min((one.until for one in job.leases.values()), default=None))


def drop_work(transaction: Transaction, job: Job) -> None:
    """Forget the finished blocks, and turn every running attempt into a stale one."""
    blobs = job.work
    if job.status != "succeeded":
        blobs, job.outputs = [*blobs, *job.outputs.values()], {}
    for blob in blobs:
        release(transaction, blob)
    job.scans, job.parts, job.leases = {}, {}, {}


class Jobs:
    """One team's jobs."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._backend, self._settings = store, store.backend, settings

    def get(self, job_id: str) -> Job:
        return _require(Transaction(self._backend), job_id)

    def page(
        self,
        limit: int,
        offset: int,
        status: Status | None = None,
        kind: str | None = None,
        name: str | None = None,
    ) -> tuple[list[Job], int]:
        """Some jobs, newest first, and the number of them all. `name` is that of their model."""
        if not (status or kind or name):
            return self._backend.listed(Job, _LISTING, limit, offset), self._backend.count(_LISTING)
        if status in ("queued", "running"):
            keys = self._backend.members(UNFINISHED, ALL)[::-1]
        else:
            keys = self._backend.members(_LISTING, ALL)
        found, total = [], 0
        for start in range(0, len(keys), _SCAN):
            for value in filter(None, self._backend.read(keys[start : start + _SCAN])):
                job = Job.model_validate_json(value)
                pairs = (status, job.status), (kind, job.kind), (name, job.model_name)
                if all(wanted in (None, has) for wanted, has in pairs):
                    if offset <= total < offset + limit:
                        found.append(job)
                    total += 1
        return found, total

    def unfinished(self) -> int:
        return self._backend.count(UNFINISHED)

    def tally(self, kind: str) -> Tally:
        return self._backend.get(Tally, f"tally:{kind}") or Tally()

    def check_room(self) -> None:
        if self.unfinished() >= (limit := self._settings.max_queued_jobs):
            setting = variable("max_queued_jobs")
            raise QueueFullError(
                f"Your team has {limit:,} unfinished jobs, which is the limit ({setting}). "
                "Try again later.",
                setting=setting,
                limit=limit,
            )

    def repeated(self, key: str | None) -> Job | None:
        """The job that an idempotency key has already made."""
        return _repeated(Transaction(self._backend), key)

    def add(self, job: Job) -> Job:
        """Accept a job and adopt its blobs, or return the one that its key has already made."""

        def add(transaction: Transaction) -> Job:
            if earlier := _repeated(transaction, job.idempotency_key):
                return earlier
            self.check_room()
            for catalog, upload_id in self._needs(job):
                catalog.hold(transaction, upload_id, job.job_id)
            for blob in job.blobs:
                adopt(transaction, blob)
            if job.idempotency_key:
                transaction.put(f"idempotency:{job.idempotency_key}", Pointer(target=job.job_id))
            job.created_at = transaction.now
            transaction.index(_LISTING, job_key(job.job_id), -job.created_at)
            transaction.index(UNFINISHED, job_key(job.job_id), job.created_at)
            save(transaction, job)
            return job

        return self._backend.transact(add)

    def cancel(self, job_id: str) -> Job:
        """End a job now. One that has ended already stays as it is."""

        def cancel(transaction: Transaction) -> Job:
            job = _require(transaction, job_id)
            if not job.ended:
                self.end(transaction, job, "cancelled")
            return job

        return self._backend.transact(cancel)

    def delete(self, job_id: str) -> None:
        """Delete a job and its result, cancelling it if need be."""
        blobs = self._backend.transact(lambda each: self._remove(each, _require(each, job_id)))
        self._store.blobs.purge(blobs)
        self._backend.shrink()

    def sweep(self, now: float) -> None:
        """Delete the jobs that have expired."""

        def expire(key: str, transaction: Transaction) -> None:
            if job := transaction.get(Job, key):
                self._remove(transaction, job)

        for key in self._backend.members(_EXPIRY, 100, until=now):
            self._backend.transact(partial(expire, key))

    def end(self, transaction: Transaction, job: Job, status: Status) -> None:
        """Put a job in its final state, and free all that only its work needed."""
        job.status, job.finished_at = status, transaction.now
        job.expires_at = job.finished_at + self._settings.job_ttl_seconds
        drop_work(transaction, job)
        for blob in job.sent_rows:
            release(transaction, blob)
        job.instances = None
        job.reference = job.reference if isinstance(job.reference, str) else None
        for catalog, upload_id in self._needs(job):
            catalog.let_go(transaction, upload_id, job.job_id)
        transaction.index(UNFINISHED, job_key(job.job_id), None)
        transaction.index(_EXPIRY, job_key(job.job_id), job.expires_at)
        save(transaction, job)
        _count(transaction, job)

    def _needs(self, job: Job) -> set[tuple[Catalog[Any], str]]:
        model, dataset = job.against or (None, None)
        needs: list[tuple[Catalog[Any], object]] = [
            *((self._store.models, each) for each in (job.model_id, model)),
            *((self._store.datasets, each) for each in (job.dataset_id, job.reference, dataset)),
        ]
        return {(catalog, each) for catalog, each in needs if isinstance(each, str)}

    def _remove(self, transaction: Transaction, job: Job) -> list[Blob]:
        blobs = job.blobs
        if not job.ended:
            self.end(transaction, job, "cancelled")
        for blob in job.blobs:
            release(transaction, blob)
        if job.idempotency_key:
            transaction.delete(f"idempotency:{job.idempotency_key}")
        transaction.delete(job_key(job.job_id))
        for index in (_LISTING, _EXPIRY):
            transaction.index(index, job_key(job.job_id), None)
        return blobs


def _require(transaction: Transaction, job_id: str) -> Job:
    if job := transaction.get(Job, job_key(job_id)):
        return job
    raise NotFoundError(f"There is no job {job_id[:128]!r}.", code="job_not_found")


def _repeated(transaction: Transaction, key: str | None) -> Job | None:
    pointer = transaction.get(Pointer, f"idempotency:{key}") if key else None
    return transaction.get(Job, job_key(pointer.target)) if pointer else None


def _count(transaction: Transaction, job: Job) -> None:
    key = f"tally:{job.kind}"
    tally = transaction.get(Tally, key) or Tally()
    tally.outcomes[job.status] = tally.outcomes.get(job.status, 0) + 1
    if job.status == "succeeded":
        seconds = transaction.now - job.created_at
        tally.rows += job.rows
        tally.seconds += seconds
        for bound in DURATION_BOUNDS:
            tally.durations[str(bound)] = tally.durations.get(str(bound), 0) + (seconds <= bound)
    transaction.put(key, tally)
