"""The batch's table holds what the methods give for each row, whatever else is in the data."""

import io
import json
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import pellucid
from pellucid.errors import DataError, OptionError
from pellucid.methods.analysis import ignore_progress
from pellucid.methods.batch import Batch, BatchResult, analysis
from pellucid.methods.lines import writing
from pellucid.tables import bind
from tests import nets
from tests.methods.shapley.oracle import load, normal, steep

NAMES = [f"c{i}" for i in range(14)]
CASES = {p.parent.name: json.loads(p.read_text()) for p in nets.CORPUS.glob("*/case.json")}


def lender(outputs=1, last="Sigmoid", **metadata):
    return load(steep([14, 12, outputs], last), features=NAMES, classes=["ok", "bad"], **metadata)


def loans(count=30):
    frame = pd.DataFrame(normal(count, 14).round(3), columns=NAMES)
    return frame.assign(id=[f"{row:03}" for row in range(count)])


@pytest.fixture
def explain(tmp_path):
    def run(network, data, *reference, **options):
        result = pellucid.batch(network, data, tmp_path / "out.parquet", *reference, **options)
        return result, pq.read_table(tmp_path / "out.parquet")

    return run


@pytest.mark.parametrize(("outputs", "last"), [(1, "Sigmoid"), (2, None)])
def test_each_line_is_that_row_s_own_answer(explain, outputs, last):
    reasons = [{"columns": NAMES[:4], "code": "R1", "text": "Too much debt"}]
    network, data = lender(outputs, last, reasons=reasons), loans()
    result, table = explain(network, data, keep=["id"], top=3)
    alone = pellucid.shapley(network, data, top=3)
    assert table.column_names[:2] == ["id", "row"]
    assert table["id"].to_pylist() == list(data["id"])
    assert (table.select(NAMES).to_pandas().to_numpy() == alone.contributions).all()
    for line, own in zip(table.to_pylist(), alone.reply()["explanations"], strict=True):
        assert all(line[key] == own[key] for key in ("prediction", "target", "score", "base"))
        for place, reason in enumerate([*own["reasons"], {}, {}, {}][:3], start=1):
            assert line[f"reason_{place}"] == reason.get("name")
            assert line[f"reason_{place}_code"] == reason.get("code")
            assert line[f"reason_{place}_contribution"] == pytest.approx(reason.get("contribution"))
            if reason:
                values = list(map(float, line[f"reason_{place}_value"].split(", ")))
                assert values == np.ravel(reason["value"]).tolist()
    assert result.mean_absolute == pytest.approx(alone.mean_absolute)
    assert {c.label: c.rows for c in result.predictions} == {
        label: alone.predictions.count(label) for label in ("ok", "bad")
    }
    first = {count.name: count.first for count in result.cited}
    assert first["R1: Too much debt"] == table["reason_1_code"].to_pylist().count("R1") > 0


def test_fcp_gives_the_predicted_class_s_composition(explain):
    network, data = lender(), loans()
    _, table = explain(network, data, method="fcp", top=1)
    alone = pellucid.fcp(network, data)
    assert table.select(NAMES).to_pandas().to_numpy() == pytest.approx(alone.grouped)
    assert table["feature_1"].to_pylist() == [top[0]["name"] for top in alone.top_features()]
    chance = alone.output[:, 0]
    assert table["score"].to_numpy() == pytest.approx(np.maximum(chance, 1 - chance), abs=1e-6)


@pytest.mark.parametrize("method", ["shapley", "fcp"])
def test_bad_rows_get_an_error_and_change_no_other(explain, method):
    network, data = lender(), loans(40).astype(object)
    data.loc[3, "c2"], data.loc[7, "c5"], data.loc[39, NAMES] = "many", None, 3e38
    result, table = explain(network, data.astype(str), method=method, keep=["id"])
    errors = {line["id"]: line["error"] for line in table.to_pylist() if line["error"]}
    assert list(errors) == ["003", "007", "039"]
    assert errors["003"].startswith("Row 4, column 'c2'")
    assert errors["039"].startswith("Row 40 ")
    assert (result.explained, result.failed) == (37, 3)
    assert [error.row for error in result.errors] == [4, 8, 40]
    assert table["prediction"].null_count == table["c0"].null_count == 3

    _, clean = explain(network, loans(40).drop([3, 7, 39]), method=method, keep=["id"])
    kept = table.filter(table["error"].is_null())
    assert kept.drop_columns("row").equals(clean.drop_columns("row"))


