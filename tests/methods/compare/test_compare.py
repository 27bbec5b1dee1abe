"""Planted changes are found, and two samples of one population raise no alarm."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import binomtest, ks_2samp

import pellucid
from pellucid.cli import main
from pellucid.errors import OptionError
from pellucid.methods import passes
from pellucid.methods.compare import CompareResult
from pellucid.methods.compare.significance import shares_differ
from tests import nets
from tests.figures.shown import collisions
from tests.methods.audits.models import leaves, linear
from tests.methods.shapley.oracle import load, normal, runner

NAMES = ["age", "debt", "income", "flag", "months", "rare"]


def model(edit=None, last="Sigmoid", columns=6):
    layers = [(2 * weights, bias) for weights, bias in nets.random_layers([columns, 8, 1], seed=3)]
    if edit is not None:
        layers[0][0][edit] *= -1
    return nets.chain(layers, last=last)


def lender(*arguments, **metadata):
    return load(model(*arguments), **{"features": NAMES, "classes": ["ok", "bad"]} | metadata)


def people(count=400, seed=0):
    frame = pd.DataFrame(normal(count, 6, seed=seed), columns=NAMES)
    return frame.assign(flag=1.0 * (frame["flag"] > 0), rare=1.0 * (frame["rare"] > 2.3))


def test_two_models_on_one_data_set():
    data = people().assign(team=["red", "blue"] * 200)
    result = pellucid.compare(lender(), data, against_model=lender(1), protected=["team"])
    old, new = (runner(m)(data[NAMES].to_numpy())[:, 0] > 0.5 for m in (model(), model(1)))
    assert result.changed_decisions == (old != new).sum() > 0
    assert {(s.first, s.against): s.rows for s in result.switches} == {
        ("ok", "bad"): (~old & new).sum(),
        ("bad", "ok"): (old & ~new).sum(),
    }
    assert result.decisions[1].values == pytest.approx((old.mean(), new.mean()))
    blue = result.groups[0]
    assert (blue.group, blue.changed_decisions) == ("blue", (old != new)[1::2].sum())
    assert blue.decisions[1] == pytest.approx((old[1::2].mean(), new[1::2].mean()))
    assert (result.changes[0].name, result.changes[0].changed) == ("debt", True)
    assert not result.changes[-1].changed

    stored = CompareResult.model_validate_json(result.to_json())
    assert f"changes in {result.changed_decisions} of 400 rows" in pellucid.report(stored).html
    assert not any(map(collisions, pellucid.plots(stored).values()))


@pytest.mark.parametrize("columns", [6, 16])
def test_one_function_written_in_two_ways_has_no_change(columns):
    """The logit with its classes and columns in another order, so that sampled orders differ."""
    names = [f"c{i}" for i in range(columns)]
    (first, bias), (second, shift) = [(2 * w, b) for w, b in nets.random_layers([columns, 8, 1], 3)]
    turned = nets.chain([(first[::-1], bias), (-second, -shift)], last="Sigmoid")
    one = load(model(columns=columns), features=names, classes=["ok", "bad"])
    other = load(turned, features=names[::-1], classes=["bad", "ok"])
    data = pd.DataFrame(normal(80, columns), columns=names)
    result = pellucid.compare(one, data, against_model=other)
    assert (result.same_data, result.changed_decisions, result.changed) == (True, 0, False)


def test_a_weight_that_the_first_rows_do_not_reach_makes_another_model():
    data = people(100).assign(rare=[0.0] * 80 + [1.0] * 20)
    result = pellucid.compare(lender(), data, against_model=lender(5), shapley_rows=100)
    assert (result.same_model, result.changes[0].name) == (False, "rare")


def test_a_logit_is_compared_with_a_probability_on_one_scale():
    result = pellucid.compare(lender(), people(60), against_model=lender(None, None))
    assert result.score_name == "the log-odds of 'bad'"
    assert not result.changed


WEIGHTS, ROWS = np.array([[1, -1], [0.5, 2], [0.3, 0.3]]), normal(100, 3)


def two_classes(weights=WEIGHTS, last="Softmax", classes=("no", "yes"), **metadata):
    return load(
        nets.chain([(weights, np.zeros(len(weights.T)))], last=last), classes=[*classes], **metadata
    )


def test_one_logit_is_compared_with_two_by_their_difference():
    one, two = two_classes(np.diff(WEIGHTS), None), two_classes(last=None)
    assert not pellucid.compare(one, ROWS, against_model=two).changed
    assert not pellucid.compare(two, ROWS, against_model=one).changed


def test_a_threshold_means_the_same_in_both_models():
    turned, logit = (
        two_classes(WEIGHTS[:, ::-1], classes=("yes", "no")),
        two_classes(np.diff(WEIGHTS), None),
    )
    result = pellucid.compare(two_classes(), ROWS, against_model=turned, threshold=0.2)
    share = np.mean(ROWS @ np.diff(WEIGHTS) > np.log(0.2 / 0.8))
    assert (result.changed, result.decisions[1].values) == (False, pytest.approx((share, share)))
    with pytest.raises(OptionError, match="the probability of 'yes', and the other the score of"):
        pellucid.compare(two_classes(), ROWS, against_model=logit, threshold=0.2)


def test_a_shift_of_a_graded_number_changes_no_contribution():
    def graded(shift):
        g = nets.Graph()
        level = g.Gemm(g.input(3), WEIGHTS[:, :1], [shift])
        return g.network(g.Add(*(g.Cast(g.Greater(level, c), to=7) for c in (-0.6, 0.6))), level)

    result = pellucid.compare(graded(-0.4), ROWS, against_model=graded(0.4))
    assert result.changed_decisions > 0
    assert max(change.size for change in result.changes) < 1e-6
    with pytest.raises(OptionError, match="1 has no score of its own"):
        pellucid.compare(graded(0.0), ROWS, against_model=graded(0.4), target=1)
    amount = two_classes(WEIGHTS[:, :1], None, threshold=5000)
    with pytest.raises(OptionError, match="no scale in common"):
        pellucid.compare(amount, ROWS, against_model=two_classes())


def test_a_number_that_one_model_fills_in_does_not_make_another_data_set():
    g, rows = nets.Graph(), np.where(ROWS > 1, -1, ROWS)
    options = {"imputed_value_floats": [0.0], "replaced_value_float": -1.0, "domain": "ai.onnx.ml"}
    filling = g.network(g.Softmax(g.Gemm(g.Imputer(g.input(3), **options), WEIGHTS)))
    result = pellucid.compare(filling, rows, against_model=two_classes(classes=(0, 1)))
    old, new = (own @ np.diff(WEIGHTS) > 0 for own in (np.where(rows == -1, 0, rows), rows))
    assert (result.same_data, result.changed_decisions) == (True, (old != new).sum())


@pytest.mark.parametrize(
    ("ours", "theirs", "names"),
    [
        (None, {"means": ["debt", "income"]}, {"age", "means"}),
        ({"means": ["debt", "income"]}, {"money": ["income", "debt"]}, {"age", "means"}),
        ({"means": ["debt", "income"]}, {"stage": ["age", "debt"]}, {"means"}),
    ],
)
def test_other_groups_in_the_metadata_are_no_change(ours, theirs, names):
    result = pellucid.compare(lender(groups=ours), people(40), against_model=lender(groups=theirs))
    assert {change.name for change in result.changes} == names | set(NAMES[3:])
    assert not result.changed


def test_a_column_that_only_one_model_takes():
    names = [*NAMES[:5], "postcode"]
    data = people(100).assign(postcode=normal(100, seed=9))
    result = pellucid.compare(lender(), data, against_model=lender(features=names))
    first = result.changes[0]
    assert (first.name, first.changed, first.importance.values[0]) == ("postcode", True, 0)
    assert len(result.changes) == 7


@pytest.mark.parametrize("name", ["income", "flag"])
def test_a_column_that_drifted_comes_first(name):
    before, after = people(), people(500, seed=1)
    after[name] = after[name] + 0.7 if name == "income" else 1.0 * (normal(500, seed=2) > 0.8)
    result = pellucid.compare(lender(), before, against_data=after)
    assert [change.name for change in result.changes if change.changed] == [name]
    distance = ks_2samp(before[name], after[name]).statistic
    assert result.changes[0].input.distance == pytest.approx(distance)
    assert result.changed_decisions is None
    assert result.changes[0].input.where in pellucid.report(result).html


def test_a_drift_that_no_column_shows_alone_is_found_inside():
    before, after = people(800), people(800, seed=1)
    after["debt"] = 0.9 * after["age"] + np.sqrt(0.19) * after["debt"]
    result = pellucid.compare(lender(), before, against_data=after, shapley_rows=20)
    assert not any(change.input.changed for change in result.changes)
    assert result.changed
    edge = result.dependences.largest[0]
    assert edge.source in ("age", "debt")
    network = lender()
    for data, tau in zip((before, after), edge.values, strict=True):
        neuron = network.run(data.to_numpy()).layer(1)[:, int(edge.target[-2])]
        assert tau == pytest.approx(data[edge.source].corr(pd.Series(neuron), "kendall"), abs=0.03)


def test_samples_of_one_population_raise_no_alarm():
    network = lender()
    alarms = [
        pellucid.compare(
            network, people(200, 2 * i), against_data=people(300, 2 * i + 1), shapley_rows=20
        ).changed
        for i in range(20)
    ]
    assert sum(alarms) <= 1


@pytest.mark.parametrize(
    "name",
    [
        "sklearn_columns_onehot",
        "decide_multilabel",
        "sklearn_multiclass",
        "sklearn_imputer",
        "torch_rank1_regression",
    ],
)
def test_other_kinds_of_model(name):
    case = json.loads((nets.CORPUS / name / "case.json").read_text())
    one, other = (
        pellucid.load(nets.CORPUS / name / "model.onnx", case.get("metadata")) for _ in "ab"
    )
    rows = case["instances"][:12]
    same = pellucid.compare(one, rows, against_model=other)
    assert same.changed_decisions == (None if "regression" in name else 0)
    assert (same.changed, max(change.size for change in same.changes)) == (False, 0)
    few = pellucid.compare(one, rows[:2], against_model=other, against_data=rows[2:])
    assert (few.same_model, few.same_data, few.changed) == (True, False, False)
    assert "needs 160 rows" in pellucid.report(few).html


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give 'against_model'"),
        ({"against_model": {"classes": ["no", "yes"]}}, "predict different things"),
        ({"against_data": people(9, 1), "protected": ["flag"]}, "on one data set"),
        ({"against_data": people(9, 1), "target": "good"}, "no class 'good'"),
    ],
)
def test_what_cannot_be_compared_is_refused(options, message):
    if "against_model" in options:
        options = {"against_model": lender(**options["against_model"])}
    with pytest.raises(OptionError, match=message):
        pellucid.compare(lender(), people(9), **options)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.onnx").write_bytes(model())
    (tmp_path / "new.onnx").write_bytes(model(1))
    people(80).to_csv("march.csv", index=False)
    people(80, 1).assign(age=9.0)[NAMES[::-1]].to_csv("april.csv", index=False)

    def first(*more):
        ran = CliRunner().invoke(main, ["compare", "old.onnx", "march.csv", "-f", "json", *more])
        assert ran.exit_code == 0, ran.stderr
        return json.loads(ran.stdout)["changes"][0]["name"]

    assert first("--against-model", "new.onnx", "--report", "r.html") == "debt"
    assert "new.onnx (against)" in (tmp_path / "r.html").read_text()
    assert first("--against-data", "april.csv") == "age"


@pytest.mark.parametrize("last", ["Sigmoid", None])
@pytest.mark.parametrize("other_rows", [None, 170, 900])
def test_many_blocks_give_the_result_of_one(monkeypatch, last, other_rows):
    metadata = {} if last else {"classes": None, "task": "regression"}
    one, other = (lender(edit, last, **metadata) for edit in (None, 1))
    options = {"against_data": people(other_rows, 1)} if other_rows else {"against_model": other}
    options |= {"protected": ["flag", "age"]} if last and not other_rows else {}
    whole = pellucid.compare(one, people(), shapley_rows=10, **options)
    monkeypatch.setattr(passes, "BLOCK_SECONDS", 1e-5)

    split = pellucid.compare(one, people(), shapley_rows=10, **options)

    assert leaves(split) == pytest.approx(leaves(whole), abs=1e-7)


def test_a_bias_in_the_last_digit_is_no_change():
    one, other = (linear([[1], [1]], [bias], task="regression") for bias in (100.0, 100.00001))
    result = pellucid.compare(one, normal(200, 2), against_model=other, shapley_rows=10)
    assert result.decisions[0].values[0] < result.decisions[0].values[1]
    assert not result.changed


@pytest.mark.parametrize("moved", [(0, 0), (0, 9), (7, 7), (31, 12), (500_000, 503_000)])
def test_mcnemars_test_is_scipys_binomial_one(moved):
    wanted = binomtest(moved[0], sum(moved)).pvalue if any(moved) else 1
    assert shares_differ(np.zeros(2), [0, 0], np.array(moved)) == pytest.approx(wanted, rel=1e-4)
