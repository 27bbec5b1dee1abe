"""Registering and preloading from a folder and from object storage."""

import io
import tempfile

import numpy as np
import onnx
import pytest

from pellucid.errors import LimitError
from pellucid.schemas.errors import ForbiddenError, NotFoundError
from pellucid.schemas.requests import DatasetLocation, ModelLocation
from pellucid.schemas.settings import Settings
from pellucid.service.operations.core import Core
from pellucid.service.operations.preload import preload
from pellucid.service.operations.uploads import TableFile
from tests.live import npy
from tests.storage.steps import MODEL, add_data, table


@pytest.fixture
def folder(tmp_path):
    lake = tmp_path / "lake"
    for name in ("open/rows.csv", "open-not/rows.csv", "closed/rows.csv"):
        (lake / name).parent.mkdir(parents=True)
        (lake / name).write_bytes(table().stream.read())
    (model := lake / "open" / "credit").mkdir()
    outside = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(onnx.load_model_from_string(MODEL), model / "model.onnx", **outside)
    (model / "metadata.json").write_text('{"classes": ["no", "yes"]}')
    return lake


@pytest.fixture(params=["file", "s3"])
def lake(request, folder):
    if request.param == "file":
        return folder.as_uri()
    s3 = request.getfixturevalue("s3")
    for path in filter(type(folder).is_file, folder.rglob("*")):
        s3.client.put(f"shared/{path.relative_to(folder)}", path.read_bytes())
    return f"{s3.url}/shared"


def core_with(tmp_path, **settings):
    settings = Settings(data_dir=tmp_path / "data", **settings)
    settings.make_data_dir()
    (core := Core(settings)).prepare()
    return core


def register(core, location):
    return core.locations.add_dataset(DatasetLocation(location=location), None)[0]


def test_files_under_an_allowed_prefix_are_taken_as_uploads_are(lake, tmp_path):
    core = core_with(tmp_path, allowed_locations=[f"{lake}/open"])
    dataset = register(core, f"{lake}/open/rows.csv")
    assert (dataset.id, dataset.file_name) == (add_data(core).id, "rows.csv")
    asked = ModelLocation(
        location=f"{lake}/open/credit/model.onnx", reference=f"{lake}/open/rows.csv"
    )
    model, _ = core.locations.add_model(asked, None)
    assert (list(model.sidecars), model.description.features) == (["weights"], ["a", "b"])
    with pytest.raises(NotFoundError):
        register(core, f"{lake}/open/absent.csv")
    with pytest.raises(NotFoundError):
        register(core, f"{lake}/open/%2e%2e/closed/rows.csv")


def test_nothing_else_is(lake, tmp_path):
    with pytest.raises(ForbiddenError):
        register(core_with(tmp_path), f"{lake}/open/rows.csv")
    core = core_with(tmp_path, allowed_locations=[f"{lake}/open"])
    for path in (
        "closed/rows.csv",
        "open-not/rows.csv",
        "open/../closed/rows.csv",
        "open//x",
        "open",
    ):
        with pytest.raises(ForbiddenError, match="PELLUCID_ALLOWED_LOCATIONS"):
            register(core, f"{lake}/{path}")


def test_a_link_out_of_the_prefix_and_the_services_own_storage_are_not_read(folder, tmp_path):
    (folder / "open" / "link.csv").symlink_to(folder / "closed" / "rows.csv")
    core = core_with(tmp_path, allowed_locations=[(folder / "open").as_uri()])
    with pytest.raises(NotFoundError):
        register(core, (folder / "open").as_uri() + "/link.csv")
    core = core_with(tmp_path, allowed_locations=[tmp_path.as_uri()])
    blob = add_data(core.for_team("other")).file
    with pytest.raises(ForbiddenError):
        register(core, f"{tmp_path.as_uri()}/data/blobs/{blob.blob_id}.0")


def test_a_file_past_the_limit_is_refused(lake, tmp_path):
    core = core_with(tmp_path, allowed_locations=[lake], max_dataset_bytes=20)
    with pytest.raises(LimitError, match="PELLUCID_MAX_DATASET_BYTES"):
        register(core, f"{lake}/open/rows.csv")


@pytest.mark.parametrize("models", ["open", "open/credit/model.onnx"])
def test_preloading_reads_locations(lake, tmp_path, monkeypatch, models):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    sources = {"preload_models": f"{lake}/{models}", "preload_datasets": f"{lake}/closed/rows.csv"}
    preload(core := core_with(tmp_path, **sources))
    assert core.model("credit").network.heads[0].classes == ("no", "yes")
    assert core.store.datasets.get("rows").expires_at is None


@pytest.mark.parametrize(
    "content", [b"a,b,c\n1,2,3", b'[{"a": 1}, {"b": 2, "c": 3}]', b"[[1, 2, 3]]", npy(np.eye(3))]
)
def test_a_table_past_the_limit_on_columns_is_refused(tmp_path, content):
    file = TableFile(io.BytesIO(content))
    with pytest.raises(LimitError, match=r"3 columns.*PELLUCID_MAX_DATASET_COLUMNS"):
        core_with(tmp_path, max_dataset_columns=2).uploads.add_dataset(file)
    file.stream.seek(0)
    assert len(core_with(tmp_path, max_dataset_columns=3).uploads.add_dataset(file)[0].columns) == 3
