"""The service without its transport. Every protocol's routes call this."""

import fcntl
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy

from pellucid.jobs.janitor import Janitor
from pellucid.jobs.lifecycle import Jobs
from pellucid.jobs.queue import Queue
from pellucid.loading.networks import Loaded, Networks
from pellucid.methods.fcp.compose import compiling
from pellucid.schemas.errors import StorageFullError, UnavailableError
from pellucid.schemas.settings import Settings
from pellucid.service.operations.locations import Locations
from pellucid.service.operations.models import Models
from pellucid.service.operations.resources import needs_thread
from pellucid.service.operations.results import Results
from pellucid.service.operations.submissions import Submissions
from pellucid.service.operations.uploads import Uploads
from pellucid.storage.migrations import migrate
from pellucid.storage.store import Store
from pellucid.telemetry import metrics
from pellucid.telemetry.logs import crash_fields, log
from pellucid.telemetry.tracing import Tracer


class Core:
    """The default team's. Making one connects to nothing, so it can be made before a fork."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.queue, store = settings, Queue(settings), Store(settings)
        self.networks = Networks(store, settings)
        self.tracer = Tracer(settings.otel_endpoint) if settings.otel_endpoint else None
        self._teams = {store.team: self}
        self._open(store)

    def for_team(self, team: str) -> "Core":
        """The same service, seeing only what one team has stored."""
        if team not in self._teams:
            core = copy(self)
            core._open(self.store.for_team(team))
            self._teams[team] = core
        return self._teams[team]

    def _open(self, store: Store) -> None:
        self.store, self.jobs = store, Jobs(store, self.settings)
        self.uploads = Uploads(store, self.networks, self.settings)
        self.models = Models(store, self.networks)
        self.locations = Locations(self.uploads, self.settings)
        self.submissions = Submissions(store, self.networks, self.queue, self.settings)
        self.results = Results(store, self.settings)

    def prepare(self) -> None:
        """Do what must be done once, before the first request."""
        if not self.settings.redis_url:
            with (self.settings.data_dir / "start.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self.store.shared.create()
                self.queue.create()
        with suppress(UnavailableError, StorageFullError):  # the janitor will try again
            migrate(self.store)

    def check_ready(self) -> None:
        """Raise unless the kernels are compiled, and storage answers and takes writes."""
        if compiling.is_set():
            raise UnavailableError("The first start is compiling its kernels.", code="compiling")
        self.store.shared.check()

    def start_chores(self) -> None:
        """Start the background work of a process that serves requests."""
        janitor = Janitor(self.store, self.queue, self.settings)
        chores: list[tuple[Callable[[], None], float]] = [
            (self.networks.refresh, 0.4),
            (self.networks.follow, 0.1),
            (janitor.rescue, 1.0),
            (janitor.sweep, 1.0),
        ]
        for chore in chores:
            threading.Thread(target=_repeat, args=chore, daemon=True).start()

    def model(self, reference: str) -> Loaded:
        """A model by id or name. One that is loaded already needs no storage."""
        if loaded := self.networks.peek(self.store, reference):
            metrics.cache_hits.inc()
            return loaded
        needs_thread()
        metrics.cache_misses.inc()
        try:
            loaded = self.networks.load(self.store, reference)
        except UnavailableError:
            if loaded := self.networks.peek(self.store, reference, trusting=True):
                return loaded
            raise
        self.networks.announce_use(self.store, reference)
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
