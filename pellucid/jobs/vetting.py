"""What is looked at in a job's rows before it is accepted."""

import numpy as np

from pellucid import tables
from pellucid.errors import DataError
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.tables.pieces import PiecewiseRows

MOST_VETTED = 1_000_000
"""Checking more rows than this would keep the caller, and every worker, waiting."""
_GLANCED_ROWS, _RUN_ROWS = 1 << 15, 1024


def vet(network: Network, rows: Rows, *, run: bool) -> None:
    """Raise what is wrong with the rows. Of very many, the job's blocks check all but the first.

    With `run`, the model must not overflow on the first rows, nor on those with the most extreme
    values. Running them all would be a good part of the job itself.
    """
    on_demand = isinstance(rows, PiecewiseRows)
    seen = rows.part(0, _GLANCED_ROWS) if on_demand and len(rows) > MOST_VETTED else rows
    extremes = _extremes(seen) if run else []
    try:
        tables.refuse_misunderstood(seen)
    except DataError:  # the first rows may be unlike the others
        tables.refuse_misunderstood(rows)
    if run:
        network.run(rows[:_RUN_ROWS])
    for row in extremes:
        network.run(rows[row : row + 1], row)


def _extremes(rows: Rows) -> list[int]:
    """The rows with the lowest and the highest value."""
    lows: list[tuple[float, int]] = []
    highs: list[tuple[float, int]] = []
    for part in rows.parts():
        for found, extreme, sign in ((lows, np.fmin, -1), (highs, np.fmax, 1)):
            value = extreme.reduce(part.values, axis=None)  # these pass over missing values
            row = part.first_row + int((part.values == value).argmax()) // len(rows.columns)
            found.append((np.nan_to_num(sign * value, nan=-np.inf), row))
    return [max(lows)[1], max(highs)[1]]
