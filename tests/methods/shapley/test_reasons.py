"""Planted causes come first, what helped never comes, and bad requests are told why."""

import json
from dataclasses import replace

import numpy as np
import pytest

import pellucid
from pellucid.errors import DataError, LimitError, OptionError
from pellucid.tables import bind
from tests import nets
from tests.methods.shapley.oracle import load, normal, steep

NOISE = 16
"""Enough idle columns that the values are sampled."""


def lender(first, second, bias, last="Sigmoid", names=("cause",), **metadata):
    """Planted hidden neurons on the first columns, beside weak random ones on all the others."""
    first, second = np.array(first, np.float32), np.array(second, np.float32)
    (weak, _), (weaker, _) = nets.random_layers([NOISE, 6, second.shape[1]])
    hidden = np.block(
        [[first[:-1], np.zeros((len(names), 6))], [np.zeros((NOISE, len(second))), weak]]
    )
    layers = [
        (hidden, np.append(first[-1], np.zeros(6))),
        (np.vstack([second, weaker / 3]), np.array(bias, float)),
    ]
    features = [*names, *(f"noise{i}" for i in range(NOISE))]
    return load(nets.chain(layers, last=last), features=features, **metadata)


def with_noise(values, seed=0):
    values = np.array(values, float).reshape(len(values), -1)
    return np.hstack([values, normal(len(values), NOISE, seed=seed)])


def first_reasons(network, rows, reference, **options):
    result = pellucid.shapley(network, with_noise(rows), with_noise(reference, 1), **options)
    return result, [(found[0]["name"], found[0]["value"]) for found in result.reasons()]


@pytest.mark.parametrize("last", ["Sigmoid", None])
def test_a_flag_at_zero_explains_the_first_class_of_a_lone_neuron(last):
    network = lender([[1], [0]], [[6]], [-3], last, classes=["declined", "approved"])
    result, first = first_reasons(network, [0], [1] * 45 + [0] * 5)
    assert result.predictions == result.targets == ["declined"]
    assert first == [("cause", 0)]
    assert result.scores[0] > result.base[0]


def test_both_a_low_and_a_high_income():
    network = lender([[-0.1, 0.1], [3, -9]], [[4], [4]], [-3], classes=["approved", "declined"])
    result, first = first_reasons(network, [10, 120], np.linspace(35, 85, 50))
    assert result.predictions == ["declined"] * 2
    assert first == [("cause", 10), ("cause", 120)]


def test_a_dropped_level():
    g = nets.Graph()
    housing = g.input(1, name="housing", dtype=object)
    levels = g.OneHotEncoder(housing, cats_strings=["own", "rent"], zeros=1, domain="ai.onnx.ml")
    x = g.Concat(g.Flatten(levels), g.input(1, name="age"), axis=1)
    hidden = g.Relu(g.Gemm(x, np.array([[1.0, 0], [1, 0], [0, 0.01]])))
    network = g.network(g.Sigmoid(g.Gemm(hidden, np.array([[-6.0], [1]]), np.array([2.0]))))
    reference = [{"housing": ["own", "rent"][i % 2], "age": 20 + i} for i in range(30)]
    reply = pellucid.shapley(network, {"housing": "free", "age": 60}, reference).reply()
    first = reply["explanations"][0]["reasons"][0]
    assert (first["name"], first["value"]) == ("housing", "free")


def test_an_unknown_word_is_marked_and_answered_alike_in_any_batch():
    folder = nets.CORPUS / "sklearn_columns_onehot"
    network = pellucid.load(folder / "model.onnx")
    known = json.loads((folder / "case.json").read_text())["instances"]
    name = next(column.name for column in network.columns if column.kind == "text")
    odd = [known[0] | {name: word} for word in ("one", "other")]
    both, alone = (pellucid.shapley(network, rows, known) for rows in (odd, odd[1:]))
    assert (both.contributions[1] == alone.contributions[0]).all()
    assert alone.reply()["explanations"][0]["marks"] == {name: "unknown"}


