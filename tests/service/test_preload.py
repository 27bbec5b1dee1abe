"""Models and data sets that are stored at start-up."""

import shutil

import pytest

from pellucid.errors import OptionError
from pellucid.schemas.settings import Settings
from pellucid.service.operations.preload import models_to_preload
from tests import nets
from tests.live import CORPUS, Service


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def names(service, what):
    return sorted(each["name"] for each in service.get(f"/{what}").json()[what])


def test_folders_are_stored_under_their_names_and_only_once(tmp_path, redis_url):
    model = nets.mlp([2, 3, 2])
    files = {"my churn.onnx": model, "my churn.json": b'{"features": ["age", "income"]}'}
    models = write(
        tmp_path / "models", {**files, "triton/1/model.onnx": model, "..data/x.onnx": b""}
    )
    shutil.copytree(CORPUS / "torch_default", models / "external")
    data = write(tmp_path / "tables", {"people.csv": b"income,age\n1,2\n3,5\n", ".DS_Store": b""})
    settings = {"preload_models": models, "preload_datasets": data, "redis_url": redis_url}
    for _ in range(2):
        with Service(tmp_path, "api", **settings) as service:
            assert names(service, "models") == ["external", "my-churn", "triton"]
            assert names(service, "datasets") == ["people"]
            assert service.get("/models/my-churn").json()["features"] == ["age", "income"]
            assert service.get("/datasets/people").json()["expires_at"] is None


def test_a_broken_model_stops_the_start_and_is_named(tmp_path):
    models = write(tmp_path / "models", {"broken.onnx": b"not a model"})
    with pytest.raises(RuntimeError, match=r"Cannot preload .*broken\.onnx"):
        Service(tmp_path, "api", preload_models=models).start()


@pytest.mark.parametrize(
    ("files", "cause"),
    [({}, "nothing to preload"), ({"a.onnx": b"", "a/model.onnx": b""}, "both be named 'a'")],
)
def test_an_empty_or_ambiguous_folder_is_refused(tmp_path, files, cause):
    with pytest.raises(OptionError, match=cause):
        models_to_preload(Settings(preload_models=[write(tmp_path, files)]))
