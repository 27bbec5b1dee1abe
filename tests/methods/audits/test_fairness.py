import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from sklearn.metrics import cohen_kappa_score

import pellucid
from pellucid.methods import passes
from pellucid.methods.fairness import Fairness, FairnessOptions
from pellucid.reader import read_network
from pellucid.tables import bind
from tests import nets
from tests.methods.audits.models import (
    SHAPES,
    assert_survives_json,
    customers,
    last_class,
    linear,
    load,
    predictions,
    table_for,
)


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    monkeypatch.setattr(passes, "_TASK_SECONDS", 5e-5)


def audit(network, table, protected, **options):
    options.setdefault("favourable", last_class(network, options.get("head")))
    result = pellucid.fairness(network, table, protected=[protected], **options)
    assert_survives_json(result)
    return result.protected[0]


@pytest.fixture(scope="module")
def loans():
    """Approved when income + 2 * male > 1.5."""
    network = linear(
        [[1], [2]], [-1.5], "Sigmoid", features=["income", "male"], classes=["no", "yes"]
    )
    return network, pd.DataFrame({"income": [1, 2, 1, 0, -1, 1], "male": [0, 0, 0, 1, 1, 1]})


def test_the_measures_are_fairlearns():
    network, table = customers()
    table["outcome"] = np.random.default_rng(2).choice(["leaves", "stays"], len(table))
    given = table["outcome"] == "leaves", predictions(network, table) == "leaves"
    by = {"sensitive_features": table["region"]}

    column = audit(network, table, "region", label="outcome", favourable="leaves", reference="west")

    for name in ("selection_rate", "true_positive_rate", "false_positive_rate"):
        frame = metrics.MetricFrame(
            metrics=getattr(metrics, name), y_true=given[0], y_pred=given[1], **by
        )
        rates = {group.label: getattr(group, name).value for group in column.groups}
        assert rates == pytest.approx(frame.by_group.to_dict())
    widest = column.widest
    assert -widest.parity_difference.value == pytest.approx(
        metrics.demographic_parity_difference(*given, **by)
    )
    assert (
        0
        < widest.impact_ratio.value
        == pytest.approx(metrics.demographic_parity_ratio(*given, **by))
    )
    assert -widest.equal_opportunity_difference.value == pytest.approx(
        metrics.equal_opportunity_difference(*given, **by)
    )
    east, *_, west = column.groups
    gap = east.gaps.parity_difference
    assert (gap.group, gap.reference, west.gaps, column.defaulted) == ("east", "west", None, [])
    assert gap.value == pytest.approx(east.selection_rate.value - west.selection_rate.value)


def test_a_group_coded_zero_is_undecided(loans):
    result = pellucid.fairness(*loans, protected="male", favourable="yes")

    [column] = result.protected
    women, men = column.groups
    assert (result.favourable, result.defaulted) == ("yes", [])
    assert (column.reference, column.defaulted) == (0, ["reference"])
    assert (women.decisions, women.composition_decisions, women.undecided) == ([2, 1], [0, 0], 3)
    assert (men.decisions, men.composition_decisions, men.undecided) == ([1, 2], [0, 3], 0)
    assert (column.agreement.decided, column.agreement.agreed) == (3, 2)
    assert (column.flips.rows, men.swap.lost, men.swap.gained) == (4, 2, 0)
    assert "favours no class in 0 (3 rows)" in column.notes[-1]


def test_what_is_undefined_is_null(loans):
    network, table = loans
    table = table.assign(income=[0, 0, 0, 1, 1, 1], repaid=["no"] * 3 + ["yes"] * 3)

    column = audit(network, table, "male", label="repaid")

    women, men = column.groups
    assert (women.selection_rate.value, women.true_positive_rate) == (0, None)
    assert men.gaps.impact_ratio is men.gaps.equal_opportunity_difference is None
    assert column.widest.equal_opportunity_difference is column.agreement.kappa is None
    assert [entry.r for entry in column.correlations] == [None, None]


@pytest.mark.parametrize("name", SHAPES)
def test_the_papers_measures_are_those_of_each_rows_fcp(name):
    network = load(name)
    table = table_for(network, 1200)
    number = network.column_names[0]
    for head in network.heads:
        each = pellucid.fcp(network, table, layers="all", head=head.name)
        parts = each.grouped[:, 0]

        column = audit(network, table, number, cuts=[0], head=head.name)

        for index, entry in enumerate(column.correlations):
            own = each.classes == index
            if own.sum() > 2:
                expected = np.corrcoef(table[number][own], parts[own])[0, 1]
                assert (entry.rows, entry.r) == (own.sum(), pytest.approx(expected, abs=1e-4))
        by_value = dict(zip(table[number], parts, strict=True))
        assert len(column.points.values) == 1000
        assert column.points.compositions == pytest.approx(
            np.array([by_value[value] for value in column.points.values]), abs=1e-5
        )
        for layer, (_, hidden) in zip(column.layers, each.layers.values(), strict=True):
            assert layer.importance == pytest.approx(abs(hidden[:, :, 0]).mean(0), abs=1e-5)


