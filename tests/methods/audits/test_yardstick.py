"""The audits against Shapley values, with shap and hand-worked models as the oracles."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shap
from click.testing import CliRunner
from scipy import stats

import pellucid
from pellucid.cli import main
from pellucid.figures import contents_of
from pellucid.methods import passes
from pellucid.methods.audit import yardstick
from pellucid.methods.cvt import cost
from pellucid.methods.faithfulness import Faithfulness
from pellucid.methods.importance import Importance
from pellucid.methods.pool import Pool
from pellucid.methods.shapley import ShapleyOptions
from pellucid.methods.shapley.sketcher import Sketcher
from pellucid.tables import bind
from tests import nets
from tests.methods.audits.models import assert_survives_json, linear, table_for
from tests.methods.shapley.oracle import load, normal, steep

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")


@pytest.fixture(scope="module")
def misled():
    """Nearly everyone is foreign, so FCP ranks first what hardly moves a score."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "foreign": random.random(120) < 0.98,
            "debt": random.random(120),
            "age": random.random(120),
        }
    ).astype(float)
    return linear([[1], [1], [0.3]], features=list(table)), table


def test_the_mean_absolute_values_are_shaps():
    network = nets.network([5, 8, 3], "Tanh")
    rows = table_for(network, 40).to_numpy()
    each = pellucid.fcp(network, rows)
    masker = shap.maskers.Independent(rows)
    exact = shap.KernelExplainer(lambda x: network.run(x).output, masker.data).shap_values(
        rows, silent=True, l1_reg=False
    )
    exact = abs(exact[np.arange(40), :, each.classes])

    check = pellucid.importance(network, rows).shapley

    assert check.importance == pytest.approx(exact.mean(axis=0), abs=1e-5)
    assert check.same_top_feature == np.mean(
        exact.argmax(axis=1) == abs(each.grouped).argmax(axis=1)
    )
    assert check.spearman == pytest.approx(
        stats.spearmanr(exact.mean(0), abs(each.grouped).mean(0))[0]
    )


@pytest.mark.parametrize("last", [None, "Sigmoid"])
def test_a_sampled_check_says_what_exact_values_do(last):
    network, reference = load(steep([8, 16, 1], last)), normal(128, 8, seed=1)
    rows = normal(60, 8)
    exact = abs(pellucid.shapley(network, rows, reference, error=0).contributions)
    tops = abs(pellucid.fcp(network, rows).grouped).argmax(axis=1)

    check = pellucid.importance(network, rows, reference=reference).shapley

    assert check.importance == pytest.approx(exact.mean(axis=0), abs=0.02 * exact.mean(0).max())
    assert check.same_top_feature == pytest.approx(np.mean(exact.argmax(axis=1) == tops), abs=0.02)


def test_a_sketch_is_unbiased_and_its_errors_are_not_too_small():
    network = load(steep([8, 16, 3], "Softmax"))
    rows, reference = normal(60, 8), bind(network, normal(128, 8, seed=1))
    exact = pellucid.shapley(network, rows, reference.values, error=0).contributions

    found, errors = Sketcher(network, reference, ShapleyOptions(error=0.1)).sketch(rows, Pool(2))

    misses = (found - exact) / errors
    assert found.sum(axis=1) == pytest.approx(exact.sum(axis=1), abs=1e-5)
    assert abs(misses.mean()) < 0.1
    assert 0.2 < misses.std() < 1


def test_importance_says_where_fcp_misleads(misled):
    result = pellucid.importance(*misled)

    assert_survives_json(result)
    assert (result.group_importance.argmax(), result.shapley.importance.argmax()) == (0, 1)
    assert result.shapley.same_top_feature < 0.1
    findings = " ".join(contents_of(result).findings)
    assert "FCP overstates “foreign”" in findings
    assert "FCP understates “debt”" in findings


def test_faithfulness_measures_each_ranking_against_shapleys(misled):
    result = pellucid.faithfulness(*misled)

    fcp, *_, chance, shapley = result.rankings
    assert fcp.shapley_lead == pytest.approx(
        (chance.area - fcp.area) / (chance.area - shapley.area)
    )
    assert (fcp.shapley_lead < 0.8, shapley.shapley_lead, fcp.shapley_spearman) == (True, 1, -0.5)
    findings = " ".join(contents_of(result).findings)
    assert "Of the Shapley ranking's lead over chance" in findings
    assert f"in {result.shapley.same_top_feature:.0%} of 120 rows" in findings
    [alone, _] = pellucid.faithfulness(*misled, rankings=["fcp", "random"]).rankings
    assert alone.shapley_lead == fcp.shapley_lead


