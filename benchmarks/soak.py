"""Puts a mixed load on the service, and reports its errors and its memory over time.

Before that, it reports the peaks of the largest requests, which `limits` makes.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from benchmarks import limits
from tests import nets
from tests.live import Redis, Service, descendants, processes

WIDTHS = [20, 40, 20, 2]
ROWS = nets.Graph().normal(1000, WIDTHS[0]).round(4).tolist()
_SAMPLES = 10


def explain(service, _, rows):
    service.post("/explain/fcp", json={"model": "m", "instances": ROWS[:rows]}).raise_for_status()


def run_job(service, number):
    rows = ROWS[number % 500 :]
    dataset = service.upload_data("\n".join(",".join(map(str, row)) for row in rows), "text/csv")
    service.result(job := service.submit("cvt", model="m", dataset=dataset))
    for path in (f"/jobs/{job}", f"/datasets/{dataset}"):
        service.delete(path).raise_for_status()


def replace_model(service, number):
    model = service.upload(nets.mlp(WIDTHS, seed=number + 1))
    service.post("/explain/fcp", json={"model": model, "instance": ROWS[0]}).raise_for_status()
    service.delete(f"/models/{model}").raise_for_status()
    service.get("/metrics").raise_for_status()


LOADS = {
    "one-row FCP": partial(explain, rows=1),
    "256-row FCP": partial(explain, rows=256),
    "CVT jobs": run_job,
    "model uploads": replace_model,
}


def repeat(load, service, deadline):
    rounds = errors = 0
    while time.monotonic() < deadline:
        try:
            load(service, rounds)
        except (AssertionError, OSError) as error:
            print(f"error: {error!r}")
            errors += 1
        rounds += 1
    return rounds, errors


def lasting(service):
    """The processes of gunicorn and Celery. Those of the sandbox come and go."""
    roles = {service.role_pid("api"), service.role_pid("worker")}
    return roles | {pid for pid, (parent, _) in processes().items() if parent in roles}


def soak(service, seconds):
    """Returns the number of errors."""
    service.upload(nets.mlp(WIDTHS), name="m")
    servers, deadline = lasting(service), time.monotonic() + seconds
    with ThreadPoolExecutor(len(LOADS)) as pool:
        runs = {name: pool.submit(repeat, load, service, deadline) for name, load in LOADS.items()}
        for sample in range(1, _SAMPLES + 1):
            time.sleep(seconds / _SAMPLES)
            family = descendants(service.process.pid)
            megabytes = sum(rss for pid, (_, rss) in processes().items() if pid in family) / 1024
            print(f"{sample * seconds / _SAMPLES:5.0f} s: {megabytes:.0f} MB resident")
    for name, run in runs.items():
        print("{}: {} rounds, {} errors".format(name, *run.result()))
    print(f"{(died := len(servers - lasting(service)))} processes died")
    return died + sum(run.result()[1] for run in runs.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, nargs="?", default=600)
    parser.add_argument("--redis", action="store_true", help="in place of SQLite")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        limits.measure(Path(scratch))
    with (
        tempfile.TemporaryDirectory() as scratch,
        Redis(Path(scratch) / "redis") if arguments.redis else nullcontext() as redis,
        Service(scratch, redis_url=redis and redis.url) as running,
    ):
        raise SystemExit(soak(running, arguments.seconds) > 0)
