"""Each limit refuses by name, and a hostile file costs the service nothing."""

import gzip
import io
import json
import pickle

import numpy as np
import onnx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pellucid.errors import LimitError
from pellucid.model.metadata import Metadata
from pellucid.schemas.settings import Settings, variable
from pellucid.service.operations.sandbox import check_model
from tests import nets
from tests.live import Service, npy

LIMITS = {
    "max_json_bytes": 200_000,
    "max_json_depth": 8,
    "max_model_bytes": 300_000,
    "max_graph_nodes": 20,
    "max_trial_bytes": 1 << 30,
    "max_dataset_bytes": 400_000,
    "max_fcp_work": 1_000_000,
    "max_reply_numbers": 1000,
    "max_job_activations": 50_000,
    "max_job_seconds": 1000,
    "max_top_k": 30,
    "max_queued_jobs": 2,
    "max_block_seconds": 3,
}
ROW = [1, 2, 3, 4]
GZIP = {"Content-Encoding": "gzip"}
BOMB = gzip.compress(b"0,0\n" * 10_000_000)


def as_parquet(table):
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


def on_rows(count, model="m", **options):
    return {"json": {"model": model, "instances": [ROW] * count, **options}}


PAST = [
    ("max_json_bytes", "/explain/fcp", {"data": b" " * 200_001}),
    ("max_json_bytes", "/explain/fcp", {"data": iter([b" " * 200_001])}),
    ("max_json_bytes", "/explain/fcp", {"data": BOMB, "headers": GZIP}),
    ("max_json_bytes", "/explain/cvt", {"data": BOMB, "headers": GZIP}),
    ("max_json_depth", "/explain/fcp", {"data": "[" * 100_000}),
    ("max_model_bytes", "/models", {"data": bytes(300_001)}),
    ("max_model_bytes", "/models", {"data": BOMB, "headers": GZIP}),
    ("max_model_bytes", "/models", {"files": {"model": b"m", "external_data": bytes(300_001)}}),
    ("max_graph_nodes", "/models", {"data": nets.mlp([2] * 12)}),
    ("max_dataset_bytes", "/datasets", {"data": b"1\n" * 200_001}),
    ("max_dataset_bytes", "/datasets", {"data": b"1\n" * 20_000_000}),
    ("max_dataset_bytes", "/datasets", {"data": BOMB, "headers": GZIP}),
    ("max_dataset_bytes", "/datasets", {"files": {"data": ("rows.csv.gz", BOMB)}}),
    ("max_dataset_bytes", "/datasets", {"data": as_parquet(pa.table({"a": np.ones(10**6)}))}),
    ("max_fcp_work", "/explain/fcp", on_rows(10, "wide")),
    ("max_reply_numbers", "/explain/fcp", on_rows(200)),
    ("max_job_activations", "/explain/cvt", on_rows(6000)),
    ("max_job_seconds", "/explain/toy", on_rows(1, pause=1001)),
    ("max_top_k", "/explain/cvt", on_rows(2, top_k=31)),
]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("limits"), module="tests.faulty", **LIMITS) as service:
        service.upload(nets.mlp([4, 3, 2]), name="m")
        service.upload(nets.mlp([4, 200, 200, 2]), name="wide")
        yield service


def assert_names(reply, setting, status=413):
    body = reply.json()
    assert (reply.status_code, body.get("setting")) == (status, variable(setting)), body
    assert body["limit"] == LIMITS[setting]
    assert variable(setting) in body["error"]


@pytest.mark.parametrize(("setting", "path", "sent"), PAST, ids=[case[0] for case in PAST])
def test_a_request_past_a_limit_is_refused_by_name(service, setting, path, sent):
    assert_names(service.post(path, **sent), setting)


def test_too_much_synchronous_work_is_pointed_to_a_job(service):
    assert "/explain/batch" in service.post("/explain/fcp", **on_rows(200)).json()["error"]


def test_a_gzipped_body_at_the_limit_is_served(service):
    body = json.dumps(on_rows(1)["json"]).ljust(LIMITS["max_json_bytes"]).encode()
    assert service.post("/explain/fcp", data=gzip.compress(body), headers=GZIP).ok


def test_a_full_queue_gives_429_until_its_overlong_jobs_have_failed(service):
    jobs = [service.submit("toy", **on_rows(1, pause=600)["json"]) for _ in range(2)]
    refused = service.post("/explain/toy", **on_rows(1))
    assert_names(refused, "max_queued_jobs", 429)
    assert refused.headers["Retry-After"] == "5"
    assert all(variable("max_block_seconds") in service.wait(job)["error"] for job in jobs)
    assert service.post("/explain/toy", **on_rows(1)).status_code == 202


class Trap:
    """Makes a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


def test_nothing_is_unpickled(service, tmp_path):
    trap = Trap(tmp_path / "sprung")
    for path in ("/models", "/datasets"):
        for data in (pickle.dumps(trap), npy(np.array([trap]), allow_pickle=True)):
            assert service.post(path, data=data).status_code == 422
    assert not list(tmp_path.iterdir())


def test_external_data_is_never_read_from_the_working_directory(service):
    g = nets.Graph()
    model = onnx.load_from_string(g.model(g.dense(g.input(64), 64, 64)))
    path = service.folder / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="weights.bin")
    refused = service.post("/models", data=path.read_bytes())
    assert refused.status_code == 422
    assert "weights.bin" in refused.json()["error"]


def test_an_operator_that_is_not_allowed_is_named(service):
    g = nets.Graph()
    refused = service.post("/models", data=g.model(g.RandomNormalLike(g.dense(g.input(4), 4, 2))))
    assert (refused.status_code, refused.json()["op_type"]) == (422, "RandomNormalLike")


def with_constants(count, values):
    """A model of a few hundred bytes that asks for `count` constants of this many values."""
    g = nets.Graph()
    x = g.dense(g.input(4), 4, 2)
    for _ in range(count):
        x = g.Add(x, g.ReduceSum(g.ConstantOfShape([values])))
    return g.model(x)


@pytest.mark.parametrize(("count", "values"), [(1, 2**31), (1, 2**40), (5, 2**27)])
def test_a_model_that_asks_for_too_much_memory_is_refused(service, count, values):
    refused = service.post("/models", data=with_constants(count, values))
    assert refused.status_code == 422
    assert "memory" in refused.json()["error"]
    assert service.post("/explain/fcp", **on_rows(1)).ok


def test_a_model_that_takes_too_long_is_refused_and_the_next_is_read():
    model = nets.mlp([8] * 500)
    with pytest.raises(LimitError, match=variable("max_trial_seconds")):
        check_model(model, {}, Metadata(), Settings(max_trial_seconds=0.01))
    assert check_model(nets.mlp([4, 2]), {}, Metadata(), Settings()).description.features
