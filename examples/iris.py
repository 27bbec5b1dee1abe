"""The CVT paper's experiment."""

from collections import defaultdict
from pathlib import Path

from scipy.stats import spearmanr
from sklearn.ensemble import RandomForestClassifier

import sources
import study
from pellucid import Client
from training import train_chain

ESTIMATORS = {"CVT": {}, "CVT, copulas on 20 bins": {"estimator": "copula", "bins": 20}}


def main(client: Client, data: Path | None, seeds: range, folder: Path) -> None:
    """CVT's feature importance for a 4-6-6-3 network on Iris, against a Random Forest's."""
    table = sources.iris(data)
    dataset, features = client.upload_dataset(table), list(table.columns.drop("class"))
    importances, checks = defaultdict(list), []
    for seed in seeds:
        trained = train_chain(table, [6, 6], "ReLU", seed, folder / f"iris-{seed}.onnx", 1000)
        model = client.upload_model(trained.path, trained.metadata)
        found = {
            name: client.cvt(model, dataset, **options).feature_importance
            for name, options in ESTIMATORS.items()
        }
        forest = RandomForestClassifier(random_state=seed)
        forest.fit(trained.train[features], trained.train["class"])
        found["Random Forest"] = forest.feature_importances_
        for name, importance in found.items():
            importances[name].append(dict(zip(features, importance, strict=True)))
        checks.append(
            {
                "network's accuracy": trained.accuracy,
                "forest's accuracy": forest.score(trained.test[features], trained.test["class"]),
                "Spearman, CVT and forest": spearmanr(found["CVT"], found["Random Forest"])[0],
            }
        )
    study.print_table("Importance", importances)
    study.print_table("", {"Iris": checks})


if __name__ == "__main__":
    study.run(main, "a CSV file with a 'class' column; by default, scikit-learn's copy")
