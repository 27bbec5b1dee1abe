"""The differentiable copy of a network computes what onnxruntime and FCP do."""

import numpy as np
import pytest
from autograd import elementwise_grad
from onnx import helper

import pellucid
from pellucid.errors import ModelError
from pellucid.methods.fcp import compose
from pellucid.methods.repair.compositions import compositions
from pellucid.methods.repair.operators import CELLWISE
from pellucid.methods.repair.scores import output_layer
from pellucid.methods.repair.trunk import Run, repairable
from pellucid.model.runtime import evaluate
from pellucid.reader.probes import random_rows
from tests import nets

ACTIVATIONS = [
    *((op, {}) for op in ("Celu", "Elu", "Erf", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu")),
    *((op, {}) for op in ("Mish", "Relu", "Selu", "Shrink", "Sigmoid", "Softplus", "Softsign")),
    *((op, {"alpha": 0.3}) for op in ("Celu", "Elu", "LeakyRelu", "Selu", "ThresholdedRelu")),
    ("Gelu", {"approximate": "tanh"}),
    ("HardSigmoid", {"alpha": 0.1, "beta": 0.4}),
    ("Shrink", {"bias": 0.2, "lambd": 1.0}),
]


@pytest.mark.parametrize(("op", "attributes"), ACTIVATIONS)
def test_an_activation_is_onnxruntimes_and_has_a_finite_slope(op, attributes):
    x = np.array([[-40, *np.linspace(-6, 6, 25), 40]], np.float32)

    [expected] = evaluate(helper.make_node(op, [], ["y"], **attributes), [x])

    assert CELLWISE[op](x, **attributes) == pytest.approx(expected, rel=1e-4, abs=1e-5)
    assert np.isfinite(elementwise_grad(CELLWISE[op])(x, **attributes)).all()


@pytest.mark.parametrize(
    "name",
    [
        *("decide_mean_of_sigmoids", "extend_keras_embedding", "extend_layernorm"),
        *("extend_one_hot_joined_heads", "extend_resnet_optimised", "extend_wide_and_deep"),
        *("keras_export_prelu", "keras_export_swish_bn", "sigmoid_by_power", "sklearn_logistic"),
        *("torch_bn_after", "torch_float64", "torch_opset17_gelu_erf", "torch_rank1_regression"),
    ],
)
def test_scores_and_compositions_are_the_networks(name):
    network = pellucid.load(nets.CORPUS / name / "model.onnx")
    trace = network.run(values := random_rows(network.columns, 4))

    run = Run(repairable(network), values)

    assert output_layer(run) == pytest.approx(trace.layer(-1), abs=1e-4)
    layers = compositions(run, [*range(len(network.features))])
    found = np.concatenate(layers, axis=2).transpose(1, 2, 0)
    assert found == pytest.approx(compose(trace, range(1, len(network.layers))), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("blocks_convolution", r"'/0/Conv' \(Conv\) is part of"),
        ("blocks_gated", r"\(Mul\) is part of a gate"),
        ("ort_int8_dynamic", "is quantised"),
        ("sampled_side_output", "'sampled' cannot be rebuilt"),
    ],
)
def test_what_cannot_be_repaired_is_refused_by_name(name, cause):
    with pytest.raises(ModelError, match=cause):
        repairable(pellucid.load(nets.CORPUS / name / "model.onnx"))