@pytest.mark.parametrize(("name", "protected"), [(SHAPES[0], "categorical_1"), (SHAPES[5], "plan")])
def test_an_embedded_or_one_hot_column(name, protected):
    network, table = customers() if protected == "plan" else (load(name), table_for(load(name)))
    classes, place = network.head().classes, [g.name for g in network.groups].index(protected)
    decided = predictions(network, table)
    scores = [pellucid.fcp(network, table, target=label).grouped[:, place] for label in classes]
    others = [predictions(network, table.assign(**{protected: v})) for v in set(table[protected])]

    column = audit(network, table, protected)

    alone = np.array(classes)[np.argmax(scores, axis=0)]
    assert column.agreement.kappa == pytest.approx(cohen_kappa_score(decided, alone))
    assert 0 < column.flips.rows == (others != decided).any(axis=0).sum()
    assert (column.kind, column.correlations, column.agreement.undecided) == (
        "categorical",
        None,
        0,
    )
    assert {g.label: g.rows for g in column.groups} == table[protected].value_counts().to_dict()


def test_a_metadata_group_of_one_hot_columns_changes_together():
    network = linear(
        [[1], [2], [-2]],
        last="Sigmoid",
        features=["income", "north", "south"],
        groups={"region": ["north", "south"]},
    )
    rows = [[1, 1, 0], [1, 0, 1], [3, 0, 1], [-1, 0, 0]]

    column = audit(network, rows, "Region", reference="north")

    assert [group.label for group in column.groups] == ["north", "south", "none of them"]
    assert (column.flips.rows, column.groups[1].swap.gained) == (3, 1)
    assert [proxy.name for proxy in column.proxies] == ["income"]
    with pytest.raises(pellucid.OptionError, match="Protect 'region' instead"):
        audit(network, rows, "north")
    with pytest.raises(pellucid.DataError, match="not one-hot"):
        audit(network, [*rows, [0, 1, 1]], "region")


def test_cut_points_make_ranges():
    network, table = customers()

    column = audit(network, table, "age", cuts=[60, 25], reference=30)
    halved = audit(network, table, "age")

    assert [g.label for g in column.groups] == ["under 25", "25 to under 60", "60 and over"]
    assert [g.rows for g in column.groups] == np.histogram(table["age"], [0, 25, 60, 99])[
        0
    ].tolist()
    assert (column.kind, column.reference) == ("numeric", "25 to under 60")
    assert halved.defaulted == ["cuts", "reference"]
    assert halved.cuts == pytest.approx([table["age"].median()], abs=1)


def test_proxies_of_a_column_that_the_model_does_not_take():
    network, table = customers()
    table["monthly_spend"] = 50
    noise = np.random.default_rng(3).normal(0, 10, len(table))
    table["band"] = np.where(table["age"] + noise > 50, "old", "young")
    table.loc[:9, "band"] = None
    known, old = table[10:], table["band"][10:] == "old"

    def adjusted(values):
        return max(0, 1 - (1 - np.corrcoef(values, old)[0, 1] ** 2) * 389 / 388) ** 0.5

    column = audit(network, table, "band")

    assert (column.in_model, column.flips, column.agreement) == (False, None, None)
    assert (column.missing_rows, sum(group.rows for group in column.groups)) == (10, 390)
    first, *_, last = column.proxies
    assert (first.name, first.dependence) == ("age", pytest.approx(adjusted(known["age"])))
    assert (last.name, last.dependence) == ("monthly_spend", None)
    [layer], [(activations, _)] = (
        column.layers,
        pellucid.fcp(network, known, layers="all").layers.values(),
    )
    for neuron in layer.proxies:
        assert layer.dependence[neuron] == pytest.approx(adjusted(activations[:, neuron]), abs=1e-4)
    assert (len(layer.proxies), layer.importance, layer.carriers) == (5, None, [])


def test_a_category_that_gives_the_group_away_is_a_perfect_proxy():
    network, table = customers()

    first, second, *_ = audit(network, table.assign(z=table["region"] == "east"), "z").proxies

    assert (first.name, first.measure) == ("region", "Cramér's V")
    assert (first.dependence, second.dependence < 0.15) == (pytest.approx(1), True)


