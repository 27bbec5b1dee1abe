"""Data sets over HTTP: a preview and a job read them alike, and in flat memory."""

from pathlib import Path

import numpy as np
import pytest

from tests import nets
from tests.live import Service
from tests.tables.memory import added_mib, write_zeros
from tests.tables.saving import zipped

SAMPLES = Path(__file__).parent / "files"
BODY = "".join(f"{row},{row % 7}.5\n" for row in range(30))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with Service(folder, api_processes=1, worker_processes=1) as running:
        yield running


@pytest.fixture(scope="module")
def named(service):
    return service.upload(nets.mlp([2, 3, 2]), features=["a", "b"])


def preview(service, model, dataset, **query):
    return service.get(f"/datasets/{dataset}/instances", params={"model": model, **query}).json()


def test_a_bad_cell_is_shown_as_typed_with_the_error_of_a_job(service, named):
    dataset = service.upload_data((SAMPLES / "late_comma.csv").read_bytes())
    refusal = service.post("/explain/cvt", json={"model": named, "dataset": dataset}).json()
    assert (refusal["row"], refusal["column"]) == (301, "a")
    page = preview(service, named, dataset, offset=299)
    assert page["instances"] == [[41.963, 299.5], ["2,5", 0.5]]
    assert page["bad_cells"] == [[], [{"column": 0, "error": refusal["error"]}]]


def test_a_preview_far_down_shows_the_cells_as_typed(service, named):
    lines = (f"{row},{row % 2},{row / 4 + row % 7 / 100:.2f}\n" for row in range(800_000))
    dataset = service.upload_data("a,b,amount\n" + "".join(lines))
    page = preview(service, named, dataset, offset=400_000, limit=2)
    assert (page["instances"], page["unused"][1]) == ([[400_000, 0], [400_001, 1]], ["100000.25"])
    assert preview(service, named, dataset, offset=799_995)["unused"][3] == ["199999.53"]
    assert preview(service, named, dataset, offset=900_000)["instances"] == []


def test_workbooks_and_zipped_folders_are_taken(service, named):
    parts = {path.name: path.read_bytes() for path in (SAMPLES / "folder.parquet").iterdir()}
    for content in (zipped(parts), (SAMPLES / "table.xlsx").read_bytes()):
        assert len(preview(service, named, service.upload_data(content))["instances"]) == 2


def test_a_model_without_names_takes_one_order_of_a_header(service):
    model = service.upload(nets.mlp([2, 4, 2]))
    first, second, other = (
        service.upload_data(f"{header}\n{BODY}") for header in ("age,debt", "Debt,Age", "p,q")
    )
    result = service.result(service.submit("cvt", model=model, dataset=first))
    assert (result["features"], result["columns"]) == (["age", "debt"], {"x0": "age", "x1": "debt"})
    reply = service.post("/explain/cvt", json={"model": model, "dataset": second})
    assert (reply.status_code, reply.json()["code"]) == (422, "column_order")
    assert "'Debt' as input 1, but an earlier one had it as input 2" in reply.json()["error"]
    assert preview(service, model, second)["error"] == reply.json()["error"]
    assert preview(service, model, other)["columns"] == ["p", "q"]
    with_names = service.upload(nets.mlp([2, 4, 2]), features=["age", "debt"])
    assert preview(service, with_names, second)["instances"][1] == [1.5, 1]


def test_a_preview_sets_a_label_aside(service):
    model, dataset = service.upload(nets.mlp([2, 5, 2])), service.upload_data("id,p,q,y\n07,1,2,no")
    assert "2 more" in preview(service, model, dataset)["error"]
    page = preview(service, model, dataset, aside=["id", "y"])
    assert (page["instances"], page["unused"]) == ([[1, 2]], [["07", "no"]])


def test_a_batch_goes_on_past_a_bad_row(service, named):
    dataset = service.upload_data("id,a,b\n007,oops,1\n" + BODY.replace("\n", ",1\n"))
    job = service.submit("batch", model=named, dataset=dataset, method="fcp", keep=["id"])
    assert service.wait(job)["status"] == "succeeded"
    lines = service.get(f"/jobs/{job}/rows", params={"format": "csv"}).text.splitlines()
    assert len(lines) == 32
    assert '"007"' in lines[1]
    assert ["'oops' is not a number" in line for line in lines[1:3]] == [True, False]


def test_a_small_file_of_a_large_table_takes_little_memory(service, tmp_path):
    model = service.upload(nets.mlp([20, 2, 2]))
    content = write_zeros(tmp_path / "zeros.parquet", 4, 20).read_bytes()

    def work():
        dataset = service.upload_data(content)
        service.post(f"/jobs/{service.submit('importance', model=model, dataset=dataset)}/cancel")
        return preview(service, model, dataset, offset=3_999_999)

    added, page = added_mib(service, work)
    assert page["instances"] == np.zeros((1, 20)).tolist()
    assert added < 500
