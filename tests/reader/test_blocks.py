"""The rules for gates, attention, windows and recurrence, each proved by an equivalent graph."""

import numpy as np
import onnxruntime
import pytest
from onnx import helper

import pellucid
from pellucid import ModelError, OptionError
from pellucid.model.grid import by_axis
from pellucid.model.maps import Matrix
from pellucid.reader import read_network
from pellucid.reader.probes import random_rows
from tests import nets
from tests.nets import Graph

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.normal(size=(7, 12)).astype(np.float32)
LAYERS = (W1, B1), (W2, B2) = nets.random_layers([12, 6, 3])
BLOCKS = sorted(path.name for path in nets.CORPUS.glob("blocks_*"))


def compositions(network):
    return pellucid.fcp(network, ROWS).compositions


def same(ours, theirs):
    return ours == pytest.approx(theirs, abs=5e-5)


def run(g, output):
    shape = [dim.dim_value for dim in g.inputs[0].type.tensor_type.shape.dim[1:]]
    session = onnxruntime.InferenceSession(g.model(output))
    return lambda rows: session.run(None, {"x": rows.reshape(-1, *shape)})[0].reshape(len(rows), -1)


def finish(g, h, width):
    """The same last layer for any graph, and the check that the graph is read to its own output."""
    output = g.MatMul(g.Flatten(h), np.random.default_rng(1).normal(size=(width, 2)))
    network = g.network(output)
    assert same(network.run(ROWS).output, run(g, output)(ROWS))
    return network


def test_a_gate_held_at_one_is_no_gate():
    g = Graph()
    x = g.input(12)
    gate = g.Sigmoid(g.Gemm(x, np.zeros((12, 6)), np.full(6, 100.0)))
    gated = g.network(g.Gemm(g.Mul(g.Relu(g.Gemm(x, W1, B1)), gate), W2, B2))
    assert not gated.plain
    assert same(compositions(gated), compositions(read_network(nets.chain(LAYERS, last=None))))


