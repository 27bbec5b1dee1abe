"""The prediction is the file's own, whatever makes it, or else the upload is refused."""

import numpy as np
import onnxruntime
import pytest

import pellucid
from pellucid import ModelError
from pellucid.model.metadata import Metadata
from pellucid.reader import read_network
from pellucid.reader.operators import OPERATORS
from tests.nets import Graph

ML = {"domain": "ai.onnx.ml"}
ROWS = np.random.default_rng(1).normal(size=(300, 4)).astype(np.float32) * 2


def sums(width, seed=0, opset=21):
    g = Graph(seed, opset)
    return g, g.Mul(g.dense(g.Tanh(g.dense(g.input(4), 4, 6)), 6, width), 3.0)


def own(model, name, rows=ROWS):
    return onnxruntime.InferenceSession(model).run([name], {"x": rows})[0]


def predictions(network, rows=ROWS):
    head = network.head()
    return head.spell(head.predict(network.run(rows)))


def pick(g, *options):
    return options[g.random.integers(len(options))]()


def random_scores(g, z):
    return pick(
        g,
        lambda: z,
        lambda: g.Sigmoid(z),
        lambda: g.Softmax(z),
        lambda: g.LogSoftmax(z),
        lambda: g.Tanh(z),
        lambda: g.Neg(z),
        lambda: g.Sub(1.0, g.Sigmoid(z)),
        lambda: g.Softplus(z),
        lambda: g.Abs(z),
    )


def random_label(g, scores, width):
    cut = float(g.random.uniform(0.1, 0.9))

    def column():
        return g.Gather(scores, [int(g.random.integers(width))], axis=1)

    def test(x):
        return getattr(g, g.random.choice(["Greater", "GreaterOrEqual", "Less"]))(x, cut)

    def count(x):
        return g.Cast(x, to=7)

    def best():
        return g.ArgMax(scores, axis=1, select_last_index=int(g.random.integers(2)))

    index = pick(
        g,
        best,
        lambda: g.ArgMin(scores, axis=1),
        lambda: g.ArgMax(g.Mul(scores, g.random.uniform(0.5, 2, width)), axis=1),
        lambda: g.ArgMax(g.Gather(scores, g.random.permutation(width), axis=1), axis=1),
        lambda: g.ArgMax(g.Concat(scores, g.Sub(1.0, scores), axis=1), axis=1),
        lambda: g.ArgMin(g.MatMul(scores, g.normal(width, 3)), axis=1),
        lambda: g.TopK(scores, [1], outputs=2)[1],
        lambda: count(test(scores)),
        lambda: count(test(column())),
        lambda: count(g.Not(test(column()))),
        lambda: count(g.Round(g.Sigmoid(column()))),
        lambda: count(g.And(test(column()), test(g.Gather("x", [0], axis=1)))),
        lambda: g.ReduceSum(count(g.Greater(column(), [cut / 2, cut])), [1]),
        lambda: g.Where(g.Greater(g.ReduceMax(scores, [1]), cut), best(), width),
    )
    names = [f"class {k}" for k in g.random.permutation(2 * width + 1)]
    return pick(
        g,
        lambda: index,
        lambda: index,
        lambda: g.Add(index, 1),
        lambda: g.Gather(g.random.permutation(2 * width + 1) * 10, index),
        lambda: g.LabelEncoder(index, keys_int64s=range(len(names)), values_strings=names, **ML),
    )


def test_a_random_decision_is_the_files_own_or_is_refused():
    explained = 0
    for seed in range(250):
        width = (1, 1, 2, 3, 5)[seed % 5]
        g, z = sums(width, seed)
        scores = random_scores(g, z)
        label = random_label(g, scores, width)
        model = g.model(*pick(g, [label].copy, [label, scores].copy, [z, label].copy))
        try:
            network = read_network(model)
        except ModelError as error:
            assert error.code == "unsupported_model", seed  # noqa: PT017
            continue
        head = network.head()
        found = head.spell(head.predict(network.run(ROWS)))
        expected = own(model, label)
        if expected.shape[1] > 1 and head.task == "classification":  # one-hot
            expected = expected.argmax(axis=1)
        assert np.ravel(found).tolist() == np.ravel(expected).tolist(), seed
        explained += 1
    assert explained > 110


