"""A lender's model that favours men: directly, and through a proxy."""

import numpy as np
import pandas as pd

from pellucid.model.metadata import Metadata
from pellucid.reader import read_network
from tests import nets
from tests.methods.repair.files import session

METADATA = {
    "encoding": [
        {"column": "income", "center": 50_000, "scale": 10_000},
        {"column": "tenure"},
        {"column": "sex", "one_hot": ["m", "f"]},
    ],
    "classes": ["no", "yes"],
    "favourable": "yes",
}


def model():
    lean = np.array([[2], [1], [0.6], [-0.6]], np.float32)
    weights = np.hstack([lean, -lean] * 3) + nets.Graph().normal(4, 6) / 5
    out = np.tile([[0.33], [-0.33]], (3, 1)).astype(np.float32)
    return nets.chain([(weights, np.zeros(6)), (out, [0.5])], last="Sigmoid")


def network():
    return read_network(model(), metadata=Metadata(**METADATA))


def table(rows, seed=0):
    random = np.random.default_rng(seed)
    male, merit = random.random(rows) < 0.7, random.normal(size=rows)
    return pd.DataFrame(
        {
            "income": 50_000 + 10_000 * merit,
            "tenure": random.normal(size=rows) + 1.5 * male - 1,
            "sex": np.where(male, "m", "f"),
            "region": random.choice(["north", "south"], rows),
            "repaid": np.where(merit + random.normal(size=rows) / 2 > -0.3, "yes", "no"),
            "weight": random.uniform(0.5, 2, rows),
        }
    )


def approved(file, rows):
    """By a file that takes the raw columns."""
    feed = {name: rows[[name]].to_numpy() for name in ("income", "tenure", "sex")}
    return session(file).run(None, feed)[0][:, 0] > 0.5
