"""The tables of a batch's counts."""

from pellucid.methods.batch import BatchResult
from pellucid.sheets import Sheet, Sheets


def _predictions(result: BatchResult) -> Sheet:
    lines = [(str(count.label), count.rows) for count in result.predictions]
    return Sheet("Predictions", ["prediction", "rows"], lines, shown=25)


def _cited(result: BatchResult) -> Sheet:
    noun = "reason" if result.options.method == "shapley" else "feature"
    lines = [(count.name, count.first, count.listed) for count in result.cited]
    header = [noun, "rows where it is first", "rows where it is listed"]
    return Sheet(f"The leading {noun}s", header, lines, shown=15)


def _errors(result: BatchResult) -> Sheet:
    lines = [(error.row, error.error) for error in result.errors]
    more = result.failed - len(lines)
    note = f"The table's column 'error' has {more:,} more." if more else ""
    return Sheet("Rows that were not explained", ["row", "error"], lines, note=note)


SHEETS: Sheets[BatchResult] = {"predictions": _predictions, "cited": _cited, "errors": _errors}
