"""How a job's time and memory grow with its rows and its workers. SciPy checks the taus."""

import os
import time
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import numpy as np
from scipy.stats import kendalltau

from benchmarks.common import ACTIVATIONS, MIDDLE, Line, as_npy, label, random_rows
from benchmarks.service import run_job, running
from benchmarks.tau import edge_values
from pellucid.reader import read_network
from tests import nets
from tests.live import ENDED, descendants, until


def proportional_bytes(pids):
    """The processes' memory, with each shared page counted once (PSS). Linux only."""
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(text.split("Pss:")[1].split()[0]) * 1024 for text in rollups)


def watched(service, kind, every=0.2, **body):
    """A job's id and seconds, and the peak memory of the worker with all its processes.

    Looking takes CPU time from the workers, so it is done seldom, and the job tells when it ended.
    """
    worker, peaks = service.role_pid("worker"), []
    pids = [worker, *descendants(worker)]

    def ended():
        peaks.append(proportional_bytes(pids))
        return (job := service.job(job_id))["status"] in ENDED and job

    start, job_id = time.time(), service.submit(kind, **body)
    job = until(ended, 3600, every)
    assert job["status"] == "succeeded", job
    return job_id, datetime.fromisoformat(job["finished_at"]).timestamp() - start, max(peaks)


def timed_cvt(service, model, rows, dataset, checked, every=0.2):
    """The seconds and the peak memory of a job, of whose edges this many are checked."""
    job_id, seconds, peak = watched(
        service, "cvt", every, model=service.upload(model), dataset=dataset
    )
    taus = map(np.array, service.result(job_id, include="correlations")["correlations"])
    ours, pairs, _ = edge_values(read_network(model), rows, list(taus), checked)
    theirs = np.nan_to_num([kendalltau(x, y).statistic for x, y in pairs])
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-12)
    return seconds, peak


@contextmanager
def warm_service(**settings):
    """One whose worker processes have loaded their kernels."""
    with running(**settings) as service:
        model, rows = service.upload(nets.mlp(MIDDLE)), random_rows(25_000, MIDDLE[0])
        run_job(service, "cvt", model=model, dataset=service.upload_data(as_npy(rows)))
        yield service


def second_worker(count=200_000):
    """Each has one core, so that a lone one cannot use the other's with its threads."""
    times, model, rows = [], nets.mlp(MIDDLE, "Tanh"), random_rows(count, MIDDLE[0])
    for workers in (2, 1):
        with warm_service(worker_processes=workers) as service:
            worker, cores = service.role_pid("worker"), sorted(os.sched_getaffinity(0))[:workers]
            for pid in (worker, *descendants(worker)):
                for thread in Path(f"/proc/{pid}/task").iterdir():
                    with suppress(ProcessLookupError):
                        os.sched_setaffinity(int(thread.name), cores)
            dataset = service.upload_data(as_npy(rows))
            times.append(
                min(timed_cvt(service, model, rows, dataset, 5, every=1)[0] for _ in range(2))
            )
    name = f"CVT job, {count:,} rows, {label(MIDDLE, 'Tanh')}, two workers against one"
    return Line(name, *times, f"{times[1] / times[0]:.2f}x")


def ten_million(service, widths=(8, 16, 8, 2)):
    for count in (1_000_000, 10_000_000):
        rows = random_rows(count, widths[0])
        seconds, peak = timed_cvt(
            service, nets.mlp(widths), rows, service.upload_data(as_npy(rows)), 2
        )
        name = f"CVT job, {label(widths, 'Relu')}, {count:,} rows, with the worker's peak memory"
        yield Line(name, seconds, ratio=f"{peak / 1e9:.2f} GB")


def ten_times(name, few, many, peak):
    yield Line(f"{name}, 1,000,000 against 100,000 rows", many, few, f"{many / few:.1f} times")
    yield Line(f"{name}, 1,000,000 rows, worker's peak memory", f"{peak / 1e9:.2f} GB")


def growth(service):
    tables = [random_rows(count, MIDDLE[0]) for count in (100_000, 1_000_000)]
    data = [(rows, service.upload_data(as_npy(rows))) for rows in tables]
    for activation in ACTIVATIONS:
        (few, _), many = (timed_cvt(service, nets.mlp(MIDDLE, activation), *own, 5) for own in data)
        yield from ten_times(f"CVT job, {label(MIDDLE, activation)}", few, *many)
    model = service.upload(nets.mlp(MIDDLE))
    (few, _), many = (watched(service, "importance", model=model, dataset=d)[1:] for _, d in data)
    yield from ten_times(f"Importance job, {label(MIDDLE, 'Relu')}", few, *many)


def lines():
    yield second_worker()
    with warm_service() as service:
        yield from growth(service)
        yield from ten_million(service)
