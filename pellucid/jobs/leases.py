"""The life of a job, as its workers see it.

A worker claims a step and gets a lease with a token. All it writes must show that token, so an
attempt that was cancelled or given up for dead can change nothing.
"""

import secrets
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pellucid.errors import PellucidError
from pellucid.jobs.lifecycle import LEASED, READY, Jobs, drop_work, job_key, save
from pellucid.schemas.settings import Settings, variable
from pellucid.schemas.stored import Blob, Job, Lease
from pellucid.storage import blobs
from pellucid.storage.backend import Transaction
from pellucid.storage.store import Store


class Claim(NamedTuple):
    job: Job
    """As it was once the step was claimed."""
    step: int
    token: str


class StaleError(Exception):
    """The attempt no longer holds its step."""


class Leases:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._backend, self._jobs, self._settings = store.backend, Jobs(store, settings), settings

    def ready(self, limit: int) -> list[Job]:
        """The jobs that wait for a worker."""
        return self._backend.listed(Job, READY, limit)

    def claim(self, preferred: str | None = None) -> Claim | None:
        """Take a step of the preferred job if it has one, else of the most deserving."""
        if preferred and (claim := self._claim(job_key(preferred))):
            return claim
        for key in self._backend.members(READY, 64):
            if claim := self._claim(key):
                return claim
        return None

    def renew(self, claim: Claim, done: float) -> None:
        """Extend the lease, and report the share of the step that is done."""

        def renew(transaction: Transaction, job: Job) -> None:
            job.leases[claim.token] = self._lease(transaction, claim.step, done)
            _advance(transaction, job)

        self._settle(claim, renew)

    def release(self, claim: Claim) -> None:
        """Hand a step back, which does not count as an attempt."""
        self._settle(claim, save)

    def replan(self, claim: Claim, version: str, blocks: int) -> Job:
        """Start over, because one release's blocks mean nothing to another."""

        def replan(transaction: Transaction, job: Job) -> None:
            drop_work(transaction, job)
            job.version, job.blocks, job.progress, job.losses = version, blocks, 0, []
            save(transaction, job)

        return self._settle(claim, replan)

    def keep_part(self, claim: Claim, part: Blob) -> Job:
        def keep(transaction: Transaction, job: Job) -> None:
            blobs.adopt(transaction, part)
            job.parts[str(claim.step)] = part
            _advance(transaction, job)

        return self._settle(claim, keep)

    def succeed(self, claim: Claim, outputs: dict[str, Blob]) -> Job:
        def succeed(transaction: Transaction, job: Job) -> None:
            for blob in outputs.values():
                blobs.adopt(transaction, blob)
            job.outputs, job.progress = outputs, 1
            self._jobs.end(transaction, job, "succeeded")

        return self._settle(claim, succeed)

    def fail(self, claim: Claim, error: PellucidError) -> Job:
        return self._settle(claim, partial(self._fail, error))

    def reclaim(self, now: float) -> list[Job]:
        """Free the steps whose workers have died, and return their jobs."""
        keys = self._backend.members(LEASED, 100, until=now)
        return [job for key in keys if (job := self._backend.transact(partial(self._reclaim, key)))]

    def _claim(self, key: str) -> Claim | None:
        def claim(transaction: Transaction) -> Claim | None:
            job = transaction.get(Job, key)
            if job is None or not (free := job.free_steps):
                return None
            token = secrets.token_hex(8)
            job.leases[token] = self._lease(transaction, free[0])
            job.status, job.started_at = "running", job.started_at or transaction.now
            save(transaction, job)
            return Claim(job, free[0], token)

        return self._backend.transact(claim)

    def _settle(self, claim: Claim, change: Callable[[Transaction, Job], None]) -> Job:
        """Take the claim's lease off its job, then apply `change`."""

        def settle(transaction: Transaction) -> Job:
            job = transaction.get(Job, job_key(claim.job.job_id))
            if job is None or job.leases.pop(claim.token, None) is None:
                raise StaleError
            change(transaction, job)
            return job

        return self._backend.transact(settle)

    def _reclaim(self, key: str, transaction: Transaction) -> Job | None:
        job = transaction.get(Job, key)
        if job is None:
            return None
        dead = [token for token, lease in job.leases.items() if lease.until <= transaction.now]
        if not dead:
            return None
        job.losses += [job.leases.pop(token).step for token in dead]
        if (attempts := max(map(job.losses.count, job.losses))) < self._settings.max_attempts:
            save(transaction, job)
        else:
            message = (
                f"The job's worker process died in each of {attempts} attempts "
                f"({variable('max_attempts')}). It may have run out of memory: "
                "use fewer rows, or give the workers more."
            )
            self._fail(PellucidError(message, code="worker_lost"), transaction, job)
        return job

    def _fail(self, error: PellucidError, transaction: Transaction, job: Job) -> None:
        job.error, job.error_code = str(error), error.code
        self._jobs.end(transaction, job, "failed")

    def _lease(self, transaction: Transaction, step: int, done: float = 0) -> Lease:
        return Lease(step=step, until=transaction.now + self._settings.lease_seconds, done=done)


def _advance(transaction: Transaction, job: Job) -> None:
    done = len(job.parts) + sum(lease.done for lease in job.leases.values())
    job.progress = max(job.progress, min(0.99, round(done / (job.blocks + 1), 4)))
    save(transaction, job)
