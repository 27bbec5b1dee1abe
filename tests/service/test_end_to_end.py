"""Real gunicorn and a real Celery worker over HTTP, on both back ends."""

import io
import json
import os
import signal

import numpy as np
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import pellucid
from tests.live import CORPUS, Service, descendants, processes, until

CASE = CORPUS / "torch_default"
ROWS = json.loads((CASE / "case.json").read_text())["instances"]
SETTINGS = {"api_keys": "sesame", "explain_keys": "reader", "lease_seconds": 3, "max_attempts": 2}


@pytest.fixture(scope="module")
def service(redis_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with Service(folder, module="tests.faulty", redis_url=redis_url, **SETTINGS) as service:
        service.upload("torch_default", name="m")
        yield service


def toy(service, **options):
    return service.submit("toy", model="m", instances=ROWS, **options)


def test_both_methods_answer_as_the_library_does(service):
    network = pellucid.load(CASE / "model.onnx")
    reply = service.post("/explain/fcp", json={"model": "m", "instances": ROWS}).json()
    found = [each["compositions"] for each in reply["explanations"]]
    np.testing.assert_allclose(found, pellucid.fcp(network, ROWS).compositions, atol=1e-6)
    dataset = service.upload_data("\n".join(",".join(map(str, row)) for row in ROWS), "text/csv")
    result = service.result(service.submit("cvt", model="m", dataset=dataset), include="edges")
    expected = pellucid.cvt(network, ROWS).feature_importance
    np.testing.assert_allclose(result["feature_importance"], expected, atol=1e-6)
    assert "edge_importance" in result
    assert "correlations" not in result


def test_a_job_s_rows_come_as_parquet_and_as_csv(service):
    many = ROWS * (20_000 // len(ROWS))
    service.result(job := service.submit("importance", model="m", instances=many))
    table = pq.read_table(io.BytesIO(service.get(f"/jobs/{job}/rows").content))
    text = csv.read_csv(io.BytesIO(service.get(f"/jobs/{job}/rows?format=csv").content))
    assert text.cast(table.schema) == table
    assert table["row"].to_pylist() == list(range(1, len(many) + 1))
    np.testing.assert_allclose(np.abs(table.columns[2:]).sum(axis=0), 1, atol=1e-5)
    assert service.delete(f"/jobs/{job}").status_code == 204
    assert service.get(f"/jobs/{job}/rows").json()["code"] == "job_not_found"
    service.result(job := toy(service))
    assert service.get(f"/jobs/{job}/rows").json()["code"] == "rows_not_found"


@pytest.mark.parametrize(
    ("path", "body", "key", "status"),
    [
        ("/explain/fcp", "{", "sesame", 400),
        ("/explain/fcp", "{}", "wrong", 401),
        ("/models", "x", "reader", 403),
        ("/explain/fcp", '{"model": "none", "instance": [1]}', "reader", 404),
        ("/explain/fcp", "[" * 99, "reader", 413),
        ("/explain/cvt", '{"model": "m", "instances": [[1]], "top_k": 99999}', "reader", 413),
        ("/explain/cvt", '{"model": "m", "instances": [[1], [2]]}', "reader", 422),
        ("/models", "not a model", "sesame", 422),
    ],
)
def test_refusals_have_the_error_shape(service, path, body, key, status):
    reply = service.post(path, data=body, headers={"Authorization": f"Bearer {key}"})
    assert (reply.status_code, reply.headers["Content-Type"]) == (status, "application/json")
    assert {"error", "code"} <= set(reply.json())
    assert "sesame" not in service.output


def test_one_key_gives_one_job(service):
    def post(blocks):
        body = {"model": "m", "instances": ROWS, "blocks": blocks}
        return service.post("/explain/toy", json=body, headers={"Idempotency-Key": "k"})

    assert post(2).json()["job_id"] == post(2).json()["job_id"]
    assert post(3).status_code == 409


def test_a_huge_job_holds_its_model_lets_a_small_one_pass_and_can_be_cancelled(service):
    huge = toy(service, blocks=500, pause=0.5)
    until(lambda: service.job(huge)["progress"] > 0)
    assert service.wait(toy(service))["status"] == "succeeded"
    assert service.get(f"/jobs/{huge}/result").status_code == 409
    assert service.delete("/models/m").status_code == 409
    assert service.post(f"/jobs/{huge}/cancel").json()["status"] == "cancelled"


def test_a_job_that_keeps_killing_its_worker_fails_and_says_why(service):
    assert service.wait(toy(service, die=True))["error_code"] == "worker_lost"


def test_a_job_survives_its_worker(service):
    job = toy(service, pause=2)
    until(lambda: service.job(job)["status"] == "running")
    os.kill(service.role_pid("worker"), signal.SIGKILL)
    assert service.result(job)["sums"] == [pytest.approx(np.sum(ROWS))]


def test_a_killed_service_leaves_no_orphan_and_loses_no_job(service):
    job, family = toy(service, blocks=4, pause=1), descendants(service.process.pid)
    until(lambda: service.job(job)["progress"] > 0)
    service.stop(signal.SIGKILL)
    until(lambda: not set(family) & set(processes()))
    assert len(service.start().result(job)["sums"]) == 4
