"""A matrix as coloured cells."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex

from pellucid.arrays import Floats
from pellucid.figures.drawing.bars import name_rows, room_for
from pellucid.figures.drawing.canvas import WIDTH, Box, Canvas, Heading
from pellucid.figures.drawing.style import INK, MUTED, NEGATIVE, PAPER, POSITIVE, SMALL, WASH
from pellucid.figures.wording import number

MOST_ROWS, MOST_COLUMNS, MOST_NAMED_COLUMNS = 20, 20, 6

_STEPS, _ROW, _TOP, _WIDEST_CELL, _NAMES = 20, 15.5, 32.0, 80.0, 170.0
_RAMP = LinearSegmentedColormap.from_list("signed", [NEGATIVE, WASH, POSITIVE], 2 * _STEPS + 1)
_SHADES = [to_hex(_RAMP(step)) for step in range(2 * _STEPS + 1)]


def shade(value: float) -> str:
    """The colour of a value from -1 to 1."""
    return _SHADES[_STEPS + round(_STEPS * min(max(value, -1), 1))]


def ink_on(value: float) -> str:
    """The colour of text that can be read on `shade(value)`."""
    return PAPER if value > 0.75 else INK


def heat_map(
    heading: Heading,
    values: Floats,
    rows: Sequence[str],
    columns: Sequence[str],
    axes: tuple[str, str],
    *,
    signed: bool,
    note: str = "",
) -> Canvas:
    """`axes` names the rows and the columns. Signed values run from -1 to 1, others from 0."""
    bottom = _TOP + _ROW * len(rows)
    canvas = Canvas(heading, bottom + 22, note)
    middles = [_TOP + _ROW * (place + 0.5) for place in range(len(rows))]
    name_rows(canvas, 0, middles, rows, _NAMES)
    left = room_for([*rows, axes[0]], _NAMES) + 12
    cell = min(_WIDEST_CELL, (WIDTH - left) / len(columns))
    canvas.text(0, _TOP - 9, axes[0], size=SMALL, bold=True, room=left - 6)
    canvas.text(left, 6, axes[1], size=SMALL, bold=True, room=WIDTH - left)
    for place, name in enumerate(columns):
        x = left + cell * (place + 0.5)
        canvas.text(x, _TOP - 9, name, "center", size=SMALL, colour=MUTED, room=cell * 0.94)

    full = 1.0 if signed else float(values.max()) or 1.0
    cells = []
    for row, column in np.ndindex(values.shape):
        x, y, value = left + cell * column, middles[row], float(values[row, column])
        cells.append((Box(x, y - _ROW / 2, cell - 1, _ROW - 1), shade(value / full)))
        if cell >= 36:
            label, ink = number(value, ".2f" if full > 0.1 else ".3f"), ink_on(value / full)
            canvas.text(x + cell / 2, y - 0.5, label, "center", size=SMALL, colour=ink)
    canvas.boxes(cells)
    _key(canvas, left, bottom + 14, -1.0 if signed else 0.0, full)
    return canvas


def _key(canvas: Canvas, left: float, y: float, low: float, full: float) -> None:
    steps, start = np.linspace(low, 1, 21).tolist(), left + 18
    canvas.text(start - 4, y, number(low, ".0f"), "right", size=SMALL, colour=MUTED)
    canvas.boxes((Box(start + 6 * i, y - 4, 6.3, 8), shade(step)) for i, step in enumerate(steps))
    canvas.text(start + 6 * len(steps) + 5, y, number(full, ".2g"), size=SMALL, colour=MUTED)