def test_a_model_too_large_for_the_check_is_audited_without_it_unless_asked(misled, monkeypatch):
    monkeypatch.setattr(yardstick, "_BUDGET_SECONDS", 1e-6)

    result = pellucid.faithfulness(*misled)

    assert result.shapley is result.rankings[-1].area is None
    assert "no Shapley values" in " ".join(contents_of(result).findings)
    assert pellucid.importance(*misled, shapley_rows=7).shapley.rows == 7


@pytest.mark.parametrize("kind", [Importance, Faithfulness])
def test_blocks_give_the_answer_of_no_blocks(kind, monkeypatch):
    network = nets.network([4, 6, 3])
    table = table_for(network)
    whole = kind.of(network, table, shapley_rows=5).run()
    monkeypatch.setattr(passes, "BLOCK_SECONDS", 5e-6)
    monkeypatch.setattr(cost.Cost, "block_load", lambda *_: 12)

    analysis = kind.of(network, table, shapley_rows=5)

    assert analysis.blocks > 2
    split = analysis.run()
    if kind is Importance:
        assert split.layers[0].group_importance == pytest.approx(
            whole.layers[0].group_importance, abs=1e-6
        )
    else:
        for found, expected in zip(split.rankings[:3], whole.rankings, strict=False):
            assert found.importance == pytest.approx(expected.importance, abs=1e-6)
            assert found.area == pytest.approx(expected.area)


def test_the_columns_that_carry_a_gap_are_the_exact_values_between_the_groups():
    network = nets.network([4, 8, 1], features=["proxy", "b", "c", "d"])
    table = table_for(network, 90).assign(team=["red", "red", "blue"] * 30)
    table["proxy"] += 2 * (table["team"] == "blue")
    blue, red = (table[table["team"] == team] for team in ("blue", "red"))
    exact = pellucid.shapley(network, blue, reference=red, target=0, error=0)

    result = pellucid.fairness(network, table, protected="team", favourable=0)

    gap = result.protected[0].groups[0].score_gap
    assert gap.difference == pytest.approx((exact.scores - exact.base).mean(), abs=1e-6)
    assert sum(one.contribution for one in gap.columns) == pytest.approx(gap.difference)
    for one in gap.columns:
        expected = exact.contributions[:, exact.columns.index(one.name)].mean()
        assert abs(one.contribution - expected) < 3 * one.error < 0.01
    assert "By Shapley values, “proxy”" in " ".join(contents_of(result).findings)


def test_a_linear_gap_is_each_weight_times_the_weighted_difference_of_means():
    network = linear([[2], [-1], [0]])
    table = table_for(network, 200).assign(team=[0, 1] * 100, w=np.arange(200.0))
    means = [np.average(own[["x0", "x1", "x2"]], 0, own["w"]) for _, own in table.groupby("team")]

    [column] = pellucid.fairness(network, table, protected="team", weight="w").protected

    found = {one.name: one.contribution for one in column.groups[1].score_gap.columns}
    expected = (means[1] - means[0]) * [2, -1, 0]
    assert [found[name] for name in ("x0", "x1", "x2")] == pytest.approx(expected, abs=0.01)
    assert found["x2"] == 0


def test_reference_rows_can_be_given_in_the_library_and_to_a_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.onnx").write_bytes(nets.chain([(np.array([[2.0], [1]]), np.zeros(1))], last=None))
    Path("rows.csv").write_text("a,b\n1,1\n1,3\n")
    Path("typical.csv").write_text("b,a\n0,4\n0,6\n")

    result = pellucid.importance(pellucid.load("m.onnx"), "rows.csv", reference="typical.csv")
    ran = CliRunner().invoke(main, "importance m.onnx rows.csv --reference typical.csv -f json")

    assert result.groups == ["a", "b"]
    assert (
        result.shapley.importance.tolist()
        == json.loads(ran.stdout)["shapley"]["importance"]
        == [8, 2]
    )
