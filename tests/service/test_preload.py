"""Models and data sets that are stored at start-up."""

import shutil

import pytest

from pellucid.errors import OptionError
from pellucid.schemas.settings import Settings
from pellucid.service.operations.core import Core
from pellucid.service.operations.model_folders import models_in
from pellucid.service.operations.preload import models_to_preload, preload
from tests import nets
from tests.live import CORPUS, Service


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def preloaded(folder, **settings):
    """What a start does, without the processes."""
    core = Core(Settings(data_dir=folder, **settings))
    core.prepare()
    preload(core)
    return core


def names(catalog):
    return sorted(each.name for each in catalog.page(100, 0)[0])


def test_folders_are_stored_under_their_names_and_only_once(tmp_path, redis_url):
    model = nets.mlp([2, 3, 2])
    files = {"my churn.onnx": model, "my churn.json": b'{"features": ["age", "income"]}'}
    models = write(
        tmp_path / "models", {**files, "triton/1/model.onnx": model, "..data/x.onnx": b""}
    )
    shutil.copytree(CORPUS / "torch_default", models / "external")
    data = write(tmp_path / "tables", {"people.csv": b"income,age\n1,2\n3,5\n", ".DS_Store": b""})
    settings = {
        "preload_models": str(models),
        "preload_datasets": str(data),
        "redis_url": redis_url,
    }
    for _ in range(2):
        store = preloaded(tmp_path, **settings).store
        assert names(store.models) == ["external", "my-churn", "triton"]
        assert names(store.datasets) == ["people"]
        assert list(store.models.get("my-churn").description.features) == ["age", "income"]
        assert store.datasets.get("people").expires_at is None


def test_a_triton_repository_serves_what_triton_would(tmp_path):
    old, new, forest = nets.mlp([2, 2]), nets.mlp([2, 3, 2]), CORPUS / "refuse_forest/model.onnx"
    files = {"credit/9/model.onnx": old, "credit/10/model.onnx": new}
    files |= {"credit/reference.csv": b"1,2\n3,5\n", "forest/1/model.onnx": forest.read_bytes()}
    models = write(tmp_path / "models", files | {"other/1/model.pt": b""})
    shutil.copytree(CORPUS / "torch_default", models / "large/1/model.onnx")
    with Service(tmp_path, "api", preload_models=models) as service:
        assert sorted(service.get("/v1/models").json()["models"]) == ["credit", "large"]
        assert service.get("/models/credit/file").content == new
        assert service.events("model skipped", name="forest")
        body = {"instances": [[1, 1]], "parameters": {"method": "shapley"}}
        assert service.post("/v1/models/credit:explain", json=body).json()["reference_rows"] == 2

    write(models, {"credit/11/model.onnx": forest.read_bytes()})  # or version 10 would answer
    with pytest.raises(OptionError, match=r"Cannot preload .*credit/11"):
        preloaded(tmp_path / "data", preload_models=str(models))


@pytest.mark.parametrize(
    ("config", "served"),
    [
        (b"", ["2/model.onnx"]),
        (b"version_policy: { specific: { versions: [1] }}", ["1/model.onnx"]),
        (b"# version_policy: { specific: { versions: [1] }}", ["2/model.onnx"]),
        (b'default_model_filename: "net.onnx"', ["2/net.onnx"]),
    ],
)
def test_tritons_configuration_chooses_the_file(tmp_path, config, served):
    files = dict.fromkeys(["m/1/model.onnx", "m/2/model.onnx", "m/2/net.onnx"], b"")
    found = list(models_in(write(tmp_path, files | {"m/config.pbtxt": config})))
    assert [(one.name, one.file) for one in found] == [("m", tmp_path / "m" / f) for f in served]


def test_a_models_companions_are_found_and_are_no_models(tmp_path):
    own = {"metadata": "a.json", "preprocessor": "a.preprocessor.onnx"}
    own["reference"] = "a.reference.csv.gz"
    write(tmp_path, dict.fromkeys(["a.onnx", "b.onnx", *own.values()], b""))
    a, b = models_in(tmp_path)
    assert ({role: file.name for role, file in a.companions.items()}, b.companions) == (own, {})


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([], "preprocessor.onnx"),
        (["credit.preprocessor.onnx"], "credit.preprocessor.onnx"),
        (["model.onnx"], None),
    ],
)
def test_a_preprocessor_beside_a_model_of_another_name_is_not_lost(tmp_path, others, expected):
    write(tmp_path, dict.fromkeys(["credit.onnx", "preprocessor.onnx", *others], b""))
    found = next(models_in(tmp_path)).companions.get("preprocessor")
    assert found == (expected and tmp_path / expected)


def test_a_name_never_stands_for_one_of_two_data_files(tmp_path):
    files = {"2025/loans.csv": b"a,b\n1,2\n", "2026/loans.csv": b"a,b\n3,4\n"}
    with pytest.raises(OptionError, match="both be named 'loans'"):
        preloaded(tmp_path, preload_datasets=[write(tmp_path / "tables", files)])


def test_a_broken_model_stops_the_start_and_is_named(tmp_path):
    models = write(tmp_path / "models", {"broken.onnx": b"not a model"})
    with pytest.raises(RuntimeError, match=r"Cannot preload .*broken\.onnx"):
        Service(tmp_path, "api", fresh=True, preload_models=models).start()


@pytest.mark.parametrize(
    ("files", "cause"),
    [({}, "nothing to preload"), ({"a.onnx": b"", "a/model.onnx": b""}, "both be named 'a'")],
)
def test_an_empty_or_ambiguous_folder_is_refused(tmp_path, files, cause):
    with pytest.raises(OptionError, match=cause):
        models_to_preload(Settings(preload_models=[write(tmp_path, files)]))
