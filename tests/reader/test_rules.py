"""Each rule for reading a graph, proved by an equivalent graph that does not need it."""

import numpy as np
import onnx
import pytest

import pellucid
from pellucid.model.runtime import start
from pellucid.reader import read_network
from tests import nets
from tests.nets import Graph

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.normal(size=(7, 4))
LAYERS = (W1, B1), (W2, B2), (W3, B3) = nets.random_layers([4, 6, 6, 3])
SCALE, SHIFT = RANDOM.normal(size=(2, 6))
CENTRING = np.eye(6) - 1 / 6


def compositions(network, rows=ROWS):
    return pellucid.fcp(network, rows).compositions


def plain(layers=LAYERS, activation="Relu"):
    return compositions(read_network(nets.chain(layers, activation, None)))


def same(ours, theirs):
    return ours == pytest.approx(theirs, abs=2e-5)


def build(between, opset=21):
    """The network of `LAYERS`, with a function's nodes after each hidden sum."""
    g = Graph(opset=opset)
    first = between(g, g.Gemm(g.input(4), W1, B1))
    return g.network(g.Gemm(between(g, g.Gemm(first, W2, B2)), W3, B3))


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("Sigmoid", lambda g, z: g.Reciprocal(g.Add(g.Exp(g.Neg(z)), 1.0))),
        ("Sigmoid", lambda g, z: g.Div(1.0, g.Add(1.0, g.Exp(g.Mul(z, -1.0))))),
        ("Tanh", lambda g, z: g.Sub(g.Mul(g.Sigmoid(g.Mul(z, 2.0)), 2.0), 1.0)),
        ("Relu", lambda g, z: g.Neg(g.Min(g.Neg(z), 0.0))),
        ("Relu", lambda g, z: g.Where(g.Greater(z, 0.0), z, 0.0)),
        ("Relu", lambda g, z: g.Mul(g.Add(z, g.Abs(z)), 0.5)),
        ("Relu", lambda g, z: g.Squeeze(g.Relu(g.Unsqueeze(z, [1])), [1])),
        ("Relu", lambda g, z: g.Transpose(g.Relu(g.Transpose(z)))),
        ("Relu", lambda g, z: g.Reshape(g.Relu(g.Reshape(z, [-1, 2, 3])), g.Shape(z))),
        ("Relu", lambda g, z: g.Dropout(g.Cast(g.Relu(g.Cast(z, to=11)), to=1))),
    ],
)
def test_an_activation_reads_the_same_in_any_spelling(name, spelling):
    network = build(spelling)
    assert [layer.width for layer in network.layers] == [4, 6, 6, 3]
    assert same(compositions(network), plain(activation=name))


def test_a_scale_before_the_activation_is_folded_into_its_weights():
    network = build(lambda g, z: g.Relu(g.Add(g.Mul(z, SCALE), SHIFT)))
    folded = [(w * SCALE, b * SCALE + SHIFT) for w, b in LAYERS[:2]]
    assert same(compositions(network), plain([*folded, LAYERS[2]]))


def test_a_scale_after_the_activation_is_folded_into_the_next_weights():
    network = build(lambda g, z: g.Add(g.Mul(g.Relu(z), SCALE), SHIFT))
    folded = [(SCALE[:, None] * w, b + SHIFT @ w) for w, b in LAYERS[1:]]
    assert same(compositions(network), plain([LAYERS[0], *folded]))


@pytest.mark.parametrize(
    "product",
    [
        lambda g, x: g.Transpose(g.MatMul(W1.T, g.Transpose(x))),
        lambda g, x: g.Gemm(x, W1.T / 2, transB=1, alpha=2.0),
        lambda g, x: g.MatMul(x, g.Transpose(g.Identity(W1.T))),
        lambda g, x: g.Einsum(x, W1.T, equation="bi,oi->bo"),
        lambda g, x: g.ReduceSum(g.Mul(g.Unsqueeze(x, [1]), W1.T), [-1], keepdims=0),
        lambda g, x: g.Concat(g.MatMul(x, W1[:, :2]), g.MatMul(x, W1[:, 2:]), axis=1),
        lambda g, x: g.Sum(*map(g.MatMul, g.Split(x, [1, 3], axis=1, outputs=2), (W1[:1], W1[1:]))),
    ],
)
def test_a_dense_layer_reads_the_same_in_any_spelling(product):
    g = Graph()
    first = g.Relu(g.Add(product(g, g.input(4)), B1))
    assert same(compositions(g.network(g.Gemm(g.Relu(g.Gemm(first, W2, B2)), W3, B3))), plain())


