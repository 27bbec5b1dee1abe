"""What an earlier release stored still opens, and its unfinished jobs still run."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pellucid.storage.backend import Transaction, Write
from pellucid.storage.redis import RedisBackend
from tests.live import Service

DUMP = Path(__file__).with_name("format_1.sql")


def copy_to_redis(database, url):
    """Both back ends hold the same keys, values and indexes."""
    transaction = Transaction(RedisBackend(url))
    for action, table in (("put", "entries"), ("add", "members")):
        rows = database.execute(f"SELECT * FROM {table}")
        transaction.writes += [Write(action, *row) for row in rows]
    assert transaction.backend.commit(transaction)


@pytest.fixture(scope="module")
def service(redis_url, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    with closing(sqlite3.connect(data / "store.sqlite")) as database:
        database.executescript(DUMP.read_text())
        if redis_url:
            copy_to_redis(database, redis_url)
    with Service(tmp_path_factory.mktemp("service"), data_dir=data, redis_url=redis_url) as service:
        yield service


@pytest.fixture(scope="module")
def jobs(service):
    return {job["request_id"]: job["job_id"] for job in service.get("/jobs").json()["jobs"]}


def test_the_model_and_the_data_set_are_served(service):
    assert service.get("/models/credit").json()["features"] == ["age", "income", "debt"]
    assert service.get("/datasets/customers").json()["columns"][-1] == "region"
    rows = service.get("/datasets/people/instances?model=credit").json()["instances"]
    reply = service.post("/explain/fcp", json={"model": "credit", "instances": rows})
    assert len(reply.json()["explanations"]) == 24


@pytest.mark.parametrize("kind", ["cvt", "importance", "fairness", "faithfulness"])
def test_a_result_is_served_and_drawn(service, jobs, kind):
    assert service.result(jobs[kind])["rows"] == 24
    assert "income" in service.get(f"/jobs/{jobs[kind]}/report").text


def test_a_table_of_rows_is_served(service, jobs):
    assert len(service.get(f"/jobs/{jobs['importance']}/rows?format=csv").text.splitlines()) == 25


def test_an_idempotency_key_still_gives_its_job(service, jobs):
    body = {"model": "credit", "dataset": "people"}
    reply = service.post("/explain/cvt", json=body, headers={"Idempotency-Key": "cvt"})
    assert reply.json()["job_id"] == jobs["cvt"]


@pytest.mark.parametrize("queued", ["queued-on-a-data-set", "queued-on-instances"])
def test_a_queued_job_runs(service, jobs, queued):
    stored = service.result(jobs["cvt"])["feature_importance"]
    assert service.result(jobs[queued])["feature_importance"] == pytest.approx(stored)
