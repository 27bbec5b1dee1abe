"""What release 0.1.0 wrote opens whole, on both back ends. `released/make.py` lists it."""

import json
import lzma
import shutil
import tarfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from tests.live import Redis, Service

RELEASED = Path(__file__).with_name("released")
ANSWERS = json.loads(lzma.decompress((RELEASED / "answers.json.xz").read_bytes()))
KINDS = list(ANSWERS["results"])


@pytest.fixture(scope="module", params=["sqlite", "redis"])
def service(request, tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("released"), None
    with ExitStack() as stack:
        if request.param == "redis":
            shutil.copy(RELEASED / "dump.rdb", folder)
            url = stack.enter_context(Redis(folder, "--appendonly", "no")).url
        else:
            with tarfile.open(RELEASED / "data-folder.tar.xz") as archive:
                archive.extraction_filter = getattr(tarfile, "data_filter", None)
                archive.extractall(folder / "data")
        yield stack.enter_context(Service(folder, redis_url=url, api_processes=1))


@pytest.fixture(scope="module")
def jobs(service):
    return {job["request_id"]: job["job_id"] for job in service.get("/jobs").json()["jobs"]}


def test_the_model_answers_as_it_did_for_the_rows_of_the_data_set(service):
    assert service.get("/models/credit").json()["features"] == ["age", "income", "debt"]
    assert service.get("/datasets/customers").json()["columns"][-2:] == ["region", "repaid"]
    rows = service.get("/datasets/people/instances?model=credit&limit=48").json()["instances"]
    assert rows == ANSWERS["instances"]
    reply = service.post("/explain/fcp", json={"model": "credit", "instances": rows}).json()
    outputs = [each["output"] for each in reply["explanations"]]
    np.testing.assert_allclose(outputs, ANSWERS["outputs"], atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_is_served_as_it_was_and_drawn(service, jobs, kind):
    include = "correlations,edges" if kind == "cvt" else ""
    result, stored = service.result(jobs[kind], include=include), ANSWERS["results"][kind]
    assert {field: result[field] for field in stored} == stored
    report = service.get(f"/jobs/{jobs[kind]}/report")
    assert (report.status_code, "income" in report.text) == (200, True), report.text[:300]


def test_a_table_of_rows_is_served_as_it_was(service, jobs):
    assert service.get(f"/jobs/{jobs['importance']}/rows?format=csv").text == ANSWERS["rows"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_job_runs_on_the_stored_model_and_data(service, kind):
    body = ANSWERS["requests"][kind] | ({"favourable": "yes"} if kind == "fairness" else {})
    assert service.result(service.submit(kind, **body))["rows"] == 48


def test_an_idempotency_key_still_gives_its_job(service, jobs):
    body, key = ANSWERS["requests"]["cvt"], {"Idempotency-Key": "cvt"}
    assert service.post("/explain/cvt", json=body, headers=key).json()["job_id"] == jobs["cvt"]


@pytest.mark.parametrize(
    ("queued", "kind"),
    [
        ("queued-on-a-data-set", "cvt"),
        ("queued-on-instances", "cvt"),
        ("queued-importance", "importance"),
    ],
)
def test_a_queued_job_runs(service, jobs, queued, kind):
    stored = ANSWERS["results"][kind]["feature_importance"]
    assert service.result(jobs[queued])["feature_importance"] == pytest.approx(stored, abs=1e-6)


def test_a_queued_audit_with_no_favourable_class_ends(service, jobs):
    job = service.wait(jobs["queued-fairness"])
    assert job["status"] == "succeeded" or "favourable" in job["error"]
    assert service.job(jobs["cancelled"])["status"] == "cancelled"


def test_a_model_is_described_as_this_release_reads_it(service):
    [strict], [labels] = (service.get(f"/models/{n}").json()["heads"] for n in ("strict", "labels"))
    assert (strict["classes"], labels["task"]) == ([0, 1], "multilabel")
    assert "above 0.6" in strict["rule"]
    body = {"model": "strict", "instances": ANSWERS["instances"]}
    explained = service.post("/explain/fcp", json=body).json()["explanations"]
    scores = np.array([each["output"][-1] for each in explained])
    assert [each["prediction"] for each in explained] == (scores > 0.6).tolist()


@pytest.mark.parametrize(("path", "name"), [("models", "twice"), ("datasets", "monthly")])
def test_a_name_has_the_versions_that_were_uploaded_under_it(service, path, name):
    total = service.get(f"/{path}").json()["total"]
    assert [each["version"] for each in service.get(f"/{path}?name={name}").json()[path]] == [2, 1]
    assert service.delete(f"/{path}/{name}").status_code == 204
    assert service.get(f"/{path}").json()["total"] == total - 2