@pytest.mark.parametrize("method", ["shapley", "fcp"])
def test_blocks_in_any_process_give_the_same_table(explain, method, monkeypatch):
    network, data = lender(), loans().astype(str)
    data.loc[5:9, "c0"] = "?!"  # a whole block
    result, whole = explain(network, data, method=method, keep=["id"])
    monkeypatch.setattr(analysis, "_BLOCK_VALUES", 5 * 14)

    def job():
        return Batch.of(network, data, method=method, keep=["id"])

    parts, sink = [], io.BytesIO()
    with writing(lambda: sink) as write:
        for block in range(job().blocks):
            (own := job()).write_lines = write
            parts.append(own.compute(block, ignore_progress))
    split = BatchResult.model_validate_json(job().finish(parts, ignore_progress).to_json())
    assert len(parts) == 6
    assert pq.read_table(sink).equals(whole)
    assert (split.cited, split.errors) == (result.cited, result.errors)


def test_a_fault_of_the_reference_rows_fails_the_batch(explain, tmp_path):
    network = lender()
    network = replace(network, reference=bind(network, np.full((2, 14), 3e38)))
    with pytest.raises(DataError, match="In the reference rows"):
        explain(network, loans())
    assert not list(tmp_path.iterdir())


def test_no_column_hides_another(explain):
    network = load(steep([2, 4, 1], None), features=["score", "age"])
    data = pd.DataFrame({"score": [600, 700], "age": [30, 50], "row": ["a", "b"]})
    _, table = explain(network, data, keep=["age", "row"])
    alone = pellucid.shapley(network, data)
    assert table["score"].to_pylist() == alone.contributions[:, 0].tolist()
    assert table["score_"].to_pylist() == alone.scores.tolist()
    assert table.select(["age_", "row", "row_"]).to_pylist()[1] == {
        "age_": 50,
        "row": "b",
        "row_": 2,
    }


def test_csv_keeps_users_text_as_text(tmp_path):
    data = loans(3).assign(id=["=1+1", "007", "a,b"])
    pellucid.batch(lender(), data, tmp_path / "out.csv", keep=["id"])
    assert list(pd.read_csv(tmp_path / "out.csv", dtype=str)["id"]) == ["'=1+1", "007", "a,b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": ["loan"]}, "no column 'loan'"),
        ({"method": "fcp", "scale": "log_odds"}, "'scale'"),
        ({"method": "fcp", "target": "good"}, "no class 'good'"),
        ({"target": "good"}, "no class 'good'"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(options, message):
    with pytest.raises(OptionError, match=message):
        Batch.of(lender(), loans(), **options)


@pytest.mark.parametrize("name", sorted(name for name in CASES if "instances" in CASES[name])[::2])
def test_models_of_the_corpus(name, explain):
    case = CASES[name]
    network = pellucid.load(nets.CORPUS / name / "model.onnx", case.get("metadata"))
    rows = case["instances"][:3]
    _, why = explain(network, rows, error=0.3)
    _, made = explain(network, rows, method="fcp")
    assert why["prediction"].to_pylist() == pytest.approx(made["prediction"].to_pylist(), abs=1e-3)
    assert why["error"].null_count == made["error"].null_count == 3
    if len(network.head().classes or "ab") == 2:
        assert why["score"].to_numpy() == pytest.approx(made["score"].to_numpy(), abs=2e-3)


def test_a_cancelled_block_stops_in_the_middle_of_a_row():
    def cancel(_):
        if any(
            thread.name.startswith("pellucid") for thread in set(threading.enumerate()) - before
        ):
            raise KeyboardInterrupt

    before = set(threading.enumerate())
    job = Batch.of(load(steep([40, 12, 1], "Sigmoid")), normal(9, 40), error=1e-4)  # minutes a row
    with pytest.raises(KeyboardInterrupt):
        job.compute(0, cancel)
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()
