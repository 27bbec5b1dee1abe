"""The service without its transport. Every protocol's routes call this."""

import logging
import threading
import time
from collections.abc import Callable

from pellucid.jobs.janitor import Janitor
from pellucid.jobs.lifecycle import Jobs
from pellucid.jobs.queue import Queue
from pellucid.loading.networks import Loaded, Networks
from pellucid.schemas.errors import StorageFullError, UnavailableError
from pellucid.schemas.settings import Settings
from pellucid.service.operations.resources import needs_thread
from pellucid.service.operations.results import Results
from pellucid.service.operations.submissions import Submissions
from pellucid.service.operations.uploads import Uploads
from pellucid.storage.store import Store
from pellucid.telemetry import metrics
from pellucid.telemetry.logs import crash_fields, log
from pellucid.telemetry.tracing import Tracer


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
        needs_thread()
        metrics.cache_misses.inc()
        try:
            loaded = self.networks.load(reference)
        except UnavailableError:
            if loaded := self.networks.peek(reference, trusting=True):
                return loaded
            raise
        self.networks.announce_use(reference)
        return loaded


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
