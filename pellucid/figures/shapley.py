"""The figures and findings of Shapley values."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from pellucid.figures.contents import MOST_ROWS, Contents, Plot, Section, row_section
from pellucid.figures.drawing.bars import ROW, VALUE_ROOM, largest, name_rows
from pellucid.figures.drawing.canvas import Box, Canvas, Heading
from pellucid.figures.drawing.style import (
    GREY,
    INK,
    MUTED,
    NEGATIVE,
    POSITIVE,
    SMALL,
    WASH,
    width_of,
)
from pellucid.figures.grid import grid_plots
from pellucid.figures.wording import left_out, number, outcome, quote, series
from pellucid.methods.fcp.grid import OnGrid
from pellucid.methods.shapley import ShapleyResult
from pellucid.phrases import count
from pellucid.sheets import value_text
from pellucid.sheets.shapley import contributions, shown_values

_TITLE = "Why this prediction"
METHOD = (
    "A column's Shapley value is what it adds to the score, on average over every order in which "
    "a row's columns can replace those of a reference row, and over the reference rows. The values "
    "sum to the score minus the reference rows' mean score. A reason is a value that exceeds three "
    "standard errors."
)
CAUTION = (
    "The values describe the model, against these reference rows. They do not say what would "
    "happen in the world if a column changed."
)

_MOST_BARS, _MOST_TOLD, _BAR, _WIDTH = 12, 5, 11.0, 560.0


def contents(result: ShapleyResult) -> Contents:
    rows = range(min(len(result.rows), MOST_ROWS))
    return Contents(
        _TITLE,
        [_finding(result, row) for row in rows[:_MOST_TOLD]],
        list(filter(None, [CAUTION, left_out(len(rows), len(result.rows), "rows", "the first")])),
        [_section(result, row) for row in rows],
        METHOD,
    )


def _section(result: ShapleyResult, row: int) -> Section:
    title = f"Row {result.rows.first_row + row + 1}: {_TITLE}"
    return row_section(row, title, row_plots(result, row), contributions(result, row))


def _finding(result: ShapleyResult, row: int) -> str:
    lead = f"For row {result.rows.first_row + row + 1}, " if len(result.rows) > 1 else ""
    spec = _precision(result, row)
    told = (
        f"{lead}{result.score_names[row]} is {number(result.scores[row], spec)}, against "
        f"{number(result.base[row], spec)} for the reference rows."
    )
    parts = []
    for reason in result.reasons_of(row)[:3]:
        value = value_text(reason["value"], 7, result.marks[row].get(reason["name"]))
        amount = number(reason["contribution"], f"+{spec}")
        parts.append(f"{quote(reason.get('text') or reason['name'])} ({value}; {amount})")
    raised = f"It was raised most by {series(parts)}." if parts else "No column clearly raised it."
    return f"{told[0].upper()}{told[1:]} {raised}"


def row_plots(result: ShapleyResult, row: int) -> list[Plot]:
    caption = (
        f"The model gives {outcome(result.head, result.predictions[row])}. The bars lead from the "
        f"mean of {count(result.reference_rows, 'reference row')} to this row, in "
        f"{result.score_names[row]}. Blue raises it, and orange lowers it."
    )
    grids = grid_plots(_on_grid(result, row), f"a part of {result.score_names[row]}", signed=True)
    waterfall = Plot("waterfall", _TITLE, caption, partial(_draw, result, row))
    return [waterfall, *(replace(plot, name="contributions") for plot in grids)]


def _on_grid(result: ShapleyResult, row: int) -> OnGrid | None:
    """For an input of time steps by variables whose cells are all players of their own."""
    if grid := result.network.grid:
        players = result.players.owners[np.array(grid.columns)]
        if len(np.unique(players)) == players.size:
            return OnGrid(axes=grid.axes, values=result.contributions[row, players])
    return None


def _precision(result: ShapleyResult, row: int) -> str:
    """A format that gives the largest contribution three digits."""
    size = float(np.abs(result.contributions[row]).max()) or 0.1
    decimals = 2 - math.floor(math.log10(size))
    return f",.{max(decimals, 0)}f" if -9 < decimals < 8 else ".3g"


def _draw(result: ShapleyResult, row: int, heading: Heading) -> Canvas:
    own, spec = result.contributions[row], _precision(result, row)
    shown = largest(np.abs(own), _MOST_BARS + (len(own) == _MOST_BARS + 1))
    cells = shown_values(result, row)
    names, values = [result.columns[i] for i in shown], [cells[i] for i in shown]
    steps, errors = own[shown].tolist(), (2 * result.errors[row, shown]).tolist()
    if others := len(own) - len(shown):
        names, values = [*names, f"{others:,} other columns"], [*values, ""]
        steps, errors = [*steps, own.sum() - sum(steps)], [*errors, 0]
    levels = np.cumsum([result.base[row], *steps])

    note = "A black line spans two standard errors each way." if any(errors) else ""
    canvas = Canvas(heading, ROW * (len(steps) + 2), note, _WIDTH)
    first, *middles, last = every = [ROW * (place + 0.5) for place in range(len(steps) + 2)]
    canvas.boxes((Box(0, y - ROW / 2, _WIDTH, ROW), WASH) for y in every[::2])
    left = name_rows(canvas, 4, every, ["Reference rows", *names, "This row"], 170)
    left = name_rows(canvas, left, middles, values, VALUE_ROOM, MUTED)

    labels = [number(step, f"+{spec}") for step in steps]
    ends = [number(level, spec) for level in (result.base[row], result.scores[row])]
    room = max(width_of(label, SMALL, bold=True) for label in labels + ends) + 12
    low, high = (levels - [0, *errors]).min(), (levels + np.array([0, *errors])).max()
    scale = max(_WIDTH - left - room, 10) / ((high - low) or 1)
    xs = (left + (levels - low) * scale).tolist()
    canvas.lines([((x, y), (x, y + ROW)) for x, y in zip(xs, every, strict=False)], GREY)
    bars = list(zip(xs, xs[1:], middles, errors, labels, strict=False))
    canvas.boxes(
        (Box(start, y - _BAR / 2, end - start, _BAR), POSITIVE if end >= start else NEGATIVE)
        for start, end, y, *_ in bars
    )
    canvas.lines([((x - e * scale, y), (x + e * scale, y)) for _, x, y, e, _ in bars if e], INK)
    for start, end, y, error, label in bars:
        canvas.text(max(start, end + error * scale) + 4, y, label, size=SMALL)
    canvas.dots([(xs[0], first), (xs[-1], last)], 3, INK)
    for x, y, label in zip((xs[0], xs[-1]), (first, last), ends, strict=True):
        canvas.text(x + 7, y, label, size=SMALL, bold=True)
    return canvas
