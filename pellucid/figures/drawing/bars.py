"""Horizontal bars: plain, signed and stacked."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pellucid.arrays import Floats
from pellucid.figures.drawing.canvas import WIDTH, Box, Canvas, Heading
from pellucid.figures.drawing.style import (
    BLUE,
    GREY,
    INK,
    MUTED,
    NEGATIVE,
    PAPER,
    POSITIVE,
    SMALL,
    WASH,
    width_of,
)
from pellucid.figures.wording import ABSENT, abridge, decimal, left_out, number

ROW, VALUE_ROOM = 19.0, 100.0
_MOST_ROWS, _GAP, _BAR = 15, 16.0, 11.0


class BarColumn(NamedTuple):
    """One column of a chart, with a value or a row of values for each name."""

    title: str
    values: Floats


def largest(scores: Floats, count: int) -> list[int]:
    """The indices of the largest scores, largest first and ties in order."""
    order: list[int] = np.argsort(-scores, kind="stable")[:count].tolist()
    return order


def room_for(names: Sequence[str], most: float) -> float:
    return min(most, max(width_of(abridge(name)) for name in names) + 1)


def bar_chart(
    heading: Heading,
    names: Sequence[str],
    panels: Sequence[BarColumn],
    *,
    rank: Floats | None = None,
    values: Sequence[str] = (),
    show: Callable[[float], str] = decimal,
    nouns: str = "features",
    which: str = "the largest",
    note: str = "",
    width: float = WIDTH,
    most: int = _MOST_ROWS,
) -> Canvas:
    """Panels on one scale. The rows are the largest by `rank`, or by any panel's value.

    NaN stands for a value that does not exist.
    """
    table = np.array([panel.values for panel in panels], float)
    absent, table = np.isnan(table), np.nan_to_num(table)
    rows = largest(np.abs(table).max(axis=0) if rank is None else rank, most)
    top = ROW + 2 if any(panel.title for panel in panels) else 0
    note = left_out(len(rows), len(names), nouns, which) + note
    canvas = Canvas(heading, top + ROW * len(rows), note, width)
    middles = [top + ROW * (place + 0.5) for place in range(len(rows))]
    canvas.boxes((Box(0, y - ROW / 2, width, ROW), WASH) for y in middles[::2])

    room = width * (0.42 if len(panels) == 1 else 0.3)
    left = name_rows(canvas, 4, middles, [names[row] for row in rows], room - 10 * bool(values))
    if values:
        left = name_rows(canvas, left, middles, [values[row] for row in rows], VALUE_ROOM, MUTED)
    table = table[:, rows]
    low, high = min(0.0, table.min()), max(0.0, table.max())
    label = max(width_of(show(value), SMALL) for value in (low, high)) + 6
    pitch = (width - left) / len(panels)
    scale = max(pitch - _GAP - label, 10) / ((high - low) or 1)
    for place, (panel, amounts) in enumerate(zip(panels, table.tolist(), strict=True)):
        start = left + place * pitch
        zero = start - low * scale
        half = min(width_of(abridge(panel.title), bold=True), pitch - _GAP) / 2
        over = min(max(zero, start + half), start + pitch - _GAP - half)
        canvas.text(over, ROW / 2 - 1, panel.title, "center", bold=True, room=pitch - _GAP)
        canvas.boxes([(Box(start - 9, top, 4, ROW * len(rows)), PAPER)])
        canvas.boxes(
            (Box(zero, y - _BAR / 2, amount * scale, _BAR), NEGATIVE if amount < 0 else POSITIVE)
            for y, amount in zip(middles, amounts, strict=True)
        )
        canvas.lines([((zero, top), (zero, top + ROW * len(rows)))], GREY)
        for y, amount, row in zip(middles, amounts, rows, strict=True):
            text = ABSENT if absent[place, row] else show(amount)
            canvas.text(zero + max(amount, 0) * scale + 4, y, text, size=SMALL)
    return canvas


def stacked_chart(
    heading: Heading,
    names: Sequence[str],
    panels: Sequence[BarColumn],
    parts: Sequence[tuple[str, str]],
    note: str = "",
) -> Canvas:
    """Each panel has [names, parts] counts, drawn as shares. A part is a (label, colour)."""
    top, row = 2 * ROW + 8, ROW + 7
    canvas = Canvas(heading, top + row * len(names), note)
    middles = [top + row * (place + 0.5) for place in range(len(names))]
    left = name_rows(canvas, 0, middles, names, 190)
    canvas.legend(6, parts)
    pitch = (WIDTH + _GAP - left) / len(panels)
    for place, panel in enumerate(panels):
        start, pieces = left + place * pitch, []
        canvas.text(start, top - ROW / 2, panel.title, bold=True, room=pitch - _GAP)
        for y, counts in zip(middles, panel.values, strict=True):
            x = start
            for share, (_, colour) in zip(counts / max(counts.sum(), 1), parts, strict=True):
                length = share * (pitch - _GAP)
                pieces.append((Box(x, y - ROW / 2, max(length - 1, 0), ROW), colour))
                if length > 30:
                    ink = PAPER if colour == BLUE else INK
                    label = number(share, ".0%")
                    canvas.text(x + length / 2, y, label, "center", size=SMALL, colour=ink)
                x += length
        canvas.boxes(pieces)
    return canvas


def name_rows(
    canvas: Canvas,
    left: float,
    middles: Sequence[float],
    names: Sequence[str],
    most: float,
    colour: str = INK,
) -> float:
    """Write a column of names, and give where the next column starts."""
    room = room_for(names, most)
    for y, name in zip(middles, names, strict=True):
        canvas.text(left, y, name, colour=colour, room=room)
    return left + room + 12
