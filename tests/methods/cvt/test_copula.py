from itertools import pairwise

import numpy as np
import pytest
import pyvinecopulib
from numpy.testing import assert_allclose

from pellucid.methods.cvt import CvtOptions, copula
from pellucid.methods.cvt.sample import Sample
from pellucid.methods.pool import Pool
from tests.methods.cvt.networks import build, cvt, random_weights


def test_the_fit_recovers_a_clayton_copula():
    clayton = pyvinecopulib.Bicop(pyvinecopulib.families.clayton, parameters=np.array([[2.0]]))
    network = build({(0, 1): np.array([[0.0], [1.0]])})  # the output is the second feature
    result = cvt(network, clayton.sample(2000, seeds=[1]), estimator="copula")
    [edge] = [edge for edge in result.copulas if edge.names == ("x0", "y")]
    assert (edge.family, edge.rotation) == ("clayton", 0)
    assert edge.parameters == pytest.approx([2], abs=0.2)
    assert_allclose(edge.tail_dependence, [[2**-0.5, 0], [0, 0]], atol=0.03)
    assert edge.tau == result.correlations[0][0, 0] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("rows", [12, 150])
@pytest.mark.parametrize(
    "families",
    [CvtOptions().families, ["indep", "student"], ["frank", "gaussian"], ["indep", "joe"]],
)
def test_the_taus_are_those_of_a_fit_of_every_edge(families, rows):
    rng = np.random.default_rng(rows)
    z = rng.normal(size=(8, rows))
    heavy = z[:4] / np.abs(z[4])  # no tau, but their extremes come together
    near = z[5] + np.array([[0], [0.03], [0.15], [-0.2], [4], [9]]) * rng.normal(size=(6, rows))
    values = np.vstack([heavy, near, -z[5], np.maximum(z[6], 0), np.ones(rows)]).astype(np.float32)
    pairs, options = np.array(np.triu_indices(len(values), 1)), CvtOptions(families=families)
    screened, fitted = (Sample(values.copy(), np.arange(len(values)), pairs) for _ in range(2))

    taus = copula.fitted_taus(screened, options, Pool())

    fits = copula.describe_fits(fitted, options, Pool())
    assert_allclose(taus, [fit["tau"] for fit in fits], atol=1e-6)


@pytest.fixture
def case():
    rng = np.random.default_rng(0)
    return build(random_weights(rng, [3, 4, 2])), rng.normal(size=(300, 3))


def test_every_edge_of_the_top_paths_is_described_once(case):
    result = cvt(*case, estimator="copula", top_k=3)
    edges = {
        edge
        for path in result.paths
        for output in result.outputs
        for edge in pairwise([*path.names, output])
    }
    assert sorted(edge.names for edge in result.copulas) == sorted(edges)


def test_the_seed_decides_how_ties_are_broken(case):
    first, again, other = (
        cvt(*case, estimator="copula", families=["gaussian"], seed=seed).correlations[0]
        for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()
    assert np.abs(first - cvt(*case).correlations[0]).mean() < 0.07


def test_a_nonparametric_fit_has_no_parameters_or_tails(case):
    result = cvt(*case, estimator="copula", families=["tll"], fit="mle", top_k=1)
    assert {(e.family, len(e.parameters), e.tail_dependence) for e in result.copulas} == {
        ("tll", 0, None)
    }
