"""What a worker process does when it is called: claim a step, load, compute, store."""

import logging
import math
import multiprocessing
import threading
import time
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple

from pellucid.cpus import usable_cpus
from pellucid.errors import PellucidError
from pellucid.jobs.findings import Findings
from pellucid.jobs.inputs import Inputs, analysis_of
from pellucid.jobs.kinds import blocks_of, kind_named
from pellucid.jobs.leases import Claim, Leases, StaleError
from pellucid.jobs.new_models import store_new_model
from pellucid.jobs.outputs import StoredParts, keeping_lines, write_part, write_result
from pellucid.jobs.queue import MOST_CALLS
from pellucid.loading.networks import Networks
from pellucid.methods.analysis import Analysis
from pellucid.model.columns import Rows
from pellucid.schemas.errors import StorageFullError, UnavailableError
from pellucid.schemas.settings import Settings
from pellucid.schemas.stored import Blob, Job
from pellucid.storage.blobs import Drafts
from pellucid.storage.store import Store
from pellucid.tables import refuse_misunderstood
from pellucid.tables.spool import return_memory
from pellucid.telemetry.logs import crash_fields, log
from pellucid.telemetry.tracing import Tracer
from pellucid.workers.attempt import Attempt, InterruptError, settle

_IDLE_SECONDS = 5
"""How long a process keeps a job's data in the hope of another block."""
_STAY = 5
"""A process stays with a job for this many times as long as it took to load."""


class _Held(NamedTuple):
    claim: Claim
    analysis: Analysis[Any, Any]
    rows: list[Rows]
    """Of each side."""
    stay_until: float


class Runner:
    """Made once, before Celery forks its processes."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._store = settings, Store(settings)
        self._leases = Leases(self._store, settings)
        self._networks = Networks(self._store, settings)
        self._tracer = Tracer(settings.otel_endpoint) if settings.otel_endpoint else None
        self._deadline = multiprocessing.RawValue("d", math.inf)
        self._held: _Held | None = None
        self._idle: threading.Timer | None = None

    def flush_traces(self) -> None:
        if self._tracer:
            self._tracer.flush()

    def drain(self) -> None:
        """In every process: start nothing more, and hand back what does not end in time."""
        deadline = time.monotonic() + self._settings.drain_seconds
        self._deadline.value = min(self._deadline.value, deadline)

    def work(self) -> None:
        """Answer one call from the queue."""
        if self._idle:
            self._idle.cancel()
        with suppress(UnavailableError, StorageFullError):  # the janitor will call again
            self._take_steps()
        if self._held:
            self._idle = threading.Timer(_IDLE_SECONDS, self._let_go)
            self._idle.daemon = True
            self._idle.start()

    def _take_steps(self) -> None:
        """One step, and then any that no call was queued for."""
        finishing = None
        while self._deadline.value == math.inf:
            if not (claim := self._leases.claim(finishing or self._staying())):
                return
            job = self._take(claim)
            if job is None or job.ended:
                self._let_go()
            finishing = claim if job and job.free_steps == [job.blocks] else None
            if not finishing and len(claim.job.free_steps) < MOST_CALLS:
                return

    def _staying(self) -> Claim | None:
        held = self._held
        return held.claim if held and time.monotonic() < held.stay_until else None

    def _let_go(self) -> None:
        if self._held:
            self._held = None
            return_memory()

    def _take(self, claim: Claim) -> Job | None:
        """Run a step. Returns the job as that left it, if all went well."""
        started, job = time.monotonic(), claim.job
        about: dict[str, Any] = {
            "request_id": job.request_id,
            "job_id": job.job_id,
            "kind": job.kind,
            "team": claim.store.team,
            "step": claim.step,
            "steps": job.blocks + 1,
        }
        log("block started", **about)
        span = (
            self._tracer.span(job.kind, job.traceparent, about) if self._tracer else nullcontext()
        )
        try:
            with span, Attempt(claim, self._leases, self._settings, self._overdue) as attempt:
                after = self._run(claim, attempt)
        except Exception as error:
            if not isinstance(error, PellucidError | InterruptError | StaleError):
                log("block crashed", logging.ERROR, **about, **crash_fields(error))
            log("block stopped", **about, cause=type(error).__name__)
            error.__traceback__ = None  # it holds the block's arrays, in a cycle
            self._settle(claim, error)
            return None
        log("block done", **about, status=after.status, seconds=time.monotonic() - started)
        return after

    def _run(self, claim: Claim, attempt: Attempt) -> Job:
        job, leases = claim.job, self._leases
        analysis = (held := attempt.insist(lambda: self._hold(claim))).analysis
        if job.blocks != blocks_of(analysis):  # another release planned it
            return leases.replan(claim, blocks_of(analysis))
        last = claim.step == job.blocks
        analysis.threads = max(1, usable_cpus() // (1 if last else self._settings.worker_processes))
        with claim.store.blobs.drafting() as drafts:
            if last:
                return self._finish(claim, held, attempt, drafts)
            with keeping_lines(analysis, claim.step, drafts) as outputs:
                computed = {**analysis.compute(claim.step, attempt.progress)}
            computed |= Findings(held.rows).take()
            part = attempt.insist(lambda: write_part(computed, drafts))
            return attempt.insist(lambda: leases.keep_part(claim, part, outputs))

    def _finish(self, claim: Claim, held: _Held, attempt: Attempt, drafts: Drafts) -> Job:
        job, analysis, progress = claim.job, held.analysis, attempt.progress

        def read(blob: Blob) -> bytes:
            return attempt.insist(lambda: claim.store.blobs.read(blob))

        stored = StoredParts([job.parts[str(block)] for block in range(job.blocks)], read)
        Findings(held.rows).add(stored.findings())
        with keeping_lines(analysis, claim.step, drafts) as outputs:
            parts = [analysis.compute(0, progress)] if analysis.blocks == 1 else stored
            result = analysis.finish(parts, progress)
        for rows in held.rows:  # the submission may have seen only the first of them
            refuse_misunderstood(rows)
        made, optional = None, kind_named(job.kind).optional.values()
        if file := analysis.new_model:
            made = attempt.insist(lambda: store_new_model(claim.store, job, file))
            result.new_model_id = made
        outputs |= attempt.insist(lambda: write_result(result, optional, drafts))
        return attempt.insist(lambda: self._leases.succeed(claim, outputs, made))

    def _hold(self, claim: Claim) -> _Held:
        job, store = claim.job, claim.store
        if self._held is None or self._held.claim.job.job_id != job.job_id:
            self._let_go()
            started, kind = time.monotonic(), kind_named(job.kind)
            sides = Inputs.of(job).sides(kind, job.options, store, self._networks)
            Findings(rows := [own for _, own in sides]).resume(job.scans, store.blobs.read)
            analysis = analysis_of(kind, job.options, sides)
            stay_until = started + _STAY * (time.monotonic() - started)
            self._held = _Held(claim, analysis, rows, stay_until)
        return self._held

    def _settle(self, claim: Claim, error: Exception) -> None:
        """Wait for storage if need be: an outage must not count against the job."""
        while True:
            with suppress(UnavailableError, StorageFullError):
                with suppress(StaleError):
                    settle(self._leases, claim, error)
                return
            if self._overdue():
                return
            time.sleep(0.5)

    def _overdue(self) -> bool:
        return bool(time.monotonic() > self._deadline.value)
