"""A network as columns of neurons. However large it is, only so much of it is drawn."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from pellucid.arrays import Floats
from pellucid.figures.drawing.bars import largest
from pellucid.figures.drawing.canvas import WIDTH, Box, Canvas, Heading, Point
from pellucid.figures.drawing.style import MUTED, SMALL, width_of
from pellucid.figures.wording import abridge, left_out

Neuron = tuple[int, int]
"""A layer's index, and an index in that layer."""

_MOST_NEURONS, _MOST_HIDDEN_LAYERS, _MOST_EDGES = 12, 8, 36
_TOP, _LEAST_GAP = 30.0, 22.0


class Stack(NamedTuple):
    """A layer to draw."""

    name: str
    scores: Floats
    """How much each of its neurons matters."""


class Cards(NamedTuple):
    """The size of the neurons, in points."""

    input: float
    hidden: float
    output: float
    height: float
    gaps: float = WIDTH
    """The most room that all the edges between them may take."""


class Edge(NamedTuple):
    source: Neuron
    target: Neuron


class Diagram:
    """Places the neurons that matter most, and the `pinned` ones, on a new canvas."""

    def __init__(
        self,
        heading: Heading,
        stacks: Sequence[Stack],
        cards: Cards,
        *,
        pinned: Sequence[Neuron],
        which: str,
        skips: bool,
    ) -> None:
        self.shown = {
            layer: _choose(stacks[layer].scores, [i for own, i in pinned if own == layer])
            for layer in _choose_layers(len(stacks), pinned)
        }
        """The neurons that are drawn, by layer."""
        hidden, pitch = len(self.shown) - 2, cards.height + 5
        spare = WIDTH - cards.input - cards.output
        middle = max(min(cards.hidden, (spare - 36) / max(hidden, 1) - 36), 0.76 * cards.hidden)
        gap = max(_LEAST_GAP, min(spare - hidden * middle, cards.gaps) / (hidden + 1))
        widths = [cards.input, *[middle] * hidden, cards.output]
        height = pitch * max(map(len, self.shown.values()))

        drawn, total = sum(map(len, self.shown.values())), sum(len(s.scores) for s in stacks)
        note = left_out(len(self.shown), len(stacks), "layers", "those nearest the ends")
        note += left_out(drawn, total, "neurons", which)
        if any(len(a) * len(b) > _MOST_EDGES for a, b in pairwise(self.shown.values())):
            note += "Only the strongest edges are drawn. "
        note += "Dashed edges pass over a layer. " if skips else ""
        names = [stacks[layer].name for layer in self.shown][1:-1]
        if any(width_of(name, SMALL, bold=True) > middle + gap - 4 for name in names):
            note += f"The hidden layers, from the left: {', '.join(abridge(n, 60) for n in names)}."
        self.canvas = Canvas(heading, _TOP + height, note, sum(widths) + gap * (hidden + 1))
        self.boxes: dict[Neuron, Box] = {}
        x = 0.0
        for (layer, neurons), width in zip(self.shown.items(), widths, strict=True):
            room = width + (gap if width == middle else 20)  # an end may use the margin
            self._name(stacks[layer], len(neurons), x + width / 2, room)
            step = min(height / len(neurons), 1.8 * pitch)
            top = _TOP + (height - step * len(neurons) + step - cards.height) / 2
            for place, neuron in enumerate(neurons):
                self.boxes[layer, neuron] = Box(x, top + place * step, width, cards.height)
            x += width + gap

    def weigh(self, source: int, target: int, amounts: Floats, colours: Sequence[str]) -> None:
        """Draw the largest of the [shown, shown] amounts between two layers as edges.

        The stronger an edge is, the thicker it is and the later its colour.
        """
        levels: dict[int, list[Edge]] = defaultdict(list)
        for index in largest(flat := amounts.ravel(), _MOST_EDGES):
            if flat[index] > 0:
                row, column = divmod(index, amounts.shape[1])
                edge = Edge((source, self.shown[source][row]), (target, self.shown[target][column]))
                strength = int(flat[index] / flat.max() * len(colours))
                levels[min(strength, len(colours) - 1)].append(edge)
        for level in sorted(levels):
            self.connect(levels[level], colours[level], 0.5 + 0.35 * level)

    def connect(self, edges: Iterable[Edge], colour: str, pen: float) -> None:
        ends: dict[bool, list[tuple[Point, Point]]] = defaultdict(list)
        for source, target in edges:
            if (a := self.boxes.get(source)) and (b := self.boxes.get(target)):
                points = (a.x + a.width, a.y + a.height / 2), (b.x, b.y + b.height / 2)
                ends[target[0] - source[0] > 1].append(points)
        for dashed, curves in ends.items():
            self.canvas.curves(curves, colour, pen, dashed)

    def card(self, neuron: Neuron, tooltip: str, fill: str, outline: str, pen: float) -> Box:
        """Draw a neuron's box, which SVG gives the id FIGURE-neuron-LAYER-INDEX."""
        box = self.boxes[neuron]
        self.canvas.card(box, f"neuron-{neuron[0]}-{neuron[1]}", tooltip, fill, outline, pen)
        return box

    def _name(self, stack: Stack, shown: int, x: float, room: float) -> None:
        total = len(stack.scores)
        size = f"{shown} of {total:,}" if shown < total else f"all {total}" if total > 1 else "1"
        self.canvas.text(x, 6, stack.name, "center", size=SMALL, bold=True, room=room - 4)
        self.canvas.text(x, 18, size, "center", size=SMALL, colour=MUTED)


def _choose(scores: Floats, pinned: Sequence[int]) -> list[int]:
    return sorted([*dict.fromkeys([*pinned, *largest(scores, _MOST_NEURONS)])][:_MOST_NEURONS])


def _choose_layers(count: int, pinned: Sequence[Neuron]) -> list[int]:
    inward = sorted(range(count), key=lambda layer: min(layer, count - 1 - layer))
    asked = [pinned[0][0]] if pinned else []
    return sorted([*dict.fromkeys([0, count - 1, *asked, *inward])][: _MOST_HIDDEN_LAYERS + 2])
