"""Mitigation, checked on its files in plain onnxruntime and against Fairlearn."""

import numpy as np
import pytest
from fairlearn.metrics import demographic_parity_ratio

import pellucid
from pellucid.errors import PellucidError
from pellucid.methods.fairness import census
from pellucid.methods.repair import Mitigate, MitigateResult, holdout, mitigation
from pellucid.model.export import to_onnx
from pellucid.reader import read_network
from tests import nets
from tests.methods.repair import loans
from tests.methods.repair.files import assert_same_interface, corpus_case

TABLE = loans.table(3000)


def mitigate(table=TABLE, **options):
    return pellucid.mitigate(loans.network(), table, **{"protected": "sex", "steps": 100} | options)


def ratio(file, rows, **weights):
    approved = loans.approved(file, rows)
    return demographic_parity_ratio(approved, approved, sensitive_features=rows["sex"], **weights)


def flipped(file, rows):
    swapped = rows.assign(sex=rows["sex"].map({"m": "f", "f": "m"}))
    return loans.approved(file, rows) != loans.approved(file, swapped)


@pytest.fixture(scope="module")
def result():
    return mitigate(label="repaid", weight="weight", strengths=[0, 10, 30])


def test_the_figures_are_the_files_on_the_held_out_rows(result):
    held = TABLE.iloc[result.held_out]
    files = to_onnx(loans.network()), result.onnx

    for file, found in zip(files, (result.original, result.candidates[result.chosen]), strict=True):
        right, [sex] = loans.approved(file, held) == (held["repaid"] == "yes"), found.protected
        weights = held["weight"]
        assert found.accuracy.value == pytest.approx(np.average(right, weights=weights))
        assert sex.impact_ratio.value == pytest.approx(ratio(file, held, sample_weight=weights))
        assert sex.flips.value == pytest.approx(np.average(flipped(file, held), weights=weights))
    changed = np.not_equal(*(loans.approved(file, held) for file in files)).sum()
    assert found.changed_decisions == result.comparison.changed_decisions == changed
    assert sum(group.gained + group.lost for group in sex.groups) == changed
    assert result.comparison.same_data


def test_a_long_table_is_fitted_on_a_sample_and_measured_on_all_its_held_out_rows(monkeypatch):
    monkeypatch.setattr(holdout, "_LONGEST_RUN", 2000)
    table = (
        loans.table(20_000)
        .assign(region=["north"] * 19_900 + ["south"] * 100)
        .sample(frac=1, random_state=0)
    )
    analysis = Mitigate.of(
        loans.network(), table, protected=["sex", "region"], strengths=[30], steps=100, min_ratio=0
    )

    result, fitted = analysis.run(), analysis.split[0]

    held, [sex, _] = table.iloc[result.held_out], result.candidates[0].protected
    assert (len(held), np.isin(fitted["row"], result.held_out).any()) == (10_000, False)
    assert len(fitted["row"]) < 2100
    assert (1 / fitted["chance"]).sum() == pytest.approx(10_000, rel=0.1)
    assert (
        sum(table["region"].iloc[fitted["row"]] == "south") + sum(held["region"] == "south") == 100
    )
    assert 0.85 < sex.impact_ratio.value == pytest.approx(ratio(result.onnx, held))
    assert sex.flips.value == pytest.approx(flipped(result.onnx, held).mean())
    assert result.comparison.changed_decisions == result.candidates[0].changed_decisions


def test_a_small_group_is_counted_in_all_the_rows(monkeypatch):
    monkeypatch.setattr(census, "SAMPLE_ROWS", 100)

    def with_women(count):
        table = TABLE.assign(sex=[*"f" * count, *"m" * (len(TABLE) - count)])
        return Mitigate.of(loans.network(), table, protected="sex")

    assert with_women(10).blocks
    with pytest.raises(PellucidError, match="Group 'f' of 'sex' has 9 rows"):
        with_women(9)


def test_a_composition_is_that_of_a_sample_of_many_rows(result, monkeypatch):
    held, network = TABLE.iloc[result.held_out], loans.network()
    explained = pellucid.fcp(network, held)
    own = explained.grouped[:, [group.name for group in network.groups].index("sex")]
    whole = np.average(abs(own), weights=held["weight"])
    monkeypatch.setattr(mitigation, "_COMPOSED_ROWS", 500)

    sampled = mitigate(label="repaid", weight="weight", strengths=[0], steps=1).original

    assert result.original.protected[0].composition == pytest.approx(whole, rel=1e-4)
    assert 0 < abs(sampled.protected[0].composition / whole - 1) < 0.1
    assert sampled.protected[0].flips == result.original.protected[0].flips


