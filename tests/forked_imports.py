"""What forked commands start with."""

import fcntl
import gc
from importlib import import_module
from pathlib import Path

gc.disable()
for name in ("pandas", "scipy.stats", "pellucid.service.processes.api", "pellucid.workers.worker"):
    import_module(name)
with Path(__file__).open() as lock:  # in a new checkout, one process compiles for all
    fcntl.flock(lock, fcntl.LOCK_EX)
    import_module("pellucid.service.processes.kernels").compile_kernels()
import_module("pellucid.service.processes.launch").load_ahead()
gc.freeze()
