"""A feature's name and group say what it is, and metadata never moves a name to another value."""

import numpy as np
import onnx
import pandas as pd
import pytest

import pellucid
from pellucid import ModelError
from pellucid.model.metadata import Metadata
from pellucid.model.relabel import relabelled
from pellucid.reader import read_network
from tests import nets
from tests.nets import Graph

ML = {"domain": "ai.onnx.ml"}


def with_stored_names(model, names):
    proto = onnx.load_model_from_string(model)
    onnx.helper.set_model_props(proto, {"feature_names": str(names).replace("'", '"')})
    return proto.SerializeToString()


@pytest.mark.parametrize(
    ("flag", "name", "at_two"),
    [
        (lambda g, x: g.Equal(x, 2.0), "=2", 1),
        (lambda g, x: g.Not(g.Equal(x, 2.0)), " is not 2", 0),
        (lambda g, x: g.Sub(1.0, g.Cast(g.Equal(x, 2.0), to=1)), " is not 2", 0),
        (lambda g, x: g.Where(g.Equal(x, 2.0), 0.0, 1.0), " is not 2", 0),
        (lambda g, x: g.Where(g.Equal(x, 2.0), 1.0, 0.0), "=2", 1),
        (
            lambda g, x: g.LabelEncoder(
                x, keys_floats=[2.0], values_int64s=[0], default_int64=1, **ML
            ),
            " is not 2",
            0,
        ),
        (lambda g, x: g.IsNaN(x), " is missing", 0),
        (lambda g, x: g.Not(g.IsNaN(x)), " is not missing", 1),
        (lambda g, x: g.Equal(x, x), " is not missing", 1),
        (lambda g, x: g.Not(g.Equal(x, x)), " is missing", 0),
    ],
)
def test_a_flag_is_named_for_what_sets_it(flag, name, at_two):
    g = Graph()
    network = g.network(g.dense(g.Cast(flag(g, g.input(1)), to=1), 1, 1))
    rows = pellucid.fcp(network, pd.DataFrame({"debt": [2.0]})).rows
    assert network.run(rows.values).layer(0).tolist() == [[at_two]]
    assert network.features == (f"x0{name}",)
    assert relabelled(network, rows).features == (f"debt{name}",)


def test_a_ratio_to_a_sum_of_other_columns_is_theirs_too():
    g = Graph()
    x = g.input(3)
    ratio = g.Div(g.Gather(x, [0], axis=1), g.ReduceSum(g.Gather(x, [1, 2], axis=1), [1]))
    shares = g.Div(x, g.ReduceSum(x, [1]))
    network = g.network(g.dense(g.Concat(shares, ratio, axis=1), 4, 1))
    assert network.features == ("x0", "x1", "x2", "x0 & x1 & x2")


def test_a_scaler_is_preprocessing_although_it_gets_a_column_twice():
    g = Graph()
    twice = g.Gather(g.input(3), [0, 1, 2, 0], axis=1)
    network = g.network(
        g.dense(g.Scaler(twice, offset=[1.0, 2, 3, 4], scale=[2.0] * 4, **ML), 4, 1)
    )
    assert network.run(np.zeros((1, 3))).layer(0).tolist() == [[-2, -4, -6, -8]]


@pytest.mark.parametrize("members", [[0, 1], ["red", "green"]])
def test_a_group_lists_columns_in_whatever_order_the_graph_reads_them(members):
    g = Graph()
    output = g.dense(g.Gather(g.input(4), [2, 3, 0, 1], axis=1), 4, 1)
    names = ["red", "green", "age", "debt"]
    network = g.network(output, features=names, groups={"colour": members})
    assert {one.name: one.columns for one in network.groups} == {
        "age": (2,),
        "debt": (3,),
        "colour": (0, 1),
    }


def test_a_group_takes_all_the_levels_of_an_encoded_column():
    encoding = [{"column": "job", "one_hot": ["a", "b"]}, {"column": "pay"}, {"column": "age"}]
    network = nets.network([4, 2], encoding=encoding, groups={"work": ["job", 1]})
    assert [(one.name, one.features) for one in network.groups] == [
        ("work", (0, 1, 2)),
        ("age", (3,)),
    ]


@pytest.mark.parametrize(
    "metadata",
    [
        {"features": ["debt", "age"]},
        {"features": ["num__debt", "remainder__age"]},
        {"encoding": [{"column": "debt"}, {"column": "age"}]},
    ],
)
def test_the_models_own_names_are_refused_in_another_order(metadata):
    g = Graph()
    joined = g.Concat(g.input(1, name="age"), g.input(1, name="debt"), axis=1)
    output = g.dense(joined, 2, 1)
    with pytest.raises(ModelError, match="in the order 'age', 'debt'"):
        g.network(output, **metadata)
    assert g.network(output, features=["years", "debt"]).features == ("years", "debt")


def test_an_encoding_is_refused_in_another_order_than_the_stored_names():
    model = with_stored_names(nets.mlp([2, 2]), ["age", "debt"])
    with pytest.raises(ModelError, match="in the order 'age', 'debt'"):
        read_network(model, metadata=Metadata(encoding=[{"column": "debt"}, {"column": "age"}]))


def test_a_scaled_column_is_not_cut_off_to_feed_an_input_of_codes():
    g = Graph()
    joined = g.Concat(g.Cast(g.input(1, name="c", dtype=np.int64), to=1), g.input(1), axis=1)
    output = g.dense(joined, 2, 1)
    encoding = [{"column": "age", "scale": 10}, {"column": "job", "center": 1}]
    with pytest.raises(ModelError, match="'c' takes whole numbers"):
        g.network(output, encoding=encoding)
    assert g.network(output, encoding=encoding[::-1]).features == ("job", "age")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_level_with_a_fraction_is_found_in_either_precision(dtype):
    encoding = [{"column": "a", "one_hot": [0.1, 0.2]}]
    network = nets.network([2, 2], encoding=encoding)
    rows = pellucid.fcp(network, pd.DataFrame({"a": [0.1]}, dtype=dtype)).rows
    assert network.run(rows.values).layer(0).tolist() == [[1, 0]]


def test_names_stored_in_the_file_yield_to_the_users_axes():
    g = Graph()
    model = with_stored_names(g.model(g.dense(g.Flatten(g.input(2, 2)), 4, 1)), [*"abcd"])
    axes = [{"name": "month", "labels": ["jan", "feb"]}, {"name": "what", "labels": ["in", "out"]}]
    assert read_network(model, metadata=Metadata(axes=axes)).features[1] == "jan.out"
