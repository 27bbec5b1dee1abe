"""A network that is edited or written out predicts what it explains."""

from dataclasses import replace

import numpy as np
import pytest

import pellucid
from pellucid.model.editing import Holder, with_layers
from pellucid.model.export import to_onnx
from pellucid.reader import read_network
from pellucid.reader.probes import random_rows
from pellucid.reader.verify import check_weights
from tests import nets

NAMES = sorted(p.name for p in nets.CORPUS.iterdir() if p.is_dir() and "refuse" not in p.name)
PLAIN = [name for name in NAMES if not any(k in name for k in ("blocks", "int8", "squared"))]


def load(name):
    network = pellucid.load(nets.CORPUS / name / "model.onnx")
    return network, random_rows(network.columns, 2)


def close(found, expected):
    return found == pytest.approx(expected, rel=2e-2, abs=2e-3)


@pytest.mark.parametrize("name", NAMES)
def test_a_written_network_reads_as_it_was(name):
    network, rows = load(name)

    again = read_network(to_onnx(network))

    ours, theirs = (pellucid.fcp(n, instances_of(network, rows)) for n in (network, again))
    assert theirs.output == pytest.approx(
        ours.output, abs=0.1 if "int8" in name else 2e-3, rel=2e-2
    )
    assert [head.classes for head in again.heads] == [head.classes for head in network.heads]
    if "int8" not in name and "float16" not in name:
        assert again.features == network.features
        assert close(theirs.compositions, ours.compositions)


def instances_of(network, rows):
    words = list(network.circuit.program.words)
    return [
        [
            words[int(v)] if c.kind == "text" else v
            for c, v in zip(network.columns, row, strict=True)
        ]
        for row in rows.tolist()
    ]


@pytest.mark.parametrize("name", PLAIN)
def test_edited_weights_give_the_sums_that_the_model_computes(name):
    network, rows = load(name)
    layers = [network.layers[0]] + [
        replace(
            layer,
            connections=tuple(replace(c, weights=c.weights * 0.5) for c in layer.connections),
        )
        for layer in network.layers[1:]
    ]

    same = with_layers(network, [replace(layer) for layer in network.layers])
    edited = with_layers(network, layers)

    assert close(same.run(rows).values, network.run(rows).values)
    check_weights(edited, random_rows(network.columns, 16))


def test_an_edited_network_equals_one_that_was_built_with_its_weights():
    first, second, (weights, bias) = nets.random_layers([4, 6, 6, 3])
    network, rows = read_network(nets.chain([first, second, (weights, bias)])), np.eye(4)
    twin = read_network(nets.chain([first, second, (-weights, bias)]))

    edited = with_layers(network, [*network.layers[:-1], twin.layers[-1]])

    for one in (edited, read_network(to_onnx(edited))):
        assert pellucid.fcp(one, rows).output == pytest.approx(twin.run(rows).output)
        assert close(pellucid.fcp(one, rows).compositions, pellucid.fcp(twin, rows).compositions)


def test_a_held_neuron_equals_a_bias_in_its_place():
    first, (weights, bias), last = nets.random_layers([4, 6, 6, 3])
    network, rows = read_network(nets.chain([first, (weights, bias), last])), np.eye(4)
    cut = weights * (np.arange(6) != 2)[:, None]
    twin = read_network(nets.chain([first, (cut, bias + 1.5 * weights[2]), last]))

    held = Holder(network)(network.run(rows).layer(0), {(1, 2): 1.5})

    assert held.output == pytest.approx(twin.run(rows).output, abs=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_holding_neurons_at_their_own_values_changes_nothing(name):
    network, rows = load(name)
    trace = network.run(rows[:1])
    hidden = range(1, len(network.layers) - 1)
    held = Holder(network)(trace.layer(0), {(k, 0): trace.layer(k)[0, 0] for k in hidden})
    assert close(held.output, trace.output)
