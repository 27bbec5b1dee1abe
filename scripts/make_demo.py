"""Trains the bundled Iris network, 4-6-6-3 as in the CVT paper, and writes it with its data.

The data is R. A. Fisher's, "The use of multiple measurements in taxonomic problems", as
scikit-learn ships it.
"""

import json
from pathlib import Path

import numpy as np
from skl2onnx import to_onnx
from sklearn.datasets import load_iris
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FOLDER = Path(__file__).parent.parent / "pellucid/demo"
FEATURES = ["sepal_length", "sepal_width", "petal_length", "petal_width"]


def main() -> None:
    iris = load_iris(as_frame=True)
    table = iris.data.set_axis(FEATURES, axis=1)
    rows, species = table.to_numpy(np.float32), iris.target_names[iris.target]
    network = MLPClassifier((6, 6), max_iter=3000, random_state=6)
    model = make_pipeline(StandardScaler(), network).fit(rows, species)

    exported = to_onnx(model, rows[:1], name="iris")
    exported.metadata_props.add(key="feature_names", value=json.dumps(FEATURES))
    (FOLDER / "iris.onnx").write_bytes(exported.SerializeToString())
    table.assign(species=species).to_csv(FOLDER / "iris.csv", index=False)
    print(f"Training accuracy: {model.score(rows, species):.3f}")


if __name__ == "__main__":
    main()
