"""The figures of a protected column's scores: the sweep of the threshold, and calibration."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pellucid.figures.drawing.canvas import WIDTH, Box, Canvas, Heading
from pellucid.figures.drawing.style import GREY, INK, MUTED, SERIES, SMALL
from pellucid.figures.wording import left_out
from pellucid.methods.fairness.result import FOUR_FIFTHS, ProtectedColumn, ProtectedGroup, Sweep

_COLOURS = (*SERIES, INK, GREY)
_HEIGHT, _KEY = 170.0, 190.0


def draw_sweep(
    column: ProtectedColumn, sweep: Sweep, groups: Sequence[ProtectedGroup], heading: Heading
) -> Canvas:
    rates = {
        g.label: own for g, own in zip(column.groups, sweep.group_selection_rates, strict=True)
    }
    measures = {
        "Impact ratio": sweep.impact_ratio,
        "Accuracy": sweep.accuracy,
        "Parity difference": sweep.parity_difference,
        "Equal-opportunity difference": sweep.equal_opportunity_difference,
        "False-positive difference": sweep.false_positive_difference,
    }
    panels: dict[str, list[tuple[str, Any]]] = {
        "Selection rate": [(str(group.label), rates[group.label]) for group in groups],
        "Accuracy, and the lowest group against the highest, with 0.8 marked": [
            (name, values) for name, values in measures.items() if values
        ],
    }
    note = left_out(len(groups), len(rates), "groups", "the largest and the furthest apart")
    canvas = Canvas(heading, 2 * (_HEIGHT + 56) - 4, note)
    for place, (title, curves) in enumerate(panels.items()):
        top = place * (_HEIGHT + 56) + 18
        canvas.text(0, top - 12, title, size=SMALL, bold=True)
        axes = canvas.axes(Box(40, top, WIDTH - _KEY - 56, _HEIGHT), "Threshold")
        for index, (name, values) in enumerate(curves):
            axes.plot(sweep.thresholds, np.array(values, float), color=_COLOURS[index], lw=1.6)
            _key(canvas, top, index, name)
    axes.axhline(FOUR_FIFTHS, color=MUTED, linewidth=0.8, linestyle="dashed")
    return canvas


def draw_calibration(groups: Sequence[ProtectedGroup], note: str, heading: Heading) -> Canvas:
    canvas = Canvas(heading, 300, note)
    canvas.text(0, 6, "True share", size=SMALL, bold=True)
    axes = canvas.axes(Box(40, 18, WIDTH - _KEY - 56, 250), "The model's probability")
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle="dashed")
    for index, group in enumerate(groups):
        points = [
            (b.predicted, b.observed.value, b.observed.low, b.observed.high)
            for b in group.calibration or ()
        ]
        predicted, observed, low, high = np.array(points, float).reshape(-1, 4).T
        axes.vlines(predicted, low, high, color=_COLOURS[index], alpha=0.35, linewidth=1.2)
        axes.plot(predicted, observed, color=_COLOURS[index], marker="o", markersize=4, lw=1.6)
        _key(canvas, 18, index, str(group.label))
    return canvas


def _key(canvas: Canvas, top: float, index: int, name: str) -> None:
    x, y = WIDTH - _KEY, top + 8 + 19 * index
    canvas.sample((x, y), color=_COLOURS[index], linewidth=1.6)
    canvas.text(x + 28, y, name, size=SMALL, room=_KEY - 28)
