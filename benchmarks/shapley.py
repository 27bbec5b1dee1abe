"""Shapley values against shap's explainers: error against time, on one core.

Every explainer gets the same trained network, rows and reference rows, and explains the predicted
class's probability. shap's permutation and kernel explainers call the file in onnxruntime, and its
deep explainer a PyTorch twin. The truth is a long run of Pellucid's, whose own error is taken out.
An error is the root of the sum of squares over a row's columns, as a share of the truth's, and
then the root of the mean square over the rows.
"""

import time
import warnings
from importlib.util import find_spec

import numpy as np
import onnx
import shap
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from benchmarks.common import Line, duration, label
from pellucid.methods.shapley import Explainer, ShapleyOptions, warm_up
from pellucid.model.runtime import start
from pellucid.reader import read_network
from pellucid.tables import bind
from tests import nets

REFERENCE_ROWS = 100
ERRORS = (0.06, 0.03)
BUDGETS = (1000, 4000)
"""How many coalitions shap may try."""


def generated(columns):
    return make_classification(
        2000, columns, n_informative=min(columns * 3 // 5, 40), random_state=0
    )


CASES = (
    ("generated", lambda: generated(20), (40, 20), "Relu", 60, 16),
    ("generated", lambda: generated(20), (40, 20), "Tanh", 60, 16),
    ("breast cancer", lambda: load_breast_cancer(return_X_y=True), (60, 30), "Relu", 60, 12),
    ("digits", lambda: load_digits(return_X_y=True), (128, 128), "Relu", 20, 4),
    ("generated", lambda: generated(200), (400, 200), "Relu", 8, 2),
)
"""The data's name and maker, the hidden layers, their activation, epochs, and rows to explain."""


class Contest:
    def __init__(self, values, labels, hidden, activation, epochs, rows):
        order = np.random.default_rng(0).permutation(len(values))
        values = ((values - values.mean(axis=0)) / values.std(axis=0).clip(1e-9))[order]
        values, labels = values.astype(np.float32), labels[order]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            trained = MLPClassifier(
                hidden, activation.lower(), batch_size=32, max_iter=epochs, random_state=0
            ).fit(values[rows:], labels[rows:])
        self.layers = list(zip(trained.coefs_, trained.intercepts_, strict=True))
        self.widths = [values.shape[1], *hidden, trained.n_outputs_]
        self.activation, self.last = activation, "Softmax" if self.widths[-1] > 1 else "Sigmoid"
        model = nets.chain(self.layers, activation, self.last)
        self.network = read_network(model)
        self.session = start(onnx.load_from_string(model), optimise=True)
        self.rows, self.reference = values[:rows], values[-REFERENCE_ROWS:]
        self.truth = self._ours(ShapleyOptions(error=0.008, seed=1))

    def _ours(self, options):
        rows, reference = (bind(self.network, data) for data in (self.rows, self.reference))
        return Explainer(self.network, reference, options).explain(rows)

    def measure(self, work, *arguments):
        """Seconds a row, and the error."""
        began = time.process_time()
        found = np.array(work(*arguments))
        seconds = (time.process_time() - began) / len(self.rows)
        truth = self.truth.contributions
        misses = ((found - truth) ** 2 - self.truth.errors**2).sum(axis=1)
        return seconds, np.sqrt(np.mean(misses / (truth**2).sum(axis=1)))

    def pellucid(self, error):
        return self._ours(ShapleyOptions(error=error)).contributions

    def permutation(self, budget):
        masker = shap.maskers.Independent(self.reference, REFERENCE_ROWS)
        return self._each(
            lambda score, row: shap.PermutationExplainer(score, masker, seed=0)(
                row, max_evals=budget, silent=True
            ).values[0]
        )

    def kernel(self, budget):
        np.random.seed(0)
        return self._each(
            lambda score, row: shap.KernelExplainer(score, self.reference).shap_values(
                row, nsamples=budget, l1_reg=False, silent=True
            )[0]
        )

    def deep(self):
        """A function that runs the deep explainer, which has no setting for its error."""
        import torch
        from torch import nn

        torch.set_num_threads(1)
        parts = []
        for weights, bias in self.layers:
            dense = nn.Linear(*weights.shape)
            dense.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(bias)})
            parts += [dense, nn.ReLU() if self.activation == "Relu" else nn.Tanh()]
        parts[-1] = nn.Softmax(dim=1) if self.last == "Softmax" else nn.Sigmoid()
        explainer = shap.DeepExplainer(nn.Sequential(*parts), torch.tensor(self.reference))
        signs = 1 if self.last == "Softmax" else 2 * np.array(self.truth.targets)[:, None] - 1
        rows = torch.tensor(self.rows)
        return lambda: signs * explainer.shap_values(rows, 1, check_additivity=False)[0][..., 0]

    def _each(self, explain_row):
        found = []
        for row, target in zip(self.rows, self.truth.targets, strict=True):
            column, sign = (target, 1) if self.last == "Softmax" else (0, 2 * target - 1)

            def score(rows, column=column):
                return self.session.run(None, {"x": np.asarray(rows, np.float32)})[0][:, column]

            found.append(sign * explain_row(score, row[None]))
        return found


def compare(name, contest):
    """Each explainer's points, then the times at Pellucid's error, by the law of 1 / error²."""
    title = f"Shapley, a row, {name}, {label(contest.widths, contest.activation)}"

    def point(seconds, error):
        return f"{error:.1%} in {duration(seconds)}"

    contest.permutation(2 * contest.widths[0] + 1)  # shap compiles its masker
    ours = [contest.measure(contest.pellucid, error) for error in ERRORS]
    yield Line(f"{title}: error and time", ", ".join(point(*run) for run in ours))
    seconds, error = ours[-1]
    at_equal_error = []
    for explainer in (contest.permutation, contest.kernel):
        runs = [contest.measure(explainer, budget) for budget in BUDGETS]
        at_equal_error += [taken * (missed / error) ** 2 for taken, missed in runs]
        yield Line(f"- shap, {explainer.__name__}", "", ", ".join(point(*run) for run in runs))
    if find_spec("torch"):
        (deep := contest.deep())()
        yield Line("- shap, deep", "", point(*contest.measure(deep)))
    else:
        yield Line("- shap, deep", "", "needs PyTorch")
    yield Line(
        f"- at an error of {error:.1%}, against shap's best", seconds, float(min(at_equal_error))
    )


def lines():
    warm_up()
    with threadpool_limits(1):
        for name, data, *design in CASES:
            yield from compare(name, Contest(*data(), *design))
