"""The ranking of a random forest, which needs the `compare` extra."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.errors import OptionError
from pellucid.methods.faithfulness.curves import wire_groups
from pellucid.methods.passes import sweep
from pellucid.methods.pool import Pool
from pellucid.model.heads import Head
from pellucid.model.network import Network

MOST_ROWS = 5000

_TREES, _TREES_A_TASK = 100, 5
_IMPORT_SECONDS, _SORTED_VALUE = 1.0, 1.2e-6


def require() -> None:
    if find_spec("sklearn") is None:
        raise OptionError(
            "The 'random_forest' ranking needs an optional extra that is not installed. "
            "Install 'pellucid[compare]', or leave that ranking out."
        )


def seconds(network: Network, rows: int) -> float:
    return (
        _IMPORT_SECONDS
        + _TREES * min(rows, MOST_ROWS) * float(len(network.wires) ** 0.5) * _SORTED_VALUE
    )


def rank(
    network: Network, head: Head, values: Floats, target: Array, seed: int, pool: Pool
) -> Floats:
    """Each group's impurity importance, in a forest that learns `target`."""
    starting, growing = pool.split(0.2)
    [ensemble] = starting.map(import_module, ["sklearn.ensemble"])
    kind = ensemble.RandomForestClassifier if head.classes else ensemble.RandomForestRegressor
    wires = network.run(values).layer(0)

    def grow(seed: int) -> Floats:
        forest = kind(_TREES_A_TASK, max_features="sqrt", random_state=seed)
        return np.asarray(forest.fit(wires, target).feature_importances_)

    seeds = np.random.default_rng(seed).integers(2**32, size=_TREES // _TREES_A_TASK)
    by_wire = np.mean(list(sweep(growing, grow, seeds.tolist())), axis=0)
    return np.bincount(wire_groups(network), by_wire).astype(float)
