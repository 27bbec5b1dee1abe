"""The figures and findings of the importance audit."""

from functools import partial
from itertools import compress

import numpy as np

from pellucid.figures import citations
from pellucid.figures.contents import Contents, Plot, Section
from pellucid.figures.drawing import heatmap
from pellucid.figures.drawing.bars import BarColumn, bar_chart, largest
from pellucid.figures.drawing.canvas import Canvas, Heading
from pellucid.figures.grid import grid_plots
from pellucid.figures.rankings import disagreements, leaders
from pellucid.figures.wording import decimal, left_out, number, percent, quote
from pellucid.methods.importance.result import ClassImportance, ImportanceResult, LayerImportance
from pellucid.phrases import count
from pellucid.sheets import filled, value_text
from pellucid.sheets.importance import SHEETS

_MOST_CLASSES, _MOST_LAYERS, _MOST_LEVELS = 4, 12, 30
_signed = partial(number, spec="+.3f")


def contents(result: ImportanceResult) -> Contents:
    groups, scores = result.groups, result.group_importance
    predicted = sorted((c for c in result.by_class if c.rows), key=lambda c: -c.rows)
    shown = predicted[:_MOST_CLASSES]
    note = left_out(len(shown), len(predicted), "predicted classes", "the most frequent")
    sizes = [BarColumn(str(c.label), np.asarray(c.group_importance)) for c in shown]
    panels = [BarColumn("", scores)]
    caption = "Each feature's mean share, without its sign, in the predicted output's composition."
    if check := result.shapley:
        moved = BarColumn(
            "What moves it (Shapley)", check.importance / (check.importance.sum() or 1)
        )
        panels = [BarColumn("What it is made of (FCP)", scores), moved]
        caption += " Beside it, its share of the mean absolute Shapley values."
    overall = Plot(
        "importance",
        "Feature importance",
        caption,
        lambda heading: bar_chart(heading, groups, panels),
    )
    by_class = Plot(
        "classes",
        "Importance for each class",
        "The same share, over the rows that are predicted as each class.",
        lambda heading: bar_chart(heading, groups, sizes, rank=scores, note=note),
    )
    directions = Plot(
        "directions",
        "Direction for each class",
        "The mean composition with its sign. Blue: more of the feature excites the class. "
        "Orange: it inhibits it.",
        partial(_draw_directions, result, shown, note),
    )
    levels = Plot(
        "levels",
        "The levels of each category",
        "A category's mean composition in the predicted output's neuron, over the rows that have "
        "one level. Blue: that level excites the neuron. Orange: it inhibits it.",
        partial(_draw_levels, result, shown, note),
    )
    wanted = [True, shown, shown and result.quantities != [], result.levels]
    features = list(compress([overall, by_class, directions, levels], wanted))
    features[1:1] = grid_plots(result.grid, "an input's importance by FCP", signed=False)
    maps = [
        Plot(
            f"neurons-{index}",
            f"What the neurons of {layer.name} are made of",
            "Each cell is a feature's mean share, without its sign, in a neuron's composition.",
            partial(_draw_layer, result, layer),
        )
        for index, layer in enumerate(result.layers[:_MOST_LAYERS], start=1)
    ]
    cautions = [
        "FCP says what a neuron is made of: a feature that enters the network as 0 has no share "
        "in that row. The Shapley values say what moves the prediction.",
        left_out(_MOST_LAYERS, len(result.layers), "layers", "the first"),
    ]
    return Contents(
        "What the neurons are made of, and what moves the output",
        _findings(result, sizes),
        list(filter(None, cautions)),
        [
            Section("Features", features, filled(SHEETS, result)),
            Section("Neurons", maps),
        ],
        "Forward Composition Propagation (FCP) gives every neuron, in every row, signed shares of "
        f"the features. This audit averages them over the rows. FCP comes from {citations.FCP}.",
    )


def _findings(result: ImportanceResult, classes: list[BarColumn]) -> list[str]:
    rows, scores = count(result.rows, "row"), result.group_importance
    if not scores.any():
        return [f"In none of the {rows} does a feature reach the prediction."]
    top = leaders(result.groups, scores, decimal)
    findings = [f"Over {rows}, the predicted output's neuron is made mostly of {top}."]
    if result.shapley and (causes := leaders(result.groups, result.shapley.importance, number)):
        findings.append(f"By their mean absolute Shapley values, {causes} move the output most.")
    findings += disagreements(result.shapley)
    if len(scores) > 3:
        shares = np.cumsum(np.sort(scores)[::-1]) / scores.sum()
        needed = int(np.searchsorted(shares, 0.8))
        findings.append(
            f"The leading {needed + 1:,} of {len(scores):,} features hold "
            f"{percent(shares[needed])} of FCP's importance."
        )
    findings += [
        f"Where the model predicts {quote(label)}, {quote(result.groups[int(sizes.argmax())])} "
        f"is the largest part of that neuron ({decimal(sizes.max())})."
        for label, sizes in classes[:3]
        if sizes.any()
    ]
    hidden = result.layers[:-1]
    if silent := sum(int((layer.active_share == 0).sum()) for layer in hidden):
        total = sum(layer.width for layer in hidden)
        findings.append(f"On these rows, {silent:,} of {total:,} hidden neurons never fire.")
    return findings


def _draw_directions(
    result: ImportanceResult, classes: list[ClassImportance], note: str, heading: Heading
) -> Canvas:
    """A result of 0.1.0 does not say what is a category, but its one-hot features are levels."""
    own = result.quantities or list(range(len(result.features)))
    panels = [BarColumn(str(c.label), np.asarray(c.feature_composition)[own]) for c in classes]
    names, rank = [result.features[at] for at in own], result.feature_importance[own]
    return bar_chart(heading, names, panels, rank=rank, show=_signed, note=note)


def _draw_levels(
    result: ImportanceResult, classes: list[ClassImportance], note: str, heading: Heading
) -> Canvas:
    table = np.array([level.composition for level in result.levels], float).T
    labels = [c.label for c in result.by_class]
    panels = [BarColumn(str(c.label), table[labels.index(c.label)]) for c in classes]
    return bar_chart(
        heading,
        [level.group for level in result.levels],
        panels or [BarColumn("", table[0])],
        rank=-np.arange(float(len(result.levels))),
        values=[value_text(level.level) for level in result.levels],
        show=_signed,
        nouns="levels",
        which="those of the most important categories",
        note=note,
        most=_MOST_LEVELS,
    )


def _draw_layer(result: ImportanceResult, layer: LayerImportance, heading: Heading) -> Canvas:
    is_output, shares = layer is result.layers[-1], layer.group_importance
    rows = largest(shares.mean(axis=0), heatmap.MOST_ROWS)
    most = heatmap.MOST_NAMED_COLUMNS if is_output else heatmap.MOST_COLUMNS
    columns = sorted(largest(layer.active_share * shares.max(axis=1), most))
    note = left_out(len(rows), len(result.groups), "features", "the largest")
    note += left_out(len(columns), layer.width, "neurons", "the most active and specialised")
    return heatmap.heat_map(
        heading,
        shares[np.ix_(columns, rows)].T,
        [result.groups[row] for row in rows],
        [result.outputs[column] if is_output else str(column) for column in columns],
        ("Feature", "Neuron"),
        signed=False,
        note=note,
    )
