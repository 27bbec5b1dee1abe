"""Every analysis, and its report, on every kind of model that the reader accepts."""

import json

import numpy as np
import pytest

import pellucid
from tests.nets import CORPUS

CASES = {path.parent.name: json.loads(path.read_text()) for path in CORPUS.glob("*/case.json")}


def rows_for(network, instances, count=60):
    """The case's rows, with each column drawn on its own."""
    known, random = pellucid.fcp(network, instances).rows, np.random.default_rng(0)
    columns = [known.typed(index) for index in range(len(network.columns))]
    rows = [[values[random.integers(len(values))] for values in columns] for _ in range(count)]
    names = network.column_names
    return [dict(zip(names, row, strict=True), team=i % 3) for i, row in enumerate(rows)]


@pytest.mark.parametrize("name", sorted(name for name in CASES if "instances" in CASES[name]))
def test_every_analysis_answers(name):
    network = pellucid.load(CORPUS / name / "model.onnx")
    rows = rows_for(network, CASES[name]["instances"])

    cvt, importance = pellucid.cvt(network, rows), pellucid.importance(network, rows)
    varied = next(name for name in network.column_names if rows[0][name] != rows[1][name])
    fairness = pellucid.fairness(network, rows, protected=[varied, "team"])
    faithfulness = pellucid.faithfulness(network, rows, repeats=2)

    assert cvt.feature_importance.sum() == pytest.approx(1)
    assert 0.5 < importance.feature_importance.sum() < 1.001  # less where a row is all zeros
    for result in (cvt, importance, fairness, faithfulness):
        stored = type(result).model_validate_json(result.to_json())
        assert stored.features == list(network.features)
        assert "<svg" in pellucid.report(stored).html
