"""The figures and findings of CVT."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from pellucid.arrays import Floats
from pellucid.figures import citations
from pellucid.figures.contents import Contents, Plot, Section
from pellucid.figures.cvt_probes import draw_probes, probe_findings
from pellucid.figures.cvt_routes import draw_routes
from pellucid.figures.drawing import heatmap
from pellucid.figures.drawing.bars import ROW, BarColumn, bar_chart, largest, room_for
from pellucid.figures.drawing.canvas import WIDTH, Box, Canvas, Heading
from pellucid.figures.drawing.diagram import Cards, Diagram, Edge, Stack
from pellucid.figures.drawing.heatmap import heat_map, ink_on, shade
from pellucid.figures.drawing.style import GREY, MUTED, ORANGE, RED, SMALL, WASH
from pellucid.figures.grid import grid_plots
from pellucid.figures.rankings import leaders
from pellucid.figures.wording import (
    ABSENT,
    abridge,
    left_out,
    number,
    percent,
    quote,
    series,
    signed,
)
from pellucid.methods.cvt.result import CvtPath, CvtResult
from pellucid.phrases import count
from pellucid.sheets import filled
from pellucid.sheets.cvt import SHEETS

_MEASURES = {
    "kendall": "Kendall's tau",
    "copula": "the tau of a fitted copula",
    "spearman": "Spearman's rho",
    "pearson": "Pearson's r",
}
_EDGE_COLOURS = ("#d5e5f0", "#a3c8e0", "#62a4cd", "#0072b2")
_PICKED_PATHS, _DRAWN_PATHS, _MOST_OUTPUTS, _MOST_MAPS = 5, 15, 4, 12
_MOST_COLUMNS, _ROUTES, _NAMED_STEPS = 10, 4, 3
_ARROW = " → "
_IMPORTANCE = {
    "mean": "The mean score of the paths from each feature, as a share of all features'.",
    "shared": "The share of the outputs' score that comes back to each feature, when every neuron "
    "divides what it carries among its senders by their squared dependences.",
}


def contents(result: CvtResult) -> Contents:
    measure = _MEASURES[result.options.estimator]
    network = Plot(
        "network",
        "The paths that tell the outputs apart",
        "Darker neurons and edges carry more score. The best path is dark orange, and the next "
        "best are light orange.",
        partial(_draw_network, result),
    )
    if len(result.layers) > _MOST_COLUMNS or not result.edge_importance:
        network = replace(
            network,
            caption="Each line is one of the best paths. A dot is a neuron on it, with its number "
            f"and {measure} with the neuron before. A bar is the share of all paths' importance "
            "that passes through the layer.",
            draw=partial(draw_routes, result, [p for p in result.paths[:_ROUTES] if p.variance]),
        )
    importance = Plot(
        "importance",
        "Feature importance",
        _IMPORTANCE[result.weighing],
        lambda heading: bar_chart(
            heading, result.groups, [BarColumn("", result.group_importance)], show=percent
        ),
    )
    paths = Plot(
        "paths",
        "The best paths",
        f"A path's CCC (convolution of correlation coefficients) for an output multiplies "
        f"{measure} over its edges. Its score is the variance of its CCCs.",
        partial(_draw_paths, result),
    )
    meaning = Plot(
        "meaning",
        "What the best paths mean",
        "Each neuron's largest parts by FCP, with a sign where more of a number steadily excites "
        "or inhibits it. The bars show what changes when the path's neurons, or its "
        f"feature alone, are held at their means in {count(result.held_rows, 'row')}.",
        partial(draw_probes, result),
    )
    grid = grid_plots(result.grid, "an input's importance by CVT", signed=False)
    sections = [
        Section("The network", [network]),
        Section("Features", [importance, *grid], filled(SHEETS, result)),
        Section("Paths", [paths, *([meaning] if result.held_rows else [])]),
        Section("Dependence between layers", _maps(result, measure)),
    ]
    cautions = [
        "CVT measures association, not cause. A feature that the network ignores still scores if "
        "it is correlated with one that the network uses. "
        "Holding it at its mean tells the two apart.",
        f"There are no heat maps. {result.matrices_left_out}"
        if result.matrices_left_out
        else left_out(
            _MOST_MAPS, len(result.layer_pairs), "heat maps", "those with the most score"
        ),
    ]
    return Contents(
        "How the network tells its outputs apart",
        _findings(result),
        list(filter(None, cautions)),
        [section for section in sections if section.plots],
        f"The copula-based visualisation technique (CVT) gives each edge {measure} between its "
        "two neurons, over the rows. A path from a feature scores highly when it moves with some "
        f"outputs and against others. It is the method of {citations.CVT}.",
    )


def _findings(result: CvtResult) -> list[str]:
    rows, top = count(result.rows, "row"), leaders(result.groups, result.group_importance, percent)
    findings = [f"Over {rows}, the features that best tell the outputs apart are {top}."]
    if not top:
        findings = [f"Over {rows}, no path from a feature tells the outputs apart."]
    if result.paths and (best := result.paths[0]).variance:
        extremes = dict.fromkeys([int(np.argmax(best.ccc)), int(np.argmin(best.ccc))])
        cccs = [f"{signed(best.ccc[i])} for {quote(result.outputs[i])}" for i in extremes]
        steps = best.names[1:]
        through = abridge(series(steps), 160)
        if len(steps) > _NAMED_STEPS:
            through = f"{len(steps)} neurons, the last of which is {abridge(steps[-1], 80)}"
        findings.append(
            f"The best of {number(result.path_count)} paths leads from {quote(best.names[0])} "
            f"{f'through {through}' if steps else 'straight to the output'}. "
            f"The product of the dependences along it, its CCC, is {series(cccs)}."
        )
        findings += probe_findings(result)
    if hidden := result.layers[1:-1]:
        total, constant = sum(x.width for x in hidden), sum(len(x.constant) for x in hidden)
        if constant:
            findings.append(
                f"On these rows, {constant:,} of {total:,} hidden neurons never change."
            )
    if still := [quote(result.features[index]) for index in result.layers[0].constant]:
        findings.append(f"These rows cannot show the effect of {series(still, 3)}: constant.")
    return findings


def _steps(path: CvtPath) -> list[tuple[int, int]]:
    return list(zip(path.layers, path.neurons, strict=True))


def _telling_outputs(result: CvtResult) -> Floats:
    """For each output, how far the best paths move with it or against it."""
    cccs = np.array([path.ccc for path in result.paths[:_DRAWN_PATHS]])
    scores: Floats = np.abs(cccs.reshape(-1, len(result.outputs))).sum(axis=0)
    return scores


def _draw_network(result: CvtResult, heading: Heading) -> Canvas:
    last = len(result.layers) - 1
    picked = [path for path in result.paths[:_PICKED_PATHS] if path.variance]
    stacks = [Stack(layer.name, layer.neuron_importance) for layer in result.layers[:-1]]
    stacks.append(Stack(result.layers[-1].name, _telling_outputs(result)))
    diagram = Diagram(
        heading,
        stacks,
        Cards(room_for(result.features, 150) + 14, 44, room_for(result.outputs, 110) + 14, 19),
        pinned=[neuron for path in picked for neuron in _steps(path)],
        which="those that carry the most score",
        skips=any(pair.target - pair.source > 1 for pair in result.layer_pairs),
    )
    for pair, scores in zip(result.layer_pairs, result.edge_importance or (), strict=True):
        if pair.source in diagram.shown and pair.target in diagram.shown:
            between = scores[np.ix_(diagram.shown[pair.source], diagram.shown[pair.target])]
            diagram.weigh(pair.source, pair.target, between, _EDGE_COLOURS)
    for paths, colour, pen in ((picked[1:], ORANGE, 2.0), (picked[:1], RED, 2.8)):
        diagram.connect({edge: 0 for path in paths for edge in _edges(path, last)}, colour, pen)

    on_path = {neuron for path in picked for neuron in _steps(path)}
    made_of = {(one.layer, one.index): f"; {abridge(one.label)}" for one in result.neurons}
    for neuron in diagram.boxes:
        (layer, index), shares = neuron, stacks[neuron[0]].scores
        label = _labels(result, layer, [index])[0]
        depth = 0.0 if layer == last else 0.6 * float(shares[index] / (shares.max() or 1))
        tooltip = abridge(label if layer in (0, last) else f"{stacks[layer].name}[{index}]")
        tooltip += "" if layer == last else f": {percent(shares[index])} of the score"
        tooltip += made_of.get(neuron, "")
        outline, pen = (RED, 1.3) if neuron in on_path else (GREY, 0.6)
        x, y, width, height = diagram.card(neuron, tooltip, shade(depth), outline, pen)
        diagram.canvas.text(x + width / 2, y + height / 2, label, "center", room=width - 4)
    return diagram.canvas


def _edges(path: CvtPath, last: int) -> list[Edge]:
    """A path's edges, and on to the outputs that it moves with most and against most."""
    steps = _steps(path)
    ends = {int(np.argmax(path.ccc)), int(np.argmin(path.ccc))}
    outputs = [Edge(steps[-1], (last, end)) for end in sorted(ends) if path.ccc[end]]
    return [Edge(*pair) for pair in pairwise(steps)] + outputs


