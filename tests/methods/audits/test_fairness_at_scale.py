"""The fairness audit in many blocks, and on more rows than its choices look at."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pellucid
from pellucid.methods import passes
from pellucid.methods.analysis import ignore_progress
from pellucid.methods.fairness import Fairness, carriers, census, ledger, scores, tallies
from pellucid.model import columns
from tests import nets
from tests.methods.audits.models import customers, leaves, linear, predictions

ROWS = 3000
OPTIONS = {"favourable": "stays", "label": "outcome", "weight": "weight"}


@pytest.fixture(scope="module")
def people():
    (network, table), random = customers(ROWS), np.random.default_rng(0)
    table = table.assign(
        outcome=random.choice(["leaves", "stays"], ROWS),
        weight=random.exponential(size=ROWS) * (random.random(ROWS) > 0.1),
        sex=random.choice(["f", "m", " m", None], ROWS),
        code=["1", "2"] * (ROWS // 2 - 1) + ["2", "x"],
    )
    table.loc[::7, "region"], table.loc[2000::11, "region"] = "mars", "venus"
    return network, table


@pytest.fixture(autouse=True)
def _in_small_parts(monkeypatch):
    monkeypatch.setattr(columns, "CHUNK_VALUES", 1)
    monkeypatch.setattr(carriers, "_MOST_PAIRS", 50)
    monkeypatch.setattr(tallies, "_HELD_VALUES", 100)


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(census, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(ledger, "POINTS", 20)


@pytest.mark.parametrize("sample", [ROWS, 300])
def test_many_blocks_give_the_result_of_one(people, monkeypatch, sample):
    monkeypatch.setattr(census, "SAMPLE_ROWS", sample)
    options = {"protected": ["region", "age", "code", ["sex", "plan"]], **OPTIONS}
    whole = pellucid.fairness(*people, **options)
    monkeypatch.setattr(passes, "BLOCK_SECONDS", 1e-3)
    monkeypatch.setattr(passes, "_TASK_SECONDS", 5e-4)

    analysis = Fairness.of(*people, **options)
    split = analysis.run()
    analysis.threads = 1

    assert analysis.blocks > 5
    assert leaves(split) == pytest.approx(leaves(whole), abs=1e-6)
    assert analysis.run().to_json() == split.to_json()


def test_the_measures_are_of_all_rows_when_the_choices_are_not(people, request):
    options = {"protected": ["region", "age", ["sex", "age"]], "cuts": {"age": [25]}, **OPTIONS}
    whole = pellucid.fairness(*people, **options)
    request.getfixturevalue("as_if_large")

    large = pellucid.fairness(*people, **options)

    chosen = ("sweep", "points", "columns", "flips", "swap")
    assert leaves(large, chosen) == pytest.approx(leaves(whole, chosen))
    for ours, theirs in zip(large.protected, whole.protected, strict=True):
        for percent in range(5, 100, 5):
            here, there = (c.sweep.thresholds.index(percent / 100) for c in (ours, theirs))
            assert ours.sweep.accuracy[here] == pytest.approx(theirs.sweep.accuracy[there])
    assert large.protected[0].flips == whole.protected[0].flips
    assert [g.swap for g in large.protected[0].groups] == [
        g.swap for g in whole.protected[0].groups
    ]
    ours, theirs = (result.protected[1].groups[0].score_gap.columns for result in (large, whole))
    assert ours[0].name == theirs[0].name
    assert ours[0].contribution == pytest.approx(theirs[0].contribution, abs=4 * ours[0].error)


@pytest.mark.usefixtures("as_if_large")
def test_a_group_of_one_row_is_not_lost(people):
    network, table = people[0], people[1].assign(income=0.0, weight=1.0)
    table.loc[2900, ["age", "plan", "sex"]] = 99, "gold", "f"
    table.loc[2500:2510, "income"] = np.arange(1.0, 12)
    names = ["code", "age", "plan", ["sex", "age"], "income"]

    result = pellucid.fairness(network, table, protected=names, cuts={"age": [90]}, **OPTIONS)

    code, age, plan, both, income = ({g.label: g for g in c.groups} for c in result.protected)
    assert list(code) == ["1", "2", "x"]
    for group in (code["x"], age["90 and over"], plan["gold"], both["f & 90 and over"]):
        assert (group.rows, len(group.score_gap.columns)) == (1, len(network.columns))
    assert result.protected[1].flips.values[1] == 99
    assert [group.rows for group in income.values()] == [ROWS - 11, 11]


@pytest.mark.usefixtures("as_if_large")
def test_the_reference_is_the_largest_group_by_one_row(people):
    for larger in "ab":
        team = ["a", "b"] * (ROWS // 2 - 1) + [larger, None]
        table = people[1].assign(team=team)

        result = pellucid.fairness(people[0], table, protected="team", favourable="stays")

        assert result.protected[0].reference == larger


@pytest.mark.usefixtures("as_if_large")
def test_parts_do_not_grow_with_the_rows():
    def size(rows):
        table = np.random.default_rng(0).normal(size=(rows, 3))
        analysis = Fairness.of(nets.network([3, 4, 2]), table, protected="x0", favourable=1)
        return sum(array.nbytes for array in analysis.compute(0, ignore_progress).values())

    assert size(40_000) < 1.2 * size(4000)


@pytest.mark.usefixtures("as_if_large")
def test_a_threshold_on_which_workers_differ_is_left_out(people, monkeypatch):
    monkeypatch.setattr(passes, "BLOCK_SECONDS", 2e-3)
    one, other = (Fairness.of(*people, protected="sex", **OPTIONS) for _ in range(2))
    expected = one.run().protected[0].sweep
    odd = next(cut for cut in expected.thresholds if round(cut, 2) != cut)

    def nudged(*arguments):
        cuts = scores.choose_thresholds(*arguments)
        return np.where(cuts == odd, odd * (1 + 1e-9), cuts)

    monkeypatch.setattr(ledger, "choose_thresholds", nudged)
    parts = [(other if k else one).compute(k, ignore_progress) for k in range(one.blocks)]

    sweep = one.finish(parts, ignore_progress).protected[0].sweep
    rates = dict(zip(expected.thresholds, expected.selection_rate, strict=True))
    del rates[odd]
    assert dict(zip(sweep.thresholds, sweep.selection_rate, strict=True)) == rates


def test_a_large_mean_costs_the_intervals_no_digits(monkeypatch):
    monkeypatch.setattr(passes, "_TASK_SECONDS", 5e-5)
    random, network = np.random.default_rng(0), linear([[1]], features=["x"])
    table = pd.DataFrame({"x": random.normal(size=ROWS), "team": np.arange(ROWS) % 2})
    table["y"] = 1e9 * table["team"] + random.normal(size=ROWS)

    [column] = pellucid.fairness(network, table, protected="team", label="y").protected

    errors = predictions(network, table) - table["y"]
    for group in column.groups:
        low, high = stats.ttest_1samp(errors[table["team"] == group.label], 0).confidence_interval()
        assert group.mean_error.high - group.mean_error.low == pytest.approx(high - low, rel=1e-4)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [("outcome", "maybe", "'maybe' is not one of"), ("weight", -1.0, "a weight must be")],
)
def test_a_bad_cell_far_down_is_refused_by_its_row(people, column, value, cause):
    table = people[1].copy()
    table.loc[2900, column] = value

    with pytest.raises(pellucid.DataError, match=f"Row 2,?901, column '{column}': {cause}"):
        Fairness.of(people[0], table, protected="sex", **OPTIONS)
