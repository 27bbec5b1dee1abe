"""Data that a model takes without understanding it is refused, counted or marked."""

from dataclasses import replace
from math import nan

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pellucid import DataError
from pellucid.model.columns import Input
from pellucid.model.relabel import relabelled
from pellucid.tables import bind, bind_tensors
from pellucid.tables.lookup import column_cells, find_column
from tests import nets
from tests.tables.models import Model, column_values, model, number, text, typed, unnamed
from tests.tables.saving import stored

CREDIT = model(
    text("purpose", "A40", "A41"),
    number("income", missing=nan),
    number("grade", "integer", categories={1: 1.0, 2: 2.0}, missing=-1.0),
)


def applicants(**columns):
    return {"purpose": ["A40"] * 20, "income": [1.0] * 20, "grade": [1] * 20} | columns


@pytest.mark.parametrize("form", [pa.table, lambda c: pd.DataFrame(c).to_dict("records")])
@pytest.mark.parametrize(
    ("column", "cells", "words"),
    [
        ("purpose", ["new car"] * 11 + ["A40"] * 9, r"11 are unknown.*'new car'.*'A40', 'A41'"),
        ("income", [None] * 11 + [1.0] * 9, "of 20 values, 11 are missing"),
        ("grade", [7] * 6 + [None] * 6 + [1] * 8, r"6 are unknown to it \(7\) and 6 are missing"),
    ],
)
def test_a_column_that_is_mostly_not_understood_is_refused(form, column, cells, words):
    with pytest.raises(DataError, match=words) as caught:
        bind(CREDIT, form(applicants(**{column: cells})))
    assert caught.value.details == {"column": column}


def test_fewer_are_counted_and_marked():
    columns = applicants(purpose=["boat", "car"] * 5 + ["A41"] * 10, grade=[1] * 18 + [None, 9])
    rows = bind(CREDIT, pa.table(columns))
    assert [gap.model_dump() for gap in rows.gaps] == [
        {"column": "purpose", "unknown": 10, "missing": 0, "examples": ["boat", "car"]},
        {"column": "grade", "unknown": 1, "missing": 1, "examples": [9]},
    ]
    marks = [{"purpose": "unknown"}] * 10 + [{}] * 8 + [{"grade": "missing"}, {"grade": "unknown"}]
    assert rows.marks() == marks
    assert rows.part(17).marks() == marks[17:]
    assert "10 of 20 rows have a value that the model does not know" in rows.gaps[0].sentence(20)


def test_a_lone_row_is_marked_and_not_refused():
    marks = bind(CREDIT, ["boat", None, 1]).marks()
    assert marks == [{"purpose": "unknown", "income": "missing"}]


def test_what_is_rightly_sparse_passes():
    empty = pa.table({"c": [None] * 19 + [1.0]})
    assert bind(model(number("c", missing=nan, sparse=True)), empty).gaps[0].missing == 19
    assert len(bind(model(number("c", missing=nan)), empty, sparse=True)) == 20
    flag = model(text("sex", "m"))
    assert len(bind(flag, ["f"] * 19 + ["m"])) == 20
    with pytest.raises(DataError, match="It knows 'm'"):
        bind(flag, ["female", "male"] * 10)


def test_a_fraction_finds_its_single_precision_category():
    rate = number("rate", categories={0.1: float(np.float32(0.1)), 0.2: float(np.float32(0.2))})
    assert bind(model(rate), [0.1, 0.2, 0.3]).marks() == [{}, {}, {"rate": "unknown"}]


def test_a_batch_is_refused_too_if_most_of_a_column_is_bad():
    with pytest.raises(DataError, match=r"Row 2, column 'income'.*19 of the column's 20"):
        bind(CREDIT, pa.table(applicants(income=["1"] + ["high"] * 19)), lenient=True)


@pytest.mark.parametrize("form", [np.array, list])
def test_arrays_and_lists_can_have_faults(form):
    rows = bind(model("a", "b"), form([[1, 2], [3, np.inf], [nan, 4]]), lenient=True)
    assert [fault[:3] for fault in rows.faults] == [(1, 1, "inf"), (2, 0, "")]
    assert rows.marks() == [{}] * 3


