"""A category has levels, where a number has a direction."""

import numpy as np
import pandas as pd
import pytest

import pellucid
from pellucid.methods.importance.result import ImportanceResult
from tests import nets

HOUSING = ["rent", "own", "free"]
ENCODING = [{"column": "age"}, {"column": "housing", "one_hot": HOUSING}]


def rows_of(count=90):
    random = np.random.default_rng(0)
    housing = random.choice(HOUSING, count, p=[0.2, 0.7, 0.1])
    return pd.DataFrame({"age": random.normal(size=count) * 3, "housing": housing})


def assert_levels_are_means_of_fcp(network, table, group, levels):
    result, each = pellucid.importance(network, table), pellucid.fcp(network, table)
    parts = each.grouped[:, result.groups.index(group)]
    own = [level for level in result.levels if level.group == group]
    assert {level.level for level in own} == set(levels)
    for level in own:
        for place, (rows, mean) in enumerate(zip(level.rows, level.composition, strict=True)):
            chosen = parts[(levels == level.level) & (each.classes == place)]
            assert rows == len(chosen)
            assert mean == (pytest.approx(chosen.mean(), abs=1e-6) if rows else None)
    return result


def test_an_encoded_column_is_shown_by_level_and_has_no_direction():
    table, network = rows_of(), nets.network([4, 6, 2], "Tanh", encoding=ENCODING)
    result = assert_levels_are_means_of_fcp(network, table, "housing", table.housing.to_numpy())
    plots = pellucid.plots(ImportanceResult.model_validate_json(result.to_json()))
    assert all(f">{level}<" in plots["levels"].svg() for level in HOUSING)
    assert ">age<" in plots["directions"].svg()
    assert "housing" not in plots["directions"].svg()


@pytest.mark.parametrize("center", [0, 0.3])
def test_one_hot_columns_that_the_metadata_joins_are_levels(center):
    table = rows_of()
    wide = table[["age"]].join(pd.get_dummies(table.housing, dtype=float)[HOUSING] - center)
    network = nets.network([4, 6, 2], "Tanh", features=list(wide), groups={"housing": HOUSING})
    assert_levels_are_means_of_fcp(network, wide, "housing", table.housing.to_numpy())


@pytest.mark.parametrize(
    "draw", [lambda r: r.normal(size=(50, 3)), lambda r: r.integers(2, size=(50, 3))]
)
def test_a_group_of_quantities_or_of_independent_flags_has_no_levels(draw):
    network = nets.network([3, 6, 2], "Tanh", groups={"money": [0, 1]})
    result = pellucid.importance(network, draw(np.random.default_rng(0)))
    assert (result.levels, result.quantities) == ([], [0, 1, 2])


def test_a_level_may_have_a_fraction():
    network = nets.network([2, 6, 2], "Tanh", encoding=[{"column": "rate", "one_hot": [0.1, 0.2]}])
    table = pd.DataFrame({"rate": [0.1, 0.2, 0.2]})
    assert_levels_are_means_of_fcp(network, table, "rate", table.rate.to_numpy())


def test_an_embedded_column_has_levels():
    network = pellucid.load(nets.CORPUS / "extend_embeddings" / "model.onnx")
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(40, 4)), columns=network.column_names[:4])
    for name in network.column_names[4:]:
        table[name] = random.integers(0, 3, 40)
    for name in ("categorical_0", "categorical_1"):
        result = assert_levels_are_means_of_fcp(network, table, name, table[name].to_numpy())
    assert result.quantities == [0, 1, 2, 3]
