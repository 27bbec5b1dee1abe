"""The figures and findings of FCP."""

from functools import partial

import numpy as np

from pellucid.arrays import Floats
from pellucid.errors import OptionError
from pellucid.figures import citations
from pellucid.figures.contents import MOST_ROWS, Contents, Plot, Section, row_section
from pellucid.figures.drawing.bars import VALUE_ROOM, BarColumn, bar_chart, largest, room_for
from pellucid.figures.drawing.canvas import Canvas, Heading
from pellucid.figures.drawing.diagram import Neuron
from pellucid.figures.fcp_network import draw_network
from pellucid.figures.fcp_row import Row
from pellucid.figures.grid import grid_plots
from pellucid.figures.wording import left_out, number, quote, series, signed
from pellucid.methods.fcp import FcpResult
from pellucid.sheets.fcp import output_parts

_MOST_PANELS, _MOST_TOLD = 3, 5
_COSTS = (
    "The outputs are costs, so a class has its neuron's signs turned round: a plus lowers its "
    "cost. The figure of the network shows each neuron's own signs."
)


def contents(result: FcpResult) -> Contents:
    rows = [Row(result, index) for index in range(min(len(result.rows), MOST_ROWS))]
    cautions = [
        "A composition is what a neuron is made of, and not the reason for a decision: Shapley "
        "values give that. A sign says whether more of a feature excites the neuron, "
        "not whether this row's value is high or low. A feature that enters the network as 0 has "
        "the composition 0."
    ]
    if result.head.lowest_wins:
        cautions.append(_COSTS)
    if shown := left_out(len(rows), len(result.rows), "rows", "the first"):
        cautions.append(shown)
    return Contents(
        "What the neurons are made of",
        [_finding(row, named=len(rows) > 1) for row in rows[:_MOST_TOLD]],
        cautions,
        [_section(row) for row in rows],
        "Forward Composition Propagation (FCP) passes the features through the network's own "
        "weights and activations, and gives each neuron a composition: signed shares of the "
        f"features, whose absolute values sum to 1. It is the method of {citations.FCP}.",
    )


def row_plots(row: Row, marked: tuple[str, int] | None = None) -> list[Plot]:
    """The figures of one row. A neuron that is `marked` in the network has a figure of its own."""
    neuron = _find_neuron(row, *marked) if marked else None
    costs = f" {_COSTS}" * row.head.lowest_wins
    plots = [
        Plot(
            "outputs",
            "What each output neuron is made of",
            f"The model gives {row.outcome}. Blue, to the right: more of a number, or this level "
            f"of a category, excites the output. Orange, to the left: it inhibits it.{costs}",
            partial(_draw_outputs, row),
        ),
        Plot(
            "network",
            "What each neuron is made of",
            "Each neuron shows its activation, and its composition in the features' colours: "
            "above the line what excites it, below the line what inhibits it. Grey is all other "
            "features. Darker edges carry more of this row's signal.",
            partial(draw_network, row, neuron),
        ),
        *grid_plots(
            row.alone.on_grid(0),
            f"an input's part in the neuron of {quote(row.target_name)}. Blue: more of it excites "
            "the neuron. Orange: it inhibits it",
            signed=True,
        ),
    ]
    if neuron is not None:
        layer, index = neuron
        activation = number(float(row.activations(layer)[index]))
        title, caption = f"Neuron {row.name(neuron)}", f"Its activation is {activation}."
        plots.append(Plot("neuron", title, caption, partial(_draw_neuron, row, neuron)))
    return plots


def _find_neuron(row: Row, layer: str, index: int) -> Neuron:
    layers = {each.name: place for place, each in enumerate(row.network.layers) if place}
    if layer not in layers:
        raise OptionError(f"'neuron': The layer must be one of {list(layers)}.")
    if not 0 <= index < (width := row.network.layers[layers[layer]].width):
        raise OptionError(f"'neuron': The neurons of '{layer}' are numbered 0 to {width - 1}.")
    return layers[layer], index


def _section(row: Row) -> Section:
    title = f"Row {row.number}: What the neurons are made of"
    return row_section(row.index, title, row_plots(row), output_parts(row.alone, len(row.names)))


def _finding(row: Row, named: bool) -> str:
    lead = f"For row {row.number}, the" if named else "The"
    parts = [
        f"{quote(row.names[group])} ({signed(row.explained[group])})"
        for group in largest(np.abs(row.explained), 3)
        if row.explained[group]
    ]
    target = quote(row.target_name)
    made = f"The output neuron of {target} is made mostly of {series(parts)}."
    if len(parts) < 2:
        made = f"Only {parts[0]} reaches {target}." if parts else f"No feature reaches {target}."
    return f"{lead} model gives {row.outcome}. {made}"


def _draw_outputs(row: Row, heading: Heading) -> Canvas:
    """The explained class, then its closest rivals, then other heads' outputs."""
    result, network = row.result, row.network
    scores, choices = row.activations(len(network.layers) - 1), []
    others = [head for head in network.heads if row.head.neurons[0] not in head.neurons]
    for head in (row.head, *others):
        for place in range(len(head.classes or head.neurons)):
            score = scores[head.neurons[min(place, len(head.neurons) - 1)]]
            own, behind = head is row.head, score if head.lowest_wins else -score
            choices.append(((not (own and place == row.target), not own, behind), head, place))
    chosen = sorted(sorted(range(len(choices)), key=lambda i: choices[i][0])[:_MOST_PANELS])
    panels = []
    for _, head, place in (choices[i] for i in chosen):
        parts = head.composition(result.compositions[row.index, None], np.array([place]))
        panels.append(BarColumn(row.class_name(head, place), network.sum_groups(parts[0])))
    note = left_out(len(panels), len(choices), "outputs", "the explained one and its rivals")
    if not row.explained.any():
        note += "No feature reaches the explained output in this row."
    return _bars(row, heading, panels, np.abs(row.explained), note)


def _draw_neuron(row: Row, neuron: Neuron, heading: Heading) -> Canvas:
    panel = BarColumn("", row.composition(neuron))
    note = "" if panel.values.any() else "No feature reaches this neuron in this row."
    return _bars(row, heading, [panel], np.abs(panel.values), note)


def _bars(row: Row, heading: Heading, panels: list[BarColumn], rank: Floats, note: str) -> Canvas:
    """Narrow enough to stand beside the network, unless long names need the room."""
    text = room_for(row.names, 130) + room_for(row.values, VALUE_ROOM)
    width = max(420, text + 40 + 115 * len(panels), text + 220)
    return bar_chart(
        heading,
        row.names,
        panels,
        rank=rank,
        values=row.values,
        show=signed,
        note=note,
        width=width,
    )
