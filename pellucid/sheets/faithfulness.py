"""The tables of the faithfulness audit."""

from pellucid.methods.faithfulness.result import FaithfulnessResult
from pellucid.sheets import Sheet, Sheets
from pellucid.sheets.importance import disagreements


def _areas(result: FaithfulnessResult) -> Sheet:
    return Sheet(
        f"Area under the flipping curve (lower is better): {result.metric} against "
        f"{result.against}, on {result.scored_rows:,} rows",
        [
            "ranking",
            "area",
            "beats random",
            "share of Shapley's lead",
            "rho with Shapley",
            "first features",
        ],
        [
            (
                one.method,
                one.area,
                one.beats_random,
                one.shapley_lead,
                one.shapley_spearman,
                ", ".join((one.order or [])[:3]),
            )
            for one in result.rankings
        ],
    )


def _curves(result: FaithfulnessResult) -> Sheet:
    curves = {one.method: one.curve.tolist() for one in result.rankings if one.curve is not None}
    lines = list(zip(result.removed, *curves.values(), strict=True)) if curves else []
    return Sheet("Flipping curves", ["removed", *curves], lines, shown=12)


def _agreement(result: FaithfulnessResult) -> Sheet:
    lines = [(pair.first, pair.second, pair.spearman, pair.kendall) for pair in result.agreement]
    header = ["first", "second", "Spearman", "Kendall"]
    return Sheet("Agreement between rankings", header, lines)


def _notes(result: FaithfulnessResult) -> Sheet:
    return Sheet("Notes", ["note"], [[note] for note in result.notes])


SHEETS: Sheets[FaithfulnessResult] = {
    "areas": _areas,
    "curves": _curves,
    "agreement": _agreement,
    "disagreements": disagreements,
    "notes": _notes,
}
