"""Storage that is away, full or behind TLS."""

import io
import os
import resource
import subprocess

import numpy as np
import pytest

from pellucid.schemas.errors import UnavailableError
from pellucid.schemas.settings import Settings
from pellucid.service.operations.core import Core
from tests import nets
from tests.live import Redis, Service, descendants, free_port, npy, until

ROWS = nets.Graph().normal(16, 4).tolist()
FCP = {"model": "m", "instance": ROWS[0]}


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as redis:
        yield redis


@pytest.fixture(scope="module")
def service(redis, tmp_path_factory):
    settings = {"redis_url": redis.url, "api_processes": 1, "module": "tests.faulty"}
    with Service(tmp_path_factory.mktemp("service"), **settings) as service:
        service.upload(nets.mlp([4, 3, 2]), name="m")
        yield service


def running_job(service, pause=1):
    job = service.submit("toy", model="m", instances=ROWS, pause=pause)
    until(lambda: service.job(job)["status"] != "queued")
    return job


def assert_succeeds(service, job):
    assert service.result(job)["sums"] == [pytest.approx(np.sum(ROWS))]


@pytest.mark.parametrize("outage", [Redis.closed, Redis.silent])
def test_without_redis_fcp_answers_the_rest_get_503_and_all_recovers(service, redis, outage):
    before, job = service.post("/explain/fcp", json=FCP).json(), running_job(service)
    family = descendants(service.process.pid)
    with outage(redis):
        for refused in (
            service.get(f"/jobs/{job}"),
            service.get("/models"),
            service.get("/v2/health/ready"),
            service.post("/explain/cvt", json={"model": "m", "instances": ROWS}),
            service.post("/explain/fcp", json={**FCP, "model": "not-loaded"}),
            service.post("/datasets", data="a,b\n1,2\n"),
        ):
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
            assert refused.json()["code"] == "storage_unavailable"
        assert service.post("/explain/fcp", json=FCP).json() == before
        assert service.get("/v2/health/live").ok
        assert "pellucid_storage_up 0.0" in service.get("/metrics").text
    until(lambda: service.get("/v2/health/ready").ok)
    assert_succeeds(service, job)
    assert_succeeds(service, running_job(service, pause=0))
    assert set(family) <= set(descendants(service.process.pid))


def test_a_job_whose_call_never_reached_the_queue_still_runs(service, redis):
    busy = [running_job(service, pause=600) for _ in descendants(service.role_pid("worker"))]
    job = service.submit("toy", model="m", instances=ROWS)
    assert redis.client.delete("pellucid:queue") == 1
    for other in busy:
        service.post(f"/jobs/{other}/cancel")
    assert_succeeds(service, job)


def assert_refuses_cleanly(service, big):
    before = service.get("/datasets").json()
    refused = service.post("/datasets", data=big)
    assert (refused.status_code, refused.json()["code"]) == (507, "storage_full")
    assert service.get("/datasets").json() == before
    assert service.post("/explain/fcp", json=FCP).ok


def test_a_full_redis_gives_507_and_damages_nothing(service, redis):
    big, done = npy(nets.Graph().normal(800_000, 4)), running_job(service, pause=0)
    assert_succeeds(service, done)
    keys = set(redis.client.keys("pellucid:blob:*"))
    redis.client.config_set("maxmemory", redis.client.info()["used_memory"] + len(big) // 2)
    assert_refuses_cleanly(service, big)
    assert set(redis.client.keys("pellucid:blob:*")) == keys

    job = running_job(service)
    redis.client.config_set("maxmemory", 1)
    assert service.post("/explain/toy", json={"model": "m", "instances": ROWS}).status_code == 507
    assert service.wait(job)["error_code"] == "storage_full"
    assert_succeeds(service, done)
    assert service.delete(f"/jobs/{done}").status_code == 204
    redis.client.config_set("maxmemory", 0)
    service.upload_data(big)
    assert_succeeds(service, running_job(service, pause=0))


def test_a_job_outlasts_a_moment_without_room(service, redis):
    def refusals():
        return redis.client.info("errorstats").get("errorstat_OOM", {"count": 0})["count"]

    job, before = running_job(service), refusals()
    redis.client.config_set("maxmemory", 1)
    until(lambda: refusals() > before)
    redis.client.config_set("maxmemory", 0)
    assert_succeeds(service, job)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="Linux only")
def test_a_full_disk_gives_507_and_damages_nothing(tmp_path):
    def limit_files(role, size):
        for pid in descendants(service.role_pid(role)):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    big = npy(np.random.default_rng(0).integers(0, 100, (3_000_000, 4), np.uint8))  # 96 MB bound
    with Service(tmp_path, module="tests.faulty", api_processes=1) as service:
        service.upload(nets.mlp([4, 3, 2]), name="m")
        assert_succeeds(service, done := running_job(service, pause=0))
        limit_files("api", 2 << 20)
        assert_refuses_cleanly(service, big)
        assert_succeeds(service, done)
        limit_files("api", resource.RLIM_INFINITY)
        body = {"model": "m", "dataset": service.upload_data(big)}

        limit_files("worker", 40 << 20)
        assert service.wait(service.submit("toy", **body))["error_code"] == "storage_full"
        limit_files("worker", resource.RLIM_INFINITY)
        assert service.result(service.submit("toy", **body))["sums"] == [
            np.load(io.BytesIO(big)).sum()
        ]


def test_tls_works_with_a_trusted_certificate_and_with_no_other(tmp_path, monkeypatch):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=redis"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = ["--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key]
    password = f"p@ss/{os.urandom(4).hex()}"
    settings = {"redis_url": f"rediss://127.0.0.1:{port}/0", "redis_password": password}
    with Redis(tmp_path, *tls, "--tls-auth-clients", "no") as redis:
        redis.client.config_set("requirepass", password)
        wary = Core(Settings(**settings))
        for ask in (wary.check_ready, wary.queue.depth):
            with pytest.raises(UnavailableError):
                ask()
        # On another database, because kombu keeps one pool for each address.
        named = settings | {"redis_url": f"{settings['redis_url']}?db=1&ssl_ca_certs={certificate}"}
        assert Core(Settings(**named)).queue.depth() == 0
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with Service(tmp_path, module="tests.faulty", api_processes=1, **settings) as service:
            service.upload(nets.mlp([4, 3, 2]), name="m")
            assert_succeeds(service, running_job(service, pause=0))
    assert password[-8:] not in service.output
