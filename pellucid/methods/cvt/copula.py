"""A pair copula for each edge, fitted by pyvinecopulib."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pellucid.arrays import Array, Floats, Indices, runs
from pellucid.methods.cvt import room
from pellucid.methods.cvt.likelihoods import LEAST_TAU, Likelihoods
from pellucid.methods.cvt.options import CvtOptions, Family
from pellucid.methods.cvt.sample import Sample
from pellucid.methods.pool import Pool

LEAST_ROWS = 10
"""With fewer, pyvinecopulib calls every pair independent."""

_SHARED_RANGE = 0.88
"""Every family reaches this tau. Frank's is the first to end."""
_TASK_ROWS = 50_000

INDEPENDENT = {
    "tau": 0.0,
    "family": "indep",
    "rotation": 0,
    "parameters": [],
    "tail_dependence": [[0.0, 0.0], [0.0, 0.0]],
}
"""The fields of `EdgeCopula` for an edge with a constant at one end."""


def fitted_taus(sample: Sample, options: CvtOptions, pool: Pool) -> Floats:
    """The tau of each pair's copula.

    Inverting tau gives every family the sample's own, within its range. So a fit is needed only
    where that range ends, or where independence might win.
    """
    from pellucid.methods.cvt.kendall import kendall

    if options.fit == "mle":
        return np.array([fit["tau"] for fit in describe_fits(sample, options, pool)])
    ranking, counting, fitting = pool.stages([1, 1, 8])
    varies = _rank(sample, options.seed, ranking)[sample.pairs].all(axis=0)
    copying, counting = counting.split(0.1)
    spare = room.empty(sample.values.shape, sample.values.dtype)
    copying.map(lambda i: np.copyto(spare[i], sample.values[i]), range(len(spare)))
    taus = kendall(replace(sample, values=spare), counting) * varies
    families, likelihoods = options.families, Likelihoods(sample.values.shape[1])
    quick = [family for family in families if family != "student"]

    def settle(edge: int) -> float:
        ranks, tau = sample.values[sample.pairs[:, edge]], float(taus[edge])
        if abs(tau) < _SHARED_RANGE and quick:
            if (
                "gaussian" in quick
                and abs(tau) > LEAST_TAU
                and likelihoods.gaussian(ranks, tau) > 1.01
            ):
                return tau  # AIC charges each parameter 1
            best = _fit(ranks, quick, "itau")
            student_loses = (
                quick == families or likelihoods.student(ranks, tau) < 1 - best.aic() / 2
            )
            if student_loses or (best.family.name != "indep" and abs(tau) > LEAST_TAU):
                return float(best.tau)
        return float(_fit(ranks, families, "itau").tau)

    def settle_some(edges: Indices) -> None:
        taus[edges] = [settle(edge) for edge in edges.tolist()]

    edges = np.flatnonzero(varies)
    fitting.map(
        settle_some, [edges[some] for some in runs(len(edges), _TASK_ROWS / sample.values.shape[1])]
    )
    return taus


def describe_fits(sample: Sample, options: CvtOptions, pool: Pool) -> list[dict[str, Any]]:
    """Each pair's copula, as fields of `EdgeCopula`."""
    ranking, fitting = pool.split(0.02)
    varies = _rank(sample, options.seed, ranking)

    def describe(pair: Indices) -> dict[str, Any]:
        if not varies[pair].all():
            return INDEPENDENT
        copula = _fit(sample.values[pair], options.families, options.fit)
        family, tails = copula.family.name, np.asarray(copula.taildep)
        return {
            "tau": copula.tau,
            "family": family,
            "rotation": copula.rotation,
            "parameters": [] if family == "tll" else copula.parameters.ravel().tolist(),
            "tail_dependence": None if np.isnan(tails).any() else tails.tolist(),
        }

    return fitting.map(describe, sample.pairs.T)


def _rank(sample: Sample, seed: int, pool: Pool) -> Array:
    """Replace the values by their ranks from 1, and tell which variables vary.

    Ties would ruin the fit, so they are put in a random order.
    """
    values = sample.values

    def rank(index: int) -> bool:
        varies = values[index].min() < values[index].max()
        random = np.random.default_rng([seed, int(sample.variables[index])])
        shuffled = random.permutation(values.shape[1])
        order = shuffled[np.argsort(values[index, shuffled], kind="stable")]
        values[index, order] = np.arange(1, len(order) + 1)
        return bool(varies)

    return np.array(pool.map(rank, range(len(values))))


def _fit(ranks: Floats, families: Sequence[Family], method: str) -> Any:
    """From [2, rows]."""
    import pyvinecopulib

    controls = pyvinecopulib.FitControlsBicop(
        family_set=[getattr(pyvinecopulib.BicopFamily, name) for name in families],
        parametric_method=method,
    )
    return pyvinecopulib.Bicop.from_data(ranks.T.astype(float) / (ranks.shape[1] + 1), controls)
