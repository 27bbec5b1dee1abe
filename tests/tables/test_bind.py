import subprocess
import sys
from math import inf, nan

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pellucid import DataError, OptionError
from pellucid.model.columns import Input
from pellucid.tables import bind
from pellucid.tables.lookup import column_numbers, find_column
from pellucid.tables.read import read_table
from tests.tables.models import Model, column_values, model, number, text, typed, unnamed

PLAIN = model("a", "monthly_spend")
MIXED = model(
    number("age", "integer", low=0, high=120),
    number("income", missing=nan),
    text("city", "Paris", "01", "true"),
    number("member", "boolean"),
)


def refusal(network, data):
    with pytest.raises(DataError) as caught:
        bind(network, data)
    return caught.value


@pytest.mark.parametrize(
    "data",
    [
        [1, 2.5],
        [[1, 2.5]],
        ((1, 2.5),),
        [np.array([1, 2.5])],
        [[np.int64(1), np.float32(2.5)]],
        {"a": 1, "monthly_spend": 2.5},
        [{" Monthly Spend": 2.5, "A": 1, "id": "k"}],
        {"input": [1, 2.5]},
        np.array([1, 2.5]),
        np.array([[1, 2.5]], np.float16),
        np.array([[1, 2.5]], object),
        np.array([(2.5, 1)], [("monthly_spend", "f8"), ("a", "i4")]),
        pd.DataFrame({"monthly spend": [2.5], "a": [1]}, index=[7]),
        pd.DataFrame([[1, 2.5]]),
        pd.Series({"monthly spend": 2.5, "a": 1}),
        pa.table({"a": pa.array(["1"], pa.string_view()), "monthly_spend": [2.5]}),
        pa.table({"input": [[1, 2.5]]}),
    ],
)
def test_every_form_gives_the_same_rows(data):
    values = bind(PLAIN, data).values
    assert values.tolist() == [[1, 2.5]]
    assert values.dtype == np.float64
    assert values.flags.c_contiguous


def test_rows_pass_through():
    rows = bind(PLAIN, [1, 2])
    assert bind(PLAIN, rows) is rows


@pytest.mark.parametrize("convert", [np.ndarray.tolist, np.asfortranarray])
def test_higher_rank(convert):
    network, cube = unnamed(6, shape=(2, 3)), np.arange(12.0).reshape(2, 2, 3)
    assert bind(network, convert(cube)).values.tolist() == cube.reshape(2, 6).tolist()
    assert bind(network, convert(cube[0])).values.tolist() == [[0, 1, 2, 3, 4, 5]]
    assert "shape" in str(refusal(network, convert(cube.reshape(2, 3, 2))))


def test_several_inputs():
    inputs = Input("wide", "float32", (2,), 0), Input("city", "object", (1,), 2)
    network = Model((*unnamed(2).columns, text("city", "Paris")), inputs)
    forms = [[1, 2, "Paris"], [[1, 2], ["Paris"]], {"wide": [1, 2], "city": ["Paris"]}]
    assert typed(bind(network, forms)) == [[1, 2, "Paris"]] * 3
    table = pa.table({"p": [1], "City": ["Paris"], "q": [2]})
    assert bind(network, table).sources == ["p", "q", "City"]


def test_a_flat_list_is_many_rows_for_one_column():
    assert len(bind(unnamed(1), [1, 2, 3])) == len(bind(unnamed(1), np.ones(3))) == 3


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("age", 3.5, "whole number"),
        ("age", 121, "outside the range"),
        ("age", None, "missing"),
        ("age", "42", "not the text '42'"),
        ("age", True, "not True"),
        ("income", inf, "infinite"),
        ("income", 1e39, "outside the range"),
        ("income", 10**400, "too large"),
        ("income", {}, "takes a number"),
        ("city", None, "missing"),
        ("city", False, "takes text"),
        ("member", 2, "true or false"),
    ],
)
def test_a_bad_value_is_named_by_row_and_column(column, value, words):
    good = {"age": 42, "income": None, "city": "Paris", "member": True}
    error = refusal(MIXED, [good, good | {column: value}])
    assert error.details == {"row": 2, "column": column}
    assert str(error).startswith(f"Row 2, column '{column}': ")
    assert words in str(error)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ([], "no rows"),
        (np.empty((0, 2)), "no rows"),
        ([[1, 2], [1]], "Row 2 has 1 value, and the model takes 2"),
        ([[1, 2], None], "Row 2 has 1 value"),
        ([[1, [2]]], "takes a number"),
        ([[True, 2]], "not True"),
        (np.ones((2, 3)), "shape [2, 3]"),
        (np.ma.masked_equal([[1, 2]], 2), "missing"),
        ([{"a": 1}], "lacks the model's column 'monthly_spend'"),
        ([{"a": 1, "Monthly spend": 2, "monthly spend": 3}], "more than one column"),
        (pd.DataFrame({"a": [1], "b": [2]}), "lacks the model's column"),
        (pd.DataFrame({"a": [pd.Timestamp(0)], "monthly_spend": [2]}), "not numbers"),
        (object(), "cannot be read as a table"),
    ],
)
def test_malformed_data(data, words):
    assert words in str(refusal(PLAIN, data))