def test_no_reason_helped_or_is_lost_in_its_error():
    network = load(steep([12, 16, 8, 1], "Sigmoid"))
    rows, reference = normal(30, 12), normal(40, 12, seed=1)
    truth = pellucid.shapley(network, rows, reference, error=0).contributions
    rough = pellucid.shapley(network, rows, reference, error=0.3)
    assert ((rough.contributions > 0) & (truth < 0)).any()
    for row, reasons in enumerate(rough.reasons()):
        assert all(truth[row, rough.columns.index(reason["name"])] > 0 for reason in reasons)
        sizes = [reason["contribution"] for reason in reasons]
        assert sizes == sorted(sizes, reverse=True)
    assert {len(reasons) for reasons in rough.reasons(top=1)} == {1}


def test_a_column_without_weights_is_no_reason():
    layers = nets.random_layers([20, 30, 1])
    layers[0][0][::2] = 0
    result = pellucid.shapley(load(nets.chain(layers, last=None)), normal(20, 20), normal(30, 20))
    cited = {reason["name"] for reasons in result.reasons() for reason in reasons}
    assert cited == set(result.columns[1::2])


def test_what_raises_a_logit_but_its_rival_more_is_no_reason():
    planted = [[1, 0], [0, 1], [0, 0]], [[3, 5], [4, 0]], [0, 0]
    network = lender(*planted, last=None, names=("helped", "cause"))
    result, first = first_reasons(network, [[2, 1.3]], [[0, 0]] * 20, target=0)
    assert result.contributions[0, :2] == pytest.approx([6, 5.2], abs=1e-4)
    assert first == [("cause", 1.3)]


def test_what_raises_a_sigmoid_but_its_rival_more_is_no_reason():
    g = nets.Graph()
    chances = g.Sigmoid(g.Gemm(g.input(2), np.array([[1.0, 0], [1, 3]])))
    network, row = g.network(g.ArgMax(chances, axis=1), chances), [4, 0.6]
    own, odds = (pellucid.shapley(network, row, [[0, 0]], scale=s) for s in ("output", "log_odds"))
    assert (own.contributions > 0).all()
    assert odds.contributions[0] == pytest.approx([4, -1.2])
    assert [[reason["name"] for reason in one.reasons()[0]] for one in (own, odds)] == [["x0"]] * 2


def test_with_a_threshold_only_the_second_of_two_sigmoids_gives_reasons():
    g = nets.Graph()
    chances = g.Sigmoid(g.Gemm(g.input(2), np.eye(2)))
    network = g.network(g.ArgMax(chances, axis=1), chances)
    result = pellucid.shapley(network, [3, -2], [[0, 0]], threshold=0.3)
    assert result.predictions == [0]
    assert result.contributions[0] == pytest.approx([0, 0.5 - 1 / (1 + np.exp(2))], abs=1e-6)
    assert [reason["name"] for reason in result.reasons()[0]] == ["x1"]


def test_two_opposite_sigmoids_have_the_log_odds_of_one():
    network = load(nets.chain([(np.array([[-2.0, 2]]), [0.0, 0])], last="Sigmoid"))
    result = pellucid.shapley(network, [1.5], [[0]], scale="log_odds")
    assert (network.head().task, result.scores) == ("classification", pytest.approx([3]))


def test_a_score_that_is_no_class_probability_is_not_called_one():
    g = nets.Graph()
    risk = g.Sigmoid(g.Gemm(g.input(1), np.eye(1)))
    graded = g.network(g.Add(*(g.Cast(g.Greater(risk, cut), to=7) for cut in (0.3, 0.7))), risk)
    result = pellucid.shapley(graded, [[0], [-2]], [[-3]])
    assert (result.targets, result.scores) == ([1, 0], pytest.approx([0.5, 0.8808], abs=1e-4))
    assert result.score_names == [
        f"{lead}the probability behind the grades" for lead in ("", "1 minus ")
    ]


def test_an_amount_with_a_threshold_has_no_log_odds():
    loss = load(nets.chain([(np.array([[1000.0]]), [5000.0])], last=None), threshold=5500)
    with pytest.raises(OptionError, match="neither a probability nor a logit"):
        pellucid.shapley(loss, [1], [[0]], scale="log_odds")


def test_the_lowest_cost_is_explained_by_what_lowered_it():
    g = nets.Graph()
    costs = g.Gemm(g.Relu(g.Gemm(g.input(2), np.eye(2))), np.array([[-2.0, 0], [1, 0]]))
    network = g.network(g.ArgMin(costs, axis=1), costs)
    for scale in ("output", "log_odds"):
        result = pellucid.shapley(network, [3, 1], [[0, 0]], scale=scale)
        assert result.predictions == [0]
        assert result.contributions[0] == pytest.approx([6, -1])


