"""What the service tells its operators, and what it keeps to itself."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from tests import nets
from tests.live import KERNELS, Service, frozen, until

SECRET = "7654321"
ROWS = [[float(SECRET), 1], [2, 3], [5, 4]]
TRACE = "0123456789abcdef" * 2


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.server.names |= {a.value.string_value for a in resource.resource.attributes}
            self.server.spans += [span for scope in resource.scope_spans for span in scope.spans]
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def collector():
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        server.spans, server.names = [], set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def service(collector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("observed")
    settings = {"api_processes": 2, "log_level": "debug", "module": "tests.faulty"}
    settings["otel_endpoint"] = f"http://127.0.0.1:{collector.server_port}/v1/traces"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OTEL_BSP_SCHEDULE_DELAY", "100")
        for name in ("HOME", "XDG_CACHE_HOME"):
            patch.setenv(name, str(folder / "home"))
        patch.setenv("NUMBA_CACHE_DIR", KERNELS)
        patch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
        (folder / "home").mkdir()
        service = Service(folder, fresh=True, **settings).start()
    try:
        service.upload(nets.mlp([2, 3, 2]), name="m")
        yield service
    finally:
        service.kill()


def test_a_request_id_and_a_trace_follow_a_job_into_its_worker(service, collector):
    headers = {"X-Request-ID": "order-7", "traceparent": f"00-{TRACE}-0123456789abcdef-01"}
    headers["tracestate"] = "vendor=7"
    reply = service.post("/explain/cvt", json={"model": "m", "instances": ROWS}, headers=headers)
    assert reply.headers["X-Request-ID"] == "order-7"
    until(lambda: service.events("block done", request_id="order-7", job_id=reply.json()["job_id"]))

    def spans():
        return {span.name: span for span in collector.spans if span.trace_id.hex() == TRACE}

    until(lambda: len(spans()) == 2)
    assert spans()["cvt"].parent_span_id == spans()["POST /explain/cvt"].span_id
    assert spans()["POST /explain/cvt"].kind == Span.SPAN_KIND_SERVER
    assert {span.trace_state for span in spans().values()} == {"vendor=7"}
    assert "pellucid" in collector.names


def test_the_last_spans_are_sent_on_sigterm_under_the_operators_name(
    collector, tmp_path, monkeypatch
):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "600000")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "explainer-eu")
    endpoint = f"http://127.0.0.1:{collector.server_port}/v1/traces"
    with Service(tmp_path, otel_endpoint=endpoint, api_processes=1) as service:
        body = {"model": service.upload(nets.mlp([2, 2])), "instances": ROWS}
        headers = {"traceparent": f"00-{TRACE[::-1]}-0123456789abcdef-01"}
        service.wait(service.post("/explain/cvt", json=body, headers=headers).json()["job_id"])
        assert service.stop() == 0
    names = {span.name for span in collector.spans if span.trace_id.hex() == TRACE[::-1]}
    assert names == {"POST /explain/cvt", "cvt"}
    assert "explainer-eu" in collector.names


def test_metrics_add_up_over_processes(service):
    series = [
        'pellucid_requests_total{method="POST",route="/explain/fcp",status="200"}',
        'pellucid_request_seconds_count{method="POST",route="/explain/fcp"}',
        "pellucid_rows_explained_total",
        'pellucid_jobs_total{kind="importance",status="succeeded"}',
        'pellucid_job_seconds_count{kind="importance"}',
        'pellucid_job_rows_total{kind="importance"}',
    ]
    before, body = list(map(service.metric, series)), {"model": "m", "instances": ROWS}
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda _: service.post("/explain/fcp", json=body).ok, range(80)))
    service.result(service.submit("importance", **body))
    for _ in range(5):
        gained = [service.metric(name) - was for name, was in zip(series, before, strict=True)]
        assert gained == [80, 80, 240, 1, 1, 3]


def test_rows_reach_neither_logs_nor_traces_even_in_a_crash(service, collector):
    for rows in ([[f"x{SECRET}", 1]], [[float(f"{SECRET}e300"), 1]], [{SECRET: 1}]):
        for path in ("/explain/fcp", "/explain/cvt", "/v1/models/m:predict"):
            assert service.post(path, json={"model": "m", "instances": rows}).status_code == 422
    job = service.wait(service.submit("toy", model="m", instances=ROWS, crash=True))
    assert job["error_code"] == "internal_error"
    assert service.events("block crashed", request_id=job["request_id"], exception="RuntimeError")
    until(lambda: any(span.name == "toy" for span in collector.spans))
    assert f"{SECRET}.0" not in job["error"] + service.output + str(collector.spans)
    assert f"x{SECRET}" not in service.output + str(collector.spans)
    lines = [line for line in service.output.splitlines() if "ready at" not in line]
    assert all("event" in json.loads(line) for line in lines[:-1])


def test_files_are_private_and_onnxruntime_keeps_no_telemetry(service):
    data = service.settings["data_dir"]
    assert {path.stat().st_mode & 0o077 for path in [data, *data.rglob("*")]} == {0}
    at_home = (service.folder / "home").rglob("*")  # where its device id and database would be
    assert [path for path in at_home if path.is_file() and "matplotlib" not in path.parts] == []


def test_the_probe_fails_while_the_worker_is_stuck(service):
    def passes(age):
        command = [sys.executable, "-m", "pellucid", "probe", "--max-age", str(age)]
        return not subprocess.run(command, env=service.environment, capture_output=True).returncode

    assert passes(30)
    with frozen([service.role_pid("worker")]):
        until(lambda: not passes(2.5))
