"""Every analysis on every kind of model that the reader accepts, against each row's own FCP."""

import json
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import pellucid
from pellucid.figures import contents_of
from pellucid.methods.fairness import carriers
from tests.nets import CORPUS

CASES = {path.parent.name: json.loads(path.read_text()) for path in CORPUS.glob("*/case.json")}
READ = sorted(name for name, case in CASES.items() if "instances" in case)
SLOW = (
    "blocks_encoder",
    "blocks_tabnet",
    "blocks_keras",
    "blocks_autograd",
    "blocks_ft",
    "blocks_gru",
)
KINDS = ("blocks", "decide", "extend")
"""The other cases mostly differ in how they are spelt, which the reader's own tests cover."""
READ = [
    n for i, n in enumerate(READ) if (n.startswith(KINDS) or i % 8 == 0) and not n.startswith(SLOW)
]


def rows_for(network, instances, count=60):
    """The case's rows, with each column drawn on its own."""
    known, random = pellucid.fcp(network, instances).rows, np.random.default_rng(0)
    columns = [known.typed(index) for index in range(len(network.columns))]
    columns = [[value for value in values if value is not None] for values in columns]
    rows = [[values[random.integers(len(values))] for values in columns] for _ in range(count)]
    names = network.column_names
    return [dict(zip(names, row, strict=True), team=i % 3) for i, row in enumerate(rows)]


@pytest.mark.parametrize("name", READ)
def test_every_analysis_agrees_with_the_rows(name, monkeypatch):
    monkeypatch.setattr(carriers, "_MOST_PAIRS", 32)
    network = pellucid.load(CORPUS / name / "model.onnx", CASES[name].get("metadata"))
    rows, head = rows_for(network, CASES[name]["instances"]), network.heads[-1].parts[-1]
    each = pellucid.fcp(network, rows, head=head.name, layers="all")
    predictions, favourable = np.array(each.predictions), (head.classes or [None])[0]

    cvt = pellucid.cvt(network, rows, head=head.name, top_k=2)
    importance = pellucid.importance(network, rows, head=head.name, shapley_rows=1)
    fairness = pellucid.fairness(
        network, rows, head=head.name, protected="team", favourable=favourable
    )
    faithfulness = pellucid.faithfulness(
        network, rows, head=head.name, repeats=2, steps=4, shapley_rows=1
    )

    trace, last = network.run(each.rows.values), cvt.layer_pairs[-1]
    if last.source and cvt.correlations:
        taus = cvt.correlations[-1]
        i, j = np.unravel_index(abs(taus).argmax(), taus.shape)
        tau = stats.kendalltau(trace.layer(last.source)[:, i], trace.layer(-1)[:, j]).statistic
        assert taus[i, j] == pytest.approx(np.nan_to_num(tau))
    assert cvt.feature_importance.sum() == pytest.approx(cvt.group_importance.sum()) == 1
    assert importance.group_importance == pytest.approx(abs(each.grouped).mean(axis=0), abs=1e-5)
    assert faithfulness.rankings[0].importance == pytest.approx(
        importance.group_importance, abs=1e-5
    )
    if head.classes:
        assert {c.label: c.rows for c in importance.by_class if c.rows} == Counter(each.predictions)
        assert (importance.sole_decision is None) == (len(set(each.predictions)) > 1)
    outcomes = predictions == favourable if head.classes else predictions
    for team, group in enumerate(fairness.protected[0].groups):
        measure = group.selection_rate or group.mean_prediction
        assert measure.value == pytest.approx(outcomes[team::3].mean(), abs=1e-4)
        if gap := group.score_gap:
            assert sum(one.contribution for one in gap.columns) == pytest.approx(gap.difference)
        assert measure.low <= measure.value <= measure.high
    for result in (cvt, importance, fairness, faithfulness):
        stored = type(result).model_validate_json(result.model_dump_json())
        findings = contents_of(stored).findings
        assert findings == contents_of(result).findings
        assert head.rule in findings
        assert all(any(output in finding for finding in findings) for output in network.left_out)
