"""Files from real exporters, against answers computed from the source models' own weights."""

import json

import numpy as np
import pytest

import pellucid
from tests.nets import CORPUS

CASES = {path.parent.name: json.loads(path.read_text()) for path in CORPUS.glob("*/case.json")}
REFUSALS = {
    "refuse_forest": "tree ensemble",
    "refuse_keras_erfc": r"\(Erfc\).*approximate=True",
    "refuse_keras_lost_mean": "Sub/y:0.*left out of the file",
}


def named(*kinds):
    return sorted(name for name, case in CASES.items() if case["expect"] in kinds)


@pytest.mark.parametrize("name", named("explain", "extend", "blocks"))
def test_a_model_gives_its_sources_answers(name):
    case, network = CASES[name], pellucid.load(CORPUS / name / "model.onnx")

    result = pellucid.fcp(network, case["instances"])

    outputs = [np.hstack([*o.values()]) if isinstance(o, dict) else o for o in case["output"]]
    assert result.output == pytest.approx(np.array(outputs), abs=case["tolerance"], rel=0)
    if "compositions" in case:
        widths = [layer.width for layer in network.layers]
        assert widths == case.get("layer_widths", widths)
        expected = np.array(case["compositions"])
        assert result.compositions == pytest.approx(expected, abs=case["tolerance"], rel=0)
    else:
        assert np.abs(result.compositions).sum(axis=-1) == pytest.approx(1, abs=1e-5)
    if "classes" in case:
        assert result.predictions == [case["classes"][i] for i in np.argmax(outputs, axis=1)]
    if "encoded_from" in case:
        sources = [group.name for group in network.groups for _ in group.features]
        assert sources == case["encoded_from"]
    alone = pellucid.fcp(network, case["instances"][-1:])
    assert alone.compositions[0] == pytest.approx(result.compositions[-1], abs=1e-5)
    trace = network.run(result.rows.values)
    assert network.run_wires(trace.layer(0)).output == pytest.approx(trace.output, abs=2e-3)


@pytest.mark.parametrize("name", named("decide"))
def test_a_prediction_is_the_models_own(name):
    case = CASES[name]
    network = pellucid.load(CORPUS / name / "model.onnx", case.get("metadata"))

    result = pellucid.fcp(network, case["instances"])

    if isinstance(case["predictions"][0], float):
        assert result.predictions == pytest.approx(case["predictions"], rel=1e-4)
    else:
        assert result.predictions == case["predictions"]
    leading = [network.features[k] for k in np.abs(result.compositions[:, 0]).argmax(axis=1)]
    assert leading == case.get("top_feature", leading)


@pytest.mark.parametrize(("name", "cause"), REFUSALS.items())
def test_a_refusal_names_its_cause(name, cause):
    with pytest.raises(pellucid.ModelError, match=cause):
        pellucid.load(CORPUS / name / "model.onnx")
