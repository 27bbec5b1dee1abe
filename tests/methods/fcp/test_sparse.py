"""Rows with many zeros take shorter lines in the kernel, and must give the same answers."""

import numpy as np
import pytest

import pellucid
from pellucid.methods import passes
from pellucid.methods.fcp import compose
from pellucid.methods.fcp.blocks import propagate_blocks
from tests.nets import Graph

GROUPS = {f"g{i}": list(range(20 * i, 20 * i + 20)) for i in range(6)}


def case(seed):
    """An embedding, a skip from the input and a norm; rows from empty to full."""
    g = Graph(seed, dtype=[np.float32, np.float64][seed % 2])
    x = g.input(150)
    both = g.Concat(x, g.Gather(g.normal(4, 3), g.input(name="kind", dtype=np.int64)), axis=1)
    first = g.LayerNormalization(g.Relu(g.dense(both, 153, 9)), g.normal(9))
    second = g.Tanh(g.Add(g.dense(first, 9, 7), g.dense(x, 150, 7)))
    network = g.network(g.Softmax(g.dense(second, 7, 3)), groups=GROUPS)
    share = g.random.permutation(np.linspace(0, 1, 40) ** 3)[:, None]
    numbers = g.normal(40, 150) * (g.random.random((40, 150)) < share)
    return network, np.column_stack([numbers, g.random.integers(4, size=40)])


@pytest.mark.parametrize("seed", range(4))
def test_the_kernel_gives_what_the_layers_maps_give(seed):
    network, rows = case(seed)
    trace, layers = network.run(rows), range(1, len(network.layers))

    found = compose(trace, layers)

    places = np.array([-1, *(network.neurons_of(layer).start for layer in layers)])
    assert propagate_blocks(trace, places, expected := np.empty_like(found)) == -1
    assert found == pytest.approx(expected, abs=2e-5)
    assert (compose(trace) == found[:, -3:]).all()


@pytest.mark.parametrize("seed", range(2))
def test_the_kernels_totals_are_the_sums_of_its_rows(seed, monkeypatch):
    monkeypatch.setattr(passes, "_TASK_SECONDS", 1)
    network, rows = case(seed)
    rows = np.tile(rows, (40, 1))  # more dense rows than one running sum takes
    each = pellucid.fcp(network, rows, layers="all")

    result = pellucid.importance(network, rows, shapley_rows=0)

    for layer, (_, parts) in zip(result.layers, each.layers.values(), strict=False):
        assert layer.feature_composition == pytest.approx(parts.mean(0, float), abs=1e-6)
        assert layer.feature_importance == pytest.approx(abs(parts).mean(0, float), abs=1e-6)
        assert layer.group_importance == pytest.approx(
            abs(network.sum_groups(parts)).mean(0, float), abs=1e-6
        )
