"""The service without its transport. Every protocol's routes call this."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from pellucid import tables
from pellucid.jobs.janitor import Janitor
from pellucid.jobs.lifecycle import Jobs
from pellucid.jobs.queue import Queue
from pellucid.loading.networks import Loaded, Networks
from pellucid.methods import fcp
from pellucid.schemas.errors import StorageFullError, UnavailableError
from pellucid.schemas.settings import Settings
from pellucid.service.operations.results import Results
from pellucid.service.operations.submissions import Submissions
from pellucid.service.operations.uploads import Uploads
from pellucid.storage.store import Store
from pellucid.telemetry import metrics
from pellucid.telemetry.logs import crash_fields, log
from pellucid.telemetry.tracing import Tracer

_USE_A_JOB = "Send fewer rows at a time, or run a job: POST /explain/importance."


class Core:
    """Making one connects to nothing, so it can be made before a fork."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store, self.queue = Store(settings), Queue(settings)
        self.jobs = Jobs(self.store, settings)
        self.networks = Networks(self.store, settings)
        self.uploads = Uploads(self.store, self.networks, settings)
        self.submissions = Submissions(self.store, self.networks, self.queue, settings)
        self.results = Results(self.store, self.jobs)
        self.tracer = Tracer(settings.otel_endpoint) if settings.otel_endpoint else None

    def start_chores(self) -> None:
        """Start the background work of a process that serves requests."""
        chores: list[tuple[Callable[[], None], float]] = [
            (self.networks.refresh, 0.4),
            (self.networks.follow, 0.1),
            (Janitor(self.store, self.queue, self.settings).round, 1.0),
        ]
        for chore in chores:
            threading.Thread(target=_repeat, args=chore, daemon=True).start()

    def model(self, reference: str) -> Loaded:
        """A model by id or name. One that is loaded already needs no storage."""
        if loaded := self.networks.peek(reference):
            metrics.cache_hits.inc()
            return loaded
        metrics.cache_misses.inc()
        try:
            loaded = self.networks.load(reference)
        except UnavailableError:
            if loaded := self.networks.peek(reference, trusting=True):
                return loaded
            raise
        self.networks.announce_use(reference)
        return loaded

    def explain(self, loaded: Loaded, data: Any, options: fcp.FcpOptions) -> fcp.FcpResult:
        """FCP within the limits of a synchronous request, for anything that `bind` takes."""
        network, enforce = loaded.network, self.settings.enforce
        work, numbers = fcp.cost(network, len(data), options)
        enforce("max_fcp_work", work, "The request needs {} multiply-adds", _USE_A_JOB)
        enforce("max_reply_numbers", numbers, "The reply would hold {} numbers", _USE_A_JOB)
        rows = tables.bind(network, data)
        result = fcp.explain(network, rows, options)
        metrics.rows_explained.inc(len(rows))
        return result


def _repeat(chore: Callable[[], None], seconds: float) -> None:
    failing = False
    while True:
        time.sleep(seconds)
        try:
            chore()
            failing = False
        except (UnavailableError, StorageFullError) as error:
            if not failing:
                log(str(error), logging.WARNING, chore=chore.__name__)
            failing = True
        except Exception as error:
            log("chore crashed", logging.ERROR, chore=chore.__name__, **crash_fields(error))
