"""What cannot be explained is refused with its cause, never guessed at."""

import numpy as np
import onnx
import pytest

import pellucid
from pellucid import ModelError
from pellucid.model.metadata import Metadata
from pellucid.model.runtime import newest_opset
from pellucid.reader import activations, read_files, read_network, used_sidecars
from pellucid.reader.operators import OPERATORS
from tests import nets
from tests.nets import Graph

SPLIT_MODEL = nets.CORPUS / "torch_default/model.onnx"


@pytest.mark.parametrize(
    ("between", "cause"),
    [
        (lambda g, x, h: g.Pow(g.Exp(h), x), r"\(Pow\) joins neurons by something other"),
        (lambda g, x, h: g.Det(h), r"\(Det\) is not a supported operator. If it prepares"),
        (lambda g, x, h: g.MatMul(g.Transpose(h), h), r"\(MatMul\) mixes the rows"),
        (lambda g, x, h: g.Sub(h, g.ReduceMean(h, [0])), r"\(ReduceMean\) mixes the rows"),
        (lambda g, x, h: g.Add(h, g.RandomNormalLike(h)), "RandomNormalLike.*random numbers"),
        (lambda g, x, h: g.Dropout(h, 0.5, True), "evaluation mode"),
        (lambda g, x, h: g.Relu(h, domain="custom"), r"\(Relu\) is not a supported"),
        (lambda g, x, h: g.MatMul(h, np.full((4, 4), np.nan)), "NaN or infinite"),
        (lambda g, x, h: g.MatMul(h, np.ones((5, 4))), r"\(MatMul\) is not valid.*shapes"),
        (lambda g, x, h: g.Relu("nowhere"), "'nowhere' is missing"),
    ],
)
def test_a_node_without_a_rule_is_named(between, cause):
    g = Graph()
    x = g.input(4)
    with pytest.raises(ModelError, match=cause):
        g.network(g.dense(between(g, x, g.dense(x, 4, 4)), 4, 2))


def test_a_graph_without_a_dense_layer_is_refused():
    g = Graph()
    with pytest.raises(ModelError, match="no dense layer"):
        g.network(g.Relu(g.input(4)))


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 a zip", nets.mlp([2, 3, 2])[:-40]])
def test_other_files_are_refused(content):
    with pytest.raises(ModelError, match="ONNX"):
        read_network(content)


def test_a_newer_opset_is_told_where_the_runtime_stops():
    g = Graph(opset=99)
    with pytest.raises(ModelError, match=f"opset 99.*stops at opset {newest_opset()}"):
        g.network(g.dense(g.input(2), 2, 2))


def test_a_sidecar_is_never_taken_from_the_working_directory(monkeypatch):
    monkeypatch.chdir(SPLIT_MODEL.parent)
    with pytest.raises(ModelError, match=r"'model\.onnx\.data', which is missing"):
        read_network(SPLIT_MODEL.read_bytes())


def test_a_sidecar_outside_the_models_folder_is_not_read(tmp_path):
    model, sidecars = read_files(SPLIT_MODEL)
    (tmp_path / "models").mkdir()
    (tmp_path / "secrets.data").write_bytes(sidecars["model.onnx.data"])
    (tmp_path / "models/m.onnx").write_bytes(model.replace(b"model.onnx.data", b"../secrets.data"))
    with pytest.raises(ModelError, match="missing"):
        pellucid.load(tmp_path / "models/m.onnx")


def test_sidecars_match_by_file_name_and_must_be_whole():
    model, sidecars = read_files(SPLIT_MODEL)
    data = sidecars["model.onnx.data"]
    assert used_sidecars(model, {"out\\model.onnx.data": data, "notes.txt": b""}) == sidecars
    with pytest.raises(ModelError, match="cut short"):
        read_network(model, {"model.onnx.data": data[:-4]})


def test_a_misreading_is_caught_on_probe_rows(monkeypatch):
    monkeypatch.setattr("pellucid.reader.weights._full", lambda weights: 2 * weights)
    with pytest.raises(ModelError, match="weighted sums that were read"):
        nets.network([3, 4, 2])


def test_a_wrong_lowering_is_caught_on_probe_rows(monkeypatch):
    monkeypatch.setitem(OPERATORS, "Relu", lambda call: call.apply("Tanh", call.input(0)))
    with pytest.raises(ModelError, match="not what was read"):
        nets.network([3, 4, 2])


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"features": ["a"]}, "names 1 `features`.*takes 3"),
        ({"features": ["a", "b", "a"]}, "'a' to 2 features"),
        ({"classes": ["yes", "no", "maybe"]}, "needs 2 different"),
        ({"classes": {"other": [0, 1]}}, "for 'other'"),
        ({"groups": {"g": ["nope"]}}, "'nope', which is not a feature"),
        ({"groups": {"g": [0, 1]}, "reasons": [{"code": "A", "columns": ["x0"]}]}, "without.*'x1'"),
        ({"reasons": [{"code": "A", "columns": ["age"]}]}, "'age', which is not a column"),
        ({"groups": {"g": [0], "h": [0]}}, "two groups"),
    ],
)
def test_metadata_that_does_not_fit_is_refused(metadata, cause):
    with pytest.raises(ModelError, match=cause):
        nets.network([3, 4, 2], **metadata)


def test_names_stored_in_the_file_yield_to_the_users():
    proto = onnx.load_model_from_string(nets.mlp([2, 3, 2]))
    onnx.helper.set_model_props(proto, {"feature_names": '["a", "b"]', "classes": '["no", "yes"]'})
    network = read_network(proto.SerializeToString(), metadata=Metadata(classes=["bad", "good"]))
    assert (network.features, network.output_names) == (("a", "b"), ("bad", "good"))


def test_the_weights_of_a_quantised_model_are_checked_too(monkeypatch):
    monkeypatch.setattr("pellucid.reader.weights._full", lambda weights: 2 * weights)
    with pytest.raises(ModelError, match="weighted sums that were read"):
        pellucid.load(nets.CORPUS / "ort_int8_dynamic/model.onnx")


@pytest.mark.parametrize("op", activations._RISING)
def test_an_activation_that_is_not_tried_would_be_found_to_rise(op, monkeypatch):
    model = nets.chain(nets.random_layers([3, 4, 3]), last=op)
    trusted = read_network(model)
    monkeypatch.setattr(activations, "_RISING", ())
    tried = read_network(model)
    assert (tried.plain, tried.heads) == (trusted.plain, trusted.heads)
    for one, other in zip(tried.layers[1:], trusted.layers[1:], strict=True):
        assert np.array_equal(one.connections[0].weights, other.connections[0].weights)


def test_a_score_beside_its_complement_is_no_regression():
    """Its one neuron would explain the first number with the wrong sign."""
    g = Graph()
    p = g.Sigmoid(g.dense(g.input(3), 3, 1))
    with pytest.raises(ModelError, match="one score for two classes"):
        g.network(g.Concat(g.Sub(1.0, p), p, axis=1), task="regression")
