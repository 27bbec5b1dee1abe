"""Thresholds, intersections, weights, several classes and labels, against Fairlearn."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from scipy.special import expit
from sklearn.calibration import calibration_curve

import pellucid
from pellucid.figures import contents_of
from tests.figures.shown import collisions
from tests.methods.audits.models import assert_survives_json, linear, predictions

NAMES = {"features": ["debt", "age", "female"]}
WEIGHTS = [[0.6], [-0.02], [0.7]]


@pytest.fixture(scope="module")
def loans():
    """The risk of default is under 50% for everyone."""
    random, rows = np.random.default_rng(0), 900
    table = pd.DataFrame(
        {
            "debt": random.uniform(-2, 2, rows),
            "age": random.integers(18, 60, rows),
            "female": random.integers(0, 2, rows),
            "weight": random.uniform(0, 4, rows),
        }
    )
    risk = expit(table[NAMES["features"]].to_numpy() @ np.ravel(WEIGHTS) - 2)
    table["outcome"] = np.where(random.random(rows) < risk, "bad", "good")
    return linear(WEIGHTS, [-2], "Sigmoid", classes=["good", "bad"], **NAMES), table, risk


def audit(network, table, **options):
    result = pellucid.fairness(
        network, table, **{"protected": "female", "favourable": "good"} | options
    )
    assert_survives_json(result)
    return result


def test_one_decision_for_all_gives_no_verdict_and_the_real_threshold_does(loans):
    network, table, risk = loans

    default, real = audit(network, table), audit(network, table, threshold=0.1)

    assert (default.sole_decision, default.protected[0].verdict) == ("good", None)
    findings = " ".join(contents_of(default).findings)
    assert "no verdict, because every row is given “good”" in findings
    assert "four-fifths" not in findings
    assert (real.sole_decision, real.protected[0].verdict) == (None, "below")
    assert real.protected[0].widest.impact_ratio.value == pytest.approx(
        metrics.demographic_parity_ratio(risk < 0.1, risk < 0.1, sensitive_features=table["female"])
    )
    assert "when its probability is above 0.1" in pellucid.report(real).html


def test_a_weighted_intersection_is_fairlearns(loans):
    network, table, risk = loans
    young = np.where(table["age"] < 25, "under 25", "25 and over")
    options = {"threshold": 0.1, "label": "outcome", "weight": "weight", "cuts": {"age": [25]}}

    [column] = audit(
        network, table, protected=[["female", "age"]], reference={"female": 1}, **options
    ).protected

    for name in ("selection_rate", "true_positive_rate", "false_positive_rate"):
        frame = metrics.MetricFrame(
            metrics=getattr(metrics, name),
            y_true=table["outcome"] == "good",
            y_pred=risk < 0.1,
            sensitive_features=table[["female"]].assign(age=young),
            sample_params={"sample_weight": table["weight"]},
        )
        expected = {f"{sex} & {age}": rate for (sex, age), rate in frame.by_group.items()}
        assert {g.label: getattr(g, name).value for g in column.groups} == pytest.approx(expected)
    assert (column.name, column.reference) == ("female & age", "1 & 25 and over")
    men = table[(table["female"] == 0) & (table["age"] >= 25)]
    before, after = (predictions(network, men.assign(female=f), threshold=0.1) for f in (0, 1))
    assert column.groups[1].swap.lost == (before != after).sum() > 0  # their ages stay


@pytest.mark.parametrize(
    ("last", "weights"), [("Sigmoid", WEIGHTS), (None, np.pad(WEIGHTS, ((0, 0), (1, 0))))]
)
@pytest.mark.parametrize("favourable", ["good", "bad"])
def test_each_point_of_the_sweep_is_the_audit_at_that_threshold(loans, last, weights, favourable):
    _, table, risk = loans
    network = linear(weights, [-2] if last else [0, -2], last, classes=["good", "bad"], **NAMES)
    options = {"label": "outcome", "weight": "weight", "favourable": favourable}

    sweep = audit(network, table, **options).protected[0].sweep

    for place in (3, 20, 35):
        threshold = sweep.thresholds[place]
        [column] = audit(network, table, threshold=threshold, **options).protected
        for name, gap in column.widest:
            if gap:
                assert getattr(sweep, name)[place] == pytest.approx(gap.value)
        rates = [own[place] for own in sweep.group_selection_rates]
        assert rates == pytest.approx([group.selection_rate.value for group in column.groups])
        right = (risk > threshold) == (table["outcome"] == "bad")
        assert sweep.accuracy[place] == pytest.approx(np.average(right, weights=table["weight"]))


def test_calibration_is_scikit_learns_and_a_planted_fault_is_found(loans):
    network, table, risk = loans
    table = table.assign(outcome=table["outcome"].where(table["female"] == 0, "good"))

    result = audit(network, table, label="outcome", threshold=0.1)

    for group in result.protected[0].groups:
        own = table["female"] == group.label
        observed, predicted = calibration_curve(
            table["outcome"][own] == "good", 1 - risk[own], n_bins=10
        )
        assert [b.observed.value for b in group.calibration] == pytest.approx(observed)
        assert [b.predicted for b in group.calibration] == pytest.approx(predicted, abs=1e-6)
    men, women = (group.calibration_error for group in result.protected[0].groups)
    assert women.high < men.low < 0 < men.high
    assert "For “1”, the model's probability" in " ".join(contents_of(result).findings)
    for name in ("sweep-1", "calibration-1"):
        assert collisions(pellucid.plot(result, name)) == []


def test_several_classes_can_be_favourable(loans):
    table = loans[1]
    network = linear(
        [[-1, 0, 1], [0, 0, 0], [0, 0.5, 1]], [0, 0.5, 0], "Softmax", classes=list("ABC"), **NAMES
    )
    chosen = np.isin(predictions(network, table), ["A", "B"])

    result = audit(network, table, favourable=["B", "A"])

    rates = [group.selection_rate.value for group in result.protected[0].groups]
    assert rates == pytest.approx(pd.Series(chosen).groupby(table["female"]).mean().tolist())
    assert "are given “A” or “B”" in contents_of(result).findings[0]


def test_a_measurement_may_be_unique_and_an_identifier_may_not(loans):
    network, table, _ = loans
    table = table.assign(ssn=[f"078-05-{i:04}" for i in range(len(table))])

    assert len(audit(network, table, protected="weight").protected[0].groups) == 2
    with pytest.raises(pellucid.OptionError, match="nearly unique") as refusal:
        audit(network, table[:8], protected="ssn")
    assert "078" not in str(refusal.value)


def test_each_label_of_a_multi_label_model_has_its_own_audit(loans):
    table, labels = loans[1], ["loan", "card"]
    network = linear(
        [[1, 1], [0, 0], [0, -1]], None, "Sigmoid", task="multilabel", classes=labels, **NAMES
    )
    cards = pd.Series(predictions(network, table)[:, 1]).groupby(table["female"]).mean().tolist()
    second = network.head().parts[1].name

    by_head, by_name = (
        audit(network, table, head=second, favourable=1),
        audit(network, table, favourable="card"),
    )

    for result in (by_head, by_name):
        assert [g.selection_rate.value for g in result.protected[0].groups] == pytest.approx(cards)
        assert (result.head, result.protected[0].verdict) == (second, "below")
        assert f"This is about '{second}'" in " ".join(contents_of(result).findings)


def test_every_report_says_which_of_several_outputs_it_is_about(loans):
    table, labels = loans[1][NAMES["features"]][:60], ["loan", "card"]
    network = linear(
        [[1, 1], [0, 0], [0, -1]], None, "Sigmoid", task="multilabel", classes=labels, **NAMES
    )
    first, second = (part.name for part in network.head().parts)

    def findings(method, rows=table, **options):
        return " ".join(contents_of(method(network, rows, **options)).findings)

    about = f"This is about '{second}'. The model also gives '{first}'."
    assert about in findings(pellucid.fcp, table[:1], head=second)
    assert about in findings(pellucid.compare, against_data=table[::-1], head=second)
    assert f"is measured on '{second}'" in findings(pellucid.cvt, head=second)
    assert "also gives" not in findings(pellucid.fcp, table[:1])


def test_the_metadata_may_give_the_threshold_and_the_favourable_class(loans):
    network, table, _ = loans
    told = linear(
        WEIGHTS, [-2], "Sigmoid", classes=["good", "bad"], favourable="good", threshold=0.1, **NAMES
    )

    assert (
        audit(told, table, favourable=None).protected[0].groups
        == audit(network, table, threshold=0.1).protected[0].groups
    )


def test_an_undeclared_one_hot_column_flips_with_its_other_levels():
    """Only men are approved. With both flags set, or neither, a row would be approved too."""
    network = linear([[0.1], [1], [-1.5]], [1], "Sigmoid", features=["owner", "male", "female"])
    male = np.arange(60) % 3 > 0
    table = pd.DataFrame({"owner": np.arange(60) % 2, "male": 1 * male, "female": 1 - male})

    [column] = audit(network, table, protected="male", favourable=1).protected

    assert (column.flips.rows, column.groups[0].swap.gained) == (60, 20)
    assert "never set together with 'female'," in column.notes[0]
    with pytest.raises(pellucid.OptionError, match="levels of one category"):
        audit(network, table, protected=[["male", "female"]], favourable=1)
