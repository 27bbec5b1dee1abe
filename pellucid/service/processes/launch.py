"""Starting the service: the work that is done once, and then a fork for each role.

The children share the imports and the compiled kernels, and a dead one is replaced at once.
"""

import gc
import os
import shutil
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from multiprocessing import get_context

from pellucid.demo import DATA, MODEL
from pellucid.errors import PellucidError
from pellucid.schemas.settings import Settings
from pellucid.service.processes.supervisor import Supervisor
from pellucid.telemetry import logs

_STOP_MARGIN_SECONDS = 5


def launch(settings: Settings, *, api: bool, worker: bool, demo: bool = False) -> None:
    """Run until SIGTERM or Ctrl-C."""
    if demo:
        settings = settings.model_copy(
            update={
                "preload_models": [*settings.preload_models, MODEL],
                "preload_datasets": [*settings.preload_datasets, DATA],
            }
        )
    logs.configure(settings.log_level)
    os.umask(0o077)
    if worker or not settings.redis_url:
        settings.make_data_dir()
    # Also every library's temporary folder, so that what a killed child leaves is removed.
    scratch = tempfile.tempdir = tempfile.mkdtemp(prefix="pellucid-")
    clean_up = partial(shutil.rmtree, scratch, ignore_errors=True)
    # prometheus_client reads this when it is imported, which is why the imports below are late.
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = scratch
    gc.disable()  # the imports leave little garbage, and looking for it would double their time
    try:
        from pellucid.service.processes.kernels import load_if_cached

        listener = socket.socket()
        if api:  # a worker needs neither the routes nor the figures
            from pellucid.service.processes.api import bind, run_api

            listener = bind(settings)
        _prepare_apart(settings, api)
        load_if_cached()
        load_ahead()
        gc.freeze()  # or each child's collector would copy, and keep scanning, what they share
        gc.enable()
        roles: dict[str, Callable[[], object]] = {}
        if worker:
            roles["worker"] = partial(_work, settings, listener)
        if api:
            roles["api"] = partial(run_api, settings, listener, demo)
        else:
            roles["janitor"] = partial(_do_chores, settings)
        grace = settings.drain_seconds + _STOP_MARGIN_SECONDS
        Supervisor(roles, on_orphaned=clean_up).run(grace, on_stopping=listener.close)
    finally:
        clean_up()


def _work(settings: Settings, listener: socket.socket) -> None:
    from pellucid.service.processes.kernels import compile_kernels
    from pellucid.workers.worker import run_worker

    listener.close()
    compile_kernels()  # here, so that the API does not wait for what only jobs need
    for module in filter(find_spec, ("scipy.stats", "pandas")):  # Arrow imports pandas if it can
        import_module(module)  # or each process's first job would wait for them
    sys.exit(run_worker(settings))


def _do_chores(settings: Settings) -> None:
    """So that workers finish every job, even while no API is running."""
    from pellucid.service.operations.core import Core

    Core(settings).start_chores()
    signal.pause()


def _prepare_apart(settings: Settings, api: bool) -> None:
    """In a child, because SQLite's locks and the table readers' threads do not survive a fork."""
    child = get_context("fork").Process(target=_prepare, args=(settings, api), daemon=True)
    child.start()
    child.join()
    if child.exitcode:
        sys.exit(1)


def _prepare(settings: Settings, api: bool) -> None:
    from pellucid.service.operations.core import Core
    from pellucid.service.operations.preload import preload

    try:
        core = Core(settings)
        core.prepare()
        if api:
            preload(core)
    except PellucidError as error:
        sys.exit(f"Error: {error}")


def load_ahead() -> None:
    """Do the imports and build the validators that each child's first request would wait for."""
    from pellucid.structs import Struct

    for module in ("celery.app.amqp", "celery.backends.base", "kombu.transport.redis"):
        import_module(module)
    records = [Struct]
    for record in records:
        records += record.__subclasses__()
        record.model_rebuild()
