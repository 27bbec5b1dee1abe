"""The figures and findings of the faithfulness audit."""

from functools import partial

import numpy as np

from pellucid.figures import citations
from pellucid.figures.contents import Contents, Plot, Section
from pellucid.figures.drawing import style
from pellucid.figures.drawing.canvas import WIDTH, Box, Canvas, Heading
from pellucid.figures.drawing.style import MUTED, SMALL
from pellucid.figures.rankings import disagreements
from pellucid.figures.wording import decimal, number, quote, series
from pellucid.methods.faithfulness.result import FaithfulnessResult, Ranking
from pellucid.phrases import count
from pellucid.sheets import filled
from pellucid.sheets.faithfulness import SHEETS

_LOOKS = {
    "fcp": ("FCP", style.BLUE, "o"),
    "cvt": ("CVT", style.ORANGE, "s"),
    "lrp": ("LRP", style.GREEN, "^"),
    "shapley": ("Shapley", style.PINK, "D"),
    "shap": ("SHAP", style.PINK, "D"),
    "random_forest": ("Random forest", style.SKY, "v"),
    "random": ("Random order", MUTED, ""),
}
"""Each method's name, colour and marker."""


def contents(result: FaithfulnessResult) -> Contents:
    metric = "Cohen's kappa" if result.metric == "kappa" else "R²"
    against = "the labels" if result.against == "labels" else "the model's own predictions"
    curves = Plot(
        "curves",
        "How fast the model fails as its features are taken away",
        f"{metric} against {against}, as features are replaced by their mean in each method's "
        "order. The sooner a curve falls, the more faithful that order is.",
        partial(_draw_curves, result, metric),
    )
    return Contents(
        "Whether the feature rankings can be trusted",
        _findings(result),
        [
            *result.notes,
            "A feature's mean may be a value that no real row has, and a correlated feature can "
            "stand in for one that is taken away.",
        ],
        [Section("Feature flipping", [curves], filled(SHEETS, result))],
        "Features are replaced by their mean, the most important first, and the model is scored "
        f"again on {count(result.scored_rows, 'row')} after each step. A smaller area under the "
        f"curve means a more faithful ranking. The test is that of {citations.FCP}.",
    )


def _name(method: str) -> str:
    return _LOOKS[method][0]


def _by_area(result: FaithfulnessResult) -> list[Ranking]:
    return sorted((r for r in result.rankings if r.area is not None), key=lambda r: r.area or 0)


def _findings(result: FaithfulnessResult) -> list[str]:
    scored = _by_area(result)
    if not scored:
        return ["No ranking could be tested, because the scored rows all have the same outcome."]
    areas = [f"{_name(ranking.method)} ({decimal(ranking.area)})" for ranking in scored]
    findings = [f"By the area under the curve, the most faithful first: {series(areas)}."]
    repeats = result.options.repeats
    if beaten := [
        f"{_name(ranking.method)} beats {round(ranking.beats_random * repeats)}"
        for ranking in scored
        if ranking.beats_random is not None
    ]:
        findings.append(f"Of {count(repeats, 'random order')}, {series(beaten)}.")
    if leads := [
        f"{_name(ranking.method)} keeps {number(ranking.shapley_lead, '.0%')}"
        for ranking in scored
        if ranking.shapley_lead is not None and ranking.method not in ("shapley", "shap")
    ]:
        findings.append(f"Of the Shapley ranking's lead over chance, {series(leads)}.")
    findings += disagreements(result.shapley)
    if best := next((ranking for ranking in scored if ranking.order), None):
        first = [quote(name) for name in (best.order or [])[:3]]
        findings.append(f"{_name(best.method)} puts {series(first)} first.")
    return findings


def _draw_curves(result: FaithfulnessResult, metric: str, heading: Heading) -> Canvas:
    """After Figure 7 of the FCP paper."""
    scored, removed = _by_area(result), result.removed
    if not scored:
        return Canvas(heading, 0, "There is no curve: the scored rows all have the same outcome.")
    banded = any(ranking.low is not None for ranking in scored)
    note = "The grey band spans the random orders, and the dashed line is their mean."
    canvas, key = Canvas(heading, 300, note if banded else ""), WIDTH - 160
    axes = canvas.axes(Box(40, 18, key - 60, 250), "Features taken away", whole_x=True)
    canvas.text(0, 5, metric, size=SMALL, bold=True)
    canvas.text(WIDTH, 22, "Area", "right", size=SMALL, bold=True)
    for place, ranking in enumerate(scored):
        name, colour, marker = _LOOKS[ranking.method]
        pen = 3 - 0.4 * place  # each thinner than the last, so that equal curves all show
        look = {"color": colour, "marker": marker, "markersize": 2.4 * pen, "linewidth": pen}
        look["linestyle"] = "solid" if marker else "dashed"
        if ranking.low is not None and ranking.high is not None:
            axes.fill_between(removed, ranking.low, ranking.high, color=style.RULE, alpha=0.6, lw=0)
        every = max(1, len(removed) // 12)
        marks = (place % every, every)
        axes.plot(removed, np.asarray(ranking.curve), markevery=marks, **look)  # type: ignore[arg-type]
        y = 40.0 + 19 * place
        canvas.sample((key, y), **look)
        canvas.text(key + 28, y, name)
        canvas.text(WIDTH, y, decimal(ranking.area), "right", size=SMALL, room=40)
    return canvas
