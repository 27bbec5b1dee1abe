"""Results of every kind, and ways to read what a figure shows."""

from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import pellucid
from tests.methods.audits.models import last_class

SVG = "{http://www.w3.org/2000/svg}"


def random_rows(network, count=60):
    random = np.random.default_rng(0)
    columns = {}
    for column in network.columns:
        if column.categories:
            columns[column.name] = random.choice(list(column.categories), count)
        elif column.kind == "number":
            columns[column.name] = random.normal(size=count).round(2)
        else:
            columns[column.name] = random.integers(0, 2, count)
    return pd.DataFrame(columns).assign(team=random.choice(["red", "green", "blue"], count))


def results_of(network, rows):
    protected = [network.columns[0].name, "team"]
    return {
        "fcp": pellucid.fcp(network, rows[:1]),
        "cvt": pellucid.cvt(network, rows),
        "importance": pellucid.importance(network, rows, shapley_rows=5),
        "fairness": pellucid.fairness(
            network, rows, protected=protected, favourable=last_class(network)
        ),
        "faithfulness": pellucid.faithfulness(network, rows, repeats=2, steps=5, shapley_rows=5),
    }


def texts(plot):
    return [element.text for element in ElementTree.fromstring(plot.svg()).iter(f"{SVG}text")]


def tooltips(plot):
    """By the id of their element."""
    groups = ElementTree.fromstring(plot.svg()).iter(f"{SVG}g")
    return {g.get("id"): g.findtext(f"{SVG}title") for g in groups if g.get("id")}


def collisions(plot):
    """The texts that cover each other or leave the figure, as a PNG would have them."""
    figure = plot.figure()
    figure.set_dpi(144)
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [
        (text.get_text(), text.get_window_extent(renderer).padded(-1))
        for text in figure.artists
        if isinstance(text, Text) and text.get_text()
    ]
    outside = [text for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4]
    return outside + [(a, b) for (a, one), (b, two) in combinations(boxes, 2) if one.overlaps(two)]