def _labels(result: CvtResult, layer: int, neurons: list[int]) -> list[str]:
    names = {0: result.features, len(result.layers) - 1: result.outputs}.get(layer)
    return [names[neuron] if names else str(neuron) for neuron in neurons]


def _draw_paths(result: CvtResult, heading: Heading) -> Canvas:
    """After Table 1 of the CVT paper."""
    paths = result.paths[:_DRAWN_PATHS]
    outputs = sorted(largest(_telling_outputs(result), _MOST_OUTPUTS))
    note = left_out(len(outputs), len(result.outputs), "outputs", "the most affected")
    deep = len(result.layers) > _MOST_COLUMNS
    if not deep and any(len(path.layers) < len(result.layers) - 1 for path in paths):
        note += "A dash stands for a layer that the path skips."
    canvas = Canvas(heading, ROW * (len(paths) + 1), note)
    cell, scores = min(90, 256 / len(outputs)), WIDTH - 110
    cells = scores - 10 - cell * len(outputs)
    room = min(room_for(["Feature", *(path.names[0] for path in paths)], WIDTH) + 4, cells - 130)
    for x, title in ((20, "Feature"), (room + 28, "Hidden neurons"), (scores, "Score")):
        canvas.text(x, ROW / 2, title, size=SMALL, bold=True)
    for place, output in enumerate(outputs):
        x, name = cells + cell * (place + 0.5), result.outputs[output]
        canvas.text(x, ROW / 2, name, "center", size=SMALL, bold=True, room=cell - 5)
    most, boxes = max((path.variance for path in paths), default=0) or 1, []
    for rank, path in enumerate(paths, start=1):
        y, visited = ROW * (rank + 0.5), dict(_steps(path))
        through = _ARROW.join(str(visited.get(i, ABSENT)) for i in range(1, len(result.layers) - 1))
        if deep and (steps := path.names[1:]):
            through = f"{steps[0]} and {len(steps) - 1} more" if steps[1:] else steps[0]
        boxes.append((Box(0, y - ROW / 2, cells - 2, ROW - 1), WASH))
        boxes.append((Box(scores, y - 5, length := 50 * path.variance / most, 10), GREY))
        canvas.text(15, y, str(rank), "right", size=SMALL, colour=MUTED)
        canvas.text(20, y, path.names[0], room=room)
        canvas.text(room + 28, y, through, size=SMALL, room=cells - room - 34)
        canvas.text(scores + length + 4, y, number(path.variance), size=SMALL)
        for place, output in enumerate(outputs):
            x, ccc = cells + cell * place, path.ccc[output]
            boxes.append((Box(x, y - ROW / 2, cell - 1, ROW - 1), shade(ccc)))
            label = number(ccc, "+.3f" if abs(ccc) >= 0.001 else "+.2g")
            canvas.text(x + cell / 2, y, label, "center", size=SMALL, colour=ink_on(ccc))
    canvas.boxes(boxes)
    return canvas


