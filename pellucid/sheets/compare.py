"""The tables of a comparison."""

from pellucid.methods.compare import CompareResult
from pellucid.sheets import Cell, Sheet, Sheets


def _changes(result: CompareResult) -> Sheet:
    drifts = not result.same_data
    lines: list[list[Cell]] = [
        [
            change.name,
            _flag(change.changed),
            change.size,
            *change.importance.values,
            *change.contribution.values,
            *[change.input.where if change.input else ""] * drifts,
        ]
        for change in result.changes
    ]
    header = [
        "column",
        "changed",
        "size",
        "importance",
        "against",
        "mean contribution",
        "against it",
    ]
    note = f"Contributions are Shapley values of {result.score_name}."
    return Sheet("The columns", header + ["largest gap in its values"] * drifts, lines, 25, note)


def _decisions(result: CompareResult) -> Sheet:
    lines = [(str(each.label), *each.values, _flag(each.changed)) for each in result.decisions]
    return Sheet(
        "The predictions", ["prediction", "share or mean", "against", "changed"], lines, 25
    )


def _switches(result: CompareResult) -> Sheet:
    lines = [(str(each.first), str(each.against), each.rows) for each in result.switches]
    return Sheet("Changed decisions", ["from", "to", "rows"], lines, 25)


def _groups(result: CompareResult) -> Sheet:
    lines: list[list[Cell]] = [
        [
            *(each.column, str(each.group), each.rows, each.changed_decisions),
            *(each.share.value, each.share.low, each.share.high, *each.decisions[-1]),
        ]
        for each in result.groups
    ]
    last = f"given {result.decisions[-1].label}"
    header = ["column", "group", "rows", "changed", "share", "low", "high", last, "against"]
    return Sheet("Changed decisions by group", header, lines, 25)


def _dependences(result: CompareResult) -> Sheet:
    edges = result.dependences.largest if result.dependences else []
    lines = [(edge.source, edge.target, *edge.values) for edge in edges]
    return Sheet("Dependences that changed", ["from", "to", "tau", "against"], lines, 10)


def _flag(changed: bool) -> str:
    return "yes" if changed else "no"


SHEETS: Sheets[CompareResult] = {
    "changes": _changes,
    "decisions": _decisions,
    "switches": _switches,
    "groups": _groups,
    "dependences": _dependences,
}
