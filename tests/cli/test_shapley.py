"""`pellucid shapley` and `pellucid batch` give what the library does."""

import io
import json
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pellucid
from pellucid.cli import main
from pellucid.structs import to_json
from tests.nets import CORPUS, mlp

MODEL = CORPUS / "sklearn_columns_onehot" / "model.onnx"
FRAME = pd.DataFrame(json.loads(MODEL.with_name("case.json").read_text())["instances"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.assign(id=[f"{row:03}" for row in range(len(FRAME))]).to_csv("data.csv", index=False)
    FRAME[:1].to_csv("one.csv", index=False)
    return tmp_path


def run(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


@pytest.fixture(scope="module")
def expected():
    return pellucid.shapley(pellucid.load(MODEL), FRAME)


def test_every_format_has_the_library_s_answer(expected):
    reply = json.loads(run("shapley", MODEL, "data.csv", "-f", "json").stdout)
    assert reply["explanations"] == json.loads(to_json(expected.reply()))["explanations"]
    run("shapley", MODEL, "data.csv", "-o", "out.parquet", "-n", 2)
    table = pd.read_parquet("out.parquet")[list(expected.columns)]
    assert table.to_numpy() == pytest.approx(expected.contributions[:2])
    first = expected.reasons()[0][0]
    assert f"{first['contribution']:.4f}" in run("shapley", MODEL, "data.csv").stdout


def test_a_lone_row_needs_reference_rows(expected, folder):
    assert "Give a 'reference'" in run("shapley", MODEL, "one.csv", code=1).stderr
    given = "shapley", MODEL, "one.csv", "--reference", "data.csv"
    reply = json.loads(run(*given, "-f", "json", "--report", "r.html", "--figures", "f").stdout)
    assert reply["explanations"][0]["contributions"] == pytest.approx(expected.contributions[0])
    assert "Why this prediction" in (folder / "r.html").read_text()
    digest = sha256((folder / "data.csv").read_bytes()).hexdigest()
    assert f"data.csv<br><code>SHA-256 {digest}" in (folder / "r.html").read_text()
    assert (folder / "f" / "shapley-waterfall.svg").exists()
    assert "one of the inputs" in run(*given, "-o", "data.csv", code=1).stderr


def test_a_model_without_names_matches_its_reference_rows_by_the_header(folder):
    (folder / "plain.onnx").write_bytes(mlp([3, 4, 2]))
    frame = pd.DataFrame(np.arange(12).reshape(4, 3) ** 2 / 50, columns=list("abc"))
    frame.to_csv("abc.csv", index=False)
    frame[list("cab")].to_csv("cab.csv", index=False)
    one, other = (
        json.loads(
            run("shapley", "plain.onnx", "abc.csv", "--reference", file, "-f", "json").stdout
        )
        for file in ("abc.csv", "cab.csv")
    )
    assert one == other
    assert one["columns"] == list("abc")


def test_the_batch_counts_its_bad_rows(expected, folder):
    data = pd.read_csv("data.csv", dtype=str)
    data.loc[1, "monthly_spend"] = "plenty"
    data.to_csv("night.csv", index=False)
    given = "batch", MODEL, "night.csv", "--reference", "data.csv", "--keep", "id"
    said = run(*given, "-o", "out.parquet", "--report", "r.html").stdout
    assert "With an error: 1." in said
    assert "Row 2, column" in (folder / "r.html").read_text()
    table = pd.read_parquet("out.parquet")
    assert list(table["id"][table["error"].notna()]) == ["001"]
    assert table[list(expected.columns)].to_numpy()[2:] == pytest.approx(expected.contributions[2:])
    piped = pd.read_csv(io.StringIO(run(*given, "-o", "-").stdout))
    assert list(piped.columns) == list(table.columns)