def test_the_most_accurate_clear_candidate_is_fair_on_new_rows(result):
    fresh, clear = loans.table(20_000, seed=1), [c for c in result.candidates if c.clear]

    assert result.candidates[result.chosen].accuracy.value == max(c.accuracy.value for c in clear)
    assert all(one.protected[0].impact_ratio.low >= 0.8 for one in clear)
    assert ratio(to_onnx(loans.network()), fresh) < 0.6 < 0.85 < ratio(result.onnx, fresh)
    assert flipped(result.onnx, fresh).mean() < 0.01
    assert result.candidates[result.chosen].accuracy.value > result.original.accuracy.value


def test_the_papers_loss_alone_stops_flips_and_leaves_the_proxy():
    result = mitigate(strengths=[0])

    [before], [after] = result.original.protected, result.candidates[0].protected
    assert before.flips.value > 0.1
    assert after.flips.value < 0.01
    assert after.composition < before.composition / 20
    assert after.impact_ratio.high < 0.8
    assert (result.chosen, result.sha256, result.original.accuracy.value) == (None, None, 1)
    with pytest.raises(PellucidError, match="No candidate is clearly above an impact ratio"):
        result.save("never.onnx")
    assert "no new model" in pellucid.report(result).html


def test_a_wide_network_lets_go_of_a_column_too():
    """Each of the column's many weights has little to gain, and must not be held back."""
    layers = [(2 * weights, bias) for weights, bias in nets.random_layers([40, 256, 16, 1])]
    layers[0][0][0] *= 3
    rows = np.random.default_rng(0).normal(size=(3000, 40))
    rows[:, 0] = rows[:, 0] > 0
    network = read_network(nets.chain(layers, last="Sigmoid"))

    result = pellucid.mitigate(network, rows, protected="x0", favourable=1, strengths=[3])

    [before], [after] = result.original.protected, result.candidates[0].protected
    assert after.composition < before.composition / 20
    assert after.flips.value < before.flips.value / 3


def test_an_intersection_with_a_column_that_is_no_input():
    result = mitigate(protected=["region", ["sex", "region"]], strengths=[30], min_ratio=0.7)

    region, both = result.candidates[result.chosen].protected
    assert (region.flips, region.composition, len(both.groups)) == (None, None, 4)
    assert both.impact_ratio.value > 0.8
    assert both.flips.value < 0.01


def test_a_model_that_approves_everyone_is_not_offered():
    result = mitigate(TABLE.assign(repaid="yes"), label="repaid", strengths=[1], min_ratio=0)

    assert result.candidates[0].selection_rate == 1
    assert result.chosen is None


def test_the_result_reads_back_and_has_a_report(result):
    again = MitigateResult.model_validate_json(result.to_json())

    assert again.to_json() == result.to_json()
    assert result.sha256 in pellucid.report(again).html
    assert list(pellucid.plots(again)) == ["tradeoff", "changes", "importance"]


@pytest.mark.parametrize(
    "name",
    [
        *("decide_cutoff", "decide_lowest_cost", "decide_multilabel", "extend_keras_embedding"),
        *("extend_wide_and_deep", "sklearn_logistic_float64"),
    ],
)
def test_any_rule_and_any_dense_network_loses_a_column(name):
    original, network, values, instances = corpus_case(name, 500)
    head = network.heads[0].parts[0]
    favourable = head.classes[np.bincount(head.predict(network.run(values))).argmax()]
    column = next(
        (g for g in network.groups if network.embedded & {*g.features}), network.groups[0]
    )

    result = pellucid.mitigate(
        network,
        instances,
        protected=column.name,
        favourable=favourable,
        strengths=[1],
        steps=100,
        min_ratio=0,
    )

    [before], [after] = result.original.protected, result.candidates[0].protected
    assert after.composition < before.composition / 5
    assert after.flips.value <= before.flips.value / 2
    assert read_network(result.onnx).heads == network.heads
    if "float64" not in name:  # no runtime takes that file's own ZipMap
        assert_same_interface(original, result.onnx, network, values)


def test_a_bad_request_is_refused():
    with pytest.raises(PellucidError, match="Group 'f' of 'sex' has 3 rows"):
        mitigate(TABLE[:40].assign(sex=[*"fff", *"m" * 37]))
    regression = read_network(nets.chain(nets.random_layers([2, 4, 1]), last=None))
    with pytest.raises(PellucidError, match="regression, so it has no impact ratio"):
        pellucid.mitigate(regression, np.eye(2), protected="x0")