def _maps(result: CvtResult, measure: str) -> list[Plot]:
    correlations = result.correlations or []
    totals = [scores.sum() for scores in result.edge_importance or []] or [0] * len(correlations)
    unconnected = " Neurons that are not connected have 0." * (result.weighing == "shared")
    return [
        Plot(
            f"dependence-{pair.source}-{pair.target}",
            f"From {result.layers[pair.source].name} to {result.layers[pair.target].name}",
            f"Each cell is {measure} between two neurons. Blue: they rise together. "
            f"Orange: one falls as the other rises.{unconnected}",
            partial(_draw_map, result, pair.source, pair.target, correlations[index]),
        )
        for index in sorted(largest(np.array(totals), _MOST_MAPS * bool(correlations)))
        for pair in [result.layer_pairs[index]]
    ]


def _draw_map(
    result: CvtResult, source: int, target: int, values: Floats, heading: Heading
) -> Canvas:
    first, second = result.layers[source], result.layers[target]
    rows = sorted(largest(first.neuron_importance, heatmap.MOST_ROWS))
    columns = sorted(largest(second.neuron_importance, heatmap.MOST_COLUMNS))
    if target == len(result.layers) - 1:
        columns = sorted(largest(_telling_outputs(result), heatmap.MOST_NAMED_COLUMNS))
    total = first.width + second.width
    return heat_map(
        heading,
        values[np.ix_(rows, columns)],
        _labels(result, source, rows),
        _labels(result, target, columns),
        (first.name, second.name),
        signed=True,
        note=left_out(len(rows) + len(columns), total, "neurons", "those with the most score"),
    )
