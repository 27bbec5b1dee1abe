"""Runs a Celery worker."""

import os
import warnings
from contextlib import suppress
from pathlib import Path

from celery import signals
from celery.exceptions import SecurityWarning

from pellucid.jobs.queue import TASK, Queue
from pellucid.schemas.settings import Settings
from pellucid.telemetry.logs import log
from pellucid.workers.runner import Runner

HEARTBEAT_SECONDS = 2


def run_worker(settings: Settings) -> int:
    """Work until SIGTERM or SIGINT, and return the exit code."""
    app, runner = Queue(settings).app, Runner(settings)

    def work() -> None:
        runner.work()

    def on_ready(sender: object, **_: object) -> None:
        # The consumer's own timer, so that the heartbeat stops if its loop does.
        settings.heartbeat_file.touch()
        worker.timer.call_repeatedly(HEARTBEAT_SECONDS, settings.heartbeat_file.touch)
        log("worker ready", processes=settings.worker_processes)

    warnings.filterwarnings("ignore", category=SecurityWarning)  # about pickle and --uid
    # Linux shares the CPU between sessions first, so a process's own niceness is not enough.
    with suppress(OSError):
        if os.getsid(0) == os.getpid():
            Path("/proc/self/autogroup").write_text(str(settings.worker_nice))
    app.task(name=TASK)(work)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps Celery's handlers out
    signals.worker_process_init.connect(lambda **_: os.nice(settings.worker_nice), weak=False)
    signals.worker_process_shutdown.connect(lambda **_: runner.flush_traces(), weak=False)
    signals.worker_ready.connect(on_ready, weak=False)
    signals.worker_shutting_down.connect(lambda **_: runner.drain(), weak=False)
    worker = app.Worker(
        concurrency=settings.worker_processes,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    try:
        worker.start()
    finally:
        settings.heartbeat_file.unlink(missing_ok=True)
    return int(worker.exitcode or 0)
