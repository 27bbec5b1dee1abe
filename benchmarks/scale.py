"""How a job's time and memory grow with its rows."""

import os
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


def second_worker(rows=200_000):
    """Each has one core, so that a lone one cannot use the other's with its threads."""
    times = []
    for count in (2, 1):
        with running(worker_processes=count) as service:
            worker, cores = service.role_pid("worker"), sorted(os.sched_getaffinity(0))[:count]
            for pid in (worker, *descendants(worker)):
                os.sched_setaffinity(pid, cores)
            model = service.upload(nets.mlp(MIDDLE, "Tanh"))
            watched(service, "cvt", model=model, instances=random_rows(9, MIDDLE[0]).tolist())
            data = service.upload_data(as_npy(random_rows(rows, MIDDLE[0])))
            times.append(watched(service, "cvt", model=model, dataset=data, probe_paths=False)[0])
    return Line(f"CVT job, {rows:,} rows, {label(MIDDLE, 'Tanh')}, two workers against one", *times)


def ten_million(widths=(10, 40, 20, 2)):
    with running() as service:
        model = service.upload(nets.mlp(widths))
        for rows in (1_000_000, 10_000_000):
            data = service.upload_data(as_npy(random_rows(rows, widths[0])))
            seconds, peak = watched(service, "cvt", model=model, dataset=data)
            name = f"CVT job, {label(widths, 'Relu')}, {rows:,} rows, with worker's peak memory"
            yield Line(name, seconds, ratio=f"{peak / 1e9:.2f} GB")


def lines():
    yield second_worker()
    yield from ten_million()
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
