"""The routes behind the page, as an API client sees them."""

import io
from hashlib import sha256

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests import nets
from tests.live import Service

ROWS = b"b;label;a\n1,5;x;2\n3,25;y;4\n5;;6\n"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    settings = {"api_keys": "both", "manage_keys": "manager", "max_drawn_bytes": 100_000}
    with Service(tmp_path_factory.mktemp("service"), api_processes=1, **settings) as running:
        yield running


@pytest.fixture(scope="module")
def model(service):
    return service.upload(nets.mlp([2, 3, 2]), features=["a", "b"])


@pytest.mark.parametrize("accept", [None, "*/*", "application/json, text/html;q=0.5", "text/plain"])
def test_the_root_is_alive_for_clients(service, accept):
    reply = service.get("/", headers={"Accept": accept, "Authorization": None})
    assert (reply.text, reply.headers["Content-Type"]) == ('{"status":"alive"}', "application/json")


def test_a_browser_gets_the_page_without_a_key(service):
    reply = service.get("/", headers={"Accept": "text/html,*/*;q=0.8", "Authorization": None})
    assert reply.url == f"{service.url}/ui"
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    assert "unsafe" not in reply.headers["Content-Security-Policy"]
    assert service.get("/ui/nothing.js").json()["code"] == "not_found"


def test_a_report_outlives_its_model_and_data(service):
    onnx, table = nets.mlp([2, 4, 2]), b"1,2\n3,1\n2,5\n"
    model, dataset = service.upload(onnx), service.upload_data(table)
    job = service.wait(service.submit("cvt", model=model, dataset=dataset))["job_id"]
    before = service.get(f"/jobs/{job}/report")
    assert service.delete(f"/models/{model}").ok
    assert service.delete(f"/datasets/{dataset}").ok

    after = service.get(f"/jobs/{job}/report")
    assert (after.text, after.headers["Content-Type"]) == (before.text, "text/html; charset=utf-8")
    assert sha256(onnx).hexdigest() in after.text
    assert sha256(table).hexdigest() in after.text
    listed = service.get(f"/jobs/{job}/figures").json()["figures"]
    assert len(listed) == after.text.count("<svg")
    for figure in listed:
        assert service.get(f"/jobs/{job}/figures/{figure['name']}").text in after.text
    assert service.get(f"/jobs/{job}/figures/paths?format=png").content.startswith(b"\x89PNG")
    assert service.get(f"/jobs/{job}/figures/pie").json()["code"] == "figure_not_found"


def test_a_result_too_large_to_draw_names_the_limit(service):
    model = service.upload(nets.mlp([2, 100, 100, 2], "Tanh"))
    rows = np.random.default_rng(0).normal(size=(20, 2)).tolist()
    job = service.wait(service.submit("cvt", model=model, instances=rows))["job_id"]
    reply = service.get(f"/jobs/{job}/report")
    assert (reply.status_code, reply.json()["setting"]) == (413, "PELLUCID_MAX_DRAWN_BYTES")


def test_fcp_figures_refuse_what_does_not_fit(service, model):
    def error(figure, **body):
        reply = service.post(f"/explain/fcp/figures/{figure}", json={"model": model, **body})
        assert reply.status_code == 422
        return reply.json()["error"]

    assert "takes 2" in error("outputs", instance=[1])
    assert "0 to 2" in error("neuron", instance=[1, 2], neuron={"layer": "hidden_1", "index": 3})
    assert "'network'" in error("pie", instance=[1, 2])


def test_rows_are_read_as_the_model_takes_them(service, model):
    path = f"/datasets/{service.upload_data(ROWS)}/instances"
    page = service.get(path, params={"model": model, "offset": 1}).json()
    assert (page["instances"], page["unused"]) == ([[4, 3.25], [6, 5]], [["y"], [""]])
    assert (page["total"], page["next_offset"], page["unused_columns"]) == (3, None, ["label"])
    assert service.get(path, params={"model": model, "offset": 9}).json()["instances"] == []
    manager = {"Authorization": "Bearer manager"}
    assert service.get(path, params={"model": model}, headers=manager).status_code == 403


def test_rows_are_found_deep_in_a_large_table(service, model):
    numbers, file = np.arange(300_000.0), io.BytesIO()
    pq.write_table(pa.table({"a": numbers, "b": -numbers}), file)
    path = f"/datasets/{service.upload_data(file.getvalue())}/instances"
    page = service.get(path, params={"model": model, "offset": 250_000, "limit": 1}).json()
    assert (page["instances"], page["next_offset"]) == ([[250_000, -250_000]], 250_001)


def test_an_origin_labels_instances_and_changes_no_number(service):
    unnamed, dataset = service.upload(nets.mlp([2, 3, 2])), service.upload_data(ROWS)
    origin = {"dataset": dataset, "row": 900, "header": ["age", "debt"]}
    for method, more in (("fcp", {}), ("shapley", {"reference": [[0, 0], [1, 3]]})):

        def ask(instances, method=method, more=more, **body):
            body |= {"model": unnamed, "instances": instances, **more}
            return service.post(f"/explain/{method}", json=body).json()

        plain, placed = ask([[1, 2]]), ask([[1, 2]], origin=origin)
        assert (plain["columns"], placed["columns"]) == (["x0", "x1"], ["age", "debt"])
        numbers = "compositions" if method == "fcp" else "contributions"
        assert placed["explanations"][0][numbers] == plain["explanations"][0][numbers]
        assert ask([[1, 2], [1, "many"]], origin=origin)["row"] == 901
        twice = origin | {"header": ["age", "age"]}
        assert "2 different names" in ask([[1, 2]], origin=twice)["error"]
