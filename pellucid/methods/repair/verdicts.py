"""Which candidate becomes the new model, and a sentence that says so."""

from collections.abc import Sequence

from pellucid.methods.repair.options import MitigateOptions, PruneOptions
from pellucid.methods.repair.result import Pruned, Size, Tuned
from pellucid.phrases import show

CHOOSERS = {"greedy": "the greedy choice", "cvt": "CVT's choice"}


def choose_tuned(
    original: Tuned, candidates: Sequence[Tuned], options: MitigateOptions
) -> tuple[int | None, str]:
    """The most accurate of those that are clearly fair enough."""
    wanted = f"clearly above an impact ratio of {options.min_ratio:g}"
    if clear := [index for index, one in enumerate(candidates) if one.clear]:
        chosen = max(clear, key=lambda index: candidates[index].accuracy.value)
        best = candidates[chosen]
        needless = f" The original is {wanted} too." * original.clear
        return chosen, (
            f"The new model is that of strength {best.strength:g}, the most accurate that is "
            f"{wanted}: {_ratio(best)}.{needless}"
        )
    refusal = f"No candidate is {wanted}, so there is no new model."
    if not (deciding := [one for one in candidates if 0 < one.selection_rate < 1]):
        return None, f"{refusal} Each treats all the held-out rows alike: check the 'threshold'."
    nearest = max(deciding, key=lambda one: _ends(one)[1])
    advice = (
        "More rows would narrow the interval."
        if _ends(nearest)[0] >= options.min_ratio
        else "Try larger 'strengths', or more 'steps'."
    )
    return None, f"{refusal} Strength {nearest.strength:g} is nearest: {_ratio(nearest)}. {advice}"


def choose_pruned(
    original: Size, candidates: Sequence[Pruned], options: PruneOptions
) -> tuple[int | None, str]:
    """The closest to the original or, for a wanted agreement, the smallest that holds it."""
    wanted = options.wanted
    able = [k for k, one in enumerate(candidates) if wanted is None or one.agreement >= wanted]
    if not able:
        return None, (
            f"No smaller network holds an agreement of {wanted:g}, so there is no new model. The "
            f"closest reaches {max(one.agreement for one in candidates):.4f}."
        )
    chosen = min(
        able, key=lambda k: (candidates[k].neurons if wanted else 0, -candidates[k].agreement)
    )
    best = candidates[chosen]
    return chosen, (
        f"The new model keeps {best.neurons:,} of {original.neurons:,} hidden neurons, by "
        f"{CHOOSERS[best.chooser]}. On held-out rows, its agreement with the original is "
        f"{best.agreement:.4f}."
    )


def _ends(candidate: Tuned) -> tuple[float, float]:
    ratio = candidate.weakest.impact_ratio
    return (ratio.value, ratio.low or 0) if ratio else (0, 0)


def _ratio(candidate: Tuned) -> str:
    value, low = _ends(candidate)
    return f"for {show(candidate.weakest.name)} it has {value:.3f}, and at least {low:.3f}"