def test_the_first_bad_row_of_a_large_array_is_found():
    values = np.zeros((100_000, 2))
    values[[77_776, 90_000], 1] = nan
    assert refusal(PLAIN, values).details == {"row": 77_777, "column": "monthly_spend"}


def test_a_missing_value_becomes_what_the_graph_imputes():
    network, values = model(number("n", "integer", low=0, missing=-1.0)), np.array([[nan], [3]])
    assert bind(network, values).values.tolist() == [[-1], [3]]
    assert np.isnan(values[0, 0])


def test_unknown_categories_are_kept_or_refused_as_the_graph_does():
    assert typed(bind(model(text("c", "x")), ["y", "x", "y"])) == [["y"], ["x"], ["y"]]
    assert "'y' is not a category" in str(refusal(model(text("c", "x", closed=True)), ["y"]))
    closed = model(number("n", "integer", categories={1: 1.0, 5: 5.0}, closed=True))
    assert refusal(closed, np.array([1, 5, 2])).details["row"] == 3


@pytest.mark.parametrize("graphs", [float, np.float32])
@pytest.mark.parametrize("given", [np.float64, np.float32])
def test_a_fraction_is_one_category_in_either_precision(graphs, given):
    known = {rate: float(graphs(rate)) for rate in (0.1, 0.2)}
    network = model(number("rate", categories=known, closed=True))
    assert bind(network, np.array([0.2, 0.1], given)).typed(0) == [known[0.2], known[0.1]]
    assert "not a category" in str(refusal(network, np.array([0.20001], given)))


def test_a_number_finds_its_category_only_when_there_is_one():
    assert typed(bind(model(text("c", "01", "2")), pa.table({"c": [1, 2]}))) == [["01"], ["2"]]
    rates = pa.table({"c": pa.array([0.1], pa.float32())})
    assert typed(bind(model(text("c", "0.1", "0.2")), rates)) == [["0.1"]]
    assert "could be any of" in str(refusal(model(text("c", "01", "1")), [1]))


def test_pandas_types():
    frame = pd.DataFrame(
        {
            "age": pd.array([1, 2], "Int64"),
            "income": pd.array([None, 2], "Float32"),
            "city": pd.Categorical(["01", "Paris"]),
            "member": [True, False],
        }
    )
    assert typed(bind(MIXED, frame)) == [[1, None, "01", True], [2, 2, "Paris", False]]


def test_the_closest_spelling_wins():
    rows = bind(model("a b", "a_b"), pa.table({"A_B": [2], "A B": [1]}))
    assert rows.sources == ["A B", "A_B"]


def test_an_unnamed_model_goes_by_its_own_names_or_an_exact_count():
    assert typed(bind(unnamed(2), pa.table({"x1": [2], "y": [0], "x0": [1]}))) == [[1, 2]]
    assert typed(bind(unnamed(2), pa.table({"x1": [1], "x2": [2]}))) == [[1, 2]]
    assert "by position" in str(refusal(unnamed(2), pa.table({"p": [1], "q": [2], "y": [0]})))
    assert "lacks" in str(refusal(unnamed(2), pa.table({"x0": [1], "label": [0]})))
    assert "by position" in str(refusal(unnamed(2), pa.table({"Unnamed: 0": [0], "p": [1]})))


def test_audits_find_any_column():
    table = read_table(
        b"A;Monthly spend;Sex;zip;n;ok;w\n1;2,5; f;01;1;TRUE;1,5\n3;4;;02;NA;false;2\n"
    )
    rows = bind(PLAIN, table)
    assert find_column(rows, "monthly SPEND") == ("monthly_spend", 1)
    assert find_column(rows, "sex") == ("Sex", None)
    assert [column_values(rows, name) for name in ("a", "sex", "zip", "n", "ok", "w")] == [
        [1, 3],
        ["f", None],
        ["01", "02"],
        [1, None],
        [True, False],
        [1.5, 2],
    ]
    assert column_numbers(rows, "W").tolist() == [1.5, 2]
    with pytest.raises(DataError, match="Row 1, column 'Sex'"):
        column_numbers(rows, "sex")
    with pytest.raises(OptionError, match="no column 'age'"):
        find_column(rows, "age")


def test_audits_find_a_positional_column_and_an_instances_extra_key():
    assert find_column(bind(unnamed(1), pa.table({"age": [4]})), "Age") == ("age", 0)
    rows = bind(model("a"), [{"a": 1, "y": "good"}, {"a": 2}])
    assert column_values(rows, "y") == ["good", None]


def test_arrays_and_instances_need_no_table_library():
    code = (
        "import sys, numpy; from pellucid.tables import bind; from tests.tables.models import *;"
        "[bind(model('a'), data) for data in ([1], {'a': 1}, numpy.ones(1))];"
        "sys.exit('pyarrow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=__file__.rpartition("tests")[0])
