"""The figures and findings of a batch."""

import numpy as np

from pellucid.figures import citations, shapley
from pellucid.figures.contents import Contents, Plot, Section
from pellucid.figures.drawing.bars import BarColumn, bar_chart
from pellucid.figures.wording import number, percent, quote, series
from pellucid.methods.batch import BatchResult
from pellucid.phrases import count
from pellucid.sheets import filled
from pellucid.sheets.batch import SHEETS

_FCP = (
    "Forward Composition Propagation (FCP) gives each row's output neuron a composition: signed "
    f"shares of the columns, whose absolute values sum to 1. It is the method of {citations.FCP}."
)
_NOT_REASONS = (
    "A composition is what a neuron is made of, and not the reason for a decision: the method "
    "“shapley” gives that."
)


def contents(result: BatchResult) -> Contents:
    why = result.options.method == "shapley"
    noun, amount = ("reason", "contribution") if why else ("feature", "composition")
    plots = [
        Plot(
            "columns",
            f"Each column's mean {amount}",
            "Over the explained rows, without its sign.",
            lambda heading: bar_chart(
                heading,
                result.raw_columns,
                [BarColumn("", result.mean_absolute)],
                show=number,
                nouns="columns",
            ),
        )
    ]
    if result.cited:
        names = [each.name for each in result.cited]
        first, listed = np.array([(c.first, c.listed) for c in result.cited]).T / result.explained
        panels = [BarColumn("First", first), BarColumn("Listed", listed)]
        plots.append(
            Plot(
                "cited",
                f"The leading {noun}s",
                f"The share of the explained rows that have each {noun} first, or list it at all.",
                lambda heading: bar_chart(
                    heading, names, panels, rank=first, show=percent, nouns=f"{noun}s"
                ),
            )
        )
    return Contents(
        "Why these predictions" if why else "What the output neurons are made of",
        _findings(result, noun),
        [shapley.CAUTION if why else _NOT_REASONS],
        [Section("The batch", plots, filled(SHEETS, result))],
        shapley.METHOD if why else _FCP,
    )


def _findings(result: BatchResult, noun: str) -> list[str]:
    against = (
        f", against {count(result.reference_rows, 'reference row')}"
        if result.reference_rows
        else ""
    )
    findings = [f"Explained: {result.explained:,} of {count(result.rows, 'row')}{against}."]
    if result.errors:
        findings.append(
            f"Not explained: {result.failed:,}. The first says: {result.errors[0].error}"
        )
    if leaders := [each for each in result.cited[:3] if each.first]:
        parts = [f"{quote(c.name)} ({percent(c.first / result.explained)})" for c in leaders]
        findings.append(f"Most often a row's first {noun}: {series(parts)}.")
    return findings
