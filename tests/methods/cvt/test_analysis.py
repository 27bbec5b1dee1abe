import io
import json
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.neural_network import MLPClassifier

import pellucid
from pellucid.errors import DataError, OptionError
from pellucid.methods.cvt import Cvt, CvtOptions, CvtResult, cost, repeats, room
from pellucid.model.columns import Rows
from pellucid.tables import bind
from tests.methods.cvt import reference
from tests.methods.cvt.networks import build, cvt, random_case, random_weights
from tests.nets import CORPUS, Graph, Metadata, chain, read_network

ESTIMATORS = ["kendall", "spearman", "pearson", "copula"]


options_of = partial(CvtOptions, probe_paths=False)


def run(network, rows, **options):
    return Cvt(network, rows, options_of(**options)).run()


def normal_case(widths, rows=200):
    rng = np.random.default_rng(0)
    return build(random_weights(rng, widths)), rng.normal(size=(rows, widths[0]))


def by_edge(result, matrices):
    return {
        ((pair.source, i), (pair.target, j)): value
        for pair, matrix in zip(result.layer_pairs, matrices, strict=True)
        for (i, j), value in np.ndenumerate(matrix)
    }


def neurons_of(path):
    return tuple(zip(path.layers, path.neurons, strict=True))


def shares(values):
    return np.divide(values, np.sum(values) or 1)


@pytest.mark.parametrize("bins", [None, 5])
@pytest.mark.parametrize("estimator", reference.MEASURES)
@pytest.mark.parametrize("seed", range(10))
def test_dependences_are_scipys(seed, estimator, bins):
    network, rows = random_case(seed)
    expected = reference.measure_edges(network, rows.values, estimator=estimator, bins=bins)
    result = run(network, rows, estimator=estimator, bins=bins)
    found = by_edge(result, result.correlations)
    tolerance = 1e-6 if estimator == "pearson" else 1e-12
    assert found == pytest.approx(dict.fromkeys(found, 0) | expected, abs=tolerance)


@pytest.mark.parametrize("seed", range(40))
def test_paths_and_importances_are_those_of_a_full_listing(seed):
    network, rows = random_case(seed)
    edges = reference.measure_edges(network, rows.values)
    listed = reference.list_paths(network, edges)
    scores = {path: score for path, (_, score) in listed.items()}
    result = run(network, rows, top_k=10**30)

    assert result.path_count == len(result.paths) == len(listed)
    assert {neurons_of(path) for path in result.paths} == set(listed)
    for path in result.paths:
        ccc, score = listed[neurons_of(path)]
        assert_allclose([*path.ccc, path.variance], [*ccc, score], atol=1e-12)
    few = [path.variance for path in run(network, rows, top_k=4).paths]
    assert_allclose(few, sorted(scores.values(), reverse=True)[:4], atol=1e-12)

    def through(neuron):
        return [score for path, score in scores.items() if neuron in path]

    means = [np.mean(through((0, i))) for i in range(len(network.features))]
    assert_allclose(result.feature_importance, shares(means), atol=1e-9)
    for index, layer in enumerate(result.layers[:-1]):
        sums = [sum(through((index, i))) for i in range(layer.width)]
        assert_allclose(layer.neuron_importance * sum(scores.values()), sums, atol=1e-9)

    found = by_edge(result, result.edge_importance)
    expected = dict.fromkeys(found, 0)
    for path, score in scores.items():
        last = [(a, b) for a, b in edges if a == path[-1] and b[0] == len(network.layers) - 1]
        for edge in [*pairwise(path), *last]:
            expected[edge] += score
    assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("seed", range(3))
def test_blocks_give_the_answer_of_no_blocks(seed, estimator, monkeypatch):
    network, rows = random_case(seed)
    options = options_of(estimator=estimator, families=["gaussian", "clayton"])
    whole = Cvt(network, rows, options)
    assert whole.blocks == 0
    expected = whole.run().correlations
    monkeypatch.setattr(room, "MEMORY_BYTES", 1)  # so the variables are in files too
    monkeypatch.setattr(cost, "_ENOUGH_VARIABLES", 4)

    def stored(block):
        file = io.BytesIO()
        np.savez(file, **Cvt(network, rows, options).compute(block, lambda _: None))
        return dict(np.load(io.BytesIO(file.getvalue()), allow_pickle=False))

    split = Cvt(network, rows, options, threads=3)
    parts = [stored(block) for block in reversed(range(split.blocks))][::-1]
    result = split.finish(parts, lambda _: None)
    assert result.to_json() == split.run().to_json()
    for found, own in zip(result.correlations, expected, strict=True):
        assert_allclose(found, own, rtol=0, atol=1e-14 if estimator in ESTIMATORS[1:3] else 0)


