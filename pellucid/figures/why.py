"""A report on rows leads with their Shapley values, which say why, and goes on to FCP."""

from dataclasses import replace

from pellucid.errors import DataError, LimitError
from pellucid.figures import fcp, shapley
from pellucid.figures.contents import MOST_ROWS, Contents
from pellucid.methods.cost import fcp_seconds
from pellucid.methods.fcp import FcpOptions, FcpResult, explain
from pellucid.methods.shapley import Explainer, ShapleyOptions, ShapleyResult

_MOST_SECONDS = 10


def contents(result: FcpResult) -> Contents:
    made_of, why = fcp.contents(result), _explain(result)
    if isinstance(why, str):
        return replace(made_of, cautions=[f"This report cannot say why. {why}", *made_of.cautions])
    return _both(shapley.contents(why), made_of)


def shapley_contents(result: ShapleyResult) -> Contents:
    reasons, rows, asked = shapley.contents(result), result.rows.part(0, MOST_ROWS), result.options
    outputs = result.head.classes or range(len(result.head.neurons))
    is_output = str(asked.target) in map(str, outputs)
    options = FcpOptions(
        head=asked.head, threshold=asked.threshold, target=asked.target if is_output else None
    )
    if len(rows) * fcp_seconds(result.network) > _MOST_SECONDS:
        return reasons
    return _both(reasons, fcp.contents(explain(result.network, rows, options)))


def _both(reasons: Contents, made_of: Contents) -> Contents:
    pairs = zip(reasons.sections, made_of.sections, strict=True)
    return Contents(
        f"{reasons.title}, and what the neurons are made of",
        [*reasons.findings, *made_of.findings],
        list(dict.fromkeys([*reasons.cautions, *made_of.cautions])),
        [section for pair in pairs for section in pair],
        f"{reasons.method} {made_of.method}",
    )


def _explain(result: FcpResult) -> ShapleyResult | str:
    """The Shapley values of the rows that a report shows, or why there are none."""
    if (reference := result.network.reference) is None:
        return "That takes Shapley values, which need 'reference' rows to compare with."
    rows, asked = result.rows.part(0, MOST_ROWS), result.options
    options = ShapleyOptions(head=asked.head, threshold=asked.threshold, target=asked.target)
    try:
        explainer = Explainer(result.network, reference, options)
        if len(rows) * explainer.seconds > _MOST_SECONDS:
            return "The Shapley values of these rows would take too long here: ask for them apart."
        return explainer.explain(rows)
    except (DataError, LimitError) as error:
        return str(error)