@pytest.mark.parametrize(
    ("width", "label", "classes", "rule"),
    [
        (
            1,
            lambda g, z: g.Greater(g.Sigmoid(z), 0.8),
            (0, 1),
            "1 when the probability is above 0.8",
        ),
        (
            1,
            lambda g, z: g.Less(g.Sigmoid(z), 0.3),
            (1, 0),
            "0 when the probability is at least 0.3",
        ),
        (1, lambda g, z: g.Sign(z), (-1, 1), "1 when the score is above 0, and -1 otherwise"),
        (1, lambda g, z: g.Round(g.Sigmoid(z)), (0, 1), "1 when the probability is above 0.5"),
        (
            1,
            lambda g, z: g.ReduceSum(g.Cast(g.Greater(z, [-1.0, 2.0]), to=7), [1]),
            (0, 1, 2),
            "2 when the score is above 2, else 1 when the score is above -1, and 0 otherwise",
        ),
        (
            2,
            lambda g, z: g.Greater(g.Gather(g.Softmax(z), 1, axis=1), 0.1),
            (0, 1),
            "1 when its probability is above 0.1",
        ),
        (
            3,
            lambda g, z: g.Greater(g.Gather(g.Softmax(z), 2, axis=1), 0.2),
            (0, 1),
            "1 when the probability is above 0.2",
        ),
        (1, lambda g, z: g.Greater(g.Abs(z), 1.0), (0, 1), "1 when the score is above 1, and"),
        (2, lambda g, z: g.ArgMin(z, axis=1), (0, 1), "the smallest score"),
        (3, lambda g, z: g.Add(g.ArgMax(z, axis=1), 1), (1, 2, 3), "the largest score"),
        (3, lambda g, z: g.Hardmax(z), (0, 1, 2), "the largest score"),
        (3, lambda g, z: g.TopK(z, [2], outputs=2)[1], (0, 1, 2), "the largest score"),
        (3, lambda g, z: g.Greater(g.Sigmoid(z), 0.4), (0, 1, 2), "its probability is above 0.4"),
    ],
)
def test_the_rule_is_stated(width, label, classes, rule):
    g, z = sums(width)
    head = g.network(label(g, z)).head()
    assert head.classes == classes
    assert rule in head.rule


@pytest.mark.parametrize(
    ("width", "tail"),
    [
        (1, lambda g, z: g.Less(g.Sigmoid(z), 0.3)),
        (1, lambda g, z: g.ArgMax(g.Concat(p := g.Sigmoid(z), g.Sub(1.0, p), axis=1), axis=1)),
        (1, lambda g, z: g.Greater(g.Exp(g.Neg(z)), 1.0)),
        (2, lambda g, z: g.ArgMin(z, axis=1)),
        (3, lambda g, z: g.ArgMin(g.Softmax(z), axis=1)),
        (3, lambda g, z: g.ArgMax(g.Gather(g.Softmax(z), [2, 0, 1], axis=1), axis=1)),
        (3, lambda g, z: g.ArgMax(g.Softmax(g.Neg(z)), axis=1)),
    ],
)
def test_the_composition_is_that_of_the_predicted_class(width, tail):
    """A row that follows its composition keeps its class, and one that opposes it does not."""
    g = Graph()
    label = tail(g, g.MatMul(g.input(width), np.eye(width) * -1.0))
    network = g.network(label)
    rows = np.vstack([np.eye(width) * 5 + 0.1, np.eye(width) * -5 + 0.1])
    head, result = network.head(), pellucid.fcp(network, rows)
    decided = head.decide(network.run(rows))

    composition = head.composition(result.compositions, decided)

    further = rows + 3 * np.sign(composition)
    against = rows - 30 * np.sign(composition)
    assert head.decide(network.run(further)).tolist() == decided.tolist()
    assert (head.decide(network.run(against)) != decided).all()


