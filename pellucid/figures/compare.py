"""The figures and findings of a comparison."""

import numpy as np

from pellucid.figures.contents import Contents, Plot, Section
from pellucid.figures.drawing.bars import BarColumn, bar_chart
from pellucid.figures.wording import number, percent, quote, series
from pellucid.methods.compare import CompareResult
from pellucid.phrases import count
from pellucid.sheets import filled
from pellucid.sheets.compare import SHEETS

_MOST_TOLD = 3


def contents(result: CompareResult) -> Contents:
    changes = result.changes
    names, rank = [change.name for change in changes], -np.arange(len(changes), dtype=float)
    flags = ["changed" * change.changed for change in changes]

    def bars(name: str, title: str, caption: str, panels: list[BarColumn]) -> Plot:
        return Plot(
            name,
            title,
            caption,
            lambda heading: bar_chart(
                heading, names, panels, rank=rank, values=flags, show=number, nouns="columns"
            ),
        )

    sizes = [BarColumn("", np.array([change.size for change in changes]))]
    first, second = np.array([change.importance.values for change in changes]).T
    meaning = (
        f"The mean absolute difference between the two models in each column's part of "
        f"{result.score_name}."
        if result.same_data
        else "The larger of the gap in a column's distribution and the shift in its share of all "
        "contributions."
    )
    plots = [
        bars("changes", "How much each column changed", meaning, sizes),
        bars(
            "importance",
            "Each column's importance on both sides",
            f"The mean absolute Shapley value, in {result.score_name}.",
            [BarColumn("First", first), BarColumn("Against", second)],
        ),
    ]
    return Contents(
        "What differs between the models" if result.same_data else "What has drifted",
        findings(result),
        [
            "Columns interact, so a change in one moves the others' contributions too. A "
            "contribution is flagged only if it moved a fifth as much as the one that moved most."
        ],
        [Section("The differences", plots, filled(SHEETS, result))],
        f"Every row is predicted. Shapley values are taken for {result.shapley_rows[0]:,} rows of "
        f"the first side and {result.shapley_rows[1]:,} of the other. The tests are corrected for "
        "their number, so that where nothing has changed, anything is flagged in at most "
        f"{1 - result.options.confidence:.2%} of comparisons.",
    )


def findings(result: CompareResult) -> list[str]:
    found = [] if result.changed else ["Nothing differs beyond sampling noise."]
    if result.changed_decisions is not None:
        moves = [
            f"{switch.rows:,} from {quote(switch.first)} to {quote(switch.against)}"
            for switch in result.switches[:_MOST_TOLD]
        ]
        if others := sum(switch.rows for switch in result.switches[_MOST_TOLD:]):
            moves.append(f"{others:,} in other ways")
        found.append(
            f"The decision changes in {result.changed_decisions:,} of {count(result.rows, 'row')} "
            f"({percent(result.changed_decisions / result.rows)})"
            f"{': ' * bool(moves)}{series(moves)}."
        )
    if result.groups and result.changed_decisions:
        most = max(result.groups, key=lambda group: group.share.low or 0)
        found.append(
            f"Most surely affected is the group {quote(most.group)} of {quote(most.column)}: "
            f"{percent(most.share.value)} of its decisions change."
        )
    moved = [decision for decision in result.decisions[::-1] if decision.changed]
    moved.sort(key=lambda decision: -round(abs(np.diff(decision.values)[0]), 9))
    for decision in moved[:_MOST_TOLD]:
        is_share = result.task != "regression"
        what = f"share of {quote(decision.label)}" if is_share else "mean prediction"
        if not is_share and result.decisions[1:]:
            what += f" of number {decision.label} (counted from 0)"
        first, second = (percent(v) if is_share else number(v, ".5g") for v in decision.values)
        found.append(f"The {what} goes from {first} to {second}.")
    if changed := [change for change in result.changes if change.changed]:
        told = [
            quote(c.name) + (f" ({c.input.where})" if c.input and c.input.changed else "")
            for c in changed
        ]
        found.append(f"The columns that changed, largest first: {series(told, _MOST_TOLD)}.")
    if (inside := result.dependences) and inside.changed:
        edge = inside.largest[0]
        found.append(
            f"Inside the network, {inside.changed:,} of {inside.edges:,} dependences changed. That "
            f"of {quote(edge.source)} and {quote(edge.target)} goes from a tau of "
            f"{number(edge.values[0], '.2f')} to {number(edge.values[1], '.2f')}."
        )
    return found
