import sys

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, r2_score

import pellucid
from pellucid.methods.faithfulness import Faithfulness
from pellucid.methods.faithfulness.curves import removal_counts
from pellucid.methods.faithfulness.lrp import relevance
from tests import nets
from tests.methods.audits.models import (
    SHAPES,
    assert_survives_json,
    customers,
    linear,
    load,
    predictions,
    table_for,
)


def by_method(result):
    assert_survives_json(result)
    return {ranking.method: ranking for ranking in result.rankings}


@pytest.mark.parametrize(("last", "score"), [("Softmax", cohen_kappa_score), (None, r2_score)])
@pytest.mark.parametrize("label", [None, "y"])
def test_a_curve_is_the_papers_experiment(last, score, label):
    g = nets.Graph()
    y = g.dense(g.Tanh(g.dense(g.input(5), 5, 8)), 8, 3 if last else 1)
    network = g.network(g.Softmax(y) if last else y, groups={"pair": [1, 3]})
    table = table_for(network)
    table["y"] = np.where(table["x0"] > 1, 0, predictions(network, table))
    truth = table["y"] if label else predictions(network, table)

    result = pellucid.faithfulness(network, table, label=label)

    for ranking in (one for one in result.rankings if one.order):
        expected, flipped = [score(truth, predictions(network, table))], table.copy()
        for name in ranking.order:
            for column in ["x1", "x3"] if name == "pair" else [name]:
                flipped[column] = table[column].mean()
            expected.append(score(truth, predictions(network, flipped)))
        assert ranking.curve == pytest.approx(expected, abs=1e-5)
        assert ranking.area == pytest.approx(np.trapezoid(expected, dx=1 / 4), abs=1e-5)
    assert result.against == ("labels" if label else "predictions")


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_of_network(name):
    network, table = customers() if "onehot" in name else (load(name), table_for(load(name)))
    for head in network.heads:
        done = []

        result = pellucid.faithfulness(
            network, table, head=head.name, shapley_rows=10, progress=done.append
        )

        rankings = by_method(result)
        assert rankings["fcp"].importance == pytest.approx(
            pellucid.importance(network, table, head=head.name, shapley_rows=0).group_importance,
            abs=1e-5,
        )
        for ranking in result.rankings:
            assert ranking.curve[[0, -1]] == pytest.approx(
                [1, 0], abs=0.6 * (not head.classes) + 1e-9
            )
        assert rankings["random"].area == pytest.approx(rankings["random"].areas.mean())
        assert (done, done[-1]) == (sorted(done), 1)


def test_cvt_ranks_for_the_head_that_is_asked_for():
    g = nets.Graph()
    hidden = g.Tanh(g.dense(g.input(5), 5, 7))
    heads = [g.Softmax(g.dense(hidden, 7, 3)), g.dense(hidden, 7, 1)]
    table = table_for(both := g.network(*heads))
    for head in heads:
        [ranking] = pellucid.faithfulness(both, table, head=head, rankings=["cvt"]).rankings

        assert ranking.importance == pytest.approx(
            pellucid.cvt(g.network(head), table).group_importance
        )


def test_lrp_conserves_relevance_over_skips_and_norms():
    g = nets.Graph(dtype=np.float64)
    first = g.Relu(g.MatMul(x := g.input(6), g.normal(6, 6)))
    normed = g.LayerNormalization(g.Add(first, x), g.normal(6))
    second = g.Add(g.Tanh(g.MatMul(normed, g.normal(6, 6))), first)
    network = g.network(g.Softmax(g.MatMul(second, g.normal(6, 3))))
    trace = network.run(g.normal(200, 6))

    shares = relevance(network.head(), trace)

    assert shares.sum(axis=1) == pytest.approx(trace.sums(-1).max(axis=1), abs=1e-5)


def test_lrp_is_gradient_times_input_for_relus_with_biases():
    layers = nets.random_layers([4, 9, 1])
    (w1, b1), (w2, _) = layers
    network, x = nets.network([4, 9, 1]), np.random.default_rng(0).normal(size=(50, 4))

    shares = relevance(network.head(), network.run(x))

    assert shares == pytest.approx(x * (((x @ w1 + b1 > 0) * w2.T) @ w1.T), abs=1e-4)


