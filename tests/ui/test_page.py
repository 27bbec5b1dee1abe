"""The page in Chromium, against a real service."""

import json
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import pellucid
from tests import nets
from tests.live import Service

DEMO = Path(pellucid.__file__).with_name("demo")
MARKUP = '<img src=x onerror="alert(1)">'


@pytest.fixture(autouse=True)
def _empty(service):
    for job in service.get("/jobs").json()["jobs"]:
        service.delete(f"/jobs/{job['job_id']}")
    for kind in ("model", "dataset"):
        for stored in service.get(f"/{kind}s").json()[f"{kind}s"]:
            service.delete(f"/{kind}s/{stored[f'{kind}_id']}")


def upload_iris(page):
    files = {
        "iris.onnx": (DEMO / "iris.onnx").read_bytes(),
        "iris.json": b'{"task": "classification"}',
    }
    chosen = [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
    page.get_by_label("Upload a model").set_input_files(chosen)
    page.get_by_label("Upload a data set").set_input_files(DEMO / "iris.csv")
    expect(page.get_by_text("species: setosa")).to_be_visible()


def drop(page, files):
    transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, bytes] of files) {
                transfer.items.add(new File([new Uint8Array(bytes)], name));
            }
            return transfer;
        }""",
        [[name, list(content)] for name, content in files.items()],
    )
    page.dispatch_event("main", "drop", {"dataTransfer": transfer})


def start(page, kind):
    page.get_by_role("tab", name="Analyses and reports").click()
    page.get_by_role("radio", name=kind).check()
    if kind == "Fairness":
        page.get_by_role("checkbox", name="sepal_width").check()
        page.get_by_label("Label").select_option("species")
    jobs = page.locator(".job")
    before = jobs.count()
    page.get_by_role("button", name="Start").click()
    expect(jobs).to_have_count(before + 1)
    return jobs.first


def opened(page, button):
    with page.context.expect_page() as tab:
        button.click()
    expect(tab.value.get_by_role("heading", name="Findings")).to_be_visible()
    return tab.value


def expect_refusals(complaints, status):
    """Chromium logs every reply that is an error."""
    assert complaints
    complaints[:] = [text for text in complaints if f"status of {status}" not in text]


def test_from_upload_to_every_report(page, service):
    page.goto(service.url)
    expect(page.get_by_text("Start with a model")).to_be_visible()
    upload_iris(page)
    expect(page.locator("#prediction")).to_have_text("setosa")
    page.get_by_role("tab", name="How the model was read").click()
    expect(page.get_by_role("row", name="hidden_2")).to_have_count(2)

    for kind in ("CVT", "Importance", "Fairness", "Faithfulness"):
        job = start(page, kind)
        expect(job.locator("figure svg")).to_be_visible()
        report = opened(page, job.get_by_role("button", name="Open report"))
        expect(
            report.get_by_text(sha256((DEMO / "iris.csv").read_bytes()).hexdigest())
        ).to_be_visible()
        expect(report.locator(".findings")).to_have_css("border-left-width", "4px")
        report.close()

    with page.expect_download() as download:
        job.get_by_role("button", name="Download as PNG").click()
    assert download.value.suggested_filename == "faithfulness-curves.png"
    assert download.value.path().read_bytes().startswith(b"\x89PNG")
    with page.expect_download() as download:
        job.get_by_role("button", name="Download", exact=True).click()
    assert b"Faithfulness report" in download.value.path().read_bytes()


def test_a_row_is_picked_and_edited(page, service):
    page.goto(f"{service.url}/ui/")
    upload_iris(page)
    page.locator("#row-number").fill("150")
    expect(page.locator("#prediction")).to_have_text("virginica")
    expect(page.locator("#row-about")).to_contain_text("virginica")

    fields = page.locator("#fields")
    fields.get_by_label("petal_width").fill("")
    expect(page.get_by_text("Give “petal_width” a number.")).to_be_visible()
    fields.get_by_label("petal_width").fill("0.1")
    fields.get_by_label("petal_length").fill("1.234")
    expect(page.locator("#outputs-figure")).to_contain_text("1.234")
    expect(page.locator("#prediction")).to_have_text("setosa")
    report = opened(page, page.get_by_role("button", name="Open report"))
    expect(report.get_by_role("cell", name="1.234")).to_be_visible()
    report.close()
    page.get_by_role("button", name="Undo edits").click()
    expect(page.locator("#prediction")).to_have_text("virginica")


def test_any_neuron_is_reached_by_mouse_or_keyboard(page, service):
    service.upload(nets.mlp([3, 4, 512, 2], "Tanh"))
    page.goto(service.url)
    figure = page.locator("#neuron-figure")
    page.get_by_role("button", name="hidden_1[2]:").click()
    expect(figure).to_contain_text("Neuron hidden_1[2]")
    page.keyboard.press("ArrowDown")
    expect(figure).to_contain_text("Neuron hidden_1[3]")
    expect(page.get_by_role("button", name="hidden_1[3]:", pressed=True)).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(figure).to_contain_text("Neuron hidden_2[")
    page.locator("#neuron-index").fill("511")
    expect(page.get_by_role("button", name="hidden_2[511]:", pressed=True)).to_be_visible()


def test_dropped_files_are_sorted_and_their_names_stay_text(page, service):
    folder = nets.CORPUS / "torch_default"
    width = len(pellucid.load(folder / "model.onnx").columns)
    names = ["<b>年齢", *(f"c{index}" for index in range(1, width))]
    rows = [[*names, "<i>id"], *([f"{row}.5"] * width + ["<u>x"] for row in range(3))]
    page.goto(service.url)
    drop(
        page,
        {
            "model.onnx": (folder / "model.onnx").read_bytes(),
            "model.onnx.data": (folder / "model.onnx.data").read_bytes(),
            "model.json": json.dumps({"features": names}).encode(),
            f"{MARKUP}.csv": "\n".join(map(",".join, rows)).encode(),
        },
    )
    expect(page.get_by_text("<i>id: <u>x")).to_be_visible()
    expect(page.locator("#fields").get_by_label("<b>年齢")).to_have_value("0.5")
    expect(page.get_by_label("Stored data sets")).to_contain_text(MARKUP)
    expect(page.locator("#outputs-figure")).to_contain_text("<b>年齢")


@pytest.mark.parametrize(
    "case", ["sklearn_columns_onehot", "extend_two_heads", "extend_embeddings"]
)
def test_other_kinds_of_model_are_explained(page, service, case):
    service.upload(case)
    page.goto(service.url)
    expect(page.locator("#network-figure svg")).to_be_visible()
    for select in reversed(page.locator("#explain select:visible").all()):
        select.select_option(index=1)
    expect(page.locator("#explanation")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#explain-error")).to_be_hidden()


def test_refusals_are_shown_where_they_arise(page, service, complaints):
    page.goto(service.url)
    page.get_by_label("Upload a model").set_input_files(
        nets.CORPUS / "refuse_forest" / "model.onnx"
    )
    expect(page.locator("#model-source .error")).to_contain_text("TreeEnsemble")
    upload_iris(page)
    expect(page.locator("#model-source .error")).to_be_hidden()
    drop(page, {"other.csv": b"a,b\n1,2\n"})
    expect(page.locator("#row-error")).to_contain_text("lacks the model's columns")
    page.get_by_role("tab", name="Analyses and reports").click()
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#job-error")).to_contain_text("lacks the model's columns")
    expect_refusals(complaints, 422)


def test_a_key_is_asked_for_and_a_job_cancelled(page, tmp_path, complaints):
    with Service(tmp_path, "api", api_keys="open-sesame", api_processes=1) as workerless:
        workerless.upload(nets.mlp([2, 3, 2]))
        workerless.upload_data(json.dumps(np.eye(2).tolist()))
        page.goto(workerless.url)
        key = page.get_by_label("API key", exact=True)
        key.fill("wrong")
        key.press("Enter")
        expect(page.get_by_text("The API key is not known.")).to_be_visible()
        key.fill("open-sesame")
        key.press("Enter")
        expect(page.locator("#row-count")).to_have_text("of 2")

        job = start(page, "CVT")
        expect(job.get_by_role("progressbar")).to_be_visible()
        job.get_by_role("button", name="Cancel").click()
        expect(job.get_by_role("status")).to_have_text("cancelled")
    expect_refusals(complaints, 401)
