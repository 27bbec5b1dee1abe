"""A pair copula for each edge, fitted by pyvinecopulib."""

from typing import Any

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.cvt.options import FAMILIES, CvtOptions
from pellucid.methods.cvt.sample import Sample
from pellucid.methods.pool import Pool

LEAST_ROWS = 10
"""With fewer, pyvinecopulib calls every pair independent."""

FIT = np.dtype(
    [
        ("tau", float),
        ("family", np.uint8),  # an index into FAMILIES
        ("rotation", np.uint16),
        ("parameters", float, 3),  # padded with NaN
        ("tails", float, (2, 2)),
    ]
)
INDEPENDENT = np.array((0, FAMILIES.index("indep"), 0, np.nan, 0), FIT)


def fit_copulas(sample: Sample, options: CvtOptions, pool: Pool) -> Array:
    """Each pair's `FIT`. A constant variable is independent of every other."""
    import pyvinecopulib

    values = sample.values
    controls = pyvinecopulib.FitControlsBicop(
        family_set=[getattr(pyvinecopulib.BicopFamily, name) for name in options.families],
        parametric_method=options.fit,
    )

    def rank(index: int) -> bool:
        """Ties would ruin the fit, so they are put in a random order."""
        varies = values[index].min() < values[index].max()
        random = np.random.default_rng([options.seed, int(sample.variables[index])])
        shuffled = random.permutation(values.shape[1])
        order = shuffled[np.argsort(values[index, shuffled], kind="stable")]
        values[index, order] = np.arange(1, len(order) + 1)
        return bool(varies)

    def fit(pair: Indices) -> Array:
        if not varies[pair].all():
            return INDEPENDENT
        uniform = values[pair].T.astype(float) / (values.shape[1] + 1)
        copula = pyvinecopulib.Bicop.from_data(uniform, controls)
        parameters: Floats = np.full(3, np.nan)
        if copula.family.name != "tll":
            parameters[: copula.parameters.size] = copula.parameters.ravel()
        family = FAMILIES.index(copula.family.name)
        return np.array((copula.tau, family, copula.rotation, parameters, copula.taildep), FIT)

    ranking, fitting = pool.split(0.02)
    varies = np.array(ranking.map(rank, range(len(values))))
    return np.array(fitting.map(fit, sample.pairs.T), FIT)


def describe_fit(fit: np.void) -> dict[str, Any]:
    """A `FIT` as fields of `EdgeCopula`."""
    parameters, tails = fit["parameters"], fit["tails"]
    return {
        "tau": float(fit["tau"]),
        "family": FAMILIES[fit["family"]],
        "rotation": int(fit["rotation"]),
        "parameters": parameters[~np.isnan(parameters)].tolist(),
        "tail_dependence": None if np.isnan(tails).any() else tails.tolist(),
    }
