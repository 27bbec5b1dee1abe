"""The tables of each result, written once for the terminal, CSV and the reports.

They are apart from the figures so that a command need not import matplotlib.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pellucid.structs import Label

Cell = Label | None
ResultT = TypeVar("ResultT")


@dataclass(frozen=True)
class Sheet:
    """One table. Its cells are raw values, and its header is in lower case."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    shown: int | None = None
    """The most rows to print in a terminal. CSV has them all."""
    note: str = ""

    @property
    def number_columns(self) -> list[int]:
        columns = enumerate(zip(*self.rows[:100], strict=True))
        return [i for i, cells in columns if not any(isinstance(c, str | bool) for c in cells)]


Sheets = Mapping[str, Callable[[ResultT], Sheet]]
"""What makes each table of a kind of result, by the name that `--table` takes."""


def filled(sheets: Sheets[ResultT], result: ResultT) -> list[Sheet]:
    """Those of a result's tables that have any rows."""
    return [sheet for make in sheets.values() if (sheet := make(result)).rows]


def cell_text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.4f}" if cell == 0 or 1e-3 <= abs(cell) < 1e9 else f"{cell:.2e}"
    return "" if cell is None else str(cell)


def value_text(value: object, digits: int = 10, mark: str | None = None) -> str:
    """A value of an instance as it was typed, or a prediction."""
    if isinstance(value, list | np.ndarray):
        text = ", ".join(value_text(entry, digits) for entry in value)
    elif isinstance(value, float | np.floating):
        text = f"{value:.{digits}g}"
    else:
        text = "(missing)" if value is None else str(value)
    return text + " (unknown)" * (mark == "unknown")
