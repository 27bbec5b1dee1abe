"""CVT on networks with gates, attention, convolution and recurrence."""

import json
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pellucid
from pellucid.figures import contents_of
from pellucid.methods.cvt import Cvt, CvtOptions, CvtResult, cost, edges
from pellucid.methods.cvt.graph import find_panels
from pellucid.tables import bind
from tests.figures.shown import texts
from tests.methods.cvt import reference
from tests.methods.cvt.networks import cvt
from tests.methods.cvt.test_analysis import by_edge, neurons_of, shares
from tests.nets import CORPUS, Graph

EXPORTS = sorted(path.name for path in CORPUS.glob("blocks_*"))


@cache
def exported(name):
    case = json.loads((CORPUS / name / "case.json").read_text())
    network = pellucid.load(CORPUS / name / "model.onnx", case.get("metadata"))
    return network, bind(network, case["instances"])


def gated(g):
    x = g.input(3)
    return g.network(g.dense(g.Mul(g.dense(x, 3, 2), g.Sigmoid(g.dense(x, 3, 2))), 2, 3))


def convolution(g):
    windows = g.Tanh(g.Conv(g.input(1, 5), g.normal(2, 1, 2), pads=[1, 0], strides=[2]))
    return g.network(g.dense(g.Flatten(windows), 6, 2))


def attention(g):
    x = g.input(2, 2)
    q, k, v = (g.MatMul(x, g.normal(2, 2)) for _ in range(3))
    weights = g.Softmax(g.MatMul(q, g.Transpose(k, perm=[0, 2, 1])), axis=-1)
    return g.network(g.dense(g.Flatten(g.MatMul(weights, v)), 4, 1))


def recurrent(g, steps=2, width=2, weights=None):
    x = g.Transpose(g.input(steps, 1), perm=[1, 0, 2])
    weights = weights or (g.normal(1, 4 * width, 1), g.normal(1, 4 * width, width))
    _, state = g.LSTM(x, *weights, hidden_size=width, outputs=2)
    return g.network(g.dense(g.Reshape(state, np.array([-1, width])), width, 1))


def embedded(g):
    kind = g.Gather(g.normal(4, 2), g.input(name="kind", dtype=np.int64))
    x = g.Concat(kind, g.input(2), axis=1)
    return g.network(g.dense(g.Mul(g.dense(x, 4, 2), g.Sigmoid(g.dense(x, 4, 2))), 2, 2))


def rows_for(network, count=60):
    values = np.random.default_rng(0).normal(size=(count, len(network.columns)))
    values[:, sorted(network.embedded)] = np.arange(count)[:, None] % 4
    return values


@pytest.mark.parametrize("name", EXPORTS)
def test_the_edges_are_the_blocks_wiring(name):
    network, _ = exported(name)
    found = [
        ((panel.source, i), (panel.target, j))
        for panel in find_panels(network)
        for i, j in np.broadcast(*panel.ends)
        if i < network.layers[panel.source].width
    ]
    assert Counter(found) == Counter(reference.list_edges(network))


@pytest.mark.parametrize("design", [gated, convolution, attention, recurrent, embedded])
def test_paths_and_importances_are_those_of_a_full_listing(design):
    network = design(Graph())
    values = rows_for(network)
    taus = reference.measure_edges(network, values)
    listed, arriving = reference.list_paths(network, taus), defaultdict(float)
    for (_, end), tau in taus.items():
        arriving[end] += tau**2
    weights = {
        path: score and score / np.prod([arriving[neuron] for neuron in path[1:]])
        for path, (_, score) in listed.items()
    }

    result = cvt(network, values, top_k=10**9)

    assert (network.plain, result.weighing, result.edge_count) == (False, "shared", len(taus))
    found = by_edge(result, result.correlations)
    assert found == pytest.approx(dict.fromkeys(found, 0) | taus, abs=1e-12)
    assert result.path_count == len(listed)
    assert Counter(map(neurons_of, result.paths)) == Counter(listed.keys())
    for path in result.paths:
        ccc, score = listed[neurons_of(path)]
        along = [taus[edge] for edge in pairwise(neurons_of(path))]
        assert_allclose([*path.dependences, *path.ccc, path.variance], [*along, *ccc, score], 1e-9)
    few = [path.variance for path in cvt(network, values, top_k=5).paths]
    assert_allclose(few, sorted((score for _, score in listed.values()), reverse=True)[:5])

    through = defaultdict(float)
    for path, weight in weights.items():
        last = [(a, b) for a, b in taus if a == path[-1] and b[0] == len(network.layers) - 1]
        for key in [*path, *pairwise(path), *last]:
            through[key] += weight
    for index, layer in enumerate(result.layers[:-1]):
        sums = [through[index, i] for i in range(layer.width)]
        assert_allclose(layer.neuron_importance * sum(weights.values()), sums, atol=1e-12)
    features = [through[0, i] for i in range(len(network.features))]
    assert_allclose(result.feature_importance, shares(features), atol=1e-12)
    found = by_edge(result, result.edge_importance)
    assert found == pytest.approx({edge: through[edge] for edge in found}, abs=1e-12)


