"""What the best paths mean, against NumPy and each row's FCP."""

import numpy as np
import pytest

import pellucid
from pellucid.figures import contents_of
from tests import nets
from tests.figures.shown import texts


def forward(layers, values, held=()):
    """Every layer's activations, with some (layer, neuron) at their means."""
    intact, found = forward(layers, values) if held else None, []
    for depth, (weights, bias) in enumerate(layers):
        values = values.copy()
        for layer, neuron in held:
            if layer == depth:
                values[:, neuron] = intact[depth][:, neuron].mean()
        found.append(values)
        values = values @ weights + bias
        values = np.maximum(values, 0) if depth < len(layers) - 1 else values
    return [*found, values]


def test_holding_a_path_changes_the_decisions_that_numpy_says():
    layers, values = (
        nets.random_layers([4, 5, 4, 3], 2),
        np.random.default_rng(0).normal(size=(300, 4)),
    )
    before = forward(layers, values)[-1]

    result = pellucid.cvt(nets.read_network(nets.chain(layers, last=None)), values)

    assert result.held_rows == 300
    assert max(path.held.changed_decisions for path in result.paths) > 10
    for path in result.paths:
        steps = list(zip(path.layers, path.neurons, strict=True))
        for effect, held in ((path.held, steps), (path.feature_held, steps[:1])):
            after = forward(layers, values, held)[-1]
            assert effect.changed_decisions == (after.argmax(1) != before.argmax(1)).sum()
            assert effect.mean_change == pytest.approx(abs(after - before).max(1).mean(), abs=1e-5)


def test_each_neuron_is_labelled_with_its_mean_composition_where_it_fires():
    network, values = nets.network([5, 6, 4, 2]), np.random.default_rng(0).normal(size=(200, 5))
    each = pellucid.fcp(network, values, layers="all")

    result = pellucid.cvt(network, values)

    assert {n.name for n in result.neurons} == {name for p in result.paths for name in p.names[1:]}
    for neuron in result.neurons:
        activations, parts = each.layers[network.layers[neuron.layer].name]
        own = parts[activations[:, neuron.index] != 0, neuron.index]
        largest = np.argsort(-abs(own).mean(0))[:3]
        assert [part.name for part in neuron.made_of] == [f"x{i}" for i in largest]
        assert [p.composition for p in neuron.made_of] == pytest.approx(
            own.mean(0)[largest], abs=1e-5
        )
    assert result.neurons[0].label in " ".join(texts(pellucid.plot(result, "meaning")))


def test_a_feature_that_is_only_correlated_is_told_from_one_that_is_used():
    used = np.random.default_rng(0).normal(size=(400, 1))
    layers = [(np.array([[1.0, -1], [0, 0]]), np.zeros(2)), (np.array([[1.0], [-1]]), np.zeros(1))]
    metadata = nets.Metadata(features=["used", "twin"])
    network = nets.read_network(nets.chain(layers, last="Sigmoid"), metadata=metadata)

    result = pellucid.cvt(network, np.hstack([used, 2 * used]))

    assert result.feature_importance == pytest.approx([0.5, 0.5])
    changed = {path.names[0]: path.feature_held.changed_decisions for path in result.paths}
    assert changed["twin"] == 0 < 150 < changed["used"]
    assert "The paths from “twin” show correlation" in " ".join(contents_of(result).findings)
