"""The findings and tables of the fairness audit."""

from collections.abc import Iterator

from pellucid import phrases
from pellucid.figures import citations
from pellucid.figures.contents import Contents, Section
from pellucid.figures.fairness_plots import column_plots, wanted
from pellucid.figures.wording import number, percent, quote, series
from pellucid.methods.fairness.result import (
    FOUR_FIFTHS,
    Estimate,
    FairnessResult,
    Gap,
    ProtectedColumn,
)
from pellucid.phrases import count
from pellucid.sheets import filled
from pellucid.sheets.fairness import SHEETS, notes_on

_VERDICTS = {
    "below": "below the four-fifths mark of 0.8",
    "not below": "not below the four-fifths mark of 0.8",
    "open": "which leaves open whether it is below the four-fifths mark of 0.8",
}


def contents(result: FairnessResult) -> Contents:
    level, weight = phrases.level(result.options.confidence), result.options.weight
    weighted = "" if weight is None else f", with rows weighted by {quote(weight)}"
    cautions = []
    if result.defaulted:
        cautions.append(
            f"No favourable class was given, so {quote(result.favourable)} is taken to be it. "
            "If it is the outcome that people do not want, every comparison reads the other way."
        )
    if weight is not None:
        cautions.append(
            f"Rates, means and their gaps are weighted by {quote(weight)}. Counts of rows, the "
            "figures of decisions, the compositions and the proxies are not."
        )
    for column in result.protected:
        cautions += [f"{quote(column.name)}: {note}" for note in notes_on(column)]
    cautions.append(
        "A gap between groups does not by itself show unlawful discrimination, and a small gap "
        "does not rule it out."
    )
    return Contents(
        "How the model treats protected groups",
        [line for column in result.protected for line in _findings(result, column, level)],
        cautions,
        [
            Section(
                f"Protected column {quote(column.name)}",
                column_plots(result, column, place, level),
                filled(SHEETS, result) if place == 1 else (),
            )
            for place, column in enumerate(result.protected, start=1)
        ],
        f"The groups' outcomes are compared with {level} {result.intervals} intervals{weighted}. "
        "Forward Composition Propagation (FCP) then "
        f"shows the protected feature's own part in each neuron, as in {citations.FCP}.",
    )


def _interval(estimate: Estimate, level: str, spec: str) -> str:
    ends = [
        "unbounded" if end is None else number(end, spec) for end in (estimate.low, estimate.high)
    ]
    return f"{level} interval {ends[0]} to {ends[1]}"


def _findings(result: FairnessResult, column: ProtectedColumn, level: str) -> list[str]:
    name, findings = quote(column.name), []
    if result.classes is not None and not column.selects_some:
        who = "no row" if column.widest.impact_ratio is None else "every row"
        findings.append(
            f"By {name} there is no verdict, because {who} is given {wanted(result)}: these "
            "decisions cannot show whether the model favours a group."
        )
    elif (ratio := column.widest.impact_ratio) is not None:
        findings.append(f"By {name}, {_impact(result, column, ratio, level)}")
    elif (gap := column.widest.mean_difference) is not None:
        findings.append(
            f"By {name}, the mean prediction of {quote(gap.group)} minus that of "
            f"{quote(gap.reference)} is {number(gap.value)} ({_interval(gap, level, '.3g')})."
        )
    findings += _error_gaps(result, column, level)
    findings += _beyond_decisions(result, column, level)
    if flips := column.flips:
        if flips.share is not None:
            weighted = "" if result.options.weight is None else " by weight"
            findings.append(
                f"Changing only {name} changes the decision in {count(flips.rows or 0, 'row')} "
                f"({percent(flips.share.value)}{weighted})."
            )
        elif flips.mean_change is not None:
            change = number(flips.mean_change.value)
            findings.append(
                f"Changing only {name} moves a prediction by {change} on average, "
                "at the value that moves it most."
            )
    if column.proxies and (proxy := column.proxies[0]).dependence:
        lead = (
            "Of the other inputs"
            if column.in_model
            else f"The model does not take {name}. Of its inputs"
        )
        findings.append(
            f"{lead}, {quote(proxy.name)} depends on {name} most "
            f"({number(proxy.dependence, '.2f')} on a scale from 0 to 1)."
        )
    return findings


