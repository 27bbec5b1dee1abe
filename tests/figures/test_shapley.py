"""The waterfall, and the reports of Shapley values and of a batch."""

import numpy as np
import pytest

import pellucid
from pellucid.errors import OptionError
from pellucid.figures.drawing.style import NEGATIVE, POSITIVE
from tests import nets
from tests.figures.shown import collisions, texts
from tests.methods.shapley.oracle import load, normal


def test_the_bars_lead_from_the_base_to_the_score():
    layers = [(np.eye(3), np.full(3, 10.0)), (np.array([[2.0], [-1], [0.5]]), np.zeros(1))]
    network = load(nets.chain(layers, last=None), features=["debt", "income", "age"])
    plot = pellucid.plot(pellucid.shapley(network, [[0, 0, 0], [3, 4, 2]], [[0, 0, 0]]), row=1)
    shown = texts(plot)
    assert shown[-5:] == ["+6.00", "\N{MINUS SIGN}4.00", "+1.00", "15.00", "18.00"]
    assert [name for name in shown if name in network.column_names] == ["debt", "income", "age"]

    from matplotlib.colors import to_hex
    from matplotlib.patches import PathPatch

    patches = [artist for artist in plot.figure().artists if isinstance(artist, PathPatch)]
    bars = {to_hex(patch.get_facecolor()): patch.get_path().vertices[:, 0] for patch in patches}
    (start, peak), (low, end) = bars[POSITIVE].reshape(2, 5)[:, :2]
    assert bars[NEGATIVE][:2] == pytest.approx([peak, low])
    assert (np.array([peak, low, end]) - start) / (peak - start) == pytest.approx([1, 1 / 3, 1 / 2])


@pytest.mark.parametrize("size", [0, 1e-9, 1, 1e7])
def test_any_numbers_and_names_stay_readable(size):
    names = [f"<b>{i} " + "very long " * 9 for i in range(40)]
    layers = [(weights, 0 * bias) for weights, bias in nets.random_layers([40, 9, 1])]
    network = load(nets.chain(layers, last=None), features=names)
    result = pellucid.shapley(network, size * normal(40), size * normal(20, 40, seed=1))
    plot, html = pellucid.plot(result), pellucid.report(result).html
    assert "28 other columns" in texts(plot)
    assert not collisions(plot)
    assert "<b>" not in html
    assert ("No column clearly raised it" in html) == (size == 0)
    with pytest.raises(OptionError, match="numbered 0 to 0"):
        pellucid.plot(result, row=1)


@pytest.mark.parametrize("method", ["shapley", "fcp"])
def test_a_batch_s_report_gives_its_counts(method, tmp_path):
    rows = [*normal(20, 4).tolist(), [3e38] * 4]
    result = pellucid.batch(nets.network([4, 30, 2]), rows, tmp_path / "out.csv", method=method)
    html = pellucid.report(result).html
    assert "Explained: 20 of 21 rows" in html
    assert f"“{result.cited[0].name}” ({result.cited[0].first / 20:.1%})" in html
    assert not any(map(collisions, pellucid.plots(result).values()))


def test_time_steps_by_variables():
    g = nets.Graph()
    weights = np.arange(1.0, 7)[:, None]
    hidden = g.Relu(g.Gemm(g.Flatten(g.input(3, 2)), weights))
    axes = [
        {"name": "month", "labels": ["jan", "feb", "mar"]},
        {"name": "variable", "labels": ["debt", "late"]},
    ]
    network = g.network(g.Gemm(hidden, np.ones((1, 1))), axes=axes)
    row, reference = np.ones((1, 3, 2)), np.zeros((1, 3, 2))
    shown = texts(pellucid.plot(pellucid.shapley(network, row, reference), "contributions"))
    assert [text for text in shown if text[:2] in ("0.", "1.")] == [
        "0.17",
        "0.50",
        "0.83",
        "0.33",
        "0.67",
        "1.00",
    ]
    by_variable = pellucid.shapley(network, row, reference, by="variable")
    assert by_variable.columns == ("debt", "late")
    assert by_variable.contributions[0] == pytest.approx([9, 12])
    assert "contributions" not in pellucid.plots(by_variable)
