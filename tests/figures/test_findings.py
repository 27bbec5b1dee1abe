"""Each sentence and table of a report must say what the result holds."""

import numpy as np
import pandas as pd
import pytest

import pellucid
from pellucid.figures import contents_of
from pellucid.figures.wording import number, percent, quote
from pellucid.sheets import importance
from tests import nets
from tests.figures.shown import collisions, texts
from tests.methods.audits.models import linear


def said(result):
    contents = contents_of(result)
    return " ".join([*contents.findings, *contents.cautions])


def lender():
    return linear([[1]], None, "Sigmoid", features=["x"], classes=["no", "yes"])


def applicants(granted, rows):
    return pd.DataFrame(
        {"x": 1.0 if row < count else -1.0, "team": team}
        for team, count in granted.items()
        for row in range(rows)
    )


def test_numbers_keep_their_sign_and_a_few_are_not_none():
    assert number(13942.0, "+.3g") == "+13,942"
    shares = [percent(share) for share in (0, 3e-4, 0.5, 0.9997, 1)]
    assert shares == ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]


def test_a_name_written_from_the_right_leaves_what_follows_in_order():
    assert (quote("العمر"), quote("age")) == ("“العمر”\N{LEFT-TO-RIGHT MARK}", "“age”")


def test_a_comparison_tells_the_classes_that_moved_most():
    network = linear(np.eye(6), None, "Softmax", classes=list("abcdef"))
    counts = [500, 0, 100, 0, 100, 0], [0, 500, 0, 60, 0, 140]
    first, second = (np.eye(6)[np.repeat(range(6), own)] for own in counts)
    findings = said(pellucid.compare(network, first, against_data=second, shapley_rows=10))
    assert "“a” goes from 71.4% to 0.0%" in findings
    assert "“b” goes from 0.0% to 71.4%" in findings
    assert "“f” goes from 0.0% to 20.0%" in findings


def test_a_comparison_says_which_of_several_numbers_moved():
    first, second = (linear([[1, 1]], [0, shift], task="regression") for shift in (0, 5))
    rows = np.linspace(0, 2, 21)[:, None]
    findings = said(pellucid.compare(first, rows, against_model=second))
    assert "mean prediction of number 1 (counted from 0) goes from 1 to 6" in findings


def test_an_audit_states_its_confidence_and_what_is_weighted():
    rows = applicants({"few": 10, "many": 30}, 40).assign(w=lambda rows: 2 + rows.x)
    result = pellucid.fairness(
        lender(), rows, protected=["team", "x"], favourable="yes", weight="w", confidence=0.995
    )
    html = pellucid.report(result).html
    assert "(99.5% intervals; favourable: yes)" in html
    assert "100% interval" not in html
    assert "in 80 rows (100.0% by weight)" in said(result)
    assert "The mean probability of “yes” in “many” minus that in “few” is +" in said(result)
    assert "whatever its weight" in pellucid.plot(result, "decisions-1").caption


def test_a_ratio_under_the_mark_is_not_rounded_up_to_it():
    rows = applicants({"few": 1999, "many": 2499}, 2500)
    result = pellucid.fairness(lender(), rows, protected="team", favourable="yes")
    assert "impact ratio of 0.7999 " in said(result)


def test_groups_below_the_mark_are_all_counted():
    rows = applicants({**dict.fromkeys("abcdefg", 10), "z": 90}, 100)
    result = pellucid.fairness(lender(), rows, protected="team", favourable="yes", reference="z")
    assert "“e” and 2 more are below the mark" in said(result)


@pytest.mark.parametrize(("predicted", "noted"), [(range(10, 12), False), (range(12), True)])
def test_the_classes_that_get_a_column_are_those_predicted_most(predicted, noted):
    rows = np.eye(12)[[*predicted, 11]]
    result = pellucid.importance(linear(np.eye(12), None, "Softmax"), rows, shapley_rows=0)
    sheet = importance.SHEETS["importance"](result)
    assert (sheet.header[-1], bool(sheet.note)) == ("predicted 11", noted)


def test_a_waterfall_spells_the_prediction_as_the_findings_do():
    result = pellucid.shapley(linear([[1234567]]), [[1]], [[0]])
    assert "The model gives the prediction 1,234,567." in pellucid.plot(result).caption


def test_the_scale_of_large_predictions_can_be_read():
    rows = applicants({"few": 10, "many": 30}, 40)
    network = linear([[25_000]], [1_015_000], features=["x"])
    plot = pellucid.plot(pellucid.fairness(network, rows, protected="team"), "rates-1")
    assert "1,002,500" in texts(plot)
    assert collisions(plot) == []


def test_the_rivals_of_a_cost_are_the_next_lowest():
    g = nets.Graph()
    costs = g.Gemm(g.input(1), np.array([[1.0, 2, 3, 4, 5]]))
    network = g.network(g.ArgMin(costs, axis=1), costs, classes=list("abcde"))
    result = pellucid.fcp(network, [[1]])
    assert set("abcde") & set(texts(pellucid.plot(result))) == set("abc")
    assert "Only “x0” (\N{MINUS SIGN}1.00) reaches “a”" in said(result)
    assert "a plus lowers its cost" in said(result)
    paths = pellucid.cvt(network, np.arange(9.0)[:, None], probe_paths=False)
    assert (paths.outputs[0], paths.paths[0].ccc[0]) == ("cost of a", 1)


def test_a_repair_that_found_no_model_announces_none():
    network = nets.network([6, 16, 1], "Tanh")
    rows = np.random.default_rng(0).normal(size=(200, 6))
    result = pellucid.prune(network, rows, keep=0.5).model_copy(update={"chosen": None})
    assert contents_of(result).title == "A smaller model was not found"
    assert "was chosen" not in said(result)