def test_a_middle_grade_is_explained_by_what_moved_the_row_towards_it():
    g = nets.Graph()
    level = g.Gemm(g.Relu(g.Gemm(g.input(2), np.eye(2))), np.array([[1.0], [-1]]))
    grade = g.Add(*(g.Cast(g.Greater(level, cut), to=7) for cut in (1.0, 3.0)))
    network = g.network(grade, level, classes=list("ABC"))
    for reference, cause in (([1, 1], "x0"), ([5, 1], "x1")):
        result = pellucid.shapley(network, [6, 4], [reference])
        assert result.predictions == ["B"]
        assert [reason["name"] for reason in result.reasons()[0]] == [cause]


def test_a_threshold_changes_the_class_that_is_explained():
    network = lender([[1], [0]], [[2]], [-4], classes=["approved", "declined"])
    usual, _ = first_reasons(network, [1.5], [0] * 20)
    strict, first = first_reasons(network, [1.5], [0] * 20, threshold=0.1)
    assert (usual.targets, strict.targets, first) == (["approved"], ["declined"], [("cause", 1.5)])
    assert usual.scores + strict.scores == pytest.approx(1)


def test_columns_that_share_a_code_are_cited_once():
    names = ("debt", "loans", "savings", "months")
    reasons = [
        {"columns": names[:3], "code": "R1", "text": "Too much debt"},
        {"columns": ["months"], "code": "R2"},
    ]
    planted = [[1], [1], [1], [1], [9]], [[1]], [0]
    network = lender(*planted, last=None, names=names, reasons=reasons)
    result, _ = first_reasons(network, [[2, 3, -1, 3.5]], [[0] * 4] * 20, top=2)
    assert result.reasons() == [
        [
            {
                "name": "loans & debt",
                "value": [3, 2],
                "contribution": pytest.approx(4, abs=1e-4),
                "code": "R1",
                "text": "Too much debt",
            },
            {
                "name": "months",
                "value": 3.5,
                "contribution": pytest.approx(3.5, abs=1e-4),
                "code": "R2",
                "text": None,
            },
        ]
    ]


def test_reference_rows_come_from_the_call_the_network_or_the_data():
    network, rows = nets.network([4, 5, 2]), normal(6, 4)
    stocked = replace(network, reference=bind(network, rows[:3]))
    assert pellucid.shapley(stocked, rows, rows[:2]).reference_rows == 2
    assert pellucid.shapley(stocked, rows).reference_rows == 3
    assert pellucid.shapley(network, rows).reference_rows == 6
    with pytest.raises(OptionError, match="Give a 'reference'"):
        pellucid.shapley(network, rows[0])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"target": "bad"}, OptionError, r"no class 'bad'.*hidden_1\[0\]"),
        ({"target": "hidden_1[5]"}, OptionError, "neurons 0 to 4"),
        ({"target": "hidden_1[0]", "scale": "log_odds"}, OptionError, "no log-odds"),
        ({"scale": "log_odds"}, OptionError, "is a regression"),
        ({"error": 0}, LimitError, "up to 22 columns"),
        ({"error": 1e-200}, LimitError, "larger 'error'"),
        ({"reference": [[1, 2]]}, DataError, "In the reference rows"),
        ({"reference": [[3e38] * 30]}, DataError, "In the reference rows: Row 1"),
    ],
)
def test_a_bad_request_is_told_why(options, error, message):
    with pytest.raises(error, match=message):
        pellucid.shapley(load(steep([30, 5, 1], None)), normal(3, 30), **options)


def test_a_mix_that_the_model_cannot_compute_is_an_error():
    g = nets.Graph()
    low, high = g.Split(g.input(2), outputs=2, axis=1, num_outputs=2)
    network = g.network(g.dense(g.Tanh(g.dense(g.Log(g.Sub(high, low)), 1, 3)), 3, 1))
    with pytest.raises(DataError, match=r"Row 2 .* mixed"):
        pellucid.shapley(network, [[0, 3], [5, 6]], [[1, 2]])
