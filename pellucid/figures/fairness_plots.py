"""The figures of one protected column."""

from collections.abc import Sequence
from functools import partial
from math import ceil

import numpy as np

from pellucid.figures.contents import Plot
from pellucid.figures.drawing.bars import BarColumn, bar_chart, largest, stacked_chart
from pellucid.figures.drawing.canvas import WIDTH, Box, Canvas, Heading
from pellucid.figures.drawing.intervals import Facet, Interval, interval_chart
from pellucid.figures.drawing.style import BLUE, GREY, MUTED, RULE, SERIES, SMALL
from pellucid.figures.fairness_scores import draw_calibration, draw_sweep
from pellucid.figures.wording import decimal, left_out, number, quote, signed
from pellucid.methods.fairness.result import (
    FairnessResult,
    Points,
    ProtectedColumn,
    ProtectedGroup,
)
from pellucid.phrases import count

_MOST_GROUPS, _MOST_CLASSES, _MOST_SCATTERS = 8, 5, 4

_RATES = {
    "selection_rate": "Selection rate",
    "true_positive_rate": "True positive rate",
    "false_positive_rate": "False positive rate",
    "calibration_error": "Calibration error: mean probability minus true share",
    "mean_prediction": "Mean prediction",
    "mean_error": "Mean error",
}
_GAPS = {
    "parity_difference": "Parity difference: of selection rates",
    "impact_ratio": "Selection rate as a ratio to the reference group's, with 0.8 and 1 marked",
    "equal_opportunity_difference": "Equal-opportunity difference: of true positive rates",
    "false_positive_difference": "Difference of false positive rates",
    "mean_difference": "Difference of mean predictions",
    "error_difference": "Difference of mean errors",
}


def wanted(result: FairnessResult) -> str:
    return " or ".join(map(quote, _favourable(result)))


def _favourable(result: FairnessResult) -> Sequence[object]:
    return result.favourable if isinstance(result.favourable, list) else [result.favourable]


def column_plots(
    result: FairnessResult, column: ProtectedColumn, place: int, level: str
) -> list[Plot]:
    name, (groups, note) = quote(column.name), _shown_groups(column)
    counted = "" if result.classes is None else f" The rates count {wanted(result)}."
    plots = []

    def add(kind: str, title: str, caption: str, draw: "partial[Canvas]") -> None:
        plots.append(Plot(f"{kind}-{place}", title, caption, draw))

    if gaps := _facets(result, [(_sized(g), g.gaps) for g in groups], _GAPS):
        add(
            "gaps",
            f"Gaps by {name}",
            f"Each group minus {quote(column.reference)}, or divided by it for a ratio, with "
            f"{level} intervals.{counted}",
            partial(interval_chart, facets=gaps, note=note),
        )
    add(
        "rates",
        f"Outcomes by {name}",
        f"Each group's own measures, with {level} intervals.{counted}",
        partial(
            interval_chart,
            facets=_facets(result, [(_sized(g), g) for g in groups], _RATES),
            note=note,
        ),
    )
    if result.classes is not None:
        caption = "The share of each group that is given each class."
        if result.options.weight is not None:
            caption += " Each row counts once, whatever its weight."
        if agreement := column.agreement:
            kappa, decided = number(agreement.kappa, ".2f"), count(agreement.decided, "row")
            caption += (
                " On the right, a row goes to the class in whose composition the feature has its "
                f"largest share. Cohen's kappa between the two is {kappa}, over the {decided} that "
                "it decides."
            )
        add("decisions", f"Decisions by {name}", caption, partial(_draw_decisions, result, column))
    if split := [(group, group.score_gap) for group in column.groups if group.score_gap]:
        split = sorted(split, key=lambda pair: -abs(pair[1].difference))[:3]
        inputs = [one.name for one in split[0][1].columns]
        parts = [{one.name: one.contribution for one in gap.columns} for _, gap in split]
        panels = [
            BarColumn(
                f"{group.label}: {number(gap.difference, '+.3g')}",
                np.array([own[n] for n in inputs]),
            )
            for (group, gap), own in zip(split, parts, strict=True)
        ]
        add(
            "carriers",
            f"Which inputs carry the gap by {name}",
            f"A group's mean {split[0][1].score} minus that of {quote(column.reference)}, shared "
            f"out among the inputs by their Shapley values.{counted}",
            partial(
                bar_chart,
                names=inputs,
                panels=panels,
                show=partial(number, spec="+.3f" if result.classes else "+.3g"),
                nouns="inputs",
            ),
        )
    if column.sweep:
        add(
            "sweep",
            f"Outcomes by {name} at other thresholds",
            f"What the audit would find if the model decided at another threshold.{counted}",
            partial(draw_sweep, column, column.sweep, groups),
        )
    if any(group.calibration for group in groups):
        add(
            "calibration",
            f"Calibration by {name}",
            "In each tenth of the model's probability of a favourable outcome, the share that "
            f"truly has it, with {level} intervals. A calibrated model lies on the diagonal.",
            partial(draw_calibration, groups, note),
        )
    if column.points is not None:
        add(
            "composition",
            f"The value of {name} against its composition",
            f"Each of {len(column.points.classes):,} dots is a row: the feature's value, and its "
            "signed share in the composition of that row's prediction.",
            partial(_draw_points, column, column.points),
        )
    if column.proxies:
        dependence = BarColumn("", np.array([proxy.dependence or 0 for proxy in column.proxies]))
        names = [proxy.name for proxy in column.proxies]
        add(
            "proxies",
            f"Inputs that could stand in for {name}",
            "How far each input depends on the group, from 0 to 1: the correlation ratio of a "
            "number, or Cramér's V of a category.",
            partial(bar_chart, names=names, panels=[dependence], nouns="inputs"),
        )
    return plots


