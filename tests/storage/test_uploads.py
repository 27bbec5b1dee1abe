"""What comes with an upload, over HTTP."""

import json

import numpy as np
import pytest

from tests import nets
from tests.storage.steps import MODEL

ROWS = "age,debt\n30,1\n40,2\n50,4\n"


@pytest.fixture(scope="module")
def service(team):
    return team


def upload(service, query="", **files):
    reply = service.post(f"/models?{query}", files=files)
    assert reply.ok, reply.text
    return reply.json()


def output(service, model, instance):
    reply = service.post("/explain/fcp", json={"model": model["model_id"], "instance": instance})
    return reply.json()["explanations"][0]["output"]


def test_reference_rows_name_the_columns_and_are_part_of_the_id(service):
    bare, named = upload(service, model=MODEL), upload(service, model=MODEL, reference=ROWS)
    other = upload(service, model=MODEL, reference=ROWS + "60,0\n")
    assert (named["features"], named["reference_rows"]) == (["age", "debt"], 3)
    assert len({model["model_id"] for model in (bare, named, other)}) == 3
    assert output(service, named, {"debt": 2, "age": 1}) == output(service, bare, [1, 2])
    assert upload(service, model=MODEL, reference=ROWS)["model_id"] == named["model_id"]
    headless = upload(service, model=MODEL, reference="1,2\n3,4\n")
    assert (headless["features"], headless["metadata"]) == (bare["features"], {})


def test_reference_rows_that_do_not_fit_are_refused(service):
    reply = service.post("/models", files={"model": MODEL, "reference": ROWS + "60,lots\n"})
    assert (reply.status_code, reply.json()["row"]) == (422, 4)
    assert "reference rows" in reply.json()["error"]


def test_a_data_set_under_a_header_of_numbers_gives_reference_rows(service):
    dataset = service.upload_data("402,400\n1,2\n3,\n5,6\n")
    named = json.dumps({"features": ["400", "402"]})
    model = upload(service, f"reference={dataset}", model=MODEL, metadata=named)
    body = {"model": model["model_id"], "instance": [0, 0]}
    own, given = (
        service.post("/explain/shapley", json=body | more).json()
        for more in ({}, {"reference": [[2, 1], [6, 5]]})
    )
    assert (model["reference_rows"], own["explanations"]) == (2, given["explanations"])


def test_a_preprocessor_runs_first_and_both_files_can_be_fetched(service):
    g = nets.Graph()
    preprocessor = g.model(g.Mul(g.input(2), [2.0, 3.0]))
    bare = upload(service, model=MODEL)
    model = upload(service, "name=scaled", model=MODEL, preprocessor=preprocessor)
    np.testing.assert_allclose(output(service, model, [1, 1]), output(service, bare, [2, 3]), 1e-5)
    assert service.get("/models/scaled/file").content == MODEL
    assert service.get("/models/scaled/file?part=preprocessor").content == preprocessor
    assert service.get(f"/models/{bare['model_id']}/file?part=preprocessor").status_code == 404


def test_a_stored_model_and_data_set_give_the_parts_that_an_upload_leaves_out(service):
    first = upload(service, "name=base", model=("work/credit.onnx", nets.mlp([2, 2], seed=5)))
    dataset = service.upload_data(ROWS + "60,lots\n")
    said = json.dumps({"classes": ["no", "yes"]})
    second = upload(service, f"base=base&reference={dataset}", metadata=said)
    assert service.delete(f"/datasets/{dataset}").ok
    third = upload(service, f"base={second['model_id']}", metadata='{"threshold": 0.2}')
    assert (second["heads"][0]["classes"], third["heads"][0]["classes"]) == (["no", "yes"], [0, 1])
    for model in (second, third):
        assert (model["reference_rows"], model["features"]) == (3, ["age", "debt"])
        assert (model["name"], model["label"]) == (None, "credit.onnx")
        assert output(service, model, [1, 2]) == output(service, first, [1, 2])
    assert service.get("/models/base").json()["model_id"] == first["model_id"]


def test_a_title_labels_an_upload_and_its_jobs_and_moves_no_name(service):
    upload(service, "name=titled", model=MODEL)
    service.post("/datasets?name=titled", files={"data": ("march.csv", ROWS + "1,1\n")})
    for path in ("/models/titled", "/datasets/titled"):
        service.request("PATCH", path, json={"title": "Crédit, March"}).raise_for_status()
        assert service.get(path).json()["label"] == "Crédit, March"
    job = service.wait(service.submit("cvt", model="titled", dataset="titled"))
    assert (job["model_label"], job["dataset_name"]) == ("Crédit, March",) * 2
    cleared = service.request("PATCH", "/datasets/titled", json={"title": None}).json()
    assert (cleared["label"], cleared["file_name"]) == ("titled", "march.csv")
    assert service.get("/jobs?kind=cvt&status=succeeded&name=titled").json()["jobs"] == [job]
    assert service.get("/jobs?kind=cvs").status_code == 422


def test_a_second_order_of_headers_is_refused_for_a_model_without_names(service):
    model = upload(service, model=nets.mlp([2, 2], seed=9))["model_id"]
    service.submit("cvt", model=model, dataset=service.upload_data(ROWS))
    swapped = service.upload_data("debt,age\n1,30\n2,40\n")
    reply = service.post("/explain/cvt", json={"model": model, "dataset": swapped})
    assert (reply.status_code, "features" in reply.json()["error"]) == (422, True)


def test_files_are_registered_from_an_allowed_location(service):
    lake = service.settings["allowed_locations"]
    body = {"location": f"{lake}/iris.onnx", "metadata": {"name": "registered"}}
    assert service.post("/models/register", json=body).json()["file_name"] == "iris.onnx"
    body = {"location": f"{lake}/iris.csv", "name": "registered"}
    assert service.post("/datasets/register", json=body).json()["rows"] == 150
    assert service.post("/datasets/register", json={"location": f"{lake}-x/a"}).status_code == 403