@pytest.mark.parametrize(
    ("width", "tail", "task", "threshold"),
    [
        (1, lambda g, z: g.Sigmoid(z), "classification", 0.5),
        (1, lambda g, z: g.Reciprocal(g.Add(g.Exp(g.Neg(z)), 1.0)), "classification", 0.5),
        (1, lambda g, z: g.Mul(g.Add(g.Tanh(z), 1.0), 0.5), "classification", 0.5),
        (1, lambda g, z: g.Log(g.Sigmoid(z)), "classification", np.log(0.5)),
        (5, lambda g, z: g.ReduceMean(g.Sigmoid(z), [1]), "classification", 0.5),
        (2, lambda g, z: g.MatMul(g.Sigmoid(z), [[0.3], [0.7]]), "classification", 0.5),
        (3, lambda g, z: g.Sigmoid(z), "multilabel", 0.5),
        (3, lambda g, z: g.Gather(g.Sigmoid(z), [2], axis=1), "classification", 0.5),
        (1, lambda g, z: g.Clip(z, 0.0, 1.0), "regression", None),
        (3, lambda g, z: g.ReduceMean(g.Mul(z, z), [1]), "regression", None),
        (1, lambda g, z: g.Cast(g.Mul(z, 10.0), to=7), "regression", None),
    ],
)
def test_without_a_label_the_values_say_what_a_score_is(width, tail, task, threshold):
    g, z = sums(width)
    output = tail(g, z)
    network, values = g.network(output), own(g.model(output), output)
    assert (network.head().task, network.head().threshold) == (task, pytest.approx(threshold))
    expected = values if threshold is None else values > threshold
    assert np.ravel(predictions(network)) == pytest.approx(np.ravel(expected * 1.0), abs=1e-4)


@pytest.mark.parametrize(
    "tail", [lambda g, z: g.Softplus(z), lambda g, z: g.Mul(g.Sigmoid(z), 1000.0)]
)
def test_a_score_without_a_middle_needs_a_threshold(tail):
    g, z = sums(1)
    output = tail(g, z)
    with pytest.raises(ModelError, match="Give a `threshold`"):
        g.network(output, classes=["no", "yes"])
    network = g.network(output, classes=["no", "yes"], threshold=2)
    assert (
        predictions(network)
        == np.where(own(g.model(output), output) > 2, "yes", "no").ravel().tolist()
    )


def test_a_given_threshold_wins_over_the_files():
    g, z = sums(1)
    p = g.Sigmoid(z)
    network = g.network(g.Greater(p, 0.8), p, threshold=0.1)
    assert predictions(network) == (own(g.model(p), p) > 0.1).ravel().tolist()


def test_classes_rename_a_labels_values_and_may_not_contradict_them():
    g, z = sums(1)
    label = g.Less(z, 0.0)
    expected = np.where(own(g.model(label), label), "yes", "no").ravel().tolist()
    assert predictions(g.network(label, classes=["no", "yes"])) == expected

    g, z = sums(2)
    names = g.LabelEncoder(g.ArgMax(z, axis=1), keys_int64s=[0, 1], values_strings=["b", "a"], **ML)
    with pytest.raises(ModelError, match="in the order 'a', 'b'"):
        g.network(names, classes=["a", "b"])


def test_a_label_with_a_hard_rule_is_refused_with_a_way_out():
    g, z = sums(1)
    p = g.Sigmoid(z)
    label = g.And(g.Greater(p, 0.5), g.Greater(g.Gather("x", [0], axis=1), 0.0))
    with pytest.raises(ModelError, match=rf'metadata {{"outputs": \["{p}"\]}}'):
        g.network(label, p)
    assert g.network(label, p, outputs=[p]).head().threshold == 0.5


@pytest.mark.parametrize(
    ("side", "reason"),
    [
        (lambda g, z, p: g.Multinomial(z), "draws random numbers"),
        (lambda g, z, p: g.ReduceMax(p, [1]), "one number from several"),
        (lambda g, z, p: g.Det(g.Reshape("x", [-1, 2, 2])), "not a supported operator"),
    ],
)
def test_an_output_that_cannot_be_explained_is_left_out_and_named(side, reason):
    g, z = sums(3)
    p = g.Softmax(z)
    name = side(g, z, p)
    network = g.network(name, p)
    assert [head.name for head in network.heads] == [p]
    assert reason in network.left_out[name]


