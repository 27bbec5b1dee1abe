"""The repairs on public tables: `python -m benchmarks.repair mitigate|prune FOLDER [SEEDS]`.

FOLDER holds german.data, or the CSV files that are pruned on, each with its label in "class".
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import pellucid
from examples.sources import german_credit
from pellucid.reader import read_network

TABLES = ("segment", "vehicle", "cardiotocography-3", "pima")


def trained(table, nominal, widths, epochs, seed):
    """A scikit-learn pipeline as a network, and the 20% of the rows that it was not trained on."""
    train, test = train_test_split(table, test_size=0.2, stratify=table["class"], random_state=seed)
    inputs = train.drop(columns="class")
    encoder = make_column_transformer(
        (OneHotEncoder(sparse_output=False, handle_unknown="ignore"), nominal),
        remainder=StandardScaler(),
    )
    model = make_pipeline(encoder, MLPClassifier(widths, max_iter=epochs, random_state=seed))
    model.fit(inputs, train["class"])
    return read_network(to_onnx(model, inputs[:1]).SerializeToString()), train, test


def typed(table, nominal):
    """As skl2onnx wants them: text for categories, float32 for numbers, and plain names."""
    table = table.astype({c: str if c in nominal else "float32" for c in table if c != "class"})
    return table.rename(columns=lambda name: "".join(c if c.isalnum() else "_" for c in name))


def mitigation(folder, seed):
    table, nominal = german_credit(folder / "german.data")
    network, *_ = trained(table := typed(table, nominal), nominal, (32, 16), 40, seed)
    result = pellucid.mitigate(
        network, table, protected="age", cuts=[25], favourable="good", label="class", seed=seed
    )
    models = {"original": result.original} | {f"{c.strength:g}": c for c in result.candidates}
    if result.chosen is not None:
        models["chosen"] = result.candidates[result.chosen]
    for name, one in models.items():
        [age] = one.protected
        yield (
            name,
            {
                "accuracy": one.accuracy.value,
                "points lost": 100 * (result.original.accuracy.value - one.accuracy.value),
                "impact ratio": age.impact_ratio.value,
                "flips %": 100 * age.flips.value,
                "clear": float(one.clear),
            },
        )


def pruning(folder, seed):
    for name in TABLES:
        table = typed(pd.read_csv(folder / f"{name}.csv"), [])
        network, train, test = trained(table, [], (128, 64), 60, seed)
        figures = {}
        for stage, steps in (("least squares", 0), ("tuned", 300)):
            result = pellucid.prune(network, train, keep=0.25, steps=steps, seed=seed)
            figures |= {f"{one.chooser}, {stage}": one.agreement for one in result.candidates}
        old, new = (pellucid.fcp(n, test).predictions for n in (network, read_network(result.onnx)))
        yield name, figures | {"unseen": np.mean(np.equal(old, new))}


def spread(values):
    return f"{values.median():.3f} ({values.min():.3f} to {values.max():.3f})"


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    study, folder = {"mitigate": mitigation, "prune": pruning}[sys.argv[1]], Path(sys.argv[2])
    seeds = range(int(sys.argv[3]) if sys.argv[3:] else 5)
    with threadpool_limits(1):
        lines = [{"name": name} | own for seed in seeds for name, own in study(folder, seed)]
    groups = pd.DataFrame(lines).groupby("name", sort=False)
    print(groups.agg(spread).assign(seeds=groups.size()).to_csv(sep="|"))
    print(f"{time.process_time():.0f} s of CPU")
