"""The network with each neuron's composition, after Figure 1 of the FCP paper."""

from collections.abc import Iterator

import numpy as np

from pellucid.arrays import Floats
from pellucid.figures.drawing.bars import largest, room_for
from pellucid.figures.drawing.canvas import Box, Canvas, Heading
from pellucid.figures.drawing.diagram import Cards, Diagram, Neuron, Stack
from pellucid.figures.drawing.style import (
    GREY,
    INK,
    MUTED,
    PAPER,
    RULE,
    SERIES,
    SMALL,
    WASH,
    width_of,
)
from pellucid.figures.fcp_row import Row
from pellucid.figures.wording import abridge, number, signed

_EDGE_COLOURS = ("#dfe3e9", "#c3c9d2", "#9ea7b3", "#737f8e")
_PAD, _STRIP = 5.0, 6.0
_FOLLOWED = 48
"""How many neurons of each layer the signal is followed back from."""


def draw_network(row: Row, selected: Neuron | None, heading: Heading) -> Canvas:
    layers = row.network.layers
    scores = [np.abs(row.explained), *_flow(row)[1:]]
    leading = largest(scores[0], 12)
    names = room_for([text[g] for g in leading for text in (row.names, row.values)], 130)
    diagram = Diagram(
        heading,
        [Stack(layer.name, score) for layer, score in zip(layers, scores, strict=True)],
        Cards(
            input=max(names + 16, 80),
            hidden=84 if max(x.width for x in layers[1:]) < 1000 else 104,
            output=116,
            height=32,
            gaps=180,
        ),
        pinned=[*([selected] if selected else []), (len(layers) - 1, _target_neuron(row))],
        which="those that matter most to the output",
        skips=any(
            target - source > 1 for target, layer in enumerate(layers) for source in layer.sources
        ),
    )
    for target in list(diagram.shown)[1:]:
        for source, sizes in _signals(row, target, diagram.shown[target]).items():
            if source in diagram.shown:
                diagram.weigh(source, target, sizes[diagram.shown[source]], _EDGE_COLOURS)

    colours = dict(zip(sorted(leading[: len(SERIES)]), SERIES, strict=False))
    pieces: list[tuple[Box, str]] = []
    for neuron in diagram.boxes:
        if neuron[0] == 0:
            pieces.append(_input(diagram, row, neuron, colours.get(neuron[1], GREY)))
        else:
            pieces += _neuron(diagram, row, neuron, colours, neuron == selected)
    diagram.canvas.boxes(pieces)
    return diagram.canvas


def _target_neuron(row: Row) -> int:
    return row.head.neurons[min(row.target, len(row.head.neurons) - 1)]


def _signals(row: Row, target: int, neurons: list[int]) -> dict[int, Floats]:
    """By source, the [from, neurons] sizes of weight times activation. Inputs are groups."""
    network, signals = row.network, {}
    asked = np.zeros((network.layers[target].width, len(neurons), 1), row.trace.values.dtype)
    asked[neurons, range(len(neurons))] = 1
    for source, weights in row.trace.pull(target, asked).items():
        sent: Floats = weights[:, :, 0] * row.activations(source)[:, None]
        if source == 0:
            count = len(network.features)
            np.add.at(sent, network.wires[count:], sent[count:].copy())
            sent = network.sum_groups(sent[:count].T).T
        signals[source] = np.abs(sent)
    return signals


def _flow(row: Row) -> list[Floats]:
    """How much of the signal that reaches the outputs passes through each neuron."""
    layers = row.network.layers
    shares: list[Floats] = [np.zeros(len(row.names)), *(np.zeros(x.width) for x in layers[1:])]
    shares[-1][:] = 1 / layers[-1].width
    shares[-1][_target_neuron(row)] += 1
    for target in range(len(layers) - 1, 0, -1):
        incoming = _signals(row, target, followed := largest(shares[target], _FOLLOWED))
        total = np.sum([sizes.sum(axis=0) for sizes in incoming.values()], axis=0)
        each = shares[target][followed] / np.maximum(total, 1e-30)
        for source, sizes in incoming.items():
            shares[source] += sizes @ each
    shares[-1] = row.activations(len(layers) - 1)
    return shares


def _input(diagram: Diagram, row: Row, neuron: Neuron, colour: str) -> tuple[Box, str]:
    name, value = row.names[neuron[1]], row.values[neuron[1]]
    x, y, width, height = diagram.card(neuron, abridge(f"{name}: {value}"), WASH, RULE, 0.6)
    diagram.canvas.text(x + 18, y + 10, name, size=SMALL, room=width - 22)
    diagram.canvas.text(x + 18, y + 23, value, size=SMALL, colour=MUTED, room=width - 22)
    return Box(x + _PAD, y + _PAD, 8, height - 2 * _PAD), colour


def _neuron(
    diagram: Diagram, row: Row, neuron: Neuron, colours: dict[int, str], selected: bool
) -> Iterator[tuple[Box, str]]:
    (layer, index), canvas = neuron, diagram.canvas
    parts, value = row.composition(neuron), row.activations(layer)[index]
    activation = number(value, ".2f" if abs(value) < 10 else ".2g")
    told = [
        f"{abridge(row.names[group], 60)} {signed(parts[group])}"
        for group in largest(np.abs(parts), 3)
        if parts[group]
    ]
    tooltip = "; ".join([f"{row.name(neuron)}: activation {number(value)}", *told])
    outline, pen = (INK, 1.8) if selected else (GREY, 0.7)
    x, y, width, _ = diagram.card(neuron, tooltip, PAPER, outline, pen)
    is_output, room = layer == len(row.network.layers) - 1, width - 2 * _PAD
    canvas.text(
        x + _PAD,
        y + 8,
        row.network.output_names[index] if is_output else str(index),
        size=SMALL,
        colour=INK if is_output else MUTED,
        bold=is_output and index == _target_neuron(row),
        room=room - width_of(activation, SMALL) - 3 if is_output else None,
    )
    rest = room if is_output else room - width_of(str(index), SMALL) - 2
    canvas.text(x + width - _PAD, y + 8, activation, "right", size=SMALL, room=rest)

    others = np.delete(parts, list(colours))
    shares = [(float(parts[group]), colour) for group, colour in colours.items()]
    shares += [(float(others[others > 0].sum()), GREY), (float(others[others < 0].sum()), GREY)]
    left, line = x + _PAD, y + 22
    yield Box(left, line - 0.25, room, 0.5), MUTED
    for share, colour in shares:
        if length := abs(share) * room:
            yield (
                Box(left, line - _STRIP - 0.25 if share > 0 else line + 0.25, length, _STRIP),
                colour,
            )
        left += length
