"""Gets the compiled kernels into each process, without making the first start wait for them."""

import fcntl
import tempfile
import threading
from pathlib import Path

from pellucid.jobs.kinds import KINDS
from pellucid.methods.fcp.compose import compiling, is_cached
from pellucid.service.operations.instant import INSTANT
from pellucid.telemetry.logs import log


def load_if_cached() -> None:
    """Before the forks, so that they share the kernels. Compiling is left to them."""
    if is_cached():
        _load_instant()
    else:
        log("compiling kernels; FCP answers meanwhile")
        compiling.set()


def compile_beside_requests() -> None:
    if compiling.is_set():
        threading.Thread(target=_load_instant, daemon=True).start()


def compile_kernels() -> None:
    """All of them, those that only jobs need too. Those that are in the cache are loaded."""
    _load_instant()
    for warm_up in filter(None, (kind.warm_up for kind in KINDS)):
        warm_up()


def _load_instant() -> None:
    """The service's processes take turns, so that one compiles and the others load its work."""
    with Path(tempfile.gettempdir(), "kernels.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for method in INSTANT:
            method.warm_up()
    compiling.clear()
