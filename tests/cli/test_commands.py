import csv
import io
import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pellucid
from pellucid.cli import fcp as fcp_command
from pellucid.cli import main
from tests.nets import CORPUS, chain, random_layers

MODEL = CORPUS / "sklearn_columns_onehot" / "model.onnx"
CASE = json.loads(MODEL.with_name("case.json").read_text())
PELLUCID = [sys.executable, "-m", "pellucid"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(CASE["instances"]).rename(columns={"monthly_spend": "Monthly spend"})
    frame.assign(label="x").to_csv("data.csv", sep=";", decimal=",", index=False)
    (tmp_path / "plain.onnx").write_bytes(chain(random_layers([2, 3, 2])))
    return tmp_path


def run(*arguments, **options):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == 0, result.stderr
    return result


def error_of(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert (result.exit_code, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    return line


def test_fcp_json_is_the_same_in_chunks(monkeypatch):
    monkeypatch.setattr(fcp_command, "_CHUNK_NUMBERS", 250)
    reply = json.loads(run("fcp", MODEL, "data.csv", "-f", "json", "--layers", "all").stdout)
    explanations = reply["explanations"]
    compositions = [explanation["compositions"] for explanation in explanations]
    np.testing.assert_allclose(compositions, CASE["compositions"], atol=1e-5)
    assert [len(explanation["layers"]) for explanation in explanations] == [1] * 5
    assert (reply["sources"][2], reply["unused_columns"]) == ("Monthly spend", ["label"])


def test_fcp_csv_has_a_line_for_each_row(monkeypatch):
    monkeypatch.setattr(fcp_command, "_CHUNK_NUMBERS", 70)
    assert run("fcp", MODEL, "data.csv", "--target", "stays", "-o", "out.CSV").stdout == ""
    frame = pd.read_csv("out.CSV")
    assert frame["row"].tolist() == [1, 2, 3, 4, 5]
    assert frame["prediction"].tolist() == ["stays", "leaves", "stays", "stays", "leaves"]
    np.testing.assert_allclose(frame[["output leaves", "output stays"]], CASE["output"], atol=1e-5)
    expected = np.array(CASE["compositions"])[:, 0]
    np.testing.assert_allclose(frame["composition age"], expected[:, 0], atol=1e-5)
    np.testing.assert_allclose(frame["composition plan"], expected[:, 2:5].sum(axis=1), atol=1e-5)


def test_fcp_table_gives_values_as_typed_and_says_what_it_left_out(folder):
    data = (folder / "data.csv").read_bytes()
    result = run("fcp", MODEL, "-", "-n", 2, "--top", 1, "--layers", "hidden_1", input=data)
    lines = [line.split()[:5] for line in result.stdout.splitlines()]
    assert ["2", "leaves", "monthly_spend", "122.81", "0.6108"] in lines
    assert ["Layer", "hidden_1"] in lines
    assert "The first 2 of 5 rows" in result.stdout
    assert "Columns not used: label." in result.stderr


@pytest.mark.parametrize("name", ["torch_default", "torch_rank1_regression", "extend_two_heads"])
@pytest.mark.parametrize("format_", ["table", "csv"])
def test_other_kinds_of_model(name, format_, folder):
    instances = json.loads((CORPUS / name / "case.json").read_text())["instances"]
    (folder / "rows.json").write_text(json.dumps(instances))
    for command, word in [("fcp", "composition"), ("cvt", "importance")]:
        assert word in run(command, CORPUS / name / "model.onnx", "rows.json", "-f", format_).stdout


def test_cvt_gives_the_librarys_result():
    expected = pellucid.cvt(pellucid.load(MODEL), CASE["instances"], top_k=2)
    result = json.loads(run("cvt", MODEL, "data.csv", "--top-k", 2, "-f", "json").stdout)
    np.testing.assert_allclose(result["feature_importance"], expected.feature_importance)
    paths = run("cvt", MODEL, "data.csv", "--top-k", 2, "-f", "csv", "--table", "paths").stdout
    scores = pd.read_csv(io.StringIO(paths))["score"]
    np.testing.assert_allclose(scores, [path.variance for path in expected.paths])


def test_inspect():
    assert "basic, plus, premium" in run("inspect", MODEL).stdout
    layers = json.loads(run("inspect", MODEL, "-f", "json").stdout)["layers"]
    assert [layer["width"] for layer in layers] == CASE["layer_widths"]


def test_names_stay_text(folder):
    metadata = {"features": ["[red]a[/b]:smile:\x1b[2J", "=1+1"], "classes": ["@x", "@y"]}
    (folder / "names.json").write_text(json.dumps(metadata), "utf-8-sig")
    (folder / "rows.csv").write_text("1,2\n3,5\n4,1\n")
    arguments = "plain.onnx", "rows.csv", "--metadata", "names.json"
    for command in ("fcp", "cvt"):
        assert r"[red]a[/b]:smile:\x1b[2J" in run(command, *arguments).stdout
        lines = csv.reader(io.StringIO(run(command, *arguments, "-f", "csv").stdout))
        assert not any(cell.startswith(("=", "@")) for line in lines for cell in line)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["inspect", "none\x1b\n.onnx"], r"Cannot read 'none\x1b\n.onnx'"),
        (["inspect", "data.csv"], "ONNX"),
        (["inspect", MODEL, "--metadata", "data.csv"], "In 'data.csv'"),
        (["fcp", MODEL, "none.csv"], "cannot be read"),
        (["fcp", "plain.onnx", "data.csv"], "by position"),
        (["fcp", MODEL, "data.csv", "--target", "goes", "-f", "json"], "no class 'goes'"),
        (["fcp", MODEL, "data.csv", "-o", "out.xlsx"], "shows no format"),
        (["cvt", MODEL, "data.csv", "--top-k", 0], "top_k"),
        (["cvt", MODEL, "data.csv", "--table", "copulas"], "no table"),
        (["cvt", MODEL, "data.csv", "-o", "none/out.json"], "Cannot write 'none/out.json'"),
    ],
)
def test_an_error_is_one_line(arguments, words):
    assert words in error_of(*arguments)


