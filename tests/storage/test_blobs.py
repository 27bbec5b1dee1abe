"""Where bytes go, and that they go away."""

import io
import os
import shutil
import time
from types import SimpleNamespace

import pytest

from pellucid.schemas.errors import NotFoundError, StorageFullError, UnavailableError
from pellucid.schemas.settings import Settings
from pellucid.service.operations.core import Core
from pellucid.service.operations.uploads import TableFile
from pellucid.storage.blobs import adopt
from pellucid.storage.buckets import bucket_at
from tests.live import free_port
from tests.storage.steps import add_data, add_model, finish, stock, stored_bytes, submit, sweep


def chunks(core):
    """How many there are, wherever they are."""
    settings = core.settings
    if settings.blob_url:
        return len(bucket_at(settings.blob_url).names(""))
    if settings.redis_url:
        return len(core.store.shared._client.keys("pellucid:*blob:*"))
    return len(list(settings.data_dir.glob("blobs/*")))


@pytest.mark.parametrize("size", [0, 1, (9 << 20) + 1])
def test_a_blob_is_read_back_whole_and_a_draft_leaves_nothing(core, size):
    data, blobs = os.urandom(size), core.store.blobs
    with blobs.drafting() as drafts:
        streamed, sink = drafts.open()
        with sink:
            sink.writelines([data[:5], data[5:]])
        for blob in (streamed, drafts.write(data), drafts.write(data, close_by=True)):
            assert (blob.size, blobs.read(blob) == data) == (size, True)
        assert chunks(core)
    assert (chunks(core), stored_bytes(core)) == (0, 0)


def test_the_draft_of_a_writer_that_died_is_swept_and_can_no_longer_be_adopted(core):
    store = core.store
    with pytest.raises(UnavailableError), store.blobs.drafting() as drafts:  # noqa: PT012
        blob = drafts.write(b"left behind")
        raise UnavailableError("Storage went away.")
    sweep(core)
    assert chunks(core) == 1
    store.blobs.sweep(store.backend.now() + 7200)
    assert chunks(core) == 0
    with pytest.raises(UnavailableError):
        store.backend.transact(lambda transaction: adopt(transaction, blob))


def test_a_data_set_expires_only_once_no_job_needs_it(make_core):
    core = make_core(dataset_ttl_seconds=0.01, job_ttl_seconds=0.01)
    stock(core)
    job = submit(core)
    time.sleep(0.02)
    sweep(core)
    assert core.store.datasets.get("d").rows == 8
    core.jobs.cancel(job.job_id)
    time.sleep(0.02)
    sweep(core)
    with pytest.raises(NotFoundError):
        core.store.datasets.get("d")
    assert chunks(core) == 1  # the model's


def test_with_object_storage_redis_keeps_only_records_and_small_results(redis, s3):
    core = Core(Settings(redis_url=redis.url, blob_url=f"{s3.url}/apart"))
    uploads = stock(core)
    job = finish(core, submit(core, "importance"))
    outside = [*(upload.file for upload in uploads), job.outputs["rows"]]
    sweep(core)
    assert s3.names("apart") == sorted(f"apart/{blob.blob_id}.0" for blob in outside)
    assert len(redis.client.keys("pellucid:blob:*")) == 2  # the result and its description


def test_while_object_storage_is_away_uploads_are_refused_and_deletions_wait(
    s3, tmp_path, monkeypatch
):
    settings = Settings(data_dir=tmp_path, blob_url=f"{s3.url}/away")
    (core := Core(settings)).prepare()
    add_data(core, "d")
    with monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
        cut_off = Core(settings)
        with pytest.raises(UnavailableError, match="Object storage"):
            add_data(cut_off, seed=1)
        cut_off.store.datasets.delete("d")
    assert (core.store.datasets.page(10, 0)[1], chunks(core)) == (0, 1)
    sweep(core)
    assert chunks(core) == 0


def test_what_was_stored_before_a_blob_url_was_set_is_still_read_and_deleted(tmp_path):
    before = Core(Settings(data_dir=tmp_path))
    before.prepare()
    stock(before)
    core = Core(Settings(data_dir=tmp_path, blob_url=(tmp_path / "other").as_uri()))
    job = finish(core, submit(core, "importance"))
    with pytest.raises(UnavailableError, match="PELLUCID_BLOB_URL"):
        before.store.blobs.read(job.outputs["rows"])
    core.store.datasets.delete("d")
    assert chunks(before) == 1


def test_what_is_deleted_is_in_no_file_of_the_data_folder(tmp_path):
    def traces():
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        return [path.name for path in files if b"Zyxwv" in path.read_bytes()]

    core = Core(Settings(data_dir=tmp_path))
    core.prepare()
    add_model(core, name="m", features=["a", "b"], favourable=1)
    lines = ["a,b,Zyxwv", *(f"{n % 7},{n % 5},Zyxwv{n % 2}" for n in range(200))]
    core.uploads.add_dataset(TableFile(io.BytesIO("\n".join(lines).encode())), name="d")
    job = finish(core, submit(core, "fairness", protected="Zyxwv"))
    assert len(traces()) > 1
    core.jobs.delete(job.job_id)
    core.store.datasets.delete("d")
    assert traces() == []


def test_the_data_folder_keeps_room_to_delete_and_gives_back_what_is_deleted(tmp_path, monkeypatch):
    def used():
        return sum(path.stat().st_size for path in tmp_path.rglob("*"))

    core = Core(Settings(data_dir=tmp_path))
    core.prepare()
    add_data(core, "a", rows=20_000)
    disk = used() + (8 << 20) - 1
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=disk - used()))
    with pytest.raises(StorageFullError):
        add_data(core, "b", seed=1)
    core.store.datasets.delete("a")
    assert add_data(core, "b", seed=1).rows == 8
