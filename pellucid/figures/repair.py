"""The figures and findings of the two repairs, each a comparison with the original."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from pellucid.figures import citations, compare
from pellucid.figures.contents import Contents, Plot, Section
from pellucid.figures.drawing.intervals import Facet, Interval, interval_chart
from pellucid.figures.wording import decimal, left_out, number, percent, quote, series
from pellucid.methods.fairness.result import Estimate
from pellucid.methods.repair.result import MitigateResult, PruneResult
from pellucid.methods.repair.verdicts import CHOOSERS
from pellucid.phrases import count, level
from pellucid.sheets import filled
from pellucid.sheets.repair import MITIGATE_SHEETS, PRUNE_SHEETS, name_of

_MOST_DRAWN = 4
_CHOSEN_THERE = (
    "The new model was chosen by the held-out rows too, so its figures may be a little better than "
    "on new data."
)
_SEEN = (
    "If the original was trained on these rows, its accuracy on them is higher than on new data."
)


def mitigation(result: MitigateResult) -> Contents:
    options, models = result.options, [result.original, *result.candidates]
    measure = "Accuracy" if options.label else "Agreement with the original"

    def intervals(estimates: Iterable[Estimate | None]) -> list[Interval]:
        return [
            Interval(name_of(one) + " (chosen)" * (k == result.chosen), e.value, e.low, e.high)
            for k, (one, e) in enumerate(zip(models, estimates, strict=True), start=-1)
            if e
        ]

    facets = [Facet(measure, intervals(one.accuracy for one in models), percent)]
    for outcomes in zip(*(one.protected[:_MOST_DRAWN] for one in models), strict=True):
        name, ratios = quote(outcomes[0].name), intervals(own.impact_ratio for own in outcomes)
        facets.append(Facet(f"Impact ratio of {name}", ratios, decimal, [options.min_ratio]))
        flips = intervals(own.flips for own in outcomes)
        facets.append(Facet(f"Decisions that {name} alone flips", flips, percent))
    plot = Plot(
        "tradeoff",
        "Accuracy against impact ratio and flips",
        f"On {count(result.held_out_rows, 'held-out row')}, with {level(options.confidence)} "
        "intervals. A candidate is clear when its ratios' intervals lie right of the line.",
        partial(
            interval_chart,
            facets=[facet for facet in facets if facet.intervals],
            note=left_out(_MOST_DRAWN, len(result.original.protected), "columns", "the first"),
        ),
    )
    findings = []
    if result.chosen is not None:
        old, new = result.original, result.candidates[result.chosen]
        if options.label:
            findings.append(f"Accuracy goes {_move(old.accuracy, new.accuracy, percent)}.")
        for before, after in zip(old.protected, new.protected, strict=True):
            moves = [f"the impact ratio goes {_move(before.impact_ratio, after.impact_ratio)}"]
            if before.flips:
                moved = _move(before.flips, after.flips, percent)
                moves.append(f"the share of decisions that it alone flips {moved}")
            findings.append(f"For {quote(before.name)}, {series(moves)}.")
    return _with_comparison(
        result,
        Contents(
            "A fairer model",
            findings,
            [
                "Mitigation evens the selection rates of the protected columns that were named. "
                "Error rates, calibration and other groups can move either way: the fairness audit "
                "of the new model shows them.",
            ],
            [Section("The candidates", [plot], filled(MITIGATE_SHEETS, result))],
            f"The weights are tuned with the loss in equation 4 of {citations.FCP}, which "
            "penalises the protected columns' compositions, plus the variance of the groups' "
            "selection rates times a strength. Strength 0 is the paper's loss alone.",
        ),
    )


def pruning(result: PruneResult) -> Contents:
    options, outputs, facets = result.options, result.candidates[0].outputs, []
    note = left_out(_MOST_DRAWN, len(outputs), "outputs", "the first")
    for place, output in enumerate(outputs[:_MOST_DRAWN]):
        intervals = [
            Interval(f"{one.chooser}, {count(one.neurons, 'neuron')}", own.value, *ends)
            for one in result.tried
            for own in [one.outputs[place]]
            for ends in [(own.value,) * 2 if own.low is None else (own.low, own.high)]
        ]
        marks = [options.wanted] if options.wanted else []
        facets.append(Facet(f"{quote(output.name)}: {output.measure}", intervals, decimal, marks))
    plot = Plot(
        "agreement",
        "Agreement with the original",
        f"On {count(result.held_out_rows, 'held-out row')}. A share of decisions has its "
        f"{level(options.confidence)} interval.",
        partial(interval_chart, facets=facets, note=note),
    )
    reached = [
        f"{CHOOSERS[one.chooser]} reaches {number(one.agreement, '.4f')} with "
        f"{count(one.neurons, 'neuron')}"
        for one in result.candidates
    ]
    findings = [f"After the refit, {series(reached)}."]
    if result.chosen is not None:
        old, new = result.original, result.candidates[result.chosen]
        findings.append(
            f"A row takes {new.multiply_adds:,} multiply-adds, not {old.multiply_adds:,}."
        )
        if options.label:
            findings.append(
                f"Against the labels, the original scores {decimal(old.accuracy)} and the new "
                f"model {decimal(new.accuracy)}."
            )
    return _with_comparison(
        result,
        Contents(
            "A smaller model",
            findings,
            [],
            [Section("The candidates", [plot], filled(PRUNE_SHEETS, result))],
            "Neurons are chosen greedily, by how much of the next layer's sums they explain, and "
            f"by their share of the paths' scores, as {citations.CVT} proposes. Each matrix is "
            "refitted by least squares, and the whole is tuned towards the original's outputs.",
        ),
    )


def _with_comparison(result: MitigateResult | PruneResult, own: Contents) -> Contents:
    findings, sections = [result.verdict, *own.findings], [*own.sections]
    method = f"{own.method} Every figure is of a written file, on rows that it was not fitted on."
    if result.comparison:
        other = compare.contents(result.comparison)
        stored = f"is stored as {result.new_model_id}, and " if result.new_model_id else ""
        findings += [*other.findings, f"The new file {stored}has the SHA-256 {result.sha256}."]
        title = "The original (first) against the new model"
        sections += [replace(section, title=title) for section in other.sections]
        method = f"{method} {other.method}"
    found = result.chosen is not None
    title = own.title + (", against the original" if found else " was not found")
    cautions = [*[_CHOSEN_THERE] * found, *[_SEEN] * bool(result.options.label), *own.cautions]
    return Contents(title, findings, cautions, sections, method)


def _move(
    old: Estimate | None, new: Estimate | None, show: Callable[[float | None], str] = decimal
) -> str:
    return f"from {show(old.value if old else None)} to {show(new.value if new else None)}"