def _shown_groups(column: ProtectedColumn) -> tuple[list[ProtectedGroup], str]:
    """The largest groups, but never without the reference and the two that lie furthest apart."""
    widest = column.widest.parity_difference or column.widest.mean_difference
    kept = [column.reference, *([widest.group, widest.reference] if widest else [])]
    sizes = np.array([np.inf if group.label in kept else group.rows for group in column.groups])
    shown = [column.groups[index] for index in sorted(largest(sizes, _MOST_GROUPS))]
    which = "the largest and the furthest apart"
    return shown, left_out(len(shown), len(column.groups), "groups", which)


def _sized(group: ProtectedGroup) -> str:
    return f"{group.label} ({count(group.rows, 'row')})"


def _facets(
    result: FairnessResult, holders: Sequence[tuple[str, object]], titles: dict[str, str]
) -> list[Facet]:
    """A facet for each of the `titles` fields that any of the holders has a value in."""
    facets, show = [], decimal if result.classes else partial(number, spec=".4g")
    for field, title in titles.items():
        estimates = [(name, getattr(holder, field, None)) for name, holder in holders]
        intervals = [Interval(name, e.value, e.low, e.high) for name, e in estimates if e]
        marks = (
            (0.8, 1.0)
            if field == "impact_ratio"
            else (0.0,)
            if field in (*_GAPS, "calibration_error")
            else ()
        )
        if intervals:
            facets.append(Facet(title, intervals, show, marks))
    return facets


def _draw_decisions(result: FairnessResult, column: ProtectedColumn, heading: Heading) -> Canvas:
    """After Figures 4 and 5 of the FCP paper."""
    (groups, note), classes = _shown_groups(column), result.classes or []
    tables = {"By the network": np.array([[*(g.decisions or ()), 0] for g in groups])}
    if column.agreement:
        tables["By the feature's composition alone"] = np.array(
            [[*(g.composition_decisions or ()), g.undecided] for g in groups]
        )
    frequency = tables["By the network"].sum(axis=0)[:-1].astype(float)
    frequency[[label in _favourable(result) for label in classes]] = np.inf
    shown = largest(frequency, _MOST_CLASSES)
    others = [index for index in range(len(classes)) if index not in shown]
    parts = [(str(classes[i]), colour, [i]) for i, colour in zip(shown, SERIES, strict=False)]
    if others:
        parts.append(("other classes", GREY, others))
    if column.agreement and column.agreement.undecided:
        parts.append(("undecided", RULE, [len(classes)]))
    panels = [
        BarColumn(title, np.column_stack([table[:, members].sum(axis=1) for *_, members in parts]))
        for title, table in tables.items()
    ]
    key = [(label, colour) for label, colour, _ in parts]
    return stacked_chart(heading, [_sized(group) for group in groups], panels, key, note)


def _draw_points(column: ProtectedColumn, points: Points, heading: Heading) -> Canvas:
    """After Figures 2 and 3 of the FCP paper."""
    correlations, classes = column.correlations or [], np.array(points.classes)
    sizes = np.array([correlation.rows for correlation in correlations])
    shown = sorted(index for index in largest(sizes, _MOST_SCATTERS) if sizes[index])
    note = left_out(
        len(shown), int(np.count_nonzero(sizes)), "predicted classes", "the most frequent"
    )
    across = 3 if len(shown) == 3 else min(len(shown), 2)
    pitch, height = WIDTH / across, 230
    canvas = Canvas(heading, height * ceil(len(shown) / across) - 8, note)
    for place, index in enumerate(shown):
        x, y = pitch * (place % across) + 44, height * (place // across)
        own, correlation = classes == index, correlations[index]
        title = "All rows" if correlation.label is None else f"Predicted {quote(correlation.label)}"
        measured = f"r = {signed(correlation.r)}" if correlation.r is not None else "r is undefined"
        canvas.text(x, y + 6, title, bold=True, room=pitch - 56)
        canvas.text(
            x, y + 20, f"{measured}, {count(correlation.rows, 'row')}", size=SMALL, colour=MUTED
        )
        axes = canvas.axes(Box(x, y + 32, pitch - 62, 158), column.name)
        axes.update_datalim(np.column_stack([points.values, points.compositions]))  # one scale
        axes.axhline(0, color=MUTED, linewidth=0.8)
        look = {"marker": "o", "markersize": 3.6, "markeredgewidth": 0, "linestyle": "none"}
        axes.plot(points.values[own], points.compositions[own], color=BLUE, alpha=0.45, **look)  # type: ignore[arg-type]
    return canvas
