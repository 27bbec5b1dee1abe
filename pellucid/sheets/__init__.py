"""The tables of each result, written once for the terminal, CSV and the reports.

They are apart from the figures so that a command need not import matplotlib.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pellucid.structs import Label

Cell = Label | None


@dataclass(frozen=True)
class Sheet:
    """One table. Its cells are raw values, and its header is in lower case."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    shown: int | None = None
    """The most rows to print in a terminal. CSV has them all."""
    note: str = ""

    def holds_numbers(self, column: int) -> bool:
        return all(type(row[column]) in (int, float, type(None)) for row in self.rows[:100])


def cell_text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.4f}" if cell == 0 or 1e-3 <= abs(cell) < 1e9 else f"{cell:.2e}"
    return "" if cell is None else str(cell)
