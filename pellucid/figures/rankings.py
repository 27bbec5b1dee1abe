"""Features in order of importance, in words."""

from collections.abc import Callable, Sequence

from pellucid.arrays import Floats
from pellucid.figures.drawing.bars import largest
from pellucid.figures.wording import percent, quote, series
from pellucid.methods.audit.yardstick import ShapleyCheck


def leaders(names: Sequence[str], scores: Floats, show: Callable[[float], str]) -> str:
    """The first three with their scores; empty if all score 0."""
    return series(
        [f"{quote(names[i])} ({show(scores[i])})" for i in largest(scores, 3) if scores[i]]
    )


def disagreements(check: ShapleyCheck | None) -> list[str]:
    """Findings on where FCP's ranking would mislead."""
    if check is None or check.same_top_feature is None:
        return []
    findings = []
    for verb, sign in (("overstates", 1), ("understates", -1)):
        if named := [
            f"{quote(one.name)} ({percent(one.fcp)} against {percent(one.shapley)})"
            for one in check.disagreements
            if sign * (one.fcp - one.shapley) > 0
        ]:
            findings.append(
                f"By share of importance beside the Shapley values, FCP {verb} {series(named, 3)}."
            )
    return findings or ["FCP and the Shapley values give no major feature twice the other's share."]