@pytest.mark.parametrize("bins", [None, 4])
@pytest.mark.parametrize("seed", range(6))
def test_repeated_rows_are_run_once_and_change_no_answer(seed, bins, monkeypatch):
    network, rows = random_case(seed)
    values = rows.values[np.random.default_rng(seed).geometric(0.1, 900) % len(rows)]
    firsts, counts = repeats.distinct_rows(values)
    expected = np.unique(values, axis=0, return_index=True, return_counts=True)[1:]
    if not np.signbit(values[values == 0]).any():
        assert sorted(zip(firsts, counts, strict=True)) == sorted(zip(*expected, strict=True))

    weighted = cvt(network, values, bins=bins)

    monkeypatch.setattr(repeats, "distinct_rows", lambda _: None)
    assert weighted.to_json() == cvt(network, values, bins=bins).to_json()


def test_an_overflow_among_repeated_rows_is_told_by_its_own_number():
    network, values = normal_case([3, 4, 2], 5)
    values = values.repeat(100, axis=0)
    values[321] = 1e300
    with pytest.raises(DataError, match="Row 322 "), np.errstate(over="ignore"):
        cvt(network, values)


def test_a_skip_equals_a_dense_layer_over_both_sources_with_an_identity_block():
    rng = np.random.default_rng(1)
    weights, values = random_weights(rng, [3, 4, 5, 4, 2]), rng.normal(size=(100, 3))
    network = build(weights | {(1, 3): np.eye(4)})
    result = cvt(network, values, top_k=1000)
    trace = network.run(values)
    both = np.hstack([trace.layer(1), trace.layer(2)]).astype(float)
    dense = build({(0, 1): np.vstack([np.eye(4), weights[2, 3]]), (1, 2): weights[3, 4]})
    into_sum = [
        matrix
        for pair, matrix in zip(result.layer_pairs, result.correlations, strict=True)
        if pair.target == 3
    ]
    assert_allclose(np.vstack(into_sum), cvt(dense, both).correlations[0], atol=1e-12)
    assert result.path_count == 3 * 4 * (5 + 1) * 4
    assert {tuple(path.layers) for path in result.paths} == {(0, 1, 2, 3), (0, 1, 3)}


@pytest.mark.parametrize(
    "name",
    [
        "extend_embeddings",
        "extend_layernorm",
        "extend_residual",
        "extend_two_heads",
        "sklearn_binary",
        "sklearn_columns_onehot",
        "torch_float64",
    ],
)
def test_exported_models_match_the_literal_method(name):
    network = pellucid.load(CORPUS / name / "model.onnx")
    rows = bind(network, json.loads((CORPUS / name / "case.json").read_text())["instances"])
    expected = reference.measure_edges(network, rows.values)
    result = run(network, rows)
    found = by_edge(result, result.correlations)
    assert found == pytest.approx(dict.fromkeys(found, 0) | expected)
    assert result.feature_importance.sum() == pytest.approx(1)


def test_no_path_enters_a_branch_from_a_feature_that_it_does_not_read():
    rng = np.random.default_rng(2)
    weights = random_weights(rng, [3, 4, 2], skips=[(0, 2)])
    weights[0, 1][0] = weights[0, 2][1:] = 0
    result = cvt(build(weights), rng.normal(size=(50, 3)), top_k=100)
    assert result.path_count == 1 + 2 * 4
    assert [path.names for path in result.paths if path.neurons[0] == 0] == [["x0"]]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_constant_data_gives_zeros_in_strict_json(estimator):
    network, values = normal_case([3, 4, 2])
    result = cvt(network, np.ones_like(values), estimator=estimator, top_k=5)
    body = json.loads(result.to_json())
    assert body["feature_importance"] == [0, 0, 0]
    assert [layer["constant"] for layer in body["layers"]] == [[0, 1, 2], [0, 1, 2, 3], [0, 1]]
    assert [path.neurons for path in result.paths] == [[0, 0], [0, 1], [0, 2], [0, 3], [1, 0]]
    assert b"null" not in result.to_json(
        exclude={"columns", "options", "paths", "grid", "matrices_left_out"}
    )
    assert CvtResult.model_validate_json(result.to_json()).to_json() == result.to_json()


