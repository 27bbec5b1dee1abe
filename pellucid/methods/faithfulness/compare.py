"""The rankings of other libraries, which come with the `compare` extra. Both work on samples."""

from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from pellucid.arrays import Floats
from pellucid.errors import OptionError
from pellucid.methods.audit.base import deciding_neurons
from pellucid.methods.cost import forward_seconds
from pellucid.methods.faithfulness.curves import wire_groups
from pellucid.methods.faithfulness.rankings import Ranker, Subject
from pellucid.methods.passes import sample, sweep
from pellucid.methods.pool import Pool

_SHAP_ROWS, _BACKGROUND_ROWS, _PERMUTATIONS = 200, 32, 2
_FOREST_ROWS, _TREES, _TREES_A_TASK = 5000, 100, 5

# Seconds: to import and compile, and then for each value that SHAP masks or that a tree sorts.
_SHAP_START, _MASKED_VALUE = 8.0, 1e-8
_FOREST_START, _SORTED_VALUE = 1.0, 1.2e-6


def by_shap(subject: Subject) -> Ranker:
    """The mean absolute SHAP value for the predicted class's neuron, with groups as the players.

    SHAP is shown, in place of each value, the number of the row that it comes from. That lets it
    mask all the wires of a group as one.
    """
    _require("shap", "shap")
    network, head, rows = subject.network, subject.head, len(subject.rows)
    explained = sample(rows, _SHAP_ROWS, subject.seed)
    background = sample(rows, _BACKGROUND_ROWS, subject.seed + 1)
    groups, owners = len(network.groups), wire_groups(network)
    evaluations = _PERMUTATIONS * (2 * groups + 1)

    def rank(pool: Pool) -> Floats:
        starting, explaining = replace(pool, threads=1).split(0.2)  # SHAP has global state
        [shap] = starting.map(import_module, ["shap"])
        trace = network.run(subject.rows.values[np.concatenate([explained, background])])
        wires, neurons = trace.layer(0), deciding_neurons(head, trace) - head.neurons.start
        numbers = np.repeat(np.arange(len(wires), dtype=float)[:, None], groups, axis=1)

        def model(masked: Floats) -> Floats:
            mixed = np.take_along_axis(wires, masked.astype(np.intp)[:, owners], axis=0)
            traces = (network.run_wires(mixed[chunk]) for chunk in network.chunks(len(mixed)))
            return np.concatenate([t.layer(-1)[:, head.neurons] for t in traces], dtype=float)

        masker = shap.maskers.Independent(numbers[len(explained) :], max_samples=len(background))
        state = np.random.get_state()
        explainer = shap.PermutationExplainer(model, masker, seed=subject.seed)

        def explain(row: int) -> Floats:
            values = explainer(numbers[row : row + 1], max_evals=evaluations, silent=True).values
            return np.asarray(np.abs(values.reshape(groups, -1)[:, neurons[row]]))

        try:
            return np.asarray(np.mean(explaining.map(explain, range(len(explained))), axis=0))
        finally:
            np.random.set_state(state)  # the explainer seeds NumPy's global generator

    runs = len(explained) * len(background) * evaluations
    seconds = _SHAP_START + runs * (forward_seconds(network) + len(owners) * _MASKED_VALUE)
    return Ranker(rank, len(explained), seconds)


def by_random_forest(subject: Subject) -> Ranker:
    """The impurity importance of a forest that learns the labels, or else the predictions."""
    _require("random_forest", "sklearn")
    network, head = subject.network, subject.head
    chosen, owners = sample(len(subject.rows), _FOREST_ROWS, subject.seed), wire_groups(network)

    def rank(pool: Pool) -> Floats:
        starting, growing = pool.split(0.2)
        [ensemble] = starting.map(import_module, ["sklearn.ensemble"])
        kind = ensemble.RandomForestClassifier if head.classes else ensemble.RandomForestRegressor
        trace = network.run(subject.rows.values[chosen])
        target = head.predict(trace) if subject.truth is None else subject.truth[chosen]

        def grow(seed: int) -> Floats:
            forest = kind(_TREES_A_TASK, max_features="sqrt", random_state=seed)
            return np.asarray(forest.fit(trace.layer(0), target).feature_importances_)

        seeds = np.random.default_rng(subject.seed).integers(2**32, size=_TREES // _TREES_A_TASK)
        by_wire = np.mean(list(sweep(growing, grow, seeds.tolist())), axis=0)
        return np.bincount(owners, by_wire).astype(float)

    seconds = _FOREST_START + _TREES * len(chosen) * len(owners) ** 0.5 * _SORTED_VALUE
    return Ranker(rank, len(chosen), seconds)


def _require(ranking: str, module: str) -> None:
    if find_spec(module) is None:
        raise OptionError(
            f"The '{ranking}' ranking needs an optional extra that is not installed. "
            "Install 'pellucid[compare]', or leave that ranking out."
        )