def test_a_model_without_names_takes_those_of_the_header():
    network = nets.network([3, 4, 2])
    rows = bind(network, stored("age,x=1 & y,debt\n1,2,3\n4,5,6\n"))
    named = relabelled(network, rows)
    assert named.features == named.column_names == ("age", "x=1 & y", "debt")
    assert tuple(group.name for group in named.groups) == named.features
    assert rows.fed == {"x0": "age", "x1": "x=1 & y", "x2": "debt"}
    assert find_column(rows, "x2") == find_column(rows, "Debt") == ("debt", 2)
    assert relabelled(named, rows) is named
    for second in ("debt,age,x=1 & y\n3,1,2\n", "x2,x0,x1\n3,1,2\n", "1,2,3\n"):
        assert typed(bind(named, stored(second))) == [[1, 2, 3]]


@pytest.mark.parametrize("content", ["1,2\n3,4\n", "a,a\n1,2\n", ",0,1\n0,1.5,2\n", "x1,x0\n1,2\n"])
def test_it_keeps_its_own_if_the_header_has_none_to_give(content):
    network = nets.network([2, 4, 2])
    assert relabelled(network, bind(network, stored(content))) is network


def test_features_that_are_made_from_columns_follow_them():
    made = ("x0=x1", "x1 is missing", "x0 & x1", "x1[0]", "x10", "constant")
    network = replace(nets.network([2, 4, 2]), features=made)
    named = relabelled(network, bind(network, stored("job,age\n1,2\n")))
    assert named.features == ("job=x1", "age is missing", "job & age", "age[0]", "x10", "constant")


def test_a_label_or_an_id_is_not_counted_as_an_input():
    content = "ID,age,debt,bad\n007,1,2,0\n"
    rows = bind(unnamed(2), stored(content), aside=["id", "bad"])
    assert (typed(rows), rows.unused_names) == ([[1, 2]], ["ID", "bad"])
    assert column_cells(rows, "id").to_pylist() == ["007"]
    with pytest.raises(DataError, match=r"has 3, 1 fewer .* besides 'bad'"):
        bind(unnamed(4), stored(content), aside=["bad"])


def test_an_input_that_is_set_aside_is_kept_as_typed():
    rows = bind(model("zip", "a"), stored("zip,a\n007,1\n00x,2\n"), aside=["zip"], lenient=True)
    assert column_cells(rows, "zip").to_pylist() == ["007", "00x"]
    assert (typed(rows), rows.unused_names) == ([[7, 1], [None, 2]], [])


SPARE = Model(
    (number("a"), text("sex", used=False), number("b")),
    tuple(Input(name, "", (1,), at) for at, name in enumerate(["a", "sex", "b"])),
)


@pytest.mark.parametrize(
    "data",
    [
        [1, 2],
        [1, "f", 2],
        [1, None, 2],
        [[[1], [2]]],
        {"a": 1, "b": 2},
        np.array([[1, 2]]),
        np.array([1, 0, 2]),
        pa.table({"b": [2], "a": [1]}),
        pa.table({"b": [2], "a": [1], "sex": [None]}),
        pd.DataFrame([[1, 2]]),
        pd.DataFrame([[1, "f", 2]]),
    ],
)
def test_a_column_that_the_graph_never_reads_may_be_left_out(data):
    rows = bind(SPARE, data)
    assert (rows.values[:, ::2].tolist(), rows.marks()) == ([[1, 2]], [{}])


def test_so_may_its_tensor():
    tensors = {"a": np.array([[1.0]]), "b": np.array([[2.0]])}
    for given in (tensors, tensors | {"sex": np.array([["f"]], object)}):
        assert typed(bind_tensors(SPARE, given)) == [[1, None, 2]]
    with pytest.raises(DataError, match="the model takes"):
        bind_tensors(SPARE, {"a": tensors["a"]})


@pytest.mark.parametrize("data", [[[1, "f", 2]], pa.table({"a": [1], "b": [2], "sex": ["f"]})])
def test_an_audit_can_still_use_it(data):
    assert column_values(bind(SPARE, data), "sex") == ["f"]


@pytest.mark.parametrize("missing", [nan, -1.0, 0.0, 5.0])
def test_gaps_are_found_wherever_the_missing_number_lies(missing):
    network = model(number("a", missing=missing), number("b", missing=missing))
    rows = bind(network, [[1, 1], [None, 2], [9, 3]])
    assert rows.marks() == [{}, {"a": "missing"}, {}]