@pytest.mark.parametrize(
    ("batch", "shape", "flat"),
    [
        ([3], [4], [3, 4]),
        (["n"], [4], [1, 4]),
        ([], [4], [1, 4]),
        ([5], [2, 2], [5, 4]),
        (["n"], ["width"], [0, -1]),
    ],
)
def test_any_declared_shape_takes_any_number_of_rows(batch, shape, flat):
    g = Graph()
    first = g.Relu(g.Gemm(g.Reshape(g.input(*shape, batch=batch), flat), W1, B1))
    assert same(compositions(g.network(g.Gemm(g.Relu(g.Gemm(first, W2, B2)), W3, B3))), plain())


def test_a_dynamically_quantised_row_does_not_depend_on_its_neighbours():
    path = nets.CORPUS / "ort_int8_dynamic/model.onnx"
    rows = RANDOM.normal(size=(20, 13)).astype(np.float32) * np.float32([[1], [100]] * 10)
    session = start(onnx.load(path))

    output = pellucid.fcp(pellucid.load(path), rows).output

    assert same(output, np.vstack([session.run(None, {"input": [row]})[0] for row in rows]))


def test_a_skip_equals_a_dense_layer_with_an_identity_block():
    def residual(join):
        g = Graph()
        first = g.Relu(g.Gemm(g.input(4), W1, B1))
        second = g.Tanh(g.Gemm(first, W2, B2))
        return g.network(g.Gemm(g.Relu(join(g, first, second)), W3, B3))

    skip = residual(lambda g, a, b: g.Add(a, g.MatMul(b, W2.T)))
    dense = residual(lambda g, a, b: g.MatMul(g.Concat(a, b, axis=1), np.vstack([np.eye(6), W2.T])))

    result = pellucid.fcp(skip, ROWS, layers="all")
    assert same(result.compositions, compositions(dense))
    (a, of_a), (b, of_b), (_, of_sum) = result.layers.values()
    raw = np.abs(a)[..., None] * of_a + W2 @ (np.abs(b)[..., None] * of_b)
    assert same(of_sum, raw / np.abs(raw).sum(axis=-1, keepdims=True).clip(1e-30))


def test_a_residual_stream_without_activations_is_a_layer_after_each_block():
    g = Graph()
    stream = g.dense(g.input(4), 4, 6)
    for _ in range(2):
        normal = g.LayerNormalization(stream, SCALE, SHIFT)
        stream = g.Add(stream, g.dense(g.Relu(g.dense(normal, 6, 9)), 9, 6))
    layers = g.network(g.dense(stream, 6, 2)).layers
    expected = [(6, [0]), (9, [1]), (6, [1, 2]), (9, [3]), (6, [3, 4]), (2, [5])]
    assert [(layer.width, layer.sources) for layer in layers[1:]] == expected


def mean(g, x):
    return g.ReduceMean(x, [-1])


def layer_norm_as_pytorch_spells_it(g, x):
    centred = g.Sub(x, mean(g, x))
    sigma = g.Sqrt(g.Add(mean(g, g.Pow(centred, 2.0)), 1e-5))
    return g.Add(g.Mul(g.Div(centred, sigma), SCALE), SHIFT)


def layer_norm_as_keras_spells_it(g, x):
    variance = g.Sub(mean(g, g.Mul(x, x)), g.Pow(mean(g, x), 2.0))
    factor = g.Mul(g.Reciprocal(g.Sqrt(g.Add(variance, 1e-5))), SCALE)
    return g.Add(g.Mul(x, factor), g.Sub(SHIFT, g.Mul(mean(g, x), factor)))


def layer_norm_as_flax_guards_it(g, x):
    constant = g.Equal(g.ReduceMin(x, [-1]), g.ReduceMax(x, [-1]))
    centred = g.Where(constant, 0.0, g.Sub(x, mean(g, x)))
    sigma = g.Sqrt(g.Add(mean(g, g.Mul(centred, centred)), 1e-5))
    return g.Add(g.Mul(g.Div(centred, sigma), SCALE), SHIFT)


def rms_norm_spelled_out(g, x):
    return g.Add(g.Mul(g.Mul(x, g.Pow(g.Add(mean(g, g.Mul(x, x)), 1e-5), -0.5)), SCALE), SHIFT)


