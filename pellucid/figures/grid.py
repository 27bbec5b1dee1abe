"""The figure of an input of time steps by variables."""

from functools import partial

import numpy as np

from pellucid.figures.contents import Plot
from pellucid.figures.drawing.bars import largest
from pellucid.figures.drawing.canvas import Canvas, Heading
from pellucid.figures.drawing.heatmap import heat_map
from pellucid.figures.wording import left_out, number
from pellucid.methods.fcp.grid import OnGrid

_MOST_ACROSS, _MOST_DOWN = 24, 40


def grid_plots(grid: OnGrid | None, what: str, *, signed: bool) -> list[Plot]:
    """One figure, or none without a grid."""
    if grid is None:
        return []
    across, down = (axis.name for axis in grid.axes)
    return [
        Plot(
            "grid", f"By {down} and {across}", f"Each cell is {what}.", partial(_draw, grid, signed)
        )
    ]


def _draw(grid: OnGrid, signed: bool, heading: Heading) -> Canvas:
    (across, down), sizes = grid.axes, np.abs(grid.values)
    columns = sorted(largest(sizes.sum(axis=1), _MOST_ACROSS))
    rows = sorted(largest(sizes.sum(axis=0), _MOST_DOWN))
    values = grid.values[np.ix_(columns, rows)].T
    note = left_out(values.size, sizes.size, "cells", "the largest lines and columns")
    if signed and (most := sizes.max()):
        values = values / most
        note += f"The cells are in units of the largest, {number(most)}."
    return heat_map(
        heading,
        values,
        [down.labels[row] for row in rows],
        [across.labels[column] for column in columns],
        (down.name, across.name),
        signed=signed,
        note=note,
    )