def _impact(result: FairnessResult, column: ProtectedColumn, ratio: Gap, level: str) -> str:
    rates = {g.label: g.selection_rate.value for g in column.groups if g.selection_rate}
    among = (
        f", for the widest gap among {len(rates)} groups"
        if column.clearest and len(rates) > 2
        else ""
    )
    spec = _apart_from_mark(ratio)
    text = (
        f"{percent(rates[ratio.group])} of {quote(ratio.group)} and "
        f"{percent(rates[ratio.reference])} of {quote(ratio.reference)} are given "
        f"{wanted(result)}: an impact ratio of {number(ratio.value, spec)} "
        f"({_interval(ratio, level, spec)}{among}), {_VERDICTS[column.verdict or 'open']}."
    )
    if (clear := column.clearest) and clear.high is not None and clear.high < 1:
        text += f" Beyond chance, {quote(clear.group)} fares worse than {quote(clear.reference)}"
        same = (clear.group, clear.reference) == (ratio.group, ratio.reference)
        text += "." if same else f", with a ratio of {number(clear.value, '.3f')}."
    ratios = [g.gaps.impact_ratio for g in column.groups if g.gaps]
    below = [quote(r.group) for r in ratios if r and r.high is not None and r.high < FOUR_FIFTHS]
    if below and len(rates) > 2:
        text += (
            f" Each taken alone against {quote(column.reference)}, {series(below, 5)} "
            f"{'are' if below[1:] else 'is'} below the mark."
        )
    return text


def _apart_from_mark(ratio: Gap) -> str:
    """A format in which a ratio or an end that is under four-fifths is not rounded up to it."""
    under = [v for v in (ratio.value, ratio.low, ratio.high) if v is not None and v < FOUR_FIFTHS]
    digits = next((k for k in range(3, 9) if round(max(under, default=0), k) < FOUR_FIFTHS), 9)
    return f".{digits}f"


def _error_gaps(result: FairnessResult, column: ProtectedColumn, level: str) -> Iterator[str]:
    """Those that lie beyond chance."""
    widest = column.widest
    for gap, among, measure in (
        (widest.equal_opportunity_difference, "is", "true positive rate"),
        (widest.false_positive_difference, "is not", "false positive rate"),
    ):
        if gap and gap.high is not None and gap.high < 0:
            yield (
                f"Among the rows whose label {among} {wanted(result)}, {quote(gap.group)} is given "
                f"it less often than {quote(gap.reference)}: a gap of {number(gap.value, '.3f')} "
                f"in the {measure} ({_interval(gap, level, '.3f')})."
            )
    if (gap := widest.error_difference) and gap.high is not None and gap.high < 0:
        yield (
            f"The mean error of {quote(gap.group)} minus that of {quote(gap.reference)} is "
            f"{number(gap.value)} ({_interval(gap, level, '.3g')})."
        )


def _beyond_decisions(result: FairnessResult, column: ProtectedColumn, level: str) -> Iterator[str]:
    gaps = [(group.label, group.score_gap) for group in column.groups if group.score_gap]
    for label, gap in sorted(gaps, key=lambda pair: -abs(pair[1].difference))[:1]:
        clear = [
            one
            for one in gap.columns
            if one.contribution * gap.difference > 0 and abs(one.contribution) > 2 * one.error
        ]
        if named := [
            f"{quote(one.name)} ({number(one.contribution, '+.3g')})" for one in clear[:3]
        ]:
            score = gap.score if result.classes is None else f"{gap.score} of {wanted(result)}"
            yield (
                f"The mean {score} in {quote(label)} minus that in {quote(column.reference)} "
                f"is {number(gap.difference, '+.3g')}. By Shapley values, {series(named)} "
                f"{'carry' if named[1:] else 'carries'} that gap most."
            )
    if sweep := column.sweep:
        # Where hardly anyone is selected, a ratio rests on a handful of rows.
        points = zip(sweep.impact_ratio, sweep.thresholds, sweep.selection_rate, strict=True)
        if ratios := [(r, t) for r, t, rate in points if r is not None and 0.1 <= (rate or 0) < 1]:
            ratio, threshold = min(ratios)
            yield (
                f"Among the thresholds that select at least 10% of the rows, the impact ratio by "
                f"{quote(column.name)} is lowest at {number(threshold, '.4g')}: {ratio:.3f}."
            )
    errors = [(e, g.label) for g in column.groups if (e := g.calibration_error)]
    if off := [(e, label) for e, label in errors if e.low and e.high and e.low * e.high > 0]:
        error, label = max(off, key=lambda pair: abs(pair[0].value))
        yield (
            f"For {quote(label)}, the model's probability of a favourable outcome minus its true "
            f"share is {number(error.value, '+.3f')} ({_interval(error, level, '+.3f')})."
        )
