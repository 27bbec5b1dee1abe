"""Makes a narrowed network follow the original: by least squares, and then by descent."""

from collections.abc import Sequence

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.methods.analysis import Progress
from pellucid.methods.repair.operators import Traced, total
from pellucid.methods.repair.scores import Forms, Smooth, output_layer
from pellucid.methods.repair.trunk import Constants, Run, Trunk
from pellucid.methods.repair.tuning import Dials
from pellucid.model.program import Step

BATCH = 256
_RIDGE, _RATE, _ANCHOR = 1e-4, 0.03, 1e-6


def least_squares(original: Run, dropped: Indices) -> tuple[Trunk, dict[Step, Floats]]:
    """The narrowed trunk, with each matrix in turn fitted to the sums that it gave before."""
    trunk, counterpart = original.trunk.without(dropped)
    constants: dict[Step, Floats] = {}
    run = Run(trunk, original.values, constants)
    for old in original.trunk.dense:
        step, kept = counterpart(old), ~np.isin(old.cells, dropped)
        x, bias = run(step.inputs[0]).astype(float), trunk.biases[step]
        if np.array_equal(x, original(old.inputs[0])):
            continue
        missing = original(old)[:, kept] - x @ step.constants[0]
        centred, spread = x - x.mean(axis=0), x.var(axis=0)
        ridge = np.diag(_RIDGE * len(x) * (spread + spread.mean()) + 1e-30)
        change = np.linalg.solve(centred.T @ centred + ridge, centred.T @ missing)
        constants[step] = (step.constants[0] + change).astype(step.dtype)
        shift = (missing - x @ change).mean(axis=0)
        constants[bias] = (bias.constants[0] + shift).astype(bias.dtype)
    return trunk, constants


def distil(
    original: Run,
    trunk: Trunk,
    start: Constants,
    outputs: Sequence[Smooth],
    steps: int,
    seed: int,
    progress: Progress,
) -> Constants:
    """Descend on the squared error against the original's outputs, where that lowers it."""
    random, values = np.random.default_rng(seed), original.values
    run, wanted = Run(trunk, values, start), [own(output_layer(original)) for own in outputs]

    def error(constants: Constants, rows: Indices | slice = slice(None)) -> Traced:
        scores = output_layer(run.again(constants, rows))
        return total(
            smooth(scores).drift(Forms(*(form[:, rows] for form in forms)), 1 / len(scores))
            for smooth, forms in zip(outputs, wanted, strict=True)
        )

    def loss(constants: Constants) -> Traced:
        return error(constants, random.integers(len(values), size=BATCH))

    tuned = Dials(run).descend(loss, steps, _RATE, _ANCHOR, progress)
    return min(start, tuned, key=error)
