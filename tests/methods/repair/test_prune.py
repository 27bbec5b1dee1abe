"""Pruning, checked on its files in plain onnxruntime."""

import numpy as np
import pandas as pd
import pytest

import pellucid
from pellucid.errors import PellucidError
from pellucid.methods.repair import Prune, holdout
from pellucid.methods.repair.channels import Channels
from pellucid.methods.repair.choosers import greedily
from pellucid.methods.repair.trunk import Run, repairable
from pellucid.model.metadata import Metadata
from pellucid.reader import read_network
from tests import nets
from tests.methods.repair.files import assert_same_interface, corpus_case, session

FILE = nets.mlp([5, 48, 24, 3], seed=2)
ROWS = 2 * np.random.default_rng(0).normal(size=(600, 5)).astype(np.float32)


def outputs(file, rows):
    return session(file).run(None, {"x": rows})[0]


def test_the_figures_are_the_files_on_the_held_out_rows():
    result = pellucid.prune(read_network(FILE), ROWS, keep=0.25, steps=100)

    best, held = result.candidates[result.chosen], ROWS[result.held_out]
    old, new = (outputs(file, held).argmax(axis=1) for file in (FILE, result.onnx))
    assert [one.chooser for one in result.candidates] == ["greedy", "cvt"]
    assert (best.widths, best.multiply_adds, len(held)) == ([12, 6], 150, 180)
    assert best.agreement == np.mean(old == new) == max(c.agreement for c in result.candidates)
    assert best.agreement > 0.85
    assert result.comparison.changed_decisions == (old != new).sum()
    assert [c.rows for c in best.outputs[0].classes] == [n for n in np.bincount(old) if n]


def test_no_held_out_row_is_fitted_on(monkeypatch):
    network = read_network(nets.chain(nets.random_layers([5, 12, 1]), last=None))
    held = np.arange(len(ROWS)) % 3 == 0
    monkeypatch.setattr(holdout, "deal", lambda *_: held)
    analysis, twin = (
        Prune.of(network, ROWS + k * held[:, None], keep=0.5, steps=5) for k in (0, 1)
    )

    files = [one.compute(0, lambda _: None)["onnx"].tobytes() for one in (analysis, twin)]

    assert not np.array_equal(analysis.held_out(slice(None)), twin.held_out(slice(None)))
    assert files[0] == files[1]


def test_an_agreement_is_held_by_few_neurons():
    """Its 24 neurons are 3, each repeated 8 times."""
    (weights, bias), last = nets.random_layers([5, 3])[0], nets.random_layers([24, 1], seed=1)[0]
    file = nets.chain([(np.tile(weights, 8), np.tile(bias, 8)), last], last=None)

    result = pellucid.prune(read_network(file), ROWS, agreement=0.9999, steps=0)

    assert result.candidates[result.chosen].widths == [3]
    assert result.candidates[0].neurons < result.candidates[1].neurons
    assert outputs(result.onnx, ROWS) == pytest.approx(outputs(file, ROWS), abs=1e-2)


def test_an_agreement_that_nothing_holds_gives_no_model():
    network = read_network(nets.chain(nets.random_layers([5, 4, 1]), last=None))

    result = pellucid.prune(network, ROWS, agreement=1, steps=0)

    assert (result.chosen, result.sha256, result.comparison) == (None, None, None)
    with pytest.raises(PellucidError, match="No smaller network holds an agreement of 1"):
        result.save("never.onnx")
    assert "No smaller network" in pellucid.report(result).html


def test_the_greedy_order_is_that_of_forward_selection():
    network = nets.network([5, 10, 3], "Tanh")
    trunk, trace = repairable(network), network.run(ROWS)
    channels = Channels(trunk)
    x, sums, expected = trace.layer(1).astype(float), trace.sums(2), []

    def error(kept):
        design = np.column_stack([x[:, kept], np.ones(len(x))])
        return np.square(design @ np.linalg.lstsq(design, sums)[0] - sums).sum()

    for _ in range(6):
        expected.append(min({*range(10)} - {*expected}, key=lambda j: error([*expected, j])))

    [order] = greedily(Run(trunk, ROWS), channels, lambda _: None)
    assert order[:6].tolist() == channels.of[channels.hidden[0].cells][expected].tolist()


@pytest.mark.parametrize(
    ("name", "widths"),
    [
        ("extend_keras_embedding", [4, 4]),
        ("extend_resnet_optimised", [4, 6, 4, 6, 4]),
        ("keras_export_swish_bn", [4]),
        ("ort_float16_inside", [4, 3]),
        ("sklearn_columns_onehot", [4]),
        ("torch_nobias_silu", [5, 4]),
    ],
)
def test_skips_norms_and_embeddings_are_narrowed(name, widths):
    original, network, values, instances = corpus_case(name)

    result = pellucid.prune(network, instances, keep=0.5, steps=40)

    pruned = read_network(result.onnx)
    assert pruned.plain
    assert [layer.width for layer in pruned.layers[1:-1]] == widths
    assert (pruned.heads, pruned.features) == (network.heads, network.features)
    assert result.candidates[result.chosen].agreement > 0.6
    assert_same_interface(original, result.onnx, network, values)


def test_any_seed_that_the_options_take_gives_a_comparison():
    rows = np.random.default_rng(0).normal(size=(40, 3))
    result = pellucid.prune(nets.network([3, 8, 2]), rows, keep=0.5, steps=0, seed=2**40)

    assert result.comparison.rows == result.held_out_rows


def test_a_word_that_the_model_does_not_know_is_pruned_on():
    _, network, _, instances = corpus_case("sklearn_ordinal", 80)
    text = [column.kind for column in network.columns].index("text")
    for row in instances[::4]:
        row[text] = "never seen"

    result = pellucid.prune(network, instances, keep=0.6, steps=0)

    assert result.data_gaps[0].examples == result.comparison.data_gaps[0].examples == ["never seen"]
    assert result.comparison.same_data


def test_labels_and_a_threshold_are_used():
    file = nets.mlp([5, 16, 1])
    scores = outputs(file, ROWS)[:, 0]
    cut, names = float(np.quantile(scores, 0.8)), [*"abcde"]
    table = pd.DataFrame(ROWS, columns=names).assign(y=(scores > cut).astype(int))
    network = read_network(file, metadata=Metadata(features=names))

    result = pellucid.prune(network, table, keep=0.5, steps=20, label="y", threshold=cut)

    right = (outputs(result.onnx, ROWS)[:, 0] > cut) == table["y"].to_numpy()
    assert result.original.accuracy == 1
    assert result.candidates[result.chosen].accuracy == right[result.held_out].mean()


@pytest.mark.parametrize(
    ("widths", "rows", "options", "cause"),
    [
        ([5, 3], 600, {"keep": 0.5}, "no hidden layer"),
        ([5, 1, 3], 600, {"keep": 0.5}, "as narrow as can be"),
        ([5, 4, 4, 3], 600, {"keep": 0.1}, "at least 2 of its 8 hidden neurons, a share of 0.25"),
        ([5, 8, 3], 600, {"keep": 0.5, "agreement": 0.9}, "not both"),
        ([5, 8, 3], 19, {"keep": 0.5}, "at least 20"),
    ],
)
def test_a_bad_request_is_refused(widths, rows, options, cause):
    with pytest.raises(PellucidError, match=cause):
        pellucid.prune(nets.network(widths), ROWS[:rows], **options)