@pytest.mark.parametrize("estimator", ESTIMATORS[:3])
def test_a_one_hot_group_ranks_as_the_same_column_embedded(estimator):
    rng = np.random.default_rng(3)
    codes, numbers = rng.integers(6, size=200), rng.normal(size=(200, 2))
    table, rest, last = rng.normal(size=(6, 5)), rng.normal(size=(2, 5)), rng.normal(size=(5, 3))
    g, h = Graph(dtype=np.float64), Graph(dtype=np.float64)
    first = g.MatMul(g.input(8), np.vstack([table, rest]))
    one_hot = g.network(g.MatMul(g.Tanh(first), last), groups={"kind": list(range(6))})
    looked_up = h.Gather(table, h.input(name="kind", dtype=np.int64))
    first = h.MatMul(h.Concat(looked_up, h.input(2), axis=1), np.vstack([np.eye(5), rest]))
    embedded = h.network(h.MatMul(h.Tanh(first), last))

    found = cvt(one_hot, np.hstack([np.eye(6)[codes], numbers]), estimator=estimator)

    expected = cvt(embedded, np.column_stack([codes, numbers]), estimator=estimator)
    assert_allclose(found.group_importance, expected.group_importance, atol=1e-9)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize("levels", [3, 50])
def test_a_category_of_noise_ranks_below_the_drivers_however_many_levels_it_has(levels):
    rng = np.random.default_rng(0)
    values = np.hstack(
        [rng.normal(size=(1500, 2)), np.eye(levels)[rng.integers(levels, size=1500)]]
    )
    wanted = values[:, 0] + 0.5 * values[:, 1] + rng.normal(size=1500) / 2 > 0
    fitted = MLPClassifier([16], max_iter=40, learning_rate_init=0.01, random_state=0).fit(
        values, wanted
    )
    model = chain(list(zip(fitted.coefs_, fitted.intercepts_, strict=True)), last="Sigmoid")
    network = read_network(model, metadata=Metadata(groups={"noise": list(range(2, 2 + levels))}))

    strong, weak, noise = cvt(network, values).group_importance

    assert strong > weak > noise


@pytest.mark.parametrize(("estimator", "count"), [("kendall", 0), ("kendall", 1), ("copula", 9)])
def test_too_few_rows_are_refused(estimator, count):
    network, values = normal_case([3, 2], count)
    with pytest.raises(DataError, match=f"the data has {count}"):
        Cvt(network, Rows(network.columns, values), options_of(estimator=estimator))


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"top_k": 0}, "top_k"), ({"bins": 1}, "bins"), ({"families": ["bb1"]}, "needs fit 'mle'")],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(OptionError, match=cause):
        cvt(*normal_case([3, 2]), **options)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_progress_rises_to_one_and_can_stop_the_work(estimator):
    network, values = normal_case([3, 4, 2])
    seen = []
    cvt(network, values, progress=seen.append, estimator=estimator, bins=8)
    assert (np.diff(seen) > -1e-12).all()
    assert (seen[0], seen[-1]) == (0, 1)

    def cancel(done):
        if done > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cvt(network, values, progress=cancel, estimator=estimator)


def test_the_estimate_follows_the_work_and_offers_a_cheaper_choice():
    network, values = normal_case([20, 40, 2], 1000)
    rows = Rows(network.columns, values)
    kendall, itau, mle = (
        Cvt(network, rows, options_of(**options))
        for options in ({}, {"estimator": "copula"}, {"estimator": "copula", "fit": "mle"})
    )
    assert 0 < kendall.seconds < itau.seconds < mle.seconds
    assert kendall.blocks == 0 < itau.blocks < mle.blocks
    assert "estimator 'kendall'" in itau.cheaper
    assert "fit 'itau'" in mle.cheaper
