"""What forked commands start with."""

import gc
from importlib import import_module

_OURS = ("pellucid.service.processes.api", "pellucid.workers.worker")
_IMPORTED_LATE = (
    *("celery.apps.worker", "celery.concurrency.prefork", "celery.worker.consumer"),
    *("gunicorn.workers.gasgi", "pandas", "scipy.stats"),
    *("sqlalchemy.dialects.mysql", "sqlalchemy.dialects.sqlite"),
)

gc.disable()
for name in _OURS + _IMPORTED_LATE:
    import_module(name)
import_module("pellucid.service.processes.kernels").compile_kernels()
import_module("pellucid.service.processes.launch").load_ahead()
gc.freeze()
