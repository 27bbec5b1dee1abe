"""What forked commands start with. Not the routes, since `tests.faulty` first adds to the kinds."""

import fcntl
import gc
from importlib import import_module
from pathlib import Path

gc.disable()
for name in ("flask_openapi", "gunicorn.app.base", "pandas", "scipy.stats"):
    import_module(name)
for name in ("figures", "workers.worker"):
    import_module(f"pellucid.{name}")
with Path(__file__).open() as lock:  # in a new checkout, one process compiles for all
    fcntl.flock(lock, fcntl.LOCK_EX)
    import_module("pellucid.service.processes.kernels").compile_kernels()
import_module("pellucid.service.processes.launch").load_ahead()
gc.freeze()