def test_a_misread_label_is_caught_although_random_rows_never_get_it(monkeypatch):
    g = Graph()
    z = g.MatMul(g.Tanh(g.MatMul(g.input(12), np.eye(12))), np.resize([1.0, -1], (12, 1)))
    model = g.model(g.Greater(z, 10.0), z)
    assert read_network(model).head().classes == (0, 1)

    monkeypatch.setitem(OPERATORS, "Greater", lambda call: call.apply("Less", 7.0, call.input(0)))
    with pytest.raises(ModelError, match="not what was read"):
        read_network(model)


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"threshold": 10}, "for 10%, give 0.1"),
        ({"threshold": {"other": 0.1}}, "`threshold` for 'other'"),
        ({"favourable": "good"}, "no `favourable` class 'good'"),
        ({"outputs": ["other"]}, "`outputs` lists 'other'"),
        ({"task": "multilabel"}, "label .* makes it classification"),
    ],
)
def test_a_rule_that_does_not_fit_is_refused(metadata, cause):
    g, z = sums(1)
    with pytest.raises(ModelError, match=cause):
        read_network(g.model(g.Greater(g.Sigmoid(z), 0.5)), metadata=Metadata(**metadata))


@pytest.mark.parametrize("classes", [["Good", "Bad"], ["good", "default"]])
@pytest.mark.parametrize(
    "named",
    [
        lambda g, z, names: g.ZipMap(g.Softmax(z), classlabels_strings=names, **ML),
        lambda g, z, names: g.LabelEncoder(
            g.ArgMax(z, axis=1), keys_int64s=[0, 1], values_strings=names, **ML
        ),
    ],
)
def test_a_class_of_the_file_is_not_moved_to_another_score(named, classes):
    g, z = sums(2)
    output = named(g, z, ["bad", "good"])
    with pytest.raises(ModelError, match="names its scores 'bad', 'good'"):
        g.network(output, classes=classes)
    assert g.network(output, classes=classes[::-1]).head().classes == (*classes[::-1],)


def two_heads():
    g = Graph()
    hidden = g.Tanh(g.dense(g.input(4), 4, 6))
    return g, g.dense(hidden, 6, 1), g.dense(hidden, 6, 1)


def test_each_head_may_have_its_own_task():
    g, logit, amount = two_heads()
    network = g.network(logit, amount, task={logit: "classification"})
    assert [head.task for head in network.heads] == ["classification", "regression"]


def test_a_class_that_is_favourable_for_one_head_is_not_so_for_another():
    g, *logits = two_heads()
    repays, fraud = map(g.Sigmoid, logits)
    for given, expected in [(1, [(1,), ()]), ({repays: 1, fraud: [0]}, [(1,), (0,)])]:
        heads = g.network(repays, fraud, favourable=given).heads
        assert [head.favourable for head in heads] == expected


def test_one_label_is_two_classes():
    g, z = sums(1)
    p = g.Sigmoid(z)
    found = pellucid.fcp(g.network(p, task="multilabel"), ROWS).predictions
    assert found == (own(g.model(p), p) > 0.5).ravel().tolist()


def test_what_contradicts_a_regression_is_refused():
    g, z = sums(2)
    with pytest.raises(ModelError, match="`threshold`, but its `task` is regression"):
        g.network(z, task="regression", threshold=0.3)
    with pytest.raises(ModelError, match="part of a softmax"):
        g.network(g.Gather(g.Softmax(z), [1], axis=1), task="regression")


def test_a_number_that_is_made_from_one_cell_of_a_softmax_is_explained_as_that_number():
    g = Graph()
    risk = g.Gather(g.Softmax(g.MatMul(g.input(1), [[-1.0, 1.0]])), [1], axis=1)
    points, safe = g.Sub(850.0, g.Mul(risk, 550.0)), g.Sub(1.0, risk)
    rows = ROWS[:, :1]
    result = pellucid.fcp(g.network(points), rows)
    assert result.predictions == pytest.approx(own(g.model(points), points, rows).ravel())
    assert (result.compositions == -1).all()
    assert (
        predictions(g.network(safe), rows) == (own(g.model(safe), safe, rows) > 0.5)[:, 0].tolist()
    )


