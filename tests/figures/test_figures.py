import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import pellucid
from pellucid.figures import contents_of
from pellucid.figures.wording import number
from pellucid.methods.fairness import carriers
from pellucid.reader import read_network
from tests import nets
from tests.figures.shown import collisions, random_rows, results_of, texts, tooltips

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

ODD_NAMES = [r"$\frac{$ and $x^2$", '<script>"&</text>', "年齢", "العمر", "a\0b\nc", "W" * 5000]


def corpus(name):
    return lambda: pellucid.load(nets.CORPUS / name / "model.onnx")


def silent():
    layers = [(0 * weights, bias) for weights, bias in nets.random_layers([3, 4, 2])]
    return read_network(nets.chain(layers))


def regression(widths):
    metadata = nets.Metadata(task="regression")
    return read_network(nets.chain(nets.random_layers(widths), last=None), metadata=metadata)


NETWORKS = {
    "wide": lambda: nets.network([30, 512, 40, 14]),
    "deep": lambda: nets.network([2, *[3] * 14, 2], "Tanh"),
    "lone neuron": lambda: nets.network([3, 4, 1]),
    "no hidden layer": lambda: nets.network([1, 2]),
    "regression": lambda: regression([3, 4, 1]),
    "several numbers": lambda: regression([3, 4, 5]),
    "all zero": silent,
    "odd names": lambda: nets.network([6, 3, 6], features=ODD_NAMES, classes=ODD_NAMES),
    "skips": corpus("extend_wide_and_deep"),
    "layer norm": corpus("extend_layernorm"),
    "embeddings": corpus("extend_embeddings"),
    "two heads": corpus("extend_two_heads"),
    "one-hot": corpus("sklearn_columns_onehot"),
}


@pytest.fixture(scope="module")
def small():
    network = nets.network([3, 4, 2], features=["age", "income", "debt"], classes=["no", "yes"])
    return results_of(network, random_rows(network))


@pytest.mark.parametrize("name", NETWORKS)
def test_every_figure_can_be_read(name, monkeypatch):
    monkeypatch.setattr(carriers, "_MOST_PAIRS", 32)
    network = NETWORKS[name]()
    for result in results_of(network, random_rows(network)).values():
        contents = contents_of(result)
        assert contents.findings
        for plot in contents.plots.values():
            drawn = replace(plot, draw=cache(plot.draw))
            assert not {"nan", "None"} & set(" ".join(texts(drawn)).split()), plot.name
            assert collisions(drawn) == [], plot.name


def test_bars_show_the_rows_values_and_compositions(small):
    result = small["fcp"]
    shown = texts(pellucid.plot(result))
    assert {"age", "no", "yes", *(f"{value:g}" for value in result.rows.values[0])} <= set(shown)
    assert {number(part, "+.2f") for part in result.compositions.ravel()} <= set(shown)


def test_a_lone_neuron_gives_its_other_class_the_negation():
    result = pellucid.fcp(nets.network([1, 1], classes=["no", "yes"]), [[2.0]])
    shown = texts(pellucid.plot(result))
    yes = result.compositions[0, 0, 0]
    assert shown[-4:] == ["no", number(-yes, "+.2f"), "yes", number(yes, "+.2f")]


@pytest.mark.parametrize("name", ["wide", "embeddings", "skips", "one-hot"])
def test_any_neuron_can_be_shown(name):
    network = NETWORKS[name]()
    result = pellucid.fcp(network, random_rows(network, 3), layers="all")
    layer = network.layers[-2]
    neuron = (layer.name, layer.width - 1)
    parts = network.sum_groups(result.layers[layer.name].compositions[2, -1])
    largest = number(parts[np.abs(parts).argmax()], "+.2f")

    assert largest in texts(pellucid.plot(result, row=2, neuron=neuron))
    found = tooltips(pellucid.plot(result, "network", row=2, neuron=neuron))
    assert largest in found[f"network-neuron-{len(network.layers) - 2}-{layer.width - 1}"]


def test_a_wide_network_keeps_its_best_paths_and_counts_the_rest():
    network = nets.network([4, 512, 2])
    result = pellucid.cvt(network, random_rows(network))
    plot = pellucid.plot(result, "network")
    drawn = tooltips(plot)
    assert {f"network-neuron-1-{path.neurons[1]}" for path in result.paths[:5]} <= set(drawn)
    assert f"{518 - len(drawn)} left out" in " ".join(texts(plot))


def test_names_stay_text():
    result = pellucid.fcp(NETWORKS["odd names"](), [[1.0] * 6])
    plot = pellucid.plot(result, neuron=("hidden_1", 0))
    assert {*ODD_NAMES[:4], "a b c"} <= set(texts(plot))
    assert plot.png().startswith(b"\x89PNG")


def test_figures_are_the_same_in_any_thread(small):
    plots = [plot for result in small.values() for plot in pellucid.plots(result).values()]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda plot: (plot.svg(), plot.png()), plots))
    assert together == [(plot.svg(), plot.png()) for plot in plots]


def test_drawing_needs_no_pyplot_and_changes_no_setting():
    code = """
import sys, matplotlib, pellucid
from tests import nets
before = [*dict.items(matplotlib.rcParams)]
plot = pellucid.plot(pellucid.fcp(nets.network([2, 2]), [[1, 2]]))
plot.svg(), plot.png()
sys.exit("matplotlib.pyplot" in sys.modules or before != [*dict.items(matplotlib.rcParams)])
"""
    root = nets.CORPUS.parent.parent
    assert subprocess.run([sys.executable, "-c", code], cwd=root).returncode == 0


def test_a_figure_is_saved_as_its_name_says(small, tmp_path):
    plot = pellucid.plot(small["cvt"])
    plot.save(tmp_path / "a.SVG")
    assert (tmp_path / "a.SVG").read_text("utf-8") == plot._repr_svg_()
    with pytest.raises(pellucid.OptionError, match=r"\.svg or \.png"):
        plot.save(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("kind", "choice", "message"),
    [
        ("cvt", {"name": "pie"}, "Choose from .*'paths'"),
        ("cvt", {"row": 1}, "Only the figures of FCP"),
        ("fcp", {"row": 1}, "numbered 0 to 0"),
        ("fcp", {"name": "neuron"}, "needs a 'neuron'"),
        ("fcp", {"neuron": ("input", 0)}, "one of .*'hidden_1'"),
        ("fcp", {"neuron": ("hidden_1", 4)}, "numbered 0 to 3"),
    ],
)
def test_a_wrong_choice_names_the_right_ones(small, kind, choice, message):
    with pytest.raises(pellucid.OptionError, match=message):
        pellucid.plot(small[kind], **choice)