def test_an_input_is_never_overwritten(folder):
    shutil.copytree(CORPUS / "torch_default", "model")
    (folder / "link.csv").symlink_to("data.csv")
    for target in ("data.csv", "link.csv", "model/model.onnx", "model/model.onnx.data"):
        line = error_of("fcp", "model/model.onnx", "data.csv", "-f", "csv", "-o", target)
        assert "one of the inputs" in line


def test_a_late_error_leaves_the_old_file_and_names_the_row(folder, monkeypatch):
    monkeypatch.setattr(fcp_command, "_CHUNK_NUMBERS", 30)
    layers = [(np.full((2, 2), 2.0), np.zeros(2))]
    (folder / "plain.onnx").write_bytes(chain(layers, last=None))
    (folder / "rows.csv").write_text("1,2\n" * 9 + "3e38,3e38\n")
    (folder / "out.json").write_text("old")
    before = sorted(folder.iterdir())
    assert "Row 10 " in error_of("fcp", "plain.onnx", "rows.csv", "-o", "out.json")
    assert ((folder / "out.json").read_text(), sorted(folder.iterdir())) == ("old", before)


def test_the_progress_bar_is_drawn_on_a_terminal_and_kept_out_of_the_result():
    ours, theirs = pty.openpty()
    command = [*PELLUCID, "cvt", MODEL, "data.csv", "-f", "json"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=environment) as child:
        os.close(theirs)
        drawn = b""
        with io.FileIO(ours) as terminal, suppress(OSError):
            while piece := terminal.read(4096):
                drawn += piece
        assert json.load(child.stdout)["rows"] == 5
    assert b"100%" in drawn


def test_help_lists_every_command_without_the_heavy_libraries():
    command = [sys.executable, "-X", "importtime", *PELLUCID[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert {"fcp", "cvt", "inspect", "serve", "api", "worker"} <= set(done.stdout.split())
    assert not {"onnx", "numba", "pyarrow", "celery", "flask"} & set(done.stderr.split())


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_command_has_help(name):
    assert f" {name} [OPTIONS]" in run(name, "--help").stdout


def test_a_comparisons_cuts_name_their_column():
    flags = ["--protected", "age", "--protected", "plan", "--cuts", "age=40", "-f", "json"]
    result = run("compare", MODEL, "data.csv", "--against-model", MODEL, *flags)
    assert json.loads(result.stdout)["options"]["cuts"] == {"age": [40]}


def test_a_threshold_changes_the_predictions_and_the_rule_is_stated():
    result = run("fcp", MODEL, "data.csv", "--threshold", 0.999999, "-f", "csv")
    assert set(pd.read_csv(io.StringIO(result.stdout))["prediction"]) == {"leaves"}
    assert "is above 0.999999" in result.stderr


def test_a_multi_label_model_has_a_prediction_for_each_label(folder):
    case = CORPUS / "decide_multilabel"
    instances = json.loads((case / "case.json").read_text())["instances"]
    (folder / "rows.json").write_text(json.dumps(instances))
    frame = pd.read_csv(
        io.StringIO(
            run("fcp", case / "model.onnx", "rows.json", "-f", "csv", "--report", "r.html").stdout
        )
    )
    assert (frame.filter(like="prediction").to_numpy() == (frame.filter(like="output") > 0.5)).all(
        axis=None
    )
    assert "model gives the label" in (folder / "r.html").read_text()


def test_an_unknown_value_is_marked_and_counted(folder):
    rows = [CASE["instances"][0] | {"plan": "gold"}, *CASE["instances"][1:]]
    (folder / "rows.json").write_text(json.dumps(rows))
    reply = json.loads(run("fcp", MODEL, "rows.json", "-f", "json").stdout)
    assert [one.get("marks") for one in reply["explanations"][:2]] == [{"plan": "unknown"}, None]
    assert "gold (unknown)" in run("fcp", MODEL, "rows.json").stdout
    ran = run("importance", MODEL, "rows.json", "-f", "json", "--report", "r.html")
    assert json.loads(ran.stdout)["data_gaps"][0]["unknown"] == 1
    for text in (ran.stderr, (folder / "r.html").read_text()):
        assert "1 of 5 rows has a value that the model does not know" in text