def random_window(g, x, channels, sizes):
    """A random convolution or average pooling: a linear map."""

    def each(low, high):
        return g.random.integers(low, high + 1, len(sizes)).tolist()

    groups = int(g.random.choice([1, channels]))
    sides, common = each(1, 2), {"strides": each(1, 2)}
    pads = [int(g.random.integers(side)) for side in sides * 2]
    match g.random.integers(5):
        case 0:
            kernel = g.normal(2 * groups, channels // groups, *sides)
            return g.Conv(x, kernel, group=groups, pads=pads, **common)
        case 1:
            kernel = g.normal(2, channels, *sides)
            return g.Conv(
                x, kernel, auto_pad=g.random.choice(["SAME_UPPER", "SAME_LOWER"]), **common
            )
        case 2:
            padded = g.Pad(
                x,
                [0, 0, *each(1, 2), 0, 0, *each(1, 1)],
                mode=g.random.choice(["edge", "constant"]),
            )
            return g.Conv(padded, g.normal(2, channels, *sides), dilations=each(1, 2))
        case 3:
            kernel = g.normal(channels, 2, *sides)
            return g.ConvTranspose(x, kernel, group=groups, pads=pads, **common)
    options = {
        "ceil_mode": int(g.random.integers(2)),
        "count_include_pad": int(g.random.integers(2)),
    }
    return g.AveragePool(x, kernel_shape=sides, pads=pads, **common, **options)


@pytest.mark.parametrize("seed", range(40))
def test_a_window_equals_its_dense_twin(seed):
    channels, *sizes = [(2, 6), (3, 4), (1, 3, 4), (2, 3, 2)][seed % 4]
    g = Graph(seed)
    x = g.input(channels, *sizes)
    mixed = g.Tanh(g.Reshape(g.MatMul(g.Flatten(x), W1 @ W1.T), [-1, channels, *sizes]))
    window = random_window(g, mixed, channels, sizes)
    probe = Graph(seed)
    matrix = run(probe, random_window(probe, probe.input(channels, *sizes), channels, sizes))(
        np.eye(12, dtype="f4")
    )

    network = finish(g, g.Tanh(window), matrix.shape[1])

    twin = Graph()
    hidden = twin.Tanh(twin.MatMul(twin.Tanh(twin.MatMul(twin.input(12), W1 @ W1.T)), matrix))
    assert same(compositions(network), compositions(finish(twin, hidden, matrix.shape[1])))


@pytest.mark.parametrize(
    "largest",
    [
        lambda g, h: g.MaxPool(g.Reshape(h, [-1, 1, 6]), kernel_shape=[3], strides=[3]),
        lambda g, h: g.GlobalMaxPool(g.Reshape(h, [-1, 2, 3])),
        lambda g, h: g.Max(*(g.Gather(h, [k, k + 3], axis=1) for k in range(3))),
        lambda g, h: g.GatherElements(
            groups := g.Reshape(h, [-1, 2, 3]), g.ArgMax(groups, axis=2), axis=2
        ),
    ],
)
def test_the_winner_of_a_maximum_passes(largest):
    g = Graph()
    result = pellucid.fcp(
        finish(g, largest(g, g.Tanh(g.Gemm(g.input(12), W1, B1))), 2), ROWS, layers="all"
    )
    for row, hidden in enumerate(np.tanh(ROWS @ W1 + B1)):
        twin = Graph()
        winners = hidden.reshape(2, 3).argmax(axis=1) + np.array([0, 3])
        chosen = twin.Gather(twin.Tanh(twin.Gemm(twin.input(12), W1, B1)), winners, axis=1)
        assert same(result.compositions[row], compositions(finish(twin, chosen, 2))[row])


@pytest.mark.parametrize(
    "product",
    [
        lambda g, x, w: g.Squeeze(g.MatMul(g.Unsqueeze(x, [2]), w), [2]),
        lambda g, x, w: g.Transpose(g.MatMul(g.Transpose(x, perm=[1, 0, 2]), w), perm=[1, 0, 2]),
        lambda g, x, w: g.Einsum(x, w, equation="bki,kio->bko"),
        lambda g, x, w: g.Einsum(w, x, equation="kio,...ki->...ko"),
    ],
)
def test_a_stack_of_matrices_equals_its_block_diagonal(product):
    g, twin, stack = Graph(), Graph(), RANDOM.normal(size=(3, 4, 2))
    network = finish(g, g.Tanh(product(g, g.input(3, 4), stack)), 6)
    matrix = (np.eye(3)[:, None, :, None] * stack[:, :, None]).reshape(12, 6)
    dense = finish(twin, twin.Tanh(twin.MatMul(twin.input(12), matrix)), 6)
    assert same(compositions(network), compositions(dense))
    assert (network.blocks[1].wiring(0).toarray() == (matrix != 0)).all()


def unrolled(g, kind, steps, weights, states, bias, h):
    """One direction, written out from the operator's own equations."""
    c = h
    for x in steps:
        w, r = (np.split(m.T, len(states) // 2, axis=1) for m in (weights, states))
        b = bias.reshape(2, -1, 2)

        def sums(k, state, x=x, w=w, r=r, b=b):
            return g.Add(g.Gemm(x, w[k], b[:, k].sum(axis=0)), g.MatMul(state, r[k]))

        if kind == "RNN":
            h = g.Tanh(sums(0, h))
        elif kind == "GRU":
            update, candidate = (
                g.Sigmoid(sums(0, h)),
                g.Tanh(sums(2, g.Mul(g.Sigmoid(sums(1, h)), h))),
            )
            h = g.Add(g.Mul(g.Sub(np.ones(2), update), candidate), g.Mul(update, h))
        else:
            write, read, keep = (g.Sigmoid(sums(k, h)) for k in range(3))
            c = g.Add(g.Mul(keep, c), g.Mul(write, g.Tanh(sums(3, h))))
            h = g.Mul(read, g.Tanh(c))
    return h


@pytest.mark.parametrize(("kind", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_a_recurrent_node_equals_its_unrolled_cell(kind, gates):
    g, twin = Graph(), Graph()
    parts = g.normal(2, 2 * gates, 3), g.normal(2, 2 * gates, 2), g.normal(2, 4 * gates)
    by_time = g.Transpose(g.input(4, 3), perm=[1, 0, 2])
    _, last = getattr(g, kind)(by_time, *parts, hidden_size=2, direction="bidirectional", outputs=2)
    network = finish(g, g.Transpose(last, perm=[1, 0, 2]), 4)

    steps = twin.Split(twin.input(12), axis=1, num_outputs=4, outputs=4)
    ends = [
        unrolled(twin, kind, steps[::way], *(p[k] for p in parts), np.zeros((1, 2)))
        for k, way in enumerate((1, -1))
    ]
    assert same(compositions(network), compositions(finish(twin, twin.Concat(*ends, axis=1), 4)))
    assert network.features == tuple(f"x{k}" for k in range(12))
    assert f"{kind.lower()}.back.step_1.state" in [layer.name for layer in network.layers]


@pytest.mark.parametrize(
    ("kind", "gates", "more", "options"),
    [
        ("GRU", 3, [], {"linear_before_reset": 1, "direction": "reverse", "clip": 0.7}),
        ("LSTM", 4, ["", "", "", np.ones((1, 6))], {"input_forget": 1}),
        (
            "LSTM",
            4,
            [],
            {
                "activations": ["HardSigmoid", "Relu", "Softsign"],
                "activation_alpha": [0.3],
                "activation_beta": [0.4],
            },
        ),
    ],
)
def test_a_recurrent_nodes_options_are_onnxruntimes(kind, gates, more, options):
    g = Graph()
    parts = g.normal(1, 2 * gates, 3), g.normal(1, 2 * gates, 2), g.normal(1, 4 * gates)
    by_time = g.Transpose(g.input(4, 3), perm=[1, 0, 2])
    every = getattr(g, kind)(by_time, *parts, *more, hidden_size=2, **options)
    assert not finish(g, g.Transpose(every, perm=[2, 0, 1, 3]), 8).plain


@pytest.mark.parametrize("op", ["Loop", "Scan"])
def test_a_loop_equals_its_turns(op):
    g, twin, body = Graph(), Graph(), Graph(1)
    x, w, r = g.input(4, 3), g.constant(W1[:3, :2]), g.constant(W1[3:5, :2])
    step = body.Gather(x, "turn", axis=1) if op == "Loop" else "step"
    state = body.Tanh(body.Add(body.MatMul(step, w), body.MatMul("state", r)))
    given = ["turn", "going", "state"] if op == "Loop" else ["state", "step"]
    results = [body.Identity("going"), state] if op == "Loop" else [state]
    types = {"turn": 7, "going": 9, results[0]: 9, state: 1}
    declared = (
        [
            helper.make_tensor_value_info(
                n, types.get(n, 1), () if n in ("turn", "going") else None
            )
            for n in names
        ]
        for names in (given, results)
    )
    inner = helper.make_graph(body.nodes, "body", *declared)
    start = g.Expand(0.0, g.Concat(g.Shape(x, end=1), [2], axis=0))
    if op == "Loop":
        last = g.Loop(4, True, start, body=inner)
    else:
        last = g.Scan(start, x, body=inner, num_scan_inputs=1, scan_input_axes=[1])

    steps = twin.Split(twin.input(12), axis=1, num_outputs=4, outputs=4)
    end = unrolled(twin, "RNN", steps, W1[:3, :2].T, W1[3:5, :2].T, np.zeros(4), np.zeros((1, 2)))
    assert same(compositions(finish(g, last, 2)), compositions(finish(twin, end, 2)))


@pytest.mark.parametrize("causal", [0, 1])
def test_attention_as_one_node_equals_its_spelling(causal):
    def build(attend):
        g = Graph(opset=23)
        x = g.input(3, 4)
        return finish(g, attend(g, *(g.MatMul(x, g.normal(4, 4)) for _ in range(3))), 12)

    def spelled(g, *parts):
        q, k, v = (g.Transpose(g.Reshape(x, [0, 3, 2, 2]), perm=[0, 2, 1, 3]) for x in parts)
        scores = g.Div(g.Einsum(q, k, equation="bhid,bhjd->bhij"), np.sqrt(2))
        scores = g.Where(np.tri(3, dtype=bool), scores, -np.inf) if causal else scores
        return g.Transpose(g.MatMul(g.Softmax(scores), v), perm=[0, 2, 1, 3])

    def node(g, *parts):
        return g.Attention(*parts, q_num_heads=2, kv_num_heads=2, is_causal=causal)

    def fused(g, *parts):
        return g.MultiHeadAttention(
            *parts, num_heads=2, unidirectional=causal, domain="com.microsoft"
        )

    assert same(compositions(build(node)), compositions(build(spelled)))
    assert same(compositions(build(fused)), compositions(build(spelled)))


def test_a_linear_embedding_of_a_number_equals_its_dense_twin():
    g, twin, (scale, shift) = Graph(), Graph(), RANDOM.normal(size=(2, 12, 3))
    tokens = g.Add(g.Mul(g.Unsqueeze(g.input(12), [2]), scale), shift)
    weights = RANDOM.normal(size=(36, 5))
    network = finish(g, g.Tanh(g.MatMul(g.Flatten(tokens), weights)), 5)
    merged = np.einsum("nd,ndo->no", scale, weights.reshape(12, 3, 5))
    dense = finish(twin, twin.Tanh(twin.Gemm(twin.input(12), merged, shift.ravel() @ weights)), 5)
    assert same(compositions(network), compositions(dense))


def test_a_periodic_embedding_is_one_feature_whose_weights_are_its_row_times_the_next_matrix():
    g, frequencies, weights = Graph(), RANDOM.normal(size=(12, 3)), RANDOM.normal(size=(36, 2))
    waves = g.Sin(g.Mul(g.Unsqueeze(g.input(12), [2]), frequencies))
    network = g.network(g.MatMul(g.Flatten(waves), weights))
    raw = np.einsum(
        "rnd,ndo->ron", np.sin(ROWS[..., None] * frequencies), weights.reshape(12, 3, 2)
    )
    assert same(compositions(network), raw / np.abs(raw).sum(axis=-1, keepdims=True))


@pytest.mark.parametrize("even", [lambda g, z: g.Mul(z, z), lambda g, z: g.Abs(z)])
def test_a_sum_counts_by_its_size_where_only_that_matters(even):
    g = Graph()
    error = g.ReduceMean(even(g, g.MatMul(g.input(2), -np.eye(2))), [1])
    assert (pellucid.fcp(g.network(error), [[3, 1]]).compositions > 0).all()


def test_a_column_that_only_chooses_a_branch_is_a_feature_too():
    g = Graph()
    flag, rest = g.Split(g.input(12), [1, 11], axis=1, outputs=2)
    either = g.Where(g.Greater(flag, 0.0), g.dense(rest, 11, 3), g.dense(rest, 11, 3))
    network = finish(g, g.Tanh(either), 3)
    trace = network.run(ROWS)
    assert network.features == tuple(f"x{k}" for k in range(12))
    assert same(network.run_wires(trace.layer(0)).output, trace.output)


@pytest.mark.parametrize("name", BLOCKS)
def test_pulling_is_the_transpose_of_pushing_and_both_keep_to_the_wiring(name):
    network = pellucid.load(nets.CORPUS / name / "model.onnx")
    trace = network.run(random_rows(network.columns, 1))
    for index, block in network.blocks.items():
        pulled = trace.pull(index, np.eye(block.width)[..., None])
        sent = {source: RANDOM.normal(size=(len(w), 1, 1)) for source, w in pulled.items()}
        total = sum(sent[source].ravel() @ weights[..., 0] for source, weights in pulled.items())
        assert trace.push(index, sent).ravel() == pytest.approx(total, abs=1e-4)
        for source, weights in pulled.items():
            assert not weights[~block.wiring(source).toarray()].any()


def test_a_deep_network_can_be_printed():
    network = pellucid.load(nets.CORPUS / "blocks_lstm/model.onnx")
    assert repr(network).startswith("Network(12-8-8-")
    assert len(repr(network.circuit.traced[-1])) < 80


def test_shared_weights_stay_shared():
    g = Graph()
    hidden = g.Relu(g.Conv(g.input(2, 400), g.normal(16, 2, 3)))
    network = g.network(g.dense(g.Flatten(g.GlobalMaxPool(hidden)), 16, 1))
    terms = [term for block in network.blocks.values() for stage in block.stages for term in stage]
    assert [m.weights.size for t in terms for m in t.maps if isinstance(m, Matrix)] == [96, 16]
    assert network.blocks[1].wiring(0).nnz == 398 * 96


def test_answers_are_summed_by_either_axis():
    axes = [{"name": "month", "labels": list("abcd")}, {"name": "variable", "labels": list("xyz")}]
    path = nets.CORPUS / "blocks_lstm/model.onnx"
    network = pellucid.load(path, {"axes": axes})
    parts = compositions(network)

    assert network.features[:4] == ("a.x", "a.y", "a.z", "b.x")
    for name, summed in (("month", -1), ("variable", -2)):
        expected = parts.reshape(7, 1, 4, 3).sum(axis=summed)
        assert same(by_axis(network, name).sum_groups(parts), expected)
    flags = pellucid.shapley(network, [np.eye(12)[4]], reference=ROWS, by="variable").reply()
    assert flags["explanations"][0]["values"][1] == [0, 1, 0, 0]
    with pytest.raises(OptionError, match="axes are 'month', 'variable'"):
        by_axis(network, "year")
    with pytest.raises(ModelError, match=r"one input of shape \[3, 4\]"):
        pellucid.load(path, {"axes": axes[::-1]})


@pytest.mark.parametrize(("op", "reduction"), [("Max", "ReduceMax"), ("Min", "ReduceMin")])
def test_equal_winners_share_the_weight_in_either_spelling(op, reduction):
    g = Graph()
    x = g.input(2)
    a, b = (g.Tanh(g.MatMul(x, np.eye(2)[:, [k]])) for k in (0, 1))
    for winner in getattr(g, op)(a, b), getattr(g, reduction)(g.Concat(a, b, axis=1), [1]):
        result = pellucid.fcp(g.network(g.MatMul(winner, [[1.0]])), [[1, 1]])
        assert result.compositions.tolist() == [[[0.5, 0.5]]]


def test_the_axes_say_how_long_a_sequence_of_any_length_is():
    g = Graph()
    steps = g.Tanh(g.MatMul(g.input("steps", 2), g.normal(2, 3)))
    output = g.dense(g.ReduceMean(steps, [1], keepdims=0), 3, 1)
    axes = [{"name": "month", "labels": [*"abcd"]}, {"name": "what", "labels": ["in", "out"]}]
    rows = g.normal(5, 4, 2)
    own = onnxruntime.InferenceSession(g.model(output)).run(None, {"x": rows})[0]
    assert pellucid.fcp(g.network(output, axes=axes), rows).output == pytest.approx(own, abs=1e-6)
