"""Every protocol gives the model's own prediction, takes a threshold, and says by which rule."""

import json

import numpy as np
import pytest

from tests import nets
from tests.live import CORPUS

ROWS = np.random.default_rng(0).normal(size=(40, 4)).round(2).tolist()


def infer(team, model, rows, name="rows", **fields):
    tensor = {"name": name, "datatype": "FP64", "shape": np.shape(rows), "data": rows}
    reply = team.post(f"/v2/models/{model}/infer", json={"inputs": [tensor], **fields}).json()
    assert "outputs" in reply, reply
    arrays = {o["name"]: np.reshape(o["data"], o["shape"]).tolist() for o in reply["outputs"]}
    return arrays, reply["parameters"]


def every_way(team, model, rows, **options):
    """The predictions and the rule, from each route."""
    for method, more in (("fcp", {}), ("shapley", {"reference": rows[:5]})):
        body = {"model": model, "instances": rows, **more, **options}
        reply = team.post(f"/explain/{method}", json=body).json()
        yield [each["prediction"] for each in reply["explanations"]], reply["rule"]
    for verb in ("predict", "explain"):
        for fields in (options, {"parameters": {**options, "priority": 1}}):
            reply = team.post(
                f"/v1/models/{model}:{verb}", json={"instances": rows, **fields}
            ).json()
            yield reply.get("labels", reply["predictions"]), *reply["rules"].values()
    listed = team.get(f"/v2/models/{model}").json()["outputs"]
    for outputs in (None, [one for one in listed if one["name"] != "compositions"]):
        arrays, about = infer(team, model, rows, parameters=options, outputs=outputs)
        yield arrays.get("label") or next(iter(arrays.values())), about["rule"]


@pytest.mark.parametrize("case", sorted(CORPUS.glob("decide_*")), ids=lambda path: path.name)
def test_the_prediction_is_the_files_own(team, case):
    known = json.loads((case / "case.json").read_text())
    model = team.upload(case.name, **known.get("metadata", {}))
    expected, rules = np.ravel(known["predictions"]).tolist(), set()
    if isinstance(expected[0], float):
        expected = pytest.approx(expected, rel=1e-4)
    for predictions, rule in every_way(team, model, known["instances"]):
        assert np.ravel(predictions).tolist() == expected
        rules.add(rule)
    assert rules == set(team.get(f"/v2/models/{model}").json()["rules"].values())


def test_a_requests_threshold_wins_over_the_metadatas(team):
    model = team.upload(nets.mlp([4, 8, 2]), threshold=0.99, classes=["good", "bad"])
    scores = np.array(next(iter(infer(team, model, ROWS)[0].values())))[:, 1]
    threshold = round(float(np.median(scores)), 4)
    for predictions, rule in every_way(team, model, ROWS, threshold=threshold):
        assert predictions == np.where(scores > threshold, "bad", "good").tolist()
        assert str(threshold) in rule
    body = {"model": model, "instance": ROWS[0], "threshold": threshold}
    assert f"is above {threshold}" in team.post("/explain/fcp/report", json=body).text


@pytest.mark.parametrize("threshold", [10, "high"])
def test_a_wrong_threshold_is_refused_and_never_ignored(team, threshold):
    model, options = team.upload(nets.mlp([4, 8, 2])), {"parameters": {"threshold": threshold}}
    tensor = {"name": "x", "datatype": "FP32", "shape": [1, 4], "data": ROWS[0]}
    for path, body in (
        (f"/v1/models/{model}:predict", {"instances": ROWS}),
        (f"/v1/models/{model}:explain", {"instances": ROWS}),
        (f"/v2/models/{model}/infer", {"inputs": [tensor]}),
    ):
        refused = team.post(path, json=body | options)
        assert (refused.status_code, "threshold" in refused.json()["error"]) == (422, True)


def test_an_output_that_is_left_out_is_named(team):
    model = team.upload("sampled_side_output")
    rows = json.loads((CORPUS / "sampled_side_output/case.json").read_text())["instances"]
    left_out = team.get(f"/v2/models/{model}").json()["left_out"]
    assert left_out
    assert (
        team.post(f"/v1/models/{model}:predict", json={"instances": rows}).json()["left_out"]
        == left_out
    )
    assert infer(team, model, rows)[1]["left_out"] == ", ".join(left_out)


def test_an_unused_input_may_be_left_out_of_tensors(team):
    g = nets.Graph()
    g.input(3, name="mask")
    model = team.upload(g.model(g.Softmax(g.dense(g.input(4), 4, 2))))
    full = [{"mask": [0, 0, 0], "x": row} for row in ROWS]
    expected = team.post(f"/v1/models/{model}:predict", json={"instances": full}).json()["labels"]
    assert infer(team, model, ROWS, name="x")[0]["label"] == expected


def test_naming_one_label_as_the_head_changes_no_prediction_and_drops_no_threshold(team):
    model, one = team.upload("decide_multilabel"), {"head": "probabilities[1]"}
    whole = team.post(f"/v1/models/{model}:predict", json={"instances": ROWS}).json()
    assert infer(team, model, ROWS, parameters=one)[0]["label"] == whole["labels"]
    for verb in ("predict", "explain"):
        path, body = f"/v1/models/{model}:{verb}", {"instances": ROWS, **one}
        assert whole.items() <= team.post(path, json=body).json().items()
        refused = team.post(path, json=body | {"threshold": 0.1})
        assert (refused.status_code, "one label" in refused.json()["error"]) == (422, True)
