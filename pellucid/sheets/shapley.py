"""The tables of Shapley values."""

import numpy as np

from pellucid.methods.shapley import ShapleyResult
from pellucid.sheets import Cell, Sheet, value_text

_SHOWN_REASONS = 4


def reasons(result: ShapleyResult) -> Sheet:
    """A few lines for each row."""
    lines: list[list[Cell]] = []
    coded = bool(result.network.reasons)
    for row, found in enumerate(result.reasons(result.options.top or _SHOWN_REASONS)):
        prediction = value_text(np.asarray(result.predictions[row]).tolist(), 6)
        numbers = float(result.scores[row]), float(result.base[row])
        lead: list[Cell] = [result.rows.first_row + row + 1, prediction, *numbers]
        for reason in found:
            words = ": ".join(filter(None, [reason.get("code"), reason.get("text")]))
            value = shown_value(result, row, reason["name"], reason["value"])
            lines.append([*lead, reason["name"], value, reason["contribution"], *[words] * coded])
            lead = [None] * len(lead)
        if not found:
            lines.append([*lead, "(none)", "", None, *[""] * coded])
    names = set(result.score_names)
    score = names.pop() if len(names) == 1 else "the score of each row's prediction"
    header = ["row", "prediction", "score", "base", "reason", "value", "contribution"]
    note = f"The base is the mean score of {result.reference_rows:,} reference rows."
    return Sheet(f"What raised {score}", header + ["cited as"] * coded, lines, note=note)


def contributions(result: ShapleyResult, row: int) -> Sheet:
    """Every column of one row, the largest first."""
    values, errors = result.contributions[row].tolist(), result.errors[row].tolist()
    lines = [
        (name, shown_value(result, row, name, typed), value, error)
        for name, typed, value, error in zip(
            result.columns, result.values[row], values, errors, strict=True
        )
    ]
    number = result.rows.first_row + row + 1
    title = f"Row {number}: each column's part in {result.score_names[row]}"
    header = ["column", "value", "contribution", "standard error"]
    return Sheet(title, header, sorted(lines, key=lambda line: -abs(line[2])))


def shown_value(result: ShapleyResult, row: int, name: str, value: object) -> str:
    return value_text(value) + " (unknown)" * (result.marks[row].get(name) == "unknown")
