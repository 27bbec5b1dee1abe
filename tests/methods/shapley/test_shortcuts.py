"""Running sums and the compiled chain give what the model does, and are used where they fit."""

import numpy as np
import pytest

import pellucid
from pellucid.methods.shapley import mixers
from pellucid.methods.shapley.chain import Chain
from tests import nets
from tests.methods.shapley.oracle import load, normal, steep


@pytest.fixture
def both_ways(monkeypatch):
    """The answer with no shortcut, and what ran after the running sums for each batch."""

    def run(make_network, row, reference):
        used, mix = [], mixers.Sums.mix
        with monkeypatch.context() as patch:
            patch.setattr(mixers.Sums, "mix", lambda s, *a: used.append(s._back) or mix(s, *a))
            fast = pellucid.shapley(make_network(), row, reference)
        with monkeypatch.context() as patch:
            patch.setattr(mixers.Columns, "shortcut", None)
            plain = pellucid.shapley(make_network(), row, reference)
        assert fast.contributions == pytest.approx(plain.contributions, abs=2e-5)
        return used[1:]  # the first batch is the check

    return run


@pytest.mark.parametrize("seed", range(16))
def test_plain_networks_of_any_shape(seed, both_ways):
    random = np.random.default_rng(seed)
    activation = ("Relu", "Tanh", "Sigmoid", "Elu")[seed % 4]
    hidden = random.choice([2, 5, 16, 31, 32, 33, 50], random.integers(1, 4)).tolist()
    outputs = random.choice([1, 2, 3, 4, 40])
    model = steep([15, *hidden, outputs], "Softmax" if outputs > 1 else "Sigmoid", activation, seed)
    used = both_ways(lambda: load(model), normal(15), normal(20, 15, seed=1))
    assert used
    assert isinstance(used[0], Chain) == (activation != "Elu")


def test_an_activation_that_only_looks_like_a_relu(both_ways):
    def capped():
        g = nets.Graph()
        return g.network(g.dense(g.Clip(g.dense(g.input(15), 15, 9), 0.0, 6.0), 9, 1))

    assert both_ways(capped, 9 * normal(15), normal(20, 15, seed=1))


def test_a_product_of_columns_is_no_running_sum(both_ways):
    def crossed():
        g = nets.Graph()
        x = g.input(15)
        pairs = g.Mul(x, g.Gather(x, np.roll(np.arange(15), 1), axis=1))
        return g.network(g.dense(g.Relu(g.dense(pairs, 15, 9)), 9, 1))

    assert not both_ways(crossed, normal(15), normal(20, 15, seed=1))


@pytest.mark.parametrize(("outlier", "summed"), [(1e8, True), (1e20, False)])
def test_an_outlier_does_not_blur_the_running_sums(outlier, summed, both_ways):
    model, reference = steep([20, 50, 1], None, "Tanh"), normal(30, 20, seed=1)
    reference[::7, 5] = outlier
    assert bool(both_ways(lambda: load(model), normal(20), reference)) == summed


def test_a_shortcut_that_is_wrong_is_not_taken(both_ways, monkeypatch):
    model, mix = steep([20, 8, 1], None), mixers.Sums.mix
    monkeypatch.setattr(mixers.Sums, "mix", lambda *given: 1.1 * mix(*given))
    assert not both_ways(lambda: load(model), normal(20), normal(30, 20, seed=1))