def test_an_imputed_value_is_in_no_group():
    network = load("sklearn_imputer")
    table = table_for(network).assign(x0=[1, 2, None] * 100)

    column = audit(network, table, "x0")

    assert ([g.label for g in column.groups], column.missing_rows) == ([1, 2], 100)


def test_a_regression_compares_means(loans):
    network, table = linear([[1], [2]], features=["income", "male"]), loans[1].assign(paid=1)

    column = audit(network, table, "male", label="paid")

    men = column.groups[1]
    assert (men.mean_prediction.value, men.mean_error.value, men.swap.mean_change) == (2, 1, -2)
    assert men.gaps.mean_difference.value == pytest.approx(2 - 4 / 3)
    assert (column.flips.mean_change.value, men.selection_rate, column.agreement) == (2, None, None)
    with pytest.raises(pellucid.OptionError, match="is a regression"):
        audit(network, table, "male", favourable=1)


@pytest.mark.parametrize("labels", [[0, 1], ["0", "1"], [0.0, 1.0], ["0.0", " 1"], [False, True]])
def test_labels_match_classes_loosely(labels):
    network = nets.network([2, 3, 2], classes=["0", "1"])
    table = table_for(network, 40)

    def rates(labels, favourable):
        options = {"label": "y", "favourable": favourable}
        return audit(network, table.assign(y=labels * 20), "x0", **options).groups

    assert rates(labels, labels[0]) == rates(["0", "1"], "0")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"protected": ["nope"]}, "no column 'nope'"),
        ({"protected": ["tags"]}, "holds lists"),
        ({"protected": ["same"]}, "only the value 'x'"),
        ({"protected": ["id"]}, "nearly unique, with 400 values"),
        ({"protected": ["ssn"]}, "nearly unique.*give its .cuts."),
        ({"protected": ["ssn"], "cuts": list(range(200))}, "201 groups"),
        ({"protected": [["plan", "id"]]}, "nearly unique"),
        ({"protected": [["plan", "plan"]]}, "twice"),
        ({"favourable": None}, "set .favourable.* to one of .leaves., .stays."),
        ({"favourable": ["stays", "leaves"]}, "every class"),
        ({"weight": "debt"}, "Row 1, column .debt.: a weight must be"),
        ({"threshold": 10}, "between 0 and 1"),
        ({"protected": ["age", "age"]}, "twice"),
        ({"favourable": "maybe"}, "'favourable': 'maybe' is not one of the model's classes"),
        ({"reference": "gold"}, r"'gold' is not a group of 'plan' \('basic', "),
        ({"reference": {"age": 3}}, "not in 'protected'"),
        ({"cuts": [1]}, "as text"),
        ({"protected": ["age"], "cuts": [5]}, "No row has 'age' in the range 'under 5'"),
        ({"protected": ["age", "plan"], "cuts": [30]}, "key 'cuts' by column"),
        ({"label": "same"}, "Row 1, column 'same': 'x' is not one of the model's classes"),
        ({"label": "gaps"}, "Row 2, column 'gaps': the label is missing"),
        ({"label": "region"}, "cannot be the label"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(options, cause):
    network, table = customers()
    table = table.assign(same="x", id=[f"c{i}" for i in range(400)], gaps=["stays", None] * 200)
    table = table.assign(ssn=range(10**8, 10**8 + 400), debt=-1, tags=[[1]] * 400)

    with pytest.raises(pellucid.PellucidError, match=cause):
        Fairness(
            network,
            bind(network, table),
            FairnessOptions.of(**{"protected": "plan", "favourable": "stays"} | options),
        )


@pytest.mark.parametrize("name", ["blocks_periodic", "blocks_piecewise"])
def test_a_number_that_is_embedded_is_still_a_quantity(name):
    network = load(name)
    table = table_for(network, 100)
    table["high"] = table["x0"] > 0

    column, proxy = audit(network, table, "x0"), audit(network, table, "high").proxies[0]

    assert (column.kind, [group.rows for group in column.groups]) == ("numeric", [50, 50])
    unexplained = (1 - table["x0"].corr(table["high"]) ** 2) * 99 / 98
    assert (proxy.name, proxy.dependence) == ("x0", pytest.approx((1 - unexplained) ** 0.5))


def test_rounding_does_not_decide_between_equal_compositions():
    """Both classes are fed by one neuron, so they are made of the same."""
    hidden = nets.random_layers([5, 1])[0]
    last = np.array([[0.3, 0.7]], np.float32), np.array([0.1, 0], np.float32)
    network = read_network(nets.chain([hidden, last], "Tanh"))

    agreement = audit(network, table_for(network), "x0").agreement

    assert (agreement.undecided, agreement.kappa) == (300, None)