@pytest.mark.parametrize(
    ("norm", "centring"),
    [
        (lambda g, x: g.LayerNormalization(x, SCALE, SHIFT), CENTRING),
        (layer_norm_as_pytorch_spells_it, CENTRING),
        (layer_norm_as_keras_spells_it, CENTRING),
        (layer_norm_as_flax_guards_it, CENTRING),
        (lambda g, x: g.Add(g.RMSNormalization(x, SCALE), SHIFT), np.eye(6)),
        (rms_norm_spelled_out, np.eye(6)),
    ],
)
def test_a_norm_equals_the_linear_map_that_it_is_for_the_instance(norm, centring):
    def residual(normalise):
        """Only one of two branches is normalised, so that the instance's sigma matters."""
        g = Graph(opset=23)
        first = g.Tanh(g.Gemm(g.input(4), W1, B1))
        second = g.Tanh(g.Gemm(first, W2, B2))
        return g.network(g.Gemm(g.Add(first, normalise(g, second)), W3, B3))

    result = pellucid.fcp(residual(norm), ROWS, layers="all")

    for row, second in enumerate(result.layers["hidden_2"].activations):
        sigma = np.sqrt(np.mean((second @ centring) ** 2) + 1e-5)
        g = Graph()
        first = g.Tanh(g.Gemm(g.input(4), W1, B1))
        both = g.Concat(first, g.Tanh(g.Gemm(first, W2, B2)), axis=1)
        twin = g.network(g.MatMul(both, np.vstack([W3, centring * SCALE / sigma @ W3])))
        assert same(result.compositions[row], compositions(twin, ROWS[row])[0])


def test_an_embedding_equals_its_one_hot_twin():
    tables, codes = RANDOM.normal(size=(2, 5, 3)), RANDOM.integers(0, 5, (7, 2))
    weights = RANDOM.normal(size=(10, 6))
    g = Graph()
    numbers, categories = g.input(4), g.input(2, name="c", dtype=np.int64)
    rows = [g.Gather(table, g.Gather(categories, i, axis=1)) for i, table in enumerate(tables)]
    first = g.Relu(g.Gemm(g.Concat(numbers, *rows, axis=1), weights, B1))
    network = g.network(g.Gemm(g.Relu(g.Gemm(first, W2, B2)), W3, B3))
    merged = np.vstack([weights[:4], tables[0] @ weights[4:7], tables[1] @ weights[7:]])
    twin = read_network(nets.chain([(merged, B1), *LAYERS[1:]], "Relu", None))

    ours = compositions(network, np.hstack([ROWS, codes]))

    theirs = compositions(twin, np.hstack([ROWS, np.eye(5)[codes].reshape(7, 10)]))
    assert network.features[4:] == ("c_0", "c_1")
    assert same(ours, np.add.reduceat(theirs, [0, 1, 2, 3, 4, 9], axis=-1))
    with pytest.raises(pellucid.DataError, match="c_1"):
        pellucid.fcp(network, [[0, 0, 0, 0, 1, 5]])


@pytest.mark.parametrize("joined", [False, True])
def test_several_heads_equal_one_layer_that_holds_them_all(joined):
    g = Graph()
    last = g.Relu(g.Gemm(g.Relu(g.Gemm(g.input(4), W1, B1)), W2, B2))
    heads = g.Softmax(g.Gemm(last, W3[:, :2], B3[:2])), g.Gemm(last, W3[:, 2:], B3[2:])
    network = g.network(g.Concat(*heads, axis=1)) if joined else g.network(*heads)
    assert [head.classes for head in network.heads] == [(0, 1), None]
    assert same(compositions(network), plain())


@pytest.mark.parametrize(
    ("outputs", "width"),
    [
        (lambda g, hidden, z: [z, g.Softmax(z)], 3),
        (lambda g, hidden, z: [hidden, z], 3),
        (lambda g, hidden, z: [g.ArgMax(z, axis=1)], 3),
        (lambda g, hidden, z: [g.Gather(g.Softmax(z), 1, axis=1)], 1),
        (lambda g, hidden, z: [g.Sub(z, g.Log(g.ReduceSum(g.Exp(z), [1])))], 3),
    ],
)
def test_the_output_neurons_are_those_of_the_last_dense_layer(outputs, width):
    g = Graph()
    hidden = g.Relu(g.Gemm(g.Relu(g.Gemm(g.input(4), W1, B1)), W2, B2))
    result = pellucid.fcp(g.network(*outputs(g, hidden, g.Gemm(hidden, W3, B3))), ROWS)
    assert result.output.shape == (len(ROWS), width)
    assert result.network.heads[0].classes == (0, 1, 2)
    assert same(result.compositions, plain())
