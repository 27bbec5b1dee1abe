"""How a job's time and memory grow with its rows."""

import threading
import time
from pathlib import Path

from benchmarks.common import MIDDLE, Line, as_npy, label, random_rows
from benchmarks.service import run_job, running
from tests import nets
from tests.live import descendants


def proportional_bytes(pids):
    """The processes' memory, with each shared page counted once (PSS). Linux only."""
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(text.split("Pss:")[1].split()[0]) * 1024 for text in rollups)


def watched(service, kind, **body):
    """A job's seconds, and the peak memory of the worker with all its processes."""
    worker, peaks, done = service.role_pid("worker"), [], threading.Event()
    pids = [worker, *descendants(worker)]

    def watch():
        while not done.wait(0.1):
            peaks.append(proportional_bytes(pids))

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    try:
        job_id = run_job(service, kind, **body)
    finally:
        done.set()
    seconds = time.perf_counter() - start
    assert service.job(job_id)["status"] == "succeeded", service.job(job_id)
    return seconds, max(peaks)


def lines():
    with running() as service:
        sizes = 100_000, 1_000_000
        datasets = [service.upload_data(as_npy(random_rows(rows, MIDDLE[0]))) for rows in sizes]
        for kind, activation in (("importance", "Relu"), ("cvt", "Relu"), ("cvt", "Tanh")):
            model = service.upload(nets.mlp(MIDDLE, activation))
            (few, _), (many, peak) = (
                watched(service, kind, model=model, dataset=d) for d in datasets
            )
            name = f"{'CVT' if kind == 'cvt' else 'Importance'} job, {label(MIDDLE, activation)}"
            yield Line(
                f"{name}, 1,000,000 against 100,000 rows", many, few, f"{many / few:.1f} times"
            )
            yield Line(f"{name}, 1,000,000 rows, worker's peak memory", f"{peak / 1e9:.2f} GB")