def test_a_convolution_has_the_taus_of_its_dense_twin_on_the_edges_of_its_windows():
    g, h = Graph(), Graph()
    kernel, last, dense = g.normal(2, 1, 3), g.normal(8, 2), np.zeros((6, 2, 4), np.float32)
    for place in range(4):
        dense[place : place + 3, :, place] = kernel[:, 0].T
    dense = dense.reshape(6, 8)
    windows = g.network(g.MatMul(g.Flatten(g.Tanh(g.Conv(g.input(1, 6), kernel))), last))
    twin = h.network(h.MatMul(h.Tanh(h.MatMul(h.input(6), dense)), last))

    ours, theirs = (cvt(network, rows_for(twin)).correlations for network in (windows, twin))

    assert_allclose(ours[0], theirs[0] * (dense != 0), atol=1e-12)
    assert_allclose(ours[1], theirs[1], atol=1e-12)


def test_a_gate_that_is_always_open_changes_no_importance():
    def build(gates):
        g = Graph()
        x = g.input(1, 6)
        hidden = g.Flatten(g.Tanh(g.Conv(x, g.normal(2, 1, 3))))
        last = g.normal(8, 3)
        for _ in range(gates):
            gate = g.Sigmoid(g.Add(g.dense(g.Flatten(x), 6, 8), np.full(8, 1e3, np.float32)))
            hidden = g.Mul(hidden, gate)
        return g.network(g.MatMul(hidden, last))

    bare, gated = (cvt(network, rows_for(network)) for network in map(build, (0, 2)))

    assert len(gated.layers) > len(bare.layers)
    assert_allclose(gated.feature_importance, bare.feature_importance, atol=1e-12)
    assert gated.paths[0].ccc == pytest.approx(bare.paths[0].ccc)


@cache
def adding():
    """An LSTM of 24 steps whose open gates make it add up its inputs."""
    weights, bias = np.zeros((1, 4, 1), np.float32), np.zeros((1, 8), np.float32)
    weights[0, 3], bias[0, :3] = 0.01, 30
    return recurrent(Graph(), 24, 1, (weights, np.zeros((1, 4, 1), np.float32), bias))


def test_an_early_step_that_drives_a_recurrent_network_ranks_first():
    values = rows_for(adding(), 400) * np.where(np.arange(24) == 1, 20, 1)
    importance = cvt(adding(), values).feature_importance
    assert importance.argmax() == 1
    assert importance[1] > 0.3


def test_the_figures_of_a_deep_network_name_the_layers_of_its_best_path():
    result = pellucid.cvt(adding(), rows_for(adding()) * np.where(np.arange(24), 1, 1e2))
    best, contents = result.paths[0], contents_of(result)

    drawn = {name: texts(plot) for name, plot in contents.plots.items() if "dep" not in name}

    assert len(result.layers) > 160
    assert {result.layers[layer].name for layer in best.layers[:3]} <= set(drawn["network"])
    assert max(map(len, drawn.values())) < 250
    assert max(map(len, contents.findings)) < 400


@pytest.mark.parametrize("name", EXPORTS)
def test_small_blocks_without_matrices_give_the_same_answer(name, monkeypatch):
    network, rows = exported(name)
    whole = cvt(network, rows.values)
    monkeypatch.setattr(cost, "_MOST_EDGES", whole.edge_count // 7 + 1)
    monkeypatch.setattr(edges, "MOST_CELLS", 0)
    split = Cvt(network, rows, CvtOptions(probe_paths=False))

    result = CvtResult.model_validate_json(split.run().to_json())

    assert split.blocks > 2
    assert_allclose(result.feature_importance, whole.feature_importance, atol=1e-6)
    assert_allclose(result.group_importance, whole.group_importance, atol=1e-6)
    assert result.paths[0].variance == pytest.approx(whole.paths[0].variance, rel=1e-5)
    if not network.plain:
        assert result.correlations is result.edge_importance is None
        assert result.matrices_left_out in " ".join(contents_of(result).cautions)


def test_copulas_are_described_on_the_edges_of_a_gate():
    network = gated(Graph())
    result = cvt(network, rows_for(network), estimator="copula", top_k=1)
    [path] = result.paths
    assert [edge.tau for edge in result.copulas[:-3]] == pytest.approx(path.dependences)
    assert [edge.names[1] for edge in result.copulas[-3:]] == result.outputs


@pytest.mark.parametrize(("by", "axis"), [("variable", 1), ("month", 0)])
def test_an_axis_sums_the_importances_and_the_grid_lays_them_out(by, axis):
    g, labels = Graph(), {"variable": ["debt", "pay"], "month": list("abcd")}
    windows = g.Flatten(g.Tanh(g.Conv(g.input(2, 4), g.normal(3, 2, 2))))
    axes = [{"name": name, "labels": own} for name, own in labels.items()]
    network = g.network(g.dense(windows, 9, 2), axes=axes)
    each = cvt(network, rows_for(network)).feature_importance.reshape(2, 4)

    result = pellucid.cvt(network, rows_for(network), by=by)

    assert result.groups == labels[by]
    assert_allclose(result.group_importance, each.sum(axis=axis))
    assert_allclose(result.grid.values, each)
    assert "debt" in texts(pellucid.plot(result, "grid"))
