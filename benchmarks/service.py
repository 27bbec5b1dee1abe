"""FCP and CVT over HTTP, against their baselines, with keys, metrics and logging on."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import requests

from benchmarks.common import (
    ACTIVATIONS,
    MIDDLE,
    SMALL,
    Line,
    as_npy,
    label,
    random_rows,
    wall_time,
)
from benchmarks.tau import baseline_seconds
from pellucid.jobs.kinds import kind_named
from pellucid.reader import read_network
from pellucid.schemas.settings import Settings
from tests import nets
from tests.live import ENDED, ROOT, Redis, Service, free_port, until

KEY = "benchmark-key"
UNITS = {"us": 1e-6, "ms": 1e-3, "s": 1.0}


@contextmanager
def running(backend="SQLite", **settings):
    with TemporaryDirectory() as folder, Redis(Path(folder, "redis")) as redis:
        url = redis.url if backend == "Redis" else None
        with Service(folder, api_keys=KEY, redis_url=url, **settings) as service:
            yield service


@contextmanager
def baseline_server(folder, model):
    """The baselines' Flask app under gunicorn's threaded worker, with as many processes as ours."""
    (folder / "baseline.onnx").write_bytes(model)
    settings, address = Settings(), f"127.0.0.1:{free_port()}"
    command = [sys.executable, "-m", "gunicorn", "benchmarks.baselines:flask_app()"]
    command += ["--bind", address, "--no-control-socket", "--log-level", "warning"]
    command += ["--workers", str(settings.api_processes), "--threads", str(settings.api_threads)]
    extra = {"BASELINE_MODEL": str(folder / "baseline.onnx"), "OPENBLAS_NUM_THREADS": "1"}

    def answers():
        with suppress(requests.ConnectionError):
            return requests.post(f"http://{address}/parse", json={"instances": []}, timeout=30).ok

    with subprocess.Popen(command, cwd=ROOT, env=os.environ | extra) as server:
        try:
            until(answers)
            yield f"http://{address}"
        finally:
            server.terminate()


def load(url, body, folder, connections=16, seconds=3):
    """From wrk: the seconds between replies, and the 99th percentile of latency."""
    script = folder / "post.lua"
    script.write_text(
        f'wrk.method = "POST"\nwrk.body = [==[{json.dumps(body)}]==]\n'
        f'wrk.headers["Content-Type"] = "application/json"\n'
        f'wrk.headers["Authorization"] = "Bearer {KEY}"\n'
    )
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--latency", "--timeout", "30s"]
    report = subprocess.check_output(["wrk", *options, "-s", script, url], text=True)
    assert "Non-2xx" not in report, report
    value, unit = re.search(r"99%\s+([\d.]+)(\w+)", report).groups()
    rate = float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1])
    return 1 / rate, float(value) * UNITS[unit]


def fcp_body(service, widths, activation, rows):
    model = service.upload(nets.mlp(widths, activation))
    return {
        "model": model,
        "instances": random_rows(rows, widths[0]).astype(float).round(4).tolist(),
    }


def side_by_side(service, widths, activation, rows, baseline_path):
    """The least seconds between replies of each, over three alternating runs."""
    body = fcp_body(service, widths, activation, rows)
    with baseline_server(service.folder, nets.mlp(widths, activation)) as baseline:
        replies = (
            service.post("/explain/fcp", json=body),
            requests.post(f"{baseline}/explain/fcp", json=body, timeout=60),
        )
        found = [[e["compositions"] for e in reply.json()["explanations"]] for reply in replies]
        np.testing.assert_allclose(*found, atol=2e-4)
        urls = f"{service.url}/explain/fcp", baseline + baseline_path
        runs = [[load(url, body, service.folder)[0] for url in urls] for _ in range(3)]
    return map(min, zip(*runs, strict=True))


def one_row(service, backend):
    ours, bare = side_by_side(service, SMALL, "Relu", 1, "/parse")
    name = f"FCP, HTTP, 1 row, {label(SMALL, 'Relu')}, {backend}"
    return Line(name, f"{1 / ours:,.0f}/s", f"{1 / bare:,.0f}/s", f"{bare / ours:.0%}")


def many_rows(service, activation):
    times = side_by_side(service, MIDDLE, activation, 256, "/explain/fcp")
    return Line(f"FCP, HTTP, 256 rows, {label(MIDDLE, activation)}", *times)


def run_job(service, kind, **body):
    """Asking often would take CPU time from the worker."""
    started, reply = time.monotonic(), service.post(kind_named(kind).path, json=body)
    assert reply.status_code == 202, reply.text
    while (job := service.job(reply.json()["job_id"]))["status"] not in ENDED:
        time.sleep(max(0.005, (time.monotonic() - started) / 50))
    assert job["status"] == "succeeded", job
    return job["job_id"]


def cvt_job(service, backend, activation, count=25_000):
    model, rows = nets.mlp(MIDDLE, activation), random_rows(count, MIDDLE[0])
    body = {"model": service.upload(model), "dataset": service.upload_data(as_npy(rows))}
    ours, job_id = wall_time(lambda: run_job(service, "cvt", **body), budget=4)
    taus = [np.array(m) for m in service.result(job_id, include="correlations")["correlations"]]
    theirs = baseline_seconds(read_network(model), rows.astype(float), taus)
    return Line(f"CVT job, {count:,} rows, {label(MIDDLE, activation)}, {backend}", ours, theirs)


def latency_under_a_job(service):
    body, url = fcp_body(service, SMALL, "Relu", 1), f"{service.url}/explain/fcp"
    _, alone = load(url, body, service.folder, connections=2)
    dataset = service.upload_data(as_npy(random_rows(400_000, MIDDLE[0])))
    job_id = service.submit("cvt", model=service.upload(nets.mlp(MIDDLE, "Tanh")), dataset=dataset)
    until(lambda: service.job(job_id)["status"] == "running")
    _, beside = load(url, body, service.folder, connections=2)
    assert service.post(f"/jobs/{job_id}/cancel").json()["status"] != "succeeded"
    return Line(
        "FCP p99 beside a CVT job, against idle", beside, alone, f"{beside / alone:.1f} times"
    )


def latency_beside_stalled_clients(service, count=500):
    """Half have sent half a request line, and half the start of an upload."""
    body, url = fcp_body(service, SMALL, "Relu", 1), f"{service.url}/explain/fcp"
    _, alone = load(url, body, service.folder, connections=2)
    upload = f"POST /datasets HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {KEY}\r\n"
    with ExitStack() as stack:
        for sent in ["POST /expl", upload + "Content-Length: 9999\r\n\r\na,b"] * (count // 2):
            client = socket.create_connection(("127.0.0.1", int(service.settings["port"])))
            stack.enter_context(client).sendall(sent.encode())
        _, beside = load(url, body, service.folder, connections=2)
    name = f"FCP p99 beside {count} stalled clients, against idle"
    return Line(name, beside, alone, f"{beside / alone:.1f} times")


def shapley_row(service):
    files = {"model": nets.mlp(SMALL), "reference": as_npy(random_rows(101, SMALL[0])[1:])}
    model = service.post("/models", files=files).json()["model_id"]
    body = {"model": model, "instance": random_rows(1, SMALL[0])[0].tolist()}
    seconds, _ = load(f"{service.url}/explain/shapley", body, service.folder, connections=1)
    return Line(f"Shapley, HTTP, 1 row, 100 reference rows, {label(SMALL, 'Relu')}", seconds)


def first_start():
    """With no kernel compiled yet: the first FCP answer, against readiness."""
    port, body = free_port(), {"model": "m", "instances": random_rows(1, SMALL[0]).tolist()}

    def answer():
        with suppress(requests.ConnectionError):
            reply = service.post("/explain/fcp", json=body)
            return reply.ok and reply.json()["explanations"]

    with TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        Path(folder, "m.onnx").write_bytes(nets.mlp(SMALL))
        service = Service(folder, port=port, preload_models=Path(folder, "m.onnx"))
        service.url, started = f"http://127.0.0.1:{port}", time.monotonic()
        try:
            service.spawn()
            first, soon = until(answer), time.monotonic() - started
            until(lambda: service.get("/v2/health/ready").ok, 600, every=0.25)
            ready, later = time.monotonic() - started, answer()
        finally:
            service.stop()
    np.testing.assert_allclose(first[0]["compositions"], later[0]["compositions"], atol=1e-5)
    return Line("First FCP answer at the first start, against readiness", soon, ready)


def lines():
    yield first_start()
    for backend in ("SQLite", "Redis"):
        with running(backend) as service:
            yield one_row(service, backend)
            for activation in ACTIVATIONS:
                yield cvt_job(service, backend, activation)
            if backend == "Redis":
                for activation in ACTIVATIONS:
                    yield many_rows(service, activation)
                yield shapley_row(service)
                yield latency_beside_stalled_clients(service)
                yield latency_under_a_job(service)
