"""`pellucid faithfulness`."""

from pellucid.cli.display import Sheet, listed
from pellucid.cli.jobs import job_command
from pellucid.methods.faithfulness import Faithfulness, FaithfulnessResult


def _areas(result: FaithfulnessResult) -> Sheet:
    return Sheet(
        f"Area under the flipping curve (lower is better): {result.metric} against "
        f"{result.against}, on {result.scored_rows:,} rows",
        ["ranking", "area", "beats random", "first features"],
        [
            (one.method, one.area, one.beats_random, listed((one.order or [])[:3]))
            for one in result.rankings
        ],
    )


def _curves(result: FaithfulnessResult) -> Sheet | None:
    curves = {one.method: one.curve.tolist() for one in result.rankings if one.curve is not None}
    lines = list(zip(result.removed, *curves.values(), strict=True))
    return Sheet("Flipping curves", ["removed", *curves], lines, shown=12) if curves else None


def _agreement(result: FaithfulnessResult) -> Sheet | None:
    lines = [(pair.first, pair.second, pair.spearman, pair.kendall) for pair in result.agreement]
    header = ["first", "second", "Spearman", "Kendall"]
    return Sheet("Agreement between rankings", header, lines) if lines else None


def _notes(result: FaithfulnessResult) -> Sheet | None:
    return Sheet("Notes", ["note"], [[note] for note in result.notes]) if result.notes else None


command = job_command(
    Faithfulness,
    "Test feature rankings by replacing the features with their mean, in ranked order.",
    {"areas": _areas, "curves": _curves, "agreement": _agreement, "notes": _notes},
)
