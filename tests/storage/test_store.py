"""The rules of storage, on both back ends."""

import shutil
import time
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from pellucid.jobs.leases import Leases, StaleError
from pellucid.jobs.lifecycle import Jobs
from pellucid.schemas.errors import NotFoundError, QueueFullError, StorageFullError
from pellucid.schemas.settings import Settings
from pellucid.schemas.stored import Job, StoredDataset, StoredModel
from pellucid.storage.store import Store
from tests.live import Redis

SETTINGS = Settings(max_queued_jobs=1)
PARTS = ["features", "layers", "inputs", "columns", "groups", "heads", "output_names"]


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    with Redis(tmp_path) if request.param == "redis" else nullcontext() as redis:
        url = redis and redis.url
        store = Store(
            Settings(data_dir=tmp_path, redis_url=url, dataset_ttl_seconds=0.01, max_queued_jobs=1)
        )
        store.backend.create()
        yield store


def add_job(store, job_id):
    with store.blobs.drafting() as drafts:
        shared = {"id": "u", "name": None, "sha256": ""}
        model = {"sidecars": {}, "metadata": {}, "description": {part: [] for part in PARTS}}
        store.models.add(StoredModel(**shared, **model, file=drafts.write(b"m")))
        store.datasets.add(StoredDataset(**shared, rows=1, columns=[], file=drafts.write(b"d")))
        texts = dict.fromkeys(["kind", "version", "model_sha256", "data_sha256", "request_id"], "")
        uses = {"model_id": "u", "model_name": None, "dataset_id": "u", "instances": None}
        work = {"options": {}, "rows": 1, "seconds": 1, "blocks": 0}
        job = Job(job_id=job_id, description=drafts.write(b"{}"), **texts, **uses, **work)
        return Jobs(store, SETTINGS).add(job)


def test_a_step_has_one_holder_and_a_stale_one_cannot_write(store):
    add_job(store, "a")
    first = Leases(store, SETTINGS).claim()
    assert Leases(store, SETTINGS).claim() is None
    Leases(store, SETTINGS).release(first)
    second = Leases(store, SETTINGS).claim()
    with pytest.raises(StaleError):
        Leases(store, SETTINGS).succeed(first, {})
    assert Leases(store, SETTINGS).succeed(second, {}).status == "succeeded"


def test_a_data_set_expires_only_once_no_job_needs_it(store):
    def after_a_sweep():
        time.sleep(0.05)
        store.sweep(store.backend.now())
        return store.datasets.get("u")

    add_job(store, "a")
    assert after_a_sweep().rows == 1
    Jobs(store, SETTINGS).cancel("a")
    with pytest.raises(NotFoundError):
        after_a_sweep()


def test_a_refused_job_leaves_nothing(store):
    add_job(store, "a")
    with pytest.raises(QueueFullError):
        add_job(store, "b")
    assert (Jobs(store, SETTINGS).page(10, 0)[1], store.backend.count("drafts")) == (1, 0)


def test_a_full_redis_refuses_new_content_but_lets_jobs_end(tmp_path):
    with Redis(tmp_path) as redis:
        store = Store(Settings(redis_url=redis.url))
        add_job(store, "a")
        redis.client.config_set("maxmemory", 1)
        with pytest.raises(StorageFullError):
            add_job(store, "b")
        assert Jobs(store, SETTINGS).cancel("a").status == "cancelled"
        store.models.delete("u")


def add_dataset(store, dataset_id, name=None, size=1):
    with store.blobs.drafting() as drafts:
        file = drafts.write(bytes(size))
        store.datasets.add(
            StoredDataset(id=dataset_id, name=name, sha256="", rows=1, columns=[], file=file)
        )


def test_the_same_content_under_a_second_name_keeps_its_first(store):
    for name in ("ours", "theirs", "moved", "ours"):
        add_dataset(store, "same", name)
    add_dataset(store, "other", "moved")
    assert store.datasets.resolve(["ours", "theirs", "moved"]) == ["same", "same", "other"]
    store.datasets.delete("same")
    assert store.datasets.references() == {"moved": "other"}
    assert store.datasets.names() == ["moved"]


def test_sqlite_leaves_room_to_delete_and_gives_back_what_is_deleted(tmp_path, monkeypatch):
    def used():
        return sum(path.stat().st_size for path in tmp_path.iterdir())

    disk = 32 << 20
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=disk - used()))
    store = Store(Settings(data_dir=tmp_path))
    store.backend.create()
    add_dataset(store, "a", size=disk // 2)
    with pytest.raises(StorageFullError):
        add_dataset(store, "b", size=disk // 2)
    assert used() < disk
    store.datasets.delete("a")
    store.sweep(store.backend.now())
    add_dataset(store, "b", size=disk // 2)
