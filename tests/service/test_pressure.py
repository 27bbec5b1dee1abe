"""Slow clients and large requests leave the service as it was for everyone else."""

import gzip
import json
import os
import signal
import socket
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import numpy as np
import pytest
import requests

from tests import nets
from tests.live import Service, descendants, npy, until

BUDGET = 24 << 20
ONE_ROW = {"model": "m", "instance": [0.5] * 64}
LARGE = {"model": "m", "instances": [[0.5] * 64] * 100, "layers": "all"}  # a reply of 20 MB


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    budgets = {"request_memory_bytes": BUDGET, "request_disk_bytes": 4 << 20, "drain_seconds": 600}
    folder = tmp_path_factory.mktemp("pressure")
    (lake := folder / "lake").mkdir()
    settings = {"api_keys": "key", "api_processes": 2, "allowed_locations": lake.as_uri()}
    with Service(folder, "api", **settings, **budgets) as service:
        service.upload(nets.mlp([64, 128, 128, 10], "Tanh"), name="m")
        yield service


def head(path, length, key="key"):
    headers = f"Host: localhost\r\nAuthorization: Bearer {key}\r\nContent-Length: {length}"
    return f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode()


@contextmanager
def stalled(service, sent, count=1):
    """Connections that have sent this much, and then neither send nor read."""
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.socket()) for _ in range(count)]
        for client in clients:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.settimeout(30)
            client.connect(("127.0.0.1", int(service.settings["port"])))
            client.sendall(sent)
        yield clients


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"POST /expl",
        b"not HTTP\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
        head("/datasets", 10**6) + b"a,b\n",
        head("/explain/fcp", 500) + b"{",
        head("/models", 10**6, key="wrong"),
    ],
    ids=["silent", "half a line", "malformed", "never closes", "upload", "fcp", "no key"],
)
def test_hundreds_of_stalled_clients_stop_nobody(service, sent):
    with stalled(service, sent, 300):
        for _ in range(4):
            assert service.post("/explain/fcp", json=ONE_ROW, timeout=20).ok
            assert service.get("/v2/health/ready", timeout=20).ok
        assert service.upload_data(b"a,b\n1,2\n")


@pytest.mark.parametrize(("key", "status"), [("key", b"413"), ("wrong", b"401")])
def test_a_refusal_does_not_wait_for_the_body(service, key, status):
    with stalled(service, head("/datasets", 10**12, key)) as [client]:
        assert client.recv(12).endswith(status)


def test_a_refusal_reaches_a_client_that_sends_everything_first(service):
    refused = service.post("/datasets", data=bytes(30 << 20), headers={"Authorization": None})
    assert refused.json()["code"] == "unauthorized"


@pytest.mark.parametrize(
    "start",
    [
        b"GET http://localhost/models/m HTTP/1.1",
        b"GET /models/m HTTP/1.0",
        b"GET /models/m HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c",
    ],
)
def test_what_proxies_and_java_send_is_served(service, start):
    with stalled(service, start + b"\r\nHost: x\r\nAuthorization: Bearer key\r\n\r\n") as [client]:
        assert client.recv(12).endswith(b"200")


