"""A network that is edited or written out predicts what it explains."""

import numpy as np
import onnx
import pytest

import pellucid
from pellucid.model.editing import Holder, with_constants
from pellucid.model.export import to_onnx
from pellucid.model.metadata import Metadata
from pellucid.reader import read_network
from pellucid.reader.probes import random_rows
from tests import nets
from tests.methods.repair.files import assert_same_interface, outputs_of

NAMES = [
    *("blocks_gated", "blocks_convolution", "decide_encoded_label", "decide_multilabel"),
    *("decide_reversed_pair", "extend_keras_embedding", "extend_one_hot_joined_heads"),
    *("extend_resnet_optimised", "keras_export_bn_after", "ort_quick_gelu", "sklearn_bins"),
    *("sklearn_class_outputs", "sklearn_columns_onehot", "sklearn_text_imputer"),
    *("torch_batch1_sigmoid", "torch_flatten", "torch_float16", "torch_rank1_regression"),
]


def load(name):
    network = pellucid.load(nets.CORPUS / name / "model.onnx")
    return network, random_rows(network.columns, 2)


def close(found, expected):
    return found == pytest.approx(expected, rel=2e-2, abs=2e-3)


@pytest.mark.parametrize("name", NAMES)
def test_a_written_network_stands_in_for_its_file(name):
    network, rows = load(name)
    original = str(nets.CORPUS / name / "model.onnx")

    written = to_onnx(network)

    onnx.checker.check_model(written)
    assert_same_interface(original, written, network, rows)
    for ours, theirs in zip(
        *(outputs_of(f, network, rows) for f in (written, original)), strict=True
    ):
        assert close(ours, theirs) if ours.dtype.kind == "f" else (ours == theirs).all()
    again = read_network(written)
    assert (again.heads, again.features) == (network.heads, network.features)


def test_a_file_with_no_axis_for_rows_and_narrow_labels_is_written_so():
    g = nets.Graph()
    scores = g.MatMul(g.Relu(g.MatMul(g.input(4, batch=()), g.normal(4, 5))), g.normal(5, 3))
    model = onnx.load_from_string(g.model(g.Cast(g.ArgMax(scores, keepdims=0), to=6), scores))
    original = onnx.shape_inference.infer_shapes(model).SerializeToString()
    network = read_network(original)

    assert_same_interface(original, to_onnx(network), network, np.ones((1, 4)))


def test_a_written_file_carries_the_metadata_and_the_encoding():
    metadata = Metadata(
        name="credit",
        encoding=[
            {"column": "age", "center": 40, "scale": 9},
            {"column": "home", "one_hot": [*"ab"]},
        ],
        classes=["bad", "good"],
        threshold=0.3,
        favourable="good",
        reasons=[{"columns": ["home"], "code": "H1"}],
    )
    network = read_network(nets.mlp([3, 5, 1]), metadata=metadata)

    again = read_network(written := to_onnx(network))
    renamed = read_network(written, metadata=Metadata(features=["years", "flat"], classes=[0, 1]))

    assert (again.heads, again.reasons) == (network.heads, network.reasons)
    assert (again.columns, again.features) == (network.columns, network.features)
    assert again.circuit.interface.metadata.name is None
    assert (renamed.column_names, renamed.heads[0].threshold) == (("years", "flat"), 0.3)


def test_an_edited_network_equals_one_that_was_built_with_its_weights():
    first, second, (weights, bias) = nets.random_layers([4, 6, 6, 3])
    network, rows = read_network(nets.chain([first, second, (weights, bias)])), np.eye(4)
    twin = read_network(nets.chain([first, second, (-weights, bias)]))
    last = [step for step in network.circuit.program.steps if step.op == "Dense"][-1]

    edited = read_network(to_onnx(with_constants(network, {last: -weights})))

    assert pellucid.fcp(edited, rows).output == pytest.approx(twin.run(rows).output)
    assert close(pellucid.fcp(edited, rows).compositions, pellucid.fcp(twin, rows).compositions)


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
