"""The life of a job, as its workers see it.

A worker claims a step and gets a lease with a token. All it writes must show that token, so an
attempt that was cancelled or given up for dead can change nothing.
"""

import secrets
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from pellucid import __version__
from pellucid.errors import PellucidError
from pellucid.jobs.kinds import can_run
from pellucid.jobs.lifecycle import LEASED, READY, Jobs, drop_work, job_key, save
from pellucid.schemas.settings import Settings, variable
from pellucid.schemas.stored import Blob, Job, Lease, Presence
from pellucid.storage.backend import Transaction
from pellucid.storage.blobs import adopt
from pellucid.storage.store import Store

# Release 0.1.0 keeps indexes of its own, so that its workers never see the jobs of a later one.
_READY, _LEASED = ("jobs-ready", READY), ("jobs-leased", LEASED)
_ORPHAN_SECONDS = 3600
"""How long a job that only a later release can run waits for a worker of that release."""


class Claim(NamedTuple):
    store: Store
    """That of the job's team."""
    job: Job
    """As it was once the step was claimed."""
    step: int
    token: str


class StaleError(Exception):
    """The attempt no longer holds its step."""


class Leases:
    """Over the jobs of every team."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._turn = 0
        """The place of the team that is served next."""
        self._announce_at = 0.0

    def ready(self, limit: int) -> Iterator[Job]:
        """Up to `limit` of each team's jobs that wait for a worker."""
        for store in self._store.teams():
            for index in _READY:
                yield from store.backend.listed(Job, index, limit)

    def claim(self, after: Claim | None = None) -> Claim | None:
        """Take a step of the job of `after` if it has one. Otherwise the teams take turns, each
        with its most deserving job."""
        self._announce()
        if after and (claim := self._claim(after.store, READY, job_key(after.job.job_id))):
            return claim
        stores = list(enumerate(self._store.teams()))
        for place, store in stores[self._turn :] + stores[: self._turn]:
            for index in _READY:
                for key in store.backend.members(index, 64):
                    if claim := self._claim(store, index, key):
                        self._turn = place + 1
                        return claim
        return None

    def renew(self, claim: Claim, done: float) -> None:
        """Extend the lease, and report the share of the step that is done."""

        def renew(transaction: Transaction, job: Job) -> None:
            job.leases[claim.token] = self._lease(transaction, claim.step, done)
            _advance(transaction, job)

        self._settle(claim, renew)
        self._announce()

    def release(self, claim: Claim) -> None:
        """Hand a step back, which does not count as an attempt."""
        self._settle(claim, save)

    def replan(self, claim: Claim, blocks: int) -> Job:
        """Start over with another number of blocks."""

        def replan(transaction: Transaction, job: Job) -> None:
            _start_over(transaction, job, blocks)
            save(transaction, job)

        return self._settle(claim, replan)

    def keep_part(self, claim: Claim, part: Blob, outputs: dict[str, Blob]) -> Job:
        def keep(transaction: Transaction, job: Job) -> None:
            adopt(transaction, part)
            _add_outputs(transaction, job, outputs)
            job.parts[str(claim.step)] = part
            _advance(transaction, job)

        return self._settle(claim, keep)

    def succeed(
        self, claim: Claim, outputs: dict[str, Blob], new_model_id: str | None = None
    ) -> Job:
        def succeed(transaction: Transaction, job: Job) -> None:
            _add_outputs(transaction, job, outputs)
            job.new_model_id, job.progress = new_model_id, 1
            Jobs(claim.store, self._settings).end(transaction, job, "succeeded")

        return self._settle(claim, succeed)

    def fail(self, claim: Claim, error: PellucidError) -> Job:
        return self._settle(claim, partial(self._fail, claim.store, error))

    def reclaim(self, now: float) -> Iterator[Job]:
        """Free the steps whose workers have died, and yield their jobs."""
        for store in self._store.teams():
            for index in _LEASED:
                for key in store.backend.members(index, 100, until=now):
                    if job := store.backend.transact(partial(self._reclaim, store, index, key)):
                        yield job

    def _claim(self, store: Store, index: str, key: str) -> Claim | None:
        def claim(transaction: Transaction) -> Claim | None:
            job = transaction.get(Job, key)
            if job and job.version != __version__ and not self._take_over(store, transaction, job):
                return None
            transaction.index(index, key, None)
            if job is None or not (free := job.free_steps):
                return None
            token = secrets.token_hex(8)
            job.leases[token] = self._lease(transaction, free[0])
            job.status, job.started_at = "running", job.started_at or transaction.now
            save(transaction, job)
            return Claim(store, job, free[0], token)

        return store.backend.transact(claim)

    def _take_over(self, store: Store, transaction: Transaction, job: Job) -> bool:
        """One release's blocks mean nothing to another, so a job changes hands only when the
        workers of its own release are gone. Returns whether it is this release's to settle."""
        theirs = store.shared.get(Presence, f"release:{job.version}")
        if job.leases or (theirs and theirs.until > transaction.now):
            return False
        if job.ended:
            return True
        if can_run(job):
            _start_over(transaction, job, 0)  # the worker plans it once it has the rows
            job.version = __version__
            return True
        if transaction.now - job.created_at > _ORPHAN_SECONDS:
            message = f"The job needs a worker of release {job.version}, and none is running."
            self._fail(store, PellucidError(message, code="worker_lost"), transaction, job)
        return False

    def _announce(self) -> None:
        """Let it be known, now and then, that this release has a worker."""
        seconds = self._settings.lease_seconds
        if time.monotonic() >= self._announce_at:
            transaction = Transaction(self._store.shared)
            transaction.put(f"release:{__version__}", Presence(until=transaction.now + seconds))
            self._store.shared.commit(transaction)
            self._announce_at = time.monotonic() + seconds / 4

    def _settle(self, claim: Claim, change: Callable[[Transaction, Job], None]) -> Job:
        """Take the claim's lease off its job, then apply `change`."""

        def settle(transaction: Transaction) -> Job:
            job = transaction.get(Job, job_key(claim.job.job_id))
            if job is None or job.leases.pop(claim.token, None) is None:
                raise StaleError
            change(transaction, job)
            return job

        return claim.store.backend.transact(settle)

    def _reclaim(self, store: Store, index: str, key: str, transaction: Transaction) -> Job | None:
        job = transaction.get(Job, key)
        if job is None or not job.leases:
            transaction.index(index, key, None)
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
            self._fail(store, PellucidError(message, code="worker_lost"), transaction, job)
        return job

    def _fail(self, store: Store, error: PellucidError, transaction: Transaction, job: Job) -> None:
        job.error, job.error_code = str(error), error.code
        Jobs(store, self._settings).end(transaction, job, "failed")

    def _lease(self, transaction: Transaction, step: int, done: float = 0) -> Lease:
        return Lease(step=step, until=transaction.now + self._settings.lease_seconds, done=done)


def _add_outputs(transaction: Transaction, job: Job, outputs: dict[str, Blob]) -> None:
    for blob in outputs.values():
        adopt(transaction, blob)
    job.outputs |= outputs


def _start_over(transaction: Transaction, job: Job, blocks: int) -> None:
    drop_work(transaction, job)
    job.blocks, job.progress, job.losses = blocks, 0, []


def _advance(transaction: Transaction, job: Job) -> None:
    done = len(job.parts) + sum(lease.done for lease in job.leases.values())
    job.progress = max(job.progress, min(0.99, round(done / (job.blocks + 1), 4)))
    save(transaction, job)
