"""Generated requests and mutated files get answers or clean refusals."""

import random
import subprocess
import sys

import pytest

from tests.live import CORPUS, ROOT, Service

DEMO = ROOT / "pellucid" / "demo"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    preloads = {"preload_models": DEMO / "iris.onnx", "preload_datasets": DEMO / "iris.csv"}
    with Service(tmp_path_factory.mktemp("fuzz"), **preloads) as service:
        yield service


@pytest.mark.parametrize(
    ("path", "file", "count"),
    [
        ("/models", CORPUS / "sklearn_columns_onehot" / "model.onnx", 6),
        ("/datasets", DEMO / "iris.csv", 60),
    ],
)
def test_mutated_files(service, path, file, count):
    chance = random.Random(0)
    for _ in range(count):
        data = bytearray(file.read_bytes())
        for _ in range(chance.randint(1, 4)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        reply = service.post(path, data=bytes(data))
        assert reply.status_code in (200, 201, 413, 422), service.events("request crashed")
        assert reply.json().get("code") != "model_crashed", reply.text


def test_replies_keep_to_the_openapi_document(service):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"]
    command += ["--checks", "not_a_server_error,response_schema_conformance"]
    command += ["--phases", "examples,fuzzing", "--max-examples", "5", "--seed", "0"]
    command += ["--suppress-health-check", "all"]
    run = subprocess.run(command, cwd=service.folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
