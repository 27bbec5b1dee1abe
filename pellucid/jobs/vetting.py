"""What is looked at in a job's rows before it is accepted."""

from collections.abc import Iterator

import numpy as np

from pellucid import tables
from pellucid.errors import DataError
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.tables.pieces import PiecewiseRows

MOST_VETTED = 1_000_000
"""Checking more rows than this would keep the caller, and every worker, waiting."""
WORTH_SAVING = 1 << 24
"""Values of a table."""
_GLANCED_ROWS, _RUN_ROWS = 1 << 15, 1024


class Vetting:
    """Prepares the rows of a submission, and then has what was found in them."""

    def __init__(self, *, run: bool) -> None:
        self._run, self._rows = run, dict[str, Rows]()

    def __call__(self, side: str, network: Network, rows: Rows) -> None:
        _vet(network, rows, run=self._run)
        if side == "against":  # the blocks report only on their own side
            tables.refuse_misunderstood(rows)
        self._rows[side] = rows

    def scans(self) -> Iterator[tuple[str, bytes]]:
        """For the workers to resume from, where that saves more than it takes to store."""
        for side, rows in self._rows.items():
            large = len(rows) * len(rows.columns) > WORTH_SAVING
            if large and isinstance(rows, PiecewiseRows):
                yield side, rows.save()


def _vet(network: Network, rows: Rows, *, run: bool) -> None:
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