def test_every_method_finds_the_features_that_matter():
    weights = [[0.01], [3], [1], [0.01], [0.2]]
    network = linear(weights, groups={"pair": [2, 3]})
    table, state = table_for(network, 250), np.random.get_state()[1].copy()
    methods = ["fcp", "cvt", "lrp", "shap", "random_forest"]

    result = pellucid.faithfulness(network, table, rankings=[*methods, "random"])

    rankings = by_method(result)
    for method in methods:
        assert rankings[method].order[:2] == ["x1", "pair"]
        assert rankings[method].area < rankings["random"].area
        assert rankings[method].beats_random > 0.7
    exact = abs(3 * (table["x1"] - table["x1"].mean())).mean()
    assert rankings["shap"].importance[1] == pytest.approx(exact, rel=0.1)
    assert result.notes == ["The 'shap' ranking uses 200 of the 250 rows."]
    assert len(result.agreement) == 10
    assert (np.random.get_state()[1] == state).all()


def test_shapley_and_the_forest_are_seeded_and_take_embeddings():
    network = load("extend_embeddings")

    def run(seed):
        options = {"rankings": ["shap", "random_forest"], "seed": seed, "shapley_rows": 10}
        return pellucid.faithfulness(network, table_for(network, 60), **options).rankings

    for first, again, other in zip(run(1), run(1), run(2), strict=True):
        assert (len(first.importance), first.importance.min() > 0) == (6, True)
        assert first.importance.tolist() == again.importance.tolist() != other.importance.tolist()


def test_without_the_extra_only_its_rankings_are_refused(monkeypatch):
    network, table = customers(30)
    for module in ("shap", "sklearn"):
        monkeypatch.setitem(sys.modules, module, None)

    assert pellucid.faithfulness(network, table, rankings=["shap"]).rankings[0].area > 0
    with pytest.raises(pellucid.OptionError, match=r"pellucid\[compare\]"):
        Faithfulness.of(network, table, rankings=["random_forest"])


def test_many_rows_are_scored_on_a_sample_and_ranked_on_all():
    network = nets.network([4, 6, 3])
    table = table_for(network, 30_000)
    table["y"] = predictions(network, table)

    sampled, whole = (
        pellucid.faithfulness(network, table, rankings=["fcp"], label="y", max_rows=most)
        for most in (5000, None)
    )

    assert (sampled.scored_rows, whole.scored_rows, whole.notes) == (5000, 30_000, [])
    assert sampled.notes == ["The curves are scored on 5,000 of the 30,000 rows."]
    assert sampled.rankings[0].importance.tolist() == whole.rankings[0].importance.tolist()
    assert sampled.rankings[0].curve == pytest.approx(whole.rankings[0].curve, abs=0.04)


def test_a_model_that_predicts_one_class_has_no_curve():
    network = linear([[1], [1]], [100], "Sigmoid")
    table = table_for(network, 20)

    result = pellucid.faithfulness(network, table)

    assert {(r.curve, r.area) for r in by_method(result).values()} == {(None, None)}
    assert "the curves are undefined" in result.notes[0]
    with pytest.raises(pellucid.DataError, match="same label in every row"):
        pellucid.faithfulness(network, table.assign(y=1), label="y")


@pytest.mark.parametrize(("groups", "steps"), [(1, 50), (7, 50), (51, 50), (3000, 50), (9, 1)])
def test_steps_run_from_none_to_all(groups, steps):
    counts = removal_counts(groups, steps)

    assert (counts[0], counts[-1], len(counts)) == (0, groups, min(groups, steps) + 1)
    assert (np.diff(counts) > 0).all()


def test_random_orders_share_out_many_rows_unless_a_class_is_rare():
    network = nets.network([4, 6, 3])
    table = table_for(network, 8000)
    options = {"rankings": ["random"], "repeats": 8, "shapley_rows": 0}

    shared, whole = (
        pellucid.faithfulness(network, table, max_rows=n, **options) for n in (8000, None)
    )
    rare = pellucid.faithfulness(linear([[1]], [-2.2], "Sigmoid"), table[["x0"]], **options)

    assert shared.notes == ["Each random order is scored on 1,000 rows of its own."]
    assert shared.rankings[0].areas == pytest.approx(whole.rankings[0].areas, abs=0.04)
    assert shared.rankings[0].area == pytest.approx(whole.rankings[0].area, abs=0.01)
    assert whole.notes == rare.notes == []
