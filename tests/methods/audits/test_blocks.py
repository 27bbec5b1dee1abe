"""The audits on gates, attention and sequences, and on an input of time steps by variables."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import pellucid
from pellucid.cli import main
from pellucid.errors import LimitError
from pellucid.methods import fcp
from pellucid.methods.faithfulness.lrp import relevance
from tests import nets
from tests.figures.shown import collisions, texts
from tests.methods.audits.models import assert_survives_json

AXES = [
    {"name": "month", "labels": ["jan", "feb", "mar"]},
    {"name": "variable", "labels": ["debt", "pay"]},
]
WEIGHTS = np.array([[1.0, 0], [2, -1], [4, 0]])


@pytest.fixture(scope="module")
def history():
    g = nets.Graph()
    model = g.model(g.MatMul(g.Flatten(g.input(3, 2)), WEIGHTS.reshape(6, 1)))
    network = nets.read_network(model, metadata=nets.Metadata(axes=AXES))
    return model, network, np.random.default_rng(0).normal(size=(50, 3, 2))


@pytest.mark.parametrize(("by", "other"), [("month", 2), ("variable", 1)])
def test_answers_are_summed_along_an_axis(history, by, other):
    _, network, rows = history
    parts = WEIGHTS * abs(rows)
    parts /= abs(parts).sum(axis=(1, 2), keepdims=True)
    moved = abs((WEIGHTS * (rows - rows.mean(axis=0))).sum(axis=other)).mean(axis=0)

    each, importance = pellucid.fcp(network, rows, by=by), pellucid.importance(network, rows, by=by)
    faithfulness = pellucid.faithfulness(network, rows, by=by)

    assert each.grouped == pytest.approx(parts.sum(axis=other), abs=1e-6)
    assert each.on_grid(7).values == pytest.approx(parts[7], abs=1e-6)
    assert importance.groups == faithfulness.groups == AXES[2 - other]["labels"]
    assert importance.group_importance == pytest.approx(abs(each.grouped).mean(axis=0), abs=1e-6)
    assert importance.grid.values == pytest.approx(abs(parts).mean(axis=0), abs=1e-6)
    assert (importance.shapley.importance, importance.levels) == (
        pytest.approx(moved, abs=1e-5),
        [],
    )
    assert {r.order[0] for r in faithfulness.rankings if r.order} == {
        "mar" if by == "month" else "debt"
    }
    assert_survives_json(importance)
    for result in (each, importance):
        plot = pellucid.plot(result, "grid")
        assert {"jan", "mar", "debt", "pay"} <= set(texts(plot))
        assert collisions(plot) == []


def test_the_command_takes_an_axis_and_names_the_right_ones(history, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.onnx").write_bytes(history[0])
    (tmp_path / "m.json").write_text(json.dumps({"axes": AXES}))
    np.save("rows.npy", history[2])

    def run(by):
        return CliRunner().invoke(main, f"fcp m.onnx rows.npy --metadata m.json -f csv --by {by}")

    assert "composition debt" in run("variable").stdout
    assert "Its axes are 'month', 'variable'" in run("day").stderr


def test_lrp_gives_each_side_of_a_product_half():
    g = nets.Graph(dtype=np.float64)
    x, first, second = g.input(2), np.array([[2.0], [0]]), np.array([[0], [3.0]])
    network = g.network(g.MatMul(g.Mul(g.MatMul(x, first), g.MatMul(x, second)), np.ones((1, 1))))
    rows = g.normal(20, 2)

    shares = relevance(network.head(), network.run(rows))

    assert shares == pytest.approx(3 * rows.prod(axis=1, keepdims=True).repeat(2, axis=1), abs=1e-6)


@pytest.mark.parametrize("name", ["blocks_lstm", "blocks_ft_transformer", "blocks_convolution"])
def test_every_neuron_of_a_block_is_averaged_and_drawn(name):
    network = pellucid.load(nets.CORPUS / name / "model.onnx")
    rows = json.loads((nets.CORPUS / name / "case.json").read_text())["instances"]
    each = pellucid.fcp(network, rows, layers="all")

    result = pellucid.importance(network, rows, shapley_rows=0)

    for layer, (_, parts) in zip(result.layers, each.layers.values(), strict=False):
        assert layer.group_importance == pytest.approx(
            abs(network.sum_groups(parts)).mean(0), abs=1e-5
        )
    assert collisions(pellucid.plot(each, "network")) == []


def test_too_many_hidden_compositions_are_refused(monkeypatch):
    monkeypatch.setattr(fcp, "_MOST_NUMBERS", 100)
    network, rows = nets.network([4, 9, 2]), np.ones((20, 4))

    assert pellucid.fcp(network, rows).compositions.size == 160
    with pytest.raises(LimitError, match="880 numbers"):
        pellucid.fcp(network, rows, layers="all")
