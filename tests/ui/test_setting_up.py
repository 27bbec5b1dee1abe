"""From files to a model that can be explained."""

import json

import numpy as np
from playwright.sync_api import expect

from tests import nets
from tests.ui.visitor import (
    AMOUNT,
    CREDIT,
    METADATA,
    applicants,
    applicants_csv,
    csv_of,
)

TORCH = {path.name: path.read_bytes() for path in (nets.CORPUS / "torch_default").glob("model.*")}
NAMES = [f"measure {letter}" for letter in "abcdefghijklm"]
NAMED = json.dumps({"features": NAMES}).encode()
PLAIN = nets.mlp([3, 4, 2], "Tanh")
ROWS = np.random.default_rng(0).normal(size=(12, 3)).round(2).tolist()
MARKUP = '<img src=x onerror="alert(1)">'


def test_weights_and_metadata_are_added_after_the_model(me):
    page = me.open()
    me.drop({"model.onnx": TORCH["model.onnx"]})
    expect(page.locator("#tray")).to_contain_text("model.onnx.data, which is missing")
    page.get_by_label("Upload a model").set_input_files(
        nets.CORPUS / "torch_default" / "model.onnx.data"
    )
    expect(me.prediction).to_be_visible()
    expect(page.locator("#tray")).to_be_hidden()

    me.drop({"metadata.json": NAMED})
    expect(me.cell("measure m")).to_be_visible()
    assert me.service.get("/datasets").json()["total"] == 0
    me.click("Delete the earlier one")
    me.click("Delete for good")
    expect(page.get_by_label("Stored models").locator("option")).to_have_count(2)
    assert me.chosen_model()["label"] == "model.onnx"


def test_the_model_comes_last(me):
    page = me.open()
    for name, content in {"names.json": NAMED, "model.onnx.data": TORCH["model.onnx.data"]}.items():
        me.drop({name: content})
        expect(page.locator("#tray")).to_contain_text(name)
    me.drop({"model.onnx": TORCH["model.onnx"]})
    expect(me.cell("measure m")).to_be_visible()


def test_tables_are_told_from_weights_and_metadata(me):
    page = me.open()
    tables = {
        "german.data": b"a b\n1 2\n3 4\n5 6\n",
        "rows.json": b'[{"name": "x", "task": 1}, {"name": "y", "task": 2}]',
    }
    for name, content in tables.items():
        me.drop({name: content})
        expect(page.get_by_label("Stored data sets")).to_contain_text(name)
    expect(page.locator("#tray")).to_be_hidden()


def test_an_unnamed_model_takes_the_names_in_the_header(me):
    page = me.open()
    me.drop({"model.onnx": PLAIN, "rows.csv": csv_of(["age", "income", "debt"], ROWS)})
    expect(me.cell("income")).to_have_value(str(ROWS[0][1]))
    for place in ("#why", "#made-of", "#network", "#neuron"):
        expect(page.locator(place)).to_contain_text("income")
    assert "x1" not in me.readable("#view")


def test_a_label_is_left_out_and_the_decision_is_set_up(me):
    page = me.open()
    rows = [[number, *row, number % 2] for number, row in enumerate(ROWS)]
    table = csv_of(["customer", "age", "income", "debt", "label"], rows)
    me.drop({"model.onnx": PLAIN, "rows.csv": table})
    expect(page.get_by_label("Name of input 1")).to_have_value("customer")
    me.tick("Columns that the model takes", "debt")
    me.click("Save")
    expect(page.get_by_role("alert")).to_contain_text("Leave 1 more out")
    me.tick("Columns that the model takes", "customer")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.get_by_label("Name of input 3")).to_have_value("debt")

    page.get_by_label("Name of class 0").fill("repays")
    page.get_by_label("Name of class 1").fill("defaults")
    page.get_by_label("Threshold").fill("0,1")
    me.tick("Favourable", "repays")
    me.choose("Reference rows", "rows.csv")
    me.click("Save")
    expect(page.locator("#rule")).to_contain_text("'defaults' when its probability is above 0.1")
    expect(page.locator("#row-about")).to_contain_text("customer: 0 · label: 0")
    expect(page.locator("#why")).to_contain_text("12 reference rows that came with the model")
    assert me.chosen_model()["metadata"] == {
        "features": ["age", "income", "debt"],
        "classes": ["repays", "defaults"],
        "threshold": 0.1,
        "favourable": ["repays"],
    }


def test_ticking_a_column_never_reorders_named_inputs(me):
    model = me.store("model", "m.onnx", PLAIN, {"features": ["age", "income", "debt"]})
    data = me.store("data", "rows.csv", csv_of(["debt", "salary", "age"], ROWS))
    page = me.open(model=model, data=data)
    page.get_by_role("link", name="Match the columns").click()
    me.tick("Columns that the model takes", "salary")
    me.click("Save")
    expect(page.get_by_text("Saved as a new model")).to_be_visible()
    assert me.chosen_model()["features"] == ["age", "salary", "debt"]


