"""The tables of Shapley values."""

from pellucid.methods.shapley import ShapleyResult
from pellucid.sheets import Cell, Sheet, value_text

_SHOWN_REASONS = 4


def reasons(result: ShapleyResult) -> Sheet:
    """A few lines for each row."""
    lines: list[list[Cell]] = []
    coded = bool(result.network.reasons)
    for row, found in enumerate(result.reasons(result.options.top or _SHOWN_REASONS)):
        prediction = value_text(result.predictions[row], 6)
        numbers = float(result.scores[row]), float(result.base[row])
        lead: list[Cell] = [result.rows.first_row + row + 1, prediction, *numbers]
        for reason in found:
            words = ": ".join(filter(None, [reason.get("code"), reason.get("text")]))
            value = value_text(reason["value"], mark=result.marks[row].get(reason["name"]))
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
    lines = zip(result.columns, shown_values(result, row), values, errors, strict=True)
    number = result.rows.first_row + row + 1
    title = f"Row {number}: each column's part in {result.score_names[row]}"
    header = ["column", "value", "contribution", "standard error"]
    return Sheet(title, header, sorted(lines, key=lambda line: -abs(line[2])))


def shown_values(result: ShapleyResult, row: int) -> list[str]:
    cells = zip(result.columns, result.values[row], strict=True)
    return [value_text(value, mark=result.marks[row].get(name)) for name, value in cells]
