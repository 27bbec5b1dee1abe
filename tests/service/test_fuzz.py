"""Generated requests and mutated files get answers or clean refusals.

`make fuzz FUZZ_SEED=1 FUZZ_SCALE=10` is another and a longer search.
"""

import gzip
import io
import json
import os
import random
import subprocess
import sys
from contextlib import suppress

import numpy as np
import onnx
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import pellucid
from pellucid.errors import PellucidError
from pellucid.model.metadata import Metadata
from pellucid.reader import read_network
from pellucid.schemas.settings import Settings
from pellucid.service.operations.sandbox import check_model
from tests.live import CORPUS, ROOT, Service, npy

pytestmark = pytest.mark.long

DEMO = ROOT / "pellucid" / "demo"
SEED, SCALE = os.environ.get("FUZZ_SEED", "0"), int(os.environ.get("FUZZ_SCALE", 1))
CASES = [path.parent for path in sorted(CORPUS.glob("*/model.onnx")) if "refuse" not in str(path)]
AUDITS = {
    "fairness": {"protected": ["species"], "favourable": "setosa"},
    "faithfulness": {},
    "importance": {},
    "cvt": {},
}


def damaged(data, chance):
    """Bytes with some changed, dropped, repeated or cut off."""
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at, byte = chance.randrange(len(data) or 1), chance.randbytes(1)
        size, new = chance.choice(
            [(1, byte)] * 6 + [(1, b""), (0, byte), (0, data[at : at + 9]), (len(data), b"")]
        )
        data[at : at + size] = new
    return bytes(data)


def rewired(data, chance):
    """A model that still parses, with one change to its graph."""
    model = onnx.load_from_string(data)
    nodes, tensors = model.graph.node, model.graph.initializer
    node, other = chance.choice(nodes), chance.choice(nodes)
    odd = chance.choice([-2, -1, 0, 1, 2, 7, 1 << 40])
    match chance.randrange(6):
        case 0 if node.input:
            names = [*other.input, *other.output, ""]
            node.input[chance.randrange(len(node.input))] = chance.choice(names)
        case 1 if node.attribute:
            attribute = chance.choice(node.attribute)
            for values in (attribute.ints, attribute.floats, attribute.strings):
                del values[-1:]
            if attribute.type == attribute.INT:
                attribute.i = odd
        case 2 if tensors:
            chance.choice(tensors).dims.reverse()
        case 3 if dimensions := chance.choice(model.graph.input).type.tensor_type.shape.dim:
            chance.choice(dimensions).dim_value = odd
        case 4:
            nodes.remove(node)
        case _:
            node.op_type, node.domain = other.op_type, other.domain
    return model.SerializeToString()


def table_files():
    text = (DEMO / "iris.csv").read_bytes()
    table = csv.read_csv(io.BytesIO(text)).slice(0, 12)
    pq.write_table(table, parquet := io.BytesIO())
    records = table.to_pylist()
    return {
        "csv": text[:400],
        "semicolons": text[:400].replace(b",", b";").replace(b".", b","),
        "gzip": gzip.compress(text, mtime=0),
        "parquet": parquet.getvalue(),
        "json": json.dumps(records).encode(),
        "lines": "\n".join(map(json.dumps, records)).encode(),
        "npy": npy(np.array(table.columns[:4]).T),
    }


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_mutated_models(case):
    """As the service takes them: what passes the sandbox is read again, and then explained."""
    chance, original = random.Random(SEED + case.name), (case / "model.onnx").read_bytes()
    sidecars = {path.name: path.read_bytes() for path in case.glob("*.data")}
    rows = json.loads((case / "case.json").read_text())["instances"]
    for mutate in [damaged, rewired, rewired] * 3 * SCALE:
        model = mutate(original, chance)
        try:
            check_model(model, sidecars, Metadata(), Settings())
        except PellucidError as refusal:
            assert refusal.code != "model_crashed", refusal  # noqa: PT017
            continue
        network = read_network(model, sidecars, Metadata(), verify=False)
        with suppress(pellucid.DataError):
            assert np.isfinite(pellucid.fcp(network, rows).compositions).all()
            assert np.isfinite(pellucid.cvt(network, rows).feature_importance).all()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    preloads = {"preload_models": DEMO / "iris.onnx", "preload_datasets": DEMO / "iris.csv"}
    with Service(tmp_path_factory.mktemp("fuzz"), max_job_seconds=2, **preloads) as service:
        yield service


def test_mutated_uploads(service):
    chance = random.Random(SEED)
    files = [("/datasets", data) for data in table_files().values()]
    for path, data in [*files, ("/models", (DEMO / "iris.onnx").read_bytes())] * 5 * SCALE:
        reply = service.post(path, data=damaged(data, chance))
        assert reply.status_code in (200, 201, 413, 422), service.events("request crashed")
        if dataset := reply.json().get("dataset_id"):
            rows = service.get(f"/datasets/{dataset}/instances?model=iris")
            assert rows.status_code in (200, 422), service.events("request crashed")


def test_replies_keep_to_the_openapi_document(service):
    jobs = [service.submit(kind, model="iris", dataset="iris", **AUDITS[kind]) for kind in AUDITS]
    assert all(map(service.result, jobs))
    targets = {
        "SCHEMATHESIS_HOOKS": "tests.service.real_targets",
        "FINISHED_JOBS": " ".join(jobs),
        "DATASET_ID": service.get("/datasets/iris").json()["dataset_id"],
        "INPUT_NAME": service.get("/v2/models/iris").json()["inputs"][0]["name"],
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"]
    checks = ["status_code_conformance", "content_type_conformance", "response_schema_conformance"]
    command += ["--checks", ",".join(["not_a_server_error", *checks]), "--seed", SEED]
    command += ["--phases", "examples,fuzzing", "--max-examples", str(8 * SCALE)]
    command += ["--suppress-health-check", "all"]
    environment = service.environment | targets
    run = subprocess.run(command, cwd=service.folder, env=environment, capture_output=True)
    assert run.returncode == 0, (run.stdout + run.stderr).decode()

    for route in ("/jobs/<job_id>/report", "/datasets/<dataset>", "/models/<model>"):
        assert service.metric(
            f'pellucid_requests_total{{method="GET",route="{route}",status="200"}}'
        )
    assert service.get("/jobs").json()["total"] > 2 * len(jobs)
    for job in service.get("/jobs?limit=1000").json()["jobs"]:
        assert service.wait(job["job_id"])["error_code"] not in ("internal_error", "worker_lost")
