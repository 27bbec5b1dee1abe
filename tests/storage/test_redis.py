"""A Redis that is full, and the options of its URL. Put another version on PATH to test that."""

import pytest

from pellucid.errors import OptionError
from pellucid.schemas.errors import StorageFullError, UnavailableError
from pellucid.schemas.settings import Settings
from pellucid.service.operations.core import Core
from tests.live import Redis, free_port
from tests.storage.steps import add_data, finish, stock, submit, sweep


def test_a_full_redis_refuses_new_content_but_lets_jobs_end_and_things_be_deleted(tmp_path):
    with Redis(tmp_path) as redis:
        core = Core(Settings(redis_url=redis.url))
        stock(core)
        job = submit(core)
        redis.client.config_set("maxmemory", 1)
        for add in (submit, lambda core: add_data(core, seed=1)):
            with pytest.raises(StorageFullError):
                add(core)
        core.check_ready()
        assert core.store.blobs.room() < 0
        assert core.jobs.cancel(job.job_id).status == "cancelled"
        (
            core.jobs.delete(job.job_id),
            core.models.delete("m"),
            core.store.datasets.delete("d"),
        )
        sweep(core)
        assert redis.client.keys("pellucid:blob:*") == []


def test_a_replica_is_not_ready(tmp_path):
    with Redis(tmp_path) as redis:
        core = Core(Settings(redis_url=redis.url))
        core.check_ready()
        redis.client.replicaof("127.0.0.1", free_port())
        with pytest.raises(UnavailableError, match="read-only replica"):
            core.check_ready()


@pytest.mark.parametrize("tail", ["/3", "?db=3", "/3?socket_timeout=5&health_check_interval=9"])
def test_storage_and_the_queue_read_a_url_alike(redis, tail):
    core = Core(Settings(redis_url=redis.url.removesuffix("/0") + tail))
    stock(core)
    job = submit(core)
    assert core.queue.depth() == 1
    finish(core, job)
    assert list(redis.client.info("keyspace")) == ["db3"]


@pytest.mark.parametrize(
    "option", ["ssl_cert_reqs=none", "ssl_check_hostname=false", "colour=red", "db=x"]
)
def test_an_option_that_is_unsafe_or_unknown_is_refused_at_the_start(option):
    with pytest.raises(OptionError, match=option.partition("=")[0]):
        Core(Settings(redis_url=f"rediss://127.0.0.1:1/0?{option}"))
