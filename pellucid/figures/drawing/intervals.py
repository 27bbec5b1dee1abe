"""Estimates with their intervals, in facets that each have a scale of their own."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator

from pellucid.figures.drawing.bars import ROW
from pellucid.figures.drawing.canvas import WIDTH, Canvas, Heading
from pellucid.figures.drawing.style import BLUE, MUTED, RULE, SMALL, width_of
from pellucid.figures.wording import number

_LEFT, _RIGHT, _AROUND = 200.0, 440.0, 46.0


class Interval(NamedTuple):
    """An end that is None is unbounded."""

    name: str
    value: float
    low: float | None
    high: float | None


class Facet(NamedTuple):
    title: str
    intervals: Sequence[Interval]
    show: Callable[[float | None], str]
    marks: Sequence[float] = ()
    """Values to compare with, such as that of no difference."""


def interval_chart(heading: Heading, facets: Sequence[Facet], note: str = "") -> Canvas:
    heights = [_AROUND + ROW * len(facet.intervals) for facet in facets]
    canvas, top = Canvas(heading, sum(heights) - 6, note), 0.0
    for facet, height in zip(facets, heights, strict=True):
        _draw(canvas, facet, top)
        top += height
    return canvas


def _draw(canvas: Canvas, facet: Facet, top: float) -> None:
    known = [v for interval in facet.intervals for v in interval[1:] if v is not None]
    known += facet.marks
    locator = MaxNLocator(4, steps=[1, 2, 5, 10])
    ticks = list(locator.tick_values(*locator.nonsingular(min(known), max(known))))

    def x(value: float) -> float:
        return float(_LEFT + (value - ticks[0]) / (ticks[-1] - ticks[0]) * (_RIGHT - _LEFT))

    first = top + 18
    last = first + ROW * len(facet.intervals)
    canvas.text(0, top + 8, facet.title, bold=True, room=WIDTH)
    canvas.lines([((x(tick), first), (x(tick), last)) for tick in ticks], RULE, 0.6)
    canvas.lines([((x(mark), first), (x(mark), last)) for mark in facet.marks], MUTED, 1.1)
    labels = [number(tick, ".6g") for tick in ticks]
    pitch = (_RIGHT - _LEFT) / (len(ticks) - 1)
    every = ceil((max(width_of(label, SMALL) for label in labels) + 4) / pitch)
    for tick, label in zip(ticks[::every], labels[::every], strict=True):
        canvas.text(x(tick), last + 8, label, "center", size=SMALL, colour=MUTED)
    for place, (name, value, low, high) in enumerate(facet.intervals):
        y = first + ROW * (place + 0.5)
        start, end = _LEFT if low is None else x(low), _RIGHT if high is None else x(high)
        canvas.text(0, y, name, room=_LEFT - 12)
        canvas.lines([((start, y), (end, y))], BLUE, 2)
        canvas.dots([(x(value), y)], 3.8, BLUE)
        canvas.text(_RIGHT + 62, y, facet.show(value), "right", room=58)
        span = " to ".join("unbounded" if v is None else facet.show(v) for v in (low, high))
        canvas.text(_RIGHT + 70, y, span, size=SMALL, colour=MUTED, room=WIDTH - _RIGHT - 70)
