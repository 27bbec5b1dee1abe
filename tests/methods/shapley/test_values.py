"""The values against Shapley's formula and against shap, and their errors against the truth."""

import json

import numpy as np
import pytest
from scipy.special import logsumexp

import pellucid
from pellucid.methods.shapley import Explainer, ShapleyOptions, ShapleyReply, cost
from pellucid.methods.shapley import reference as reference_rows
from pellucid.structs import to_json
from pellucid.tables import bind
from tests import nets
from tests.methods.shapley.oracle import by_formula, load, normal, runner, steep

CASES = {p.parent.name: json.loads(p.read_text()) for p in nets.CORPUS.glob("*/case.json")}


@pytest.fixture
def sampling(monkeypatch):
    """Sample even where enumeration would be cheaper."""
    monkeypatch.setattr(Explainer, "cheap_runs", 0)
    monkeypatch.setattr(cost, "_MOST_EXACT_PLAYERS", 0)


@pytest.mark.parametrize(
    ("outputs", "last"), [(3, "Softmax"), (3, "LogSoftmax"), (2, None), (1, "Sigmoid"), (1, None)]
)
def test_small_models_are_enumerated(outputs, last):
    model, rows, reference = steep([6, 9, 5, outputs], last), normal(3, 6), normal(9, 6, seed=1)
    result, run = (
        pellucid.shapley(load(model), rows, reference, target=outputs // 2 or None),
        runner(model),
    )
    for i, row in enumerate(rows):
        flipped = last == "Sigmoid" and run(row[None])[0, 0] <= 0.5

        def score(x, flipped=flipped):
            return 1 - run(x)[:, 0] if flipped else run(x)[:, outputs // 2]

        assert result.contributions[i] == pytest.approx(by_formula(score, row, reference), abs=1e-5)
        assert result.scores[i] == pytest.approx(score(row[None])[0], abs=1e-5)
        assert result.base[i] == pytest.approx(score(reference).mean(), abs=1e-5)
    assert not result.errors.any()


@pytest.mark.parametrize(
    ("outputs", "last"), [(4, "Softmax"), (4, "LogSoftmax"), (4, None), (1, "Sigmoid")]
)
def test_log_odds_hold_where_the_probability_has_saturated(outputs, last):
    rows, reference = 30 * normal(2, 5), 30 * normal(7, 5, seed=1)
    logits = runner(steep([5, 8, outputs], None))

    def odds(x):
        z = logits(x)
        return -z[:, 0] if outputs == 1 else z[:, 0] - logsumexp(z[:, 1:], axis=1)

    network = load(steep([5, 8, outputs], last))
    result = pellucid.shapley(network, rows, reference, target=0, scale="log_odds")
    assert np.abs(odds(reference)).max() > 30
    assert result.contributions[1] == pytest.approx(by_formula(odds, rows[1], reference), abs=1e-3)


@pytest.mark.parametrize("layer", [1, 2])
def test_a_hidden_neuron_as_the_target(layer):
    network = load(steep([12, 9, 5, 2], "Softmax", "Tanh"))
    row, reference = normal(12), normal(40, 12, seed=1)
    exact = pellucid.shapley(network, row, reference, target=f"hidden_{layer}[3]", error=0)
    drawn = pellucid.shapley(network, row, reference, target=f"hidden_{layer}[3]")
    truth = by_formula(lambda x: network.run(x).layer(layer)[:, 3], row, reference)
    assert exact.contributions[0] == pytest.approx(truth, abs=1e-5)
    assert np.linalg.norm(drawn.contributions[0] - truth) < 0.06 * np.linalg.norm(truth)
    assert drawn.targets == [f"hidden_{layer}[3]"]


def test_a_declared_group_is_one_player():
    model, levels = steep([5, 8, 1], None), np.eye(3)[[0, 1, 2, 2, 1, 0]]
    names = ["age", "own", "rent", "free", "debt"]
    network = load(model, features=names, groups={"housing": names[1:4]})
    reference = np.hstack([normal(6, 1), levels, normal(6, 1, seed=1)])
    row = np.array([1.0, 0, 1, 0, -2])
    result = pellucid.shapley(network, row, reference)
    truth = by_formula(lambda x: runner(model)(x)[:, 0], row, reference, [[0], [1, 2, 3], [4]])
    assert result.columns == ("age", "housing", "debt")
    assert result.values == [(1.0, "rent", -2.0)]
    assert result.contributions[0] == pytest.approx(truth, abs=1e-5)


def test_a_large_model_agrees_with_shap():
    import shap

    model, row, reference = steep([40, 32, 16, 3], "Softmax"), normal(1, 40), normal(12, 40, seed=1)
    ours, run = pellucid.shapley(load(model), row, reference, error=0.01), runner(model)
    np.random.seed(0)
    explainer = shap.KernelExplainer(lambda x: run(x)[:, ours.targets[0]], reference)
    theirs = explainer.shap_values(row, nsamples=12_000, l1_reg=False, silent=True)
    assert ours.base[0] == pytest.approx(explainer.expected_value, abs=1e-6)
    assert np.linalg.norm(ours.contributions - theirs) < 0.05 * np.linalg.norm(theirs)


@pytest.mark.parametrize(
    ("last", "references"), [("Sigmoid", 3), ("Sigmoid", 60), (None, 60), ("Sigmoid", 2500)]
)
def test_stated_errors_cover_the_truth_as_often_as_they_claim(last, references, request):
    columns = 10 if references < 100 else 7
    network, rows = load(steep([columns, 16, 8, 1], last)), normal(5, columns)
    reference = normal(references, columns, seed=1)
    truth = pellucid.shapley(network, rows, reference, error=0).contributions
    request.getfixturevalue("sampling")
    runs = [pellucid.shapley(network, rows, reference, seed=seed) for seed in range(24)]
    misses = np.array([(run.contributions - truth) / run.errors for run in runs])
    assert 0.93 < (np.abs(misses) < 1.96).mean() < 0.97
    assert 0.64 < (np.abs(misses) < 1).mean() < 0.73
    assert np.abs(misses.mean(axis=0)).max() < 4 / np.sqrt(len(runs))  # no bias
    for run in runs:
        assert run.contributions.sum(axis=1) == pytest.approx(run.scores - run.base, abs=1e-12)
        assert (np.linalg.norm(run.errors, axis=1) < 0.033 * np.linalg.norm(truth, axis=1)).all()


@pytest.mark.parametrize("error", [0.03, 0.1])
@pytest.mark.parametrize("odd", ["an outlier", "rare flags"])
def test_a_few_odd_rows_among_many_do_not_escape_the_errors(odd, error, sampling):
    model, rows, reference = steep([6, 16, 8, 1], None), normal(4, 6), normal(3000, 6, seed=1)
    if odd == "an outlier":
        reference[5, 0] = 99_999
    else:
        rows[:, :3], reference[:, :3] = 0, 5 * np.eye(3000, 3)
    network, run = load(model), runner(model)
    truth = np.array([by_formula(lambda x: run(x)[:, 0], row, reference) for row in rows])
    for seed in range(5):
        found = pellucid.shapley(network, rows, reference, error=error, seed=seed)
        assert (np.abs(found.contributions - truth) < 5 * found.errors).all()
        assert found.errors.max() < 2 * error * np.abs(truth).max()


def test_a_large_table_is_its_own_reference_by_a_sample(monkeypatch):
    monkeypatch.setattr(reference_rows, "MOST_OWN_ROWS", 500)
    network, values = nets.network([300, 2, 2]), normal(3000, 300) + np.arange(3000)[:, None]
    rows = bind(network, [["?"] * 300, *values[1:].tolist()], lenient=True)
    found = reference_rows.find_reference(network, None, rows).values
    assert len(found) in (499, 500)
    assert found.mean() == pytest.approx(values.mean(), rel=0.08)
    assert np.isin(found[:, 0], values[1:, 0]).all()
    assert reference_rows.find_reference(network, rows) is rows


def test_an_answer_depends_on_neither_its_batch_nor_the_run():
    network, rows, reference = nets.network([20, 40, 3]), normal(9, 20), normal(50, 20, seed=1)
    together = pellucid.shapley(network, rows, reference)
    again = pellucid.shapley(nets.network([20, 40, 3]), rows[::-1], reference)
    alone = pellucid.shapley(network, rows[4], reference)
    assert together.errors.all()
    assert (together.contributions == again.contributions[::-1]).all()
    assert to_json(together.reply()["explanations"][4:5]) == to_json(alone.reply()["explanations"])


@pytest.mark.parametrize("name", sorted(name for name in CASES if "instances" in CASES[name]))
def test_every_model_in_the_corpus(name, request):
    """Each head's values, enumerated and sampled, on a row that differs in up to six columns."""
    case = CASES[name]
    network = pellucid.load(nets.CORPUS / name / "model.onnx", case.get("metadata"))
    known = bind(network, case["instances"])
    reference = np.tile(known.values[0], (len(known) - 1, 1))
    varied = np.flatnonzero((known.values != known.values[0]).any(axis=0))
    varied = varied[:: -(-len(varied) // 6)]
    reference[:, varied] = known.values[1:, varied]
    rows, typical = known.part(0, 1), type(known)(known.columns, reference, known.unknown)
    request.getfixturevalue("sampling")
    for head in network.heads:
        result = Explainer(network, typical, ShapleyOptions(head=head.name)).explain(rows)
        target = head.decide(network.run(rows.values))[0]

        def score(x, head=head, target=target):
            trace = network.run(x)
            if head.classes is None:
                return trace.output[:, head.outputs.start]
            return head.scores(trace)[:, min(target, len(head.neurons) - 1)]

        truth = np.zeros(len(network.columns))
        truth[varied] = by_formula(score, known.values[0], reference, [[c] for c in varied])
        if head.lowest_wins or (len(head.neurons) == 1 and head.classes):
            truth *= np.sign(truth @ result.contributions[0])  # directions have tests of their own
        slack = 5 * result.errors[0] + 2 * case.get("tolerance", 1e-5) * (1 + np.abs(truth).max())
        assert (np.abs(result.contributions[0] - truth) <= slack).all()
        reply = ShapleyReply.model_validate_json(to_json(result.reply()))
        assert reply.explanations[0].score - reply.explanations[0].base == pytest.approx(
            result.contributions.sum(), abs=1e-9
        )


@pytest.mark.parametrize("name", sorted(name for name in CASES if "shapley" in CASES[name]))
def test_gates_attention_convolution_and_recurrence(name, request):
    case = CASES[name]
    network = pellucid.load(nets.CORPUS / name / "model.onnx", case["metadata"])
    rows, truth = case["instances"][:2], np.array(case["shapley"][:2])
    exact = pellucid.shapley(network, rows[:1], case["reference"], error=0)
    assert exact.contributions == pytest.approx(truth[:1], abs=1e-4)
    request.getfixturevalue("sampling")
    drawn = pellucid.shapley(network, rows, case["reference"])
    assert np.linalg.norm(drawn.contributions - truth) < 0.05 * np.linalg.norm(truth)
