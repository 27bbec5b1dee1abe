"""Operators whose corners differ from what one would guess, against onnxruntime."""

import numpy as np
import onnxruntime
import pytest
from onnxruntime import quantization

import pellucid
from tests import nets
from tests.nets import Graph

ML = {"domain": "ai.onnx.ml"}
LINE = {"coefficients": [1.0, -2.0, 0.5], "intercepts": [0.2], **ML}
ROWS = np.random.default_rng(0).normal(size=(9, 3)).astype(np.float32)


def agrees(g, *outputs, rows=ROWS):
    expected = onnxruntime.InferenceSession(g.model(*outputs)).run(None, {"x": rows})[-1]
    found = g.network(*outputs).run(rows).output
    return found == pytest.approx(expected.reshape(len(rows), -1), rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC", "SOFTMAX"])
def test_a_linear_model_with_one_row_of_weights(transform):
    g = Graph()
    x = g.input(3)
    assert agrees(g, g.LinearRegressor(x, post_transform=transform, **LINE))
    both = g.LinearClassifier(
        x, classlabels_ints=[3, 7], post_transform=transform, outputs=2, **LINE
    )
    assert agrees(g, *both)
    labels = onnxruntime.InferenceSession(g.model(*both)).run(None, {"x": ROWS})[0]
    assert pellucid.fcp(g.network(*both), ROWS).predictions == labels.tolist()


def test_a_negative_index_of_one_hot_counts_from_the_end():
    g = Graph()
    hot = g.OneHot(g.input(1, dtype=np.int64), 3, [0.0, 1.0])
    output = g.dense(g.Flatten(hot), 3, 1)
    assert agrees(g, output, rows=np.arange(-4, 4)[:, None])
    assert g.network(output).features == ("x0=0", "x0=1", "x0=2")


def test_skip_layer_normalisation_has_an_epsilon_of_its_own():
    g = Graph()
    tiny = g.Unsqueeze(g.MatMul(g.input(3), g.normal(3, 4) / 1000), [1])
    normal = g.SkipLayerNormalization(tiny, tiny, np.ones(4), np.ones(4), domain="com.microsoft")
    assert agrees(g, g.MatMul(g.Tanh(normal), g.normal(4, 1)))


def test_a_node_that_fails_only_when_it_runs_is_a_model_error():
    g = Graph()
    with pytest.raises(pellucid.ModelError, match="fmod"):
        g.network(g.dense(g.Mod(g.input(3), 2.0), 3, 1))


def test_an_integer_that_is_divided_by_zero_has_no_answer():
    g = Graph()
    network = g.network(g.dense(g.Cast(g.Mod(7, g.input(2, dtype=np.int64)), to=1), 2, 1))
    with pytest.raises(pellucid.DataError, match="Row 2"):
        network.run(np.array([[2, 3], [2, 0]]))


def test_an_input_that_is_never_read_needs_no_value():
    g = Graph()
    x, _ = g.input(3), g.input(1, name="id")
    network = g.network(g.dense(x, 3, 1))
    assert [column.used for column in network.columns] == [True, True, True, False]
    assert np.isfinite(network.run(np.array([[1, 2, 3, np.nan]])).output).all()


@pytest.mark.parametrize("opset", [7, 8, 9])
def test_moving_cells_works_in_the_oldest_opsets(opset):
    g = Graph(opset=opset)
    tiled = g.Tile(g.Transpose(g.Unsqueeze(g.input(3), axes=[1]), perm=[0, 2, 1]), [1, 1, 2])
    left, _ = g.Split(g.Flatten(tiled), axis=1, split=[4, 2], outputs=2)
    assert agrees(g, g.MatMul(g.Slice(left, starts=[1], ends=[4], axes=[1]), g.normal(3, 1)))


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_a_statically_quantised_file_has_its_own_outputs_and_its_sources_layers(form, tmp_path):
    class Samples(quantization.CalibrationDataReader):
        feeds = iter([{"x": ROWS}])

        def get_next(self):
            return next(self.feeds, None)

    source, small = tmp_path / "source.onnx", tmp_path / "small.onnx"
    source.write_bytes(nets.mlp([3, 5, 2], "Sigmoid"))
    quantization.quantize_static(source, small, Samples(), quantization.QuantFormat[form])
    found, exact = (pellucid.fcp(pellucid.load(path), ROWS) for path in (small, source))
    own = onnxruntime.InferenceSession(small).run(None, {"x": ROWS})[0]
    assert found.output == pytest.approx(own, abs=0.005)
    assert found.compositions == pytest.approx(exact.compositions, abs=0.05)
