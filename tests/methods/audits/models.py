"""Networks and tables for the audits' tests."""

import json

import numpy as np
import pandas as pd

import pellucid
from tests.nets import CORPUS, Graph

SHAPES = [
    "extend_embeddings",
    "extend_layernorm",
    "extend_residual",
    "extend_two_heads",
    "sklearn_binary",
    "sklearn_columns_onehot",
    "sklearn_logistic",
    "sklearn_regressor_minmax",
]


def load(name):
    return pellucid.load(CORPUS / name / "model.onnx")


def table_for(network, rows=300, seed=0):
    random = np.random.default_rng(seed)

    def values(column):
        if column.kind == "text":
            return random.choice(list(column.categories), rows)
        return random.integers(0, 3, rows) if column.kind == "integer" else random.normal(size=rows)

    return pd.DataFrame({column.name: values(column) for column in network.columns})


def customers(rows=400):
    """A scikit-learn pipeline with one-hot text columns and a lone neuron, and rows for it."""
    network, random = load("sklearn_columns_onehot"), np.random.default_rng(1)
    table = table_for(network, rows)
    return network, table.assign(
        age=random.integers(18, 80, rows), monthly_spend=random.uniform(10, 120, rows)
    )


def linear(weights, bias=None, last=None, **metadata):
    """One dense layer, whose answers can be worked out by hand."""
    g, weights = Graph(), np.array(weights, float)
    y = g.Gemm(g.input(len(weights)), weights, np.array(bias or [0] * weights.shape[1], float))
    return g.network(getattr(g, last)(y) if last else y, **metadata)


def predictions(network, table, **options):
    return np.array(pellucid.fcp(network, table, **options).predictions)


def last_class(network, head=None):
    return (network.head(head).classes or [None])[-1]


def assert_survives_json(result):
    text = result.to_json()
    assert json.loads(result.model_dump_json()).keys() == json.loads(text).keys()
    assert json.loads(type(result).model_validate_json(text).to_json()) == json.loads(text)


def leaves(result, without=()):
    """Every number and word of a result by its path, for `pytest.approx`."""

    def walk(value, path):
        if not isinstance(value, dict | list):
            yield path, value
            return
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in without:
                yield from walk(inner, f"{path}/{key}")

    return dict(walk(result if isinstance(result, dict) else json.loads(result.to_json()), ""))
