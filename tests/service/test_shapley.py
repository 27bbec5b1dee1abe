"""Shapley values over HTTP are the library's, whichever way the reference rows come."""

import numpy as np
import pytest

import pellucid
from tests import nets
from tests.live import npy
from tests.service.test_decisions import infer

MODEL, NAMES = nets.mlp([5, 8, 2]), list("abcde")
NETWORK = nets.network([5, 8, 2], features=NAMES)
ROWS, TYPICAL, OTHERS = np.random.default_rng(1).normal(size=(3, 12, 5)).round(2)


@pytest.fixture(scope="module", autouse=True)
def _models(team):
    team.upload(MODEL, name="bare", features=NAMES)
    files = {"model": MODEL, "reference": ("typical.npy", npy(TYPICAL))}
    assert team.post("/models?name=m", files=files).json()["reference_rows"] == len(TYPICAL)


def explain(team, model="m", **options):
    body = {"model": model, "instances": ROWS.tolist(), **options}
    return team.post("/explain/shapley", json=body)


def contributions(reply):
    assert reply.ok, reply.text
    return [each["contributions"] for each in reply.json()["explanations"]]


def test_each_request_gets_its_own_reference_and_options(team):
    dataset = team.upload_data(npy(OTHERS))
    cases = [(None, TYPICAL), (dataset, OTHERS), (OTHERS[:4].tolist(), OTHERS[:4])] * 2
    for options in ({}, {"target": 0}, {"scale": "log_odds"}):
        for given, rows in sorted(cases, key=lambda case: len(str(case[0]))):
            expected = pellucid.shapley(NETWORK, ROWS, rows, **options).contributions
            found = contributions(explain(team, reference=given, **options))
            np.testing.assert_allclose(found, expected, atol=1e-6)


def test_kserve_can_choose_the_method(team):
    native = explain(team, target=1).json()
    options = {"method": "shapley", "target": 1}
    for fields in (options, {"parameters": options}):
        reply = team.post(
            "/v1/models/m:explain", json={"instances": ROWS.tolist(), **fields}
        ).json()
        assert reply["explanations"] == native["explanations"]
        assert reply["labels"] == [each["prediction"] for each in native["explanations"]]
    by_method, _ = infer(team, "m", ROWS.tolist(), parameters=options)
    assert "compositions" not in by_method
    for name in ("contributions", "errors", "base"):
        by_name, _ = infer(
            team, "m", ROWS.tolist(), parameters={"target": 1}, outputs=[{"name": name}]
        )
        assert by_name[name] == by_method[name] == [each[name] for each in native["explanations"]]
    refused = team.post("/v1/models/m:explain", json={"instances": [[0] * 5], "method": "lime"})
    assert "'shapley'" in refused.json()["error"]


def test_the_report_and_the_waterfall_show_the_request(team):
    body = {
        "model": "m",
        "instance": [0.1, 0.2, 7.25, 0.4, 0.5],
        "reference": [[31.125] * 5, [0] * 5],
    }
    report = team.post("/explain/shapley/report", json=body).text
    assert "Why this prediction" in report
    assert "31.125" not in report
    assert "7.25" in team.post("/explain/shapley/figures/waterfall", json=body).text


def test_refusals_say_what_to_send(team):
    assert explain(team, "bare").json()["code"] == "reference_required"
    assert explain(team, reference="absent").json()["code"] == "dataset_not_found"
    assert "reference rows" in explain(team, reference=[[1, 2]]).json()["error"]
    wide = team.upload(nets.mlp([60, 256, 256, 2]))
    refused = explain(team, wide, instances=[[0] * 60] * 3000, reference=[[1] * 60] * 100).json()
    assert refused["setting"] == "PELLUCID_MAX_SHAPLEY_SECONDS"
    assert "/explain/batch" in refused["error"]