def test_saving_keeps_the_metadata_and_leaves_the_name_with_its_callers(me):
    reasons = [{"columns": [AMOUNT], "code": "R1", "text": "Too much"}]
    page = me.open_credit(metadata={"name": "credit", "reasons": reasons}, view="model")
    before = me.chosen_model()["metadata"]
    page.get_by_label("Threshold").fill("0.2")
    me.click("Save")
    expect(page.get_by_text("Saved as a new model")).to_be_visible()
    del before["name"]
    assert me.chosen_model()["metadata"] == before | {"threshold": 0.2}
    assert me.service.get("/models/credit").json()["model_id"] == me.model


def test_an_encoding_is_described_with_controls(me):
    page = me.open(model=me.store("model", "m.onnx", PLAIN), view="model")
    page.get_by_text("Name, encoding").click()
    for place, column in enumerate(["age", "housing"]):
        me.click("Add to Encoding")
        page.get_by_label("Column", exact=True).nth(place).fill(column)
    page.get_by_label("Center 1", exact=True).first.fill("35,5")
    page.get_by_label("One hot 1", exact=True).last.fill("own")
    page.get_by_label("Add to One hot").last.click()
    page.get_by_label("One hot 2", exact=True).fill("rent")
    me.click("Save")
    expect(page.get_by_role("cell", name="One of own, rent")).to_be_visible()
    assert me.chosen_model()["metadata"]["encoding"][0]["center"] == 35.5


def test_a_preprocessor_and_reference_rows_are_dropped_with_the_model(me):
    graph = nets.Graph()
    scaler = graph.model(graph.Div(graph.input(3), np.float32([10, 1000, 100])))
    page = me.open()
    reference = csv_of(["age", "income", "debt"], ROWS)
    me.drop({"net.onnx": PLAIN, "preprocessor.onnx": scaler, "reference.csv": reference})
    me.cell("income").fill("2000")
    expect(page.locator("#why")).to_contain_text("2000")
    asked = {"model": me.chosen_model()["model_id"], "instance": [0, 2000, 0]}
    [explained] = me.service.post("/explain/fcp", json=asked).json()["explanations"]
    assert explained["inputs"] == [0, 2, 0]


def test_a_refusal_goes_with_its_cause(me):
    page = me.open()
    me.drop({"forest.onnx": (nets.CORPUS / "refuse_forest" / "model.onnx").read_bytes()})
    expect(page.get_by_role("alert")).to_contain_text("TreeEnsemble")
    me.drop({"credit.onnx": CREDIT, "credit.json": json.dumps(METADATA).encode()})
    expect(me.prediction).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)

    me.drop({"other.csv": b"a,b\n1,2\n"})
    expect(page.get_by_role("alert")).to_contain_text(AMOUNT)
    expect(me.prediction).to_be_hidden()
    me.drop({"applicants.csv": applicants_csv(applicants())})
    expect(me.cell(AMOUNT)).to_have_value("3001")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_model_that_needs_more_metadata_is_given_it_in_the_tray(me):
    page = me.open()
    score = nets.chain(nets.random_layers([2, 3, 1]), last="Relu")
    me.drop({"score.onnx": score, "metadata.json": b'{"classes": ["no", "yes"]}'})
    expect(page.get_by_role("alert")).to_contain_text("threshold")
    page.get_by_text("Say more about the model").click()
    page.get_by_label("Threshold").fill("600")
    me.click("Read it again")
    expect(page.locator("#rule")).to_contain_text("above 600")


def test_names_stay_text(me):
    page = me.open()
    metadata = json.dumps({"features": ["<b>年齢", "b", "c"], "classes": ["<i>no", MARKUP]})
    table = csv_of(["<b>年齢", "b", "c", "<i>id"], [[*row, "<u>x"] for row in ROWS])
    me.drop({"m.onnx": PLAIN, "m.json": metadata.encode(), f"{MARKUP}.csv": table})
    expect(page.get_by_text("<i>id: <u>x")).to_be_visible()
    expect(page.get_by_label("Stored data sets")).to_contain_text(MARKUP)
    expect(page.locator("#scores")).to_contain_text(MARKUP)
    for place in ("#why", "#network"):
        expect(page.locator(place)).to_contain_text("<b>年齢")
    expect(page.locator("main img, main u")).to_have_count(0)


def test_each_output_keeps_its_own_favourable_class(me):
    g = nets.Graph()
    hidden = g.Tanh(g.dense(g.input(3), 3, 4))
    two = g.model(*(g.Sigmoid(g.dense(hidden, 4, 1)) for _ in range(2)))
    names = {"features": ["age", "income", "debt"]}
    page = me.open(model=me.store("model", "two.onnx", two, names), view="model")
    for place, label in enumerate("10"):
        ticks = page.get_by_label("Favourable", exact=True).nth(place)
        ticks.get_by_label(label, exact=True).click()
    me.click("Save")
    expect(page.get_by_text("Saved as a new model")).to_be_visible()
    assert [head["favourable"] for head in me.chosen_model()["heads"]] == [[1], [0]]