def test_a_download_that_fails_midway_does_not_pass_for_the_whole(service):
    model = service.upload(nets.mlp([64, 2000, 2000, 2]))
    blobs = sorted((service.folder / "data/blobs").rglob("*"), key=lambda path: path.stat().st_size)
    os.truncate(blobs[-1], blobs[-1].stat().st_size // 2)
    with pytest.raises(requests.RequestException):
        service.get(f"/models/{model}/file", timeout=20).raise_for_status()


def test_a_body_that_is_cut_short_is_not_stored(service):
    before = service.get("/datasets").json()["total"]
    with stalled(
        service,
        head("/datasets", 100).replace(b"\r\n", b"\r\nX-Request-ID: cut\r\n", 1) + b"c,d\n1,2\n",
    ):
        pass
    until(lambda: service.events("request", request_id="cut", status=400))
    assert service.get("/datasets").json()["total"] == before


def test_the_memory_budget_is_shared_by_the_processes_and_given_back(service):
    body = json.dumps(LARGE).encode()
    with stalled(service, head("/explain/fcp", len(body)) + body) as [reader]:
        assert reader.recv(12).endswith(b"200")
        for _ in range(10):
            refused = service.post("/explain/fcp", json=LARGE)
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
            assert refused.json()["setting"] == "PELLUCID_REQUEST_MEMORY_BYTES"
            assert service.post("/explain/fcp", json=ONE_ROW).ok
    reply = until(lambda: service.post("/explain/fcp", json=LARGE))
    assert len(reply.json()["explanations"]) == 100


def test_a_small_request_for_a_large_file_books_memory_for_the_file(service):
    model, table = service.folder / "lake/wide.onnx", service.folder / "lake/rows.csv"
    model.write_bytes(nets.mlp([64, 20_000, 2]))
    table.write_text("1,2\n3,4\n")
    wide = until(partial(service.post, "/models", data=model.read_bytes())).json()["model_id"]
    zeros = npy(np.zeros((10_000, 64), np.int8))
    rows = until(partial(service.post, "/datasets", data=zeros)).json()["dataset_id"]
    asked = [
        ("/models/register", {"json": {"location": model.as_uri()}}),
        ("/datasets/register", {"json": {"location": table.as_uri()}}),
        (f"/models?base={wide}", {"files": {"metadata": "{}"}}),
        (f"/models?base=m&reference={rows}", {"files": {"metadata": "{}"}}),
    ]
    body = json.dumps(LARGE).encode()

    def codes_beside_a_large_reply():
        with stalled(service, head("/explain/fcp", len(body)) + body) as [reader]:
            if reader.recv(12).endswith(b"200"):  # or the last upload has not let go yet
                return [service.post(path, **more).json().get("code") for path, more in asked]
        return None

    assert until(codes_beside_a_large_reply) == ["busy"] * len(asked)
    for path, more in asked:
        until(partial(service.post, path, **more))


@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_a_body_that_would_not_fit_in_memory_is_refused_unparsed(service, encoding):
    body = b'{"model": "m", "instances": [' + b"[]," * 300_000 + b"[]]}"
    body = gzip.compress(body) if encoding == "gzip" else body
    refused = service.post("/explain/fcp", data=body, headers={"Content-Encoding": encoding})
    assert (refused.status_code, refused.json()["limit"]) == (413, BUDGET)


def test_a_tensors_bytes_are_not_taken_for_json(service):
    raw = b"{" * 64 * 3000
    tensor = {"name": "x", "datatype": "UINT8", "shape": [3000, 64]}
    tensor["parameters"] = {"binary_data_size": len(raw)}
    head = json.dumps({"inputs": [tensor], "outputs": [{"name": "label"}]}).encode()
    length = {"Inference-Header-Content-Length": str(len(head))}
    assert service.post("/v2/models/m/infer", data=head + raw, headers=length).ok


def test_bodies_share_the_disk(service):
    padded = json.dumps(ONE_ROW).ljust(2 << 20)

    def refused_beside_an_upload():
        with stalled(service, head("/datasets", 10**8) + bytes(6 << 20)):
            time.sleep(0.2)  # or it may be the upload that is refused
            return service.post("/explain/fcp", data=padded).json().get("code") == "busy"

    until(refused_beside_an_upload)
    assert until(lambda: service.post("/explain/fcp", data=padded)).json()["explanations"]


def test_a_killed_process_keeps_none_of_the_budget(service):
    body = json.dumps(LARGE).encode()
    with stalled(service, head("/explain/fcp", len(body)) + body) as [reader]:
        assert reader.recv(12).endswith(b"200")
        for pid in descendants(service.role_pid("api")):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        until(lambda: service.post("/explain/fcp", json=LARGE))


def test_sigterm_ends_requests_in_flight_and_does_not_wait_for_idle_connections(service):
    """It ends the service, so it comes last."""
    with requests.Session() as idle:
        assert idle.get(f"{service.url}/v2/health/live").ok
        with stalled(
            service, head("/datasets", 8).replace(b"\r\n", b"\r\nExpect: 100-continue\r\n", 1)
        ) as [client]:
            assert b"100 Continue" in client.recv(100)
            service.process.terminate()
            time.sleep(1.5)
            client.sendall(b"e,f\n1,2\n")
            assert client.recv(12).endswith(b"201")
            assert service.process.wait(60) == 0
