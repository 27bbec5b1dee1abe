"""The tables of the two repairs."""

from pellucid.methods.repair.result import MitigateResult, PruneResult, Size, Tuned
from pellucid.sheets import Cell, Sheet, Sheets
from pellucid.sheets.fairness import with_ends


def name_of(candidate: Tuned) -> str:
    return "original" if candidate.strength is None else f"strength {candidate.strength:g}"


def _tuned(result: MitigateResult) -> Sheet:
    measure = "accuracy" if result.options.label else "agreement"
    return Sheet(
        f"The candidates, on {result.held_out_rows:,} held-out rows",
        ["model", measure, "changed", "column", "impact ratio", "low", "high", "flips", "outcome"],
        [
            (
                name_of(one),
                one.accuracy.value,
                one.changed_decisions,
                column.name,
                *with_ends(column.impact_ratio),
                with_ends(column.flips)[0],
                "chosen" if index == result.chosen else "clear" * one.clear,
            )
            for index, one in enumerate([result.original, *result.candidates], start=-1)
            for column in one.protected
        ],
        note=result.verdict,
    )


def _groups(result: MitigateResult) -> Sheet:
    after = [] if result.chosen is None else result.candidates[result.chosen].protected
    return Sheet(
        "Selection rates under the original and the new model",
        ["column", "group", "rows", "original", "new", "gained", "lost"],
        [
            (
                column.name,
                new.label,
                new.rows,
                with_ends(old.selection_rate)[0],
                with_ends(new.selection_rate)[0],
                new.gained,
                new.lost,
            )
            for before, column in zip(result.original.protected, after, strict=False)
            for old, new in zip(before.groups, column.groups, strict=True)
        ],
    )


def _others(result: MitigateResult) -> Sheet:
    lines = [(name_of(one), *pair) for one in result.candidates for pair in one.others.items()]
    return Sheet(
        "The other outputs against the original's", ["model", "output", "agreement"], lines
    )


_SIZE = ["model", "neurons", "widths", "multiply-adds", "agreement", "accuracy"]


def _line(name: str, one: Size, agreement: float | None) -> list[Cell]:
    widths = "-".join(map(str, one.widths))
    return [name, one.neurons, widths, one.multiply_adds, agreement, one.accuracy]


def _pruned(result: PruneResult) -> Sheet:
    lines = [[*_line("original", result.original, None), ""]]
    lines += [
        [*_line(one.chooser, one, one.agreement), "chosen" * (index == result.chosen)]
        for index, one in enumerate(result.candidates)
    ]
    title = f"The candidates, on {result.held_out_rows:,} held-out rows"
    return Sheet(title, [*_SIZE, "outcome"], lines, note=result.verdict)


def _classes(result: PruneResult) -> Sheet:
    outputs = [] if result.chosen is None else result.candidates[result.chosen].outputs
    lines: list[tuple[Cell, ...]] = []
    for one in outputs:
        lines.append((one.name, "(all)", result.held_out_rows, one.value, one.low, one.high))
        lines += [(one.name, c.label, c.rows, *with_ends(c.agreement)) for c in one.classes]
    header = ["output", "original's class", "rows", "agreement", "low", "high"]
    return Sheet("The new model's agreement", header, lines, shown=24)


def _tried(result: PruneResult) -> Sheet:
    searched = result.tried if len(result.tried) > len(result.candidates) else []
    return Sheet("Every size tried", _SIZE, [_line(t.chooser, t, t.agreement) for t in searched])


MITIGATE_SHEETS: Sheets[MitigateResult] = {
    "candidates": _tuned,
    "groups": _groups,
    "outputs": _others,
}
PRUNE_SHEETS: Sheets[PruneResult] = {"candidates": _pruned, "classes": _classes, "tried": _tried}
