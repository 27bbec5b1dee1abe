"""The audits give the library's answers over HTTP and on the command line."""

import io
import json

import pandas as pd
import pytest
from click.testing import CliRunner

import pellucid
from pellucid.cli import main
from tests.methods.audits.models import customers, predictions
from tests.nets import CORPUS

NAME = "sklearn_columns_onehot"
FAIRNESS = {
    "protected": ["age", "sex", ["sex", "plan"]],
    "cuts": {"age": [30, 50]},
    "reference": {"sex": "f"},
}
AUDITS = {
    "importance": ({}, ""),
    "fairness": (
        {**FAIRNESS, "label": "outcome", "favourable": "stays", "threshold": 0.4},
        "--cuts age=30 --cuts age=50 --protected age --protected sex --reference sex=f "
        '--protected ["sex","plan"] --label outcome --favourable stays --threshold 0.4',
    ),
    "faithfulness": (
        {"rankings": ["fcp", "cvt", "random_forest", "random"], "label": "outcome"},
        "--rankings fcp --rankings cvt --rankings random_forest --rankings random --label outcome",
    ),
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    network, table = customers(120)
    path = tmp_path_factory.mktemp("data") / "customers.csv"
    table.assign(sex=["f", "m"] * 60, outcome=predictions(network, table)).round(2).to_csv(
        path, index=False
    )
    return path


@pytest.fixture(scope="module")
def service(team):
    return team


def expected(kind, data):
    return json.loads(getattr(pellucid, kind)(customers()[0], data, **AUDITS[kind][0]).to_json())


def command(kind, data, flags):
    arguments = [kind, str(CORPUS / NAME / "model.onnx"), str(data), *flags.split()]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize("kind", AUDITS)
def test_a_job(service, data, kind):
    request, wanted = {"model": service.upload(NAME), **AUDITS[kind][0]}, expected(kind, data)

    stored = service.submit(kind, dataset=service.upload_data(data.read_bytes()), **request)
    sent = service.submit(kind, instances=pd.read_csv(data).to_dict("records"), **request)

    assert service.result(stored).items() >= wanted.items()
    assert service.result(sent).items() >= (wanted | {"columns": None}).items()


def test_the_rows_of_an_importance_job(service, data):
    dataset = service.upload_data(data.read_bytes())
    job = service.submit("importance", model=service.upload(NAME), dataset=dataset)
    result = service.result(job)

    for format_, read in {"parquet": pd.read_parquet, "csv": pd.read_csv}.items():
        lines = read(io.BytesIO(service.get(f"/jobs/{job}/rows?format={format_}").content))
        assert lines["prediction"].tolist() == pd.read_csv(data)["outcome"].tolist()
        assert lines[result["features"]].abs().mean().tolist() == pytest.approx(
            result["feature_importance"], abs=1e-5
        )


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("importance", {"head": "nope"}, "no output 'nope'"),
        ("fairness", {}, "protected"),
        ("fairness", {"protected": ["sex"]}, "favourable"),
        ("fairness", {"protected": ["race"], "favourable": "stays"}, "no column 'race'"),
        ("faithfulness", {"label": "sex"}, "not one of the model's classes"),
    ],
)
def test_a_bad_job_is_refused_at_submission(service, data, kind, options, cause):
    given = {"model": service.upload(NAME), "dataset": service.upload_data(data.read_bytes())}

    reply = service.post(f"/explain/{kind}", json=given | options)

    assert reply.status_code in (400, 422)
    assert cause in reply.json()["error"]


@pytest.mark.parametrize(
    ("kind", "shown"),
    [("importance", "predicted stays"), ("fairness", "30 to under 50"), ("faithfulness", "kappa")],
)
def test_a_command(data, kind, shown):
    flags = AUDITS[kind][1]

    assert json.loads(command(kind, data, f"{flags} -f json").stdout) == expected(kind, data)
    assert shown in command(kind, data, flags).stdout
    assert len(pd.read_csv(io.StringIO(command(kind, data, f"{flags} -f csv").stdout))) >= 4


def test_a_flag_names_its_column_only_when_there_are_several(data):
    assert (
        "under 30"
        in command("fairness", data, "--protected age --cuts 30 --favourable stays").stdout
    )
    refused = command("fairness", data, "--protected age --protected sex --cuts 30")
    assert "write COLUMN=VALUE" in refused.stderr