def test_a_threshold_of_one_half_keeps_the_decisions_of_the_smaller_risk():
    g, z = sums(2)
    label = g.ArgMin(g.Sigmoid(z), axis=1)
    assert predictions(g.network(label, threshold=0.5)) == own(g.model(label), label)[:, 0].tolist()


@pytest.mark.parametrize("shown", ["Identity", "LpNormalization"])
def test_an_embedding_that_is_returned_first_is_not_the_prediction(shown):
    g, embedding = sums(5)
    logits = g.dense(g.Relu(embedding), 5, 2)
    network = g.network(getattr(g, shown)(embedding), logits, classes=["no", "yes"])
    expected = np.take(["no", "yes"], own(g.model(logits), logits).argmax(axis=1))
    assert predictions(network) == expected.tolist()


def test_the_scores_of_several_members_are_not_one_set_of_classes():
    g, z = sums(6)
    assert g.network(g.Reshape(z, [-1, 3, 2])).head().task == "regression"
    assert g.network(g.Reshape(z, [-1, 1, 6])).head().task == "classification"


@pytest.mark.parametrize(
    ("join", "task"),
    [
        (
            lambda g, p, q: g.Where(g.Greater(g.Gather("x", [0], axis=1), 0.0), p, q),
            "classification",
        ),
        (lambda g, p, q: g.Max(p, q), "classification"),
        (lambda g, p, q: g.Mul(p, q), "regression"),
        (lambda g, p, q: g.Sub(1.0, g.Mul(g.Sub(1.0, p), g.Sub(1.0, q))), "regression"),
        (lambda g, p, q: g.Div(p, g.Add(p, q)), "regression"),
    ],
)
def test_joined_probabilities_are_not_cut_at_zero(join, task):
    g, *logits = two_heads()
    output = join(g, *(g.Sigmoid(g.Mul(z, 3.0)) for z in logits))
    assert g.network(output).head().task == task
    found = predictions(g.network(output, classes=[0, 1]))
    assert found == (own(g.model(output), output) > 0.5).ravel().tolist()


@pytest.mark.parametrize(
    "score",
    [
        lambda g, y, z: g.Sub(600.0, g.Mul(z, 20.0)),
        lambda g, y, z: g.Mul(g.Sigmoid(y), g.Softplus(z)),
    ],
)
def test_points_and_expected_amounts_are_not_cut_at_zero(score):
    g, y, z = two_heads()
    with pytest.raises(ModelError, match="Give a `threshold`"):
        g.network(score(g, y, z), classes=[0, 1])


def test_a_choice_among_logits_is_cut_at_zero():
    g, y, z = two_heads()
    output = g.Where(g.Greater(g.Gather("x", [0], axis=1), 0.0), y, z)
    assert g.network(output, classes=[0, 1]).head().threshold == 0


def test_a_cumulative_curve_is_not_a_choice_of_its_last_point():
    g, z = sums(3)
    assert g.network(g.CumSum(g.Softmax(z), 1)).head().task == "regression"


def test_a_probability_that_is_a_factor_of_another_output_is_named_as_left_out():
    g, y, z = two_heads()
    chance = g.Sigmoid(y)
    loss = g.Mul(chance, g.Softplus(z))
    assert "name it alone" in g.network(chance, loss).left_out[chance]
    assert g.network(chance, loss, outputs=[chance]).head().threshold == 0.5


def test_the_names_of_two_joined_probabilities_are_not_taken_for_the_firsts_classes():
    g, *logits = two_heads()
    joined = g.Concat(*map(g.Sigmoid, logits), axis=1)
    with pytest.raises(ModelError, match="Key the metadata's `classes`"):
        g.network(joined, classes=["churn", "fraud"])
    heads = g.network(joined, classes={f"{joined}[1]": ["honest", "fraud"]}).heads
    assert [head.classes for head in heads] == [(0, 1), ("honest", "fraud")]
