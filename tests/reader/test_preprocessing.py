"""Preprocessing that was done outside the graph, against scikit-learn and pandas."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

import pellucid
from pellucid import DataError, ModelError
from pellucid.model.metadata import Metadata
from pellucid.reader import read_network
from tests import nets
from tests.nets import Graph

RANDOM = np.random.default_rng(0)
RAW = pd.DataFrame(
    {
        "housing": RANDOM.choice(["free", "own", "rent"], 40),
        "age": np.where(RANDOM.random(40) < 0.2, np.nan, RANDOM.integers(18, 80, 40)).astype("f4"),
        "grade": RANDOM.choice(["high", "low"], 40),
        "debt": RANDOM.normal(size=40).astype("f4"),
    }
)
PIPELINE = ColumnTransformer(
    [
        ("age", make_pipeline(SimpleImputer(), StandardScaler()), ["age"]),
        ("housing", OneHotEncoder(drop="first", sparse_output=False), ["housing"]),
        ("grade", OrdinalEncoder(), ["grade"]),
        ("debt", "passthrough", ["debt"]),
    ]
).fit(RAW)
IMPUTER, SCALER = (step for _, step in PIPELINE.named_transformers_["age"].steps)
ENCODING = [
    {
        "column": "age",
        "center": SCALER.mean_[0],
        "scale": SCALER.scale_[0],
        "fill": float(IMPUTER.statistics_[0]),
    },
    {"column": "housing", "one_hot": ["own", "rent"], "dropped": ["free"]},
    {"column": "grade", "ordinal": ["high", "low"]},
    {"column": "debt"},
]
MODEL = nets.mlp([5, 8, 2])


def preprocessor(opset=13):
    return to_onnx(PIPELINE, RAW[:1], target_opset=opset).SerializeToString()


@pytest.mark.parametrize(
    "read",
    [
        lambda: read_network(MODEL, preprocessor=preprocessor(11)),
        lambda: read_network(MODEL, preprocessor=preprocessor(18)),
        lambda: read_network(MODEL, metadata=Metadata(encoding=ENCODING)),
    ],
)
def test_raw_columns_give_the_answer_of_the_encoded_ones(read):
    network, encoded = read(), PIPELINE.transform(RAW).astype("f4")

    result = pellucid.fcp(network, RAW)

    assert network.features == ("age", "housing=own", "housing=rent", "grade", "debt")
    assert [group.name for group in network.groups] == ["age", "housing", "grade", "debt"]
    housing = next(column for column in network.columns if column.name == "housing")
    assert set(housing.categories) == {"free", "own", "rent"}
    own = onnxruntime.InferenceSession(MODEL).run(None, {"x": encoded})[0]
    assert result.output == pytest.approx(own, abs=1e-5)
    plain = pellucid.fcp(read_network(MODEL), encoded)
    assert result.compositions == pytest.approx(plain.compositions, abs=1e-4)


def test_levels_may_be_numbers_or_flags_and_have_a_fill():
    encoding = [
        {"column": "term", "one_hot": [36, 60], "center": [0.5, 0.25], "fill": 36},
        {"column": "verified", "one_hot": [True], "dropped": [False]},
        {"column": "grade", "ordinal": ["a", "b"], "fill": "b", "scale": 2},
        {"column": "band", "ordinal": [10, 20.5]},
    ]
    network = read_network(MODEL, metadata=Metadata(encoding=encoding))
    rows = pellucid.fcp(network, [[60, True, "a", 10], [None, False, None, 20.5]]).rows
    expected = [[-0.5, 0.75, 1, 0, 0], [0.5, -0.25, 0, 0.5, 1]]
    assert network.run(rows.values).layer(0).tolist() == expected
    with pytest.raises(DataError, match="grade"):
        pellucid.fcp(network, [[60, True, "c", 10]])


def test_an_encoding_feeds_several_inputs_and_an_embedding():
    g = Graph()
    table = g.normal(3, 2)
    numbers, codes = g.input(1), g.input(1, name="c", dtype=np.int64)
    joined = g.Concat(numbers, g.Flatten(g.Gather(table, codes)), axis=1)
    encoding = [{"column": "age", "scale": 10}, {"column": "job", "ordinal": ["a", "b", "c"]}]
    network = g.network(g.dense(joined, 3, 1), encoding=encoding)
    rows = pellucid.fcp(network, [{"job": "c", "age": 30}]).rows
    assert network.features == ("age", "job")
    assert network.run(rows.values).layer(0)[0] == pytest.approx([3, *table[2]])


def test_the_models_own_names_are_not_taken_for_the_raw_columns():
    model = onnx.load_model_from_string(nets.mlp([2, 3, 2]))
    onnx.helper.set_model_props(model, {"feature_names": '["a", "b"]'})
    g = Graph()
    swap = g.model(g.Gather(g.input(2), [1, 0], axis=1))
    assert read_network(model.SerializeToString(), preprocessor=swap).features == ("x1", "x0")


@pytest.mark.parametrize(
    ("encoding", "file", "cause"),
    [
        (ENCODING[:2], None, "encoding gives 3 values for each row, but the model takes 5"),
        (ENCODING, b"x", "not both"),
        (None, b"x", "preprocessor cannot be used. This is not an ONNX file"),
        ([{"column": "a", "scale": 0}], None, "'a' has a `scale` of 0"),
        ([{"column": "a", "ordinal": ["x"], "fill": "y"}], None, "none of its levels"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, encoding, file, cause):
    (tmp_path / "model").write_bytes(MODEL)
    (tmp_path / "before").write_bytes(file or b"")
    with pytest.raises(ModelError, match=cause):
        pellucid.load(
            tmp_path / "model", {"encoding": encoding}, preprocessor=file and tmp_path / "before"
        )
