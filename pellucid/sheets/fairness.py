"""The tables of the fairness audit."""

from collections.abc import Callable, Iterator, Sequence

from pellucid.methods.fairness.result import Estimate, FairnessResult, ProtectedColumn
from pellucid.phrases import count, level, listing, show
from pellucid.sheets import Cell, Sheet, Sheets

_Lines = Iterator[Sequence[Cell]]
_SHOWN_PROXIES = 5
_SWEPT = (
    "selection_rate",
    "accuracy",
    "impact_ratio",
    "parity_difference",
    "equal_opportunity_difference",
    "false_positive_difference",
)


def _sheet(
    title: str, header: Sequence[str], lines: Callable[[ProtectedColumn], _Lines], shown: int = 100
) -> Callable[[FairnessResult], Sheet]:
    """A table with some lines for each protected column."""

    def make(result: FairnessResult) -> Sheet:
        rows = [(own.name, *line) for own in result.protected for line in lines(own)]
        wanted = result.favourable if isinstance(result.favourable, list) else [result.favourable]
        favourable = f"; favourable: {', '.join(map(str, wanted))}" if result.classes else ""
        if result.defaulted:
            favourable += ", by default"
        heading = title.format(level=level(result.options.confidence), favourable=favourable)
        return Sheet(heading, ["column", *header], rows, shown)

    return make


def with_ends(estimate: Estimate | None) -> tuple[Cell, ...]:
    return (estimate.value, estimate.low, estimate.high) if estimate else (None,) * 3


def _gaps(column: ProtectedColumn) -> _Lines:
    for group in column.groups:
        for name, gap in group.gaps or ():
            if gap:
                yield name.replace("_", " "), gap.group, gap.reference, *with_ends(gap)


def _verdict(column: ProtectedColumn) -> _Lines:
    if not column.selects_some:
        yield None, None, None, None, None, "none: all rows have the same outcome"
    elif ratio := column.widest.impact_ratio:
        yield ratio.group, ratio.reference, *with_ends(ratio), column.verdict


def _carriers(column: ProtectedColumn) -> _Lines:
    found = [(g.label, one) for g in column.groups if g.score_gap for one in g.score_gap.columns]
    for label, one in sorted(found, key=lambda pair: -abs(pair[1].contribution)):
        yield label, one.name, one.contribution, one.error


def _swaps(column: ProtectedColumn) -> _Lines:
    for group in column.groups:
        if group.swap and group.swap.gained is not None:
            yield group.label, group.rows, group.swap.gained, group.swap.lost


def _sweep(column: ProtectedColumn) -> _Lines:
    if sweep := column.sweep:
        measures = (getattr(sweep, name) or [None] * len(sweep.thresholds) for name in _SWEPT)
        yield from zip(sweep.thresholds, *measures, strict=True)


def _calibration(column: ProtectedColumn) -> _Lines:
    for group in column.groups:
        for own in group.calibration or ():
            yield group.label, own.rows, own.predicted, *with_ends(own.observed)


def _groups(column: ProtectedColumn) -> _Lines:
    for group in column.groups:
        for name, value in group:
            if isinstance(value, Estimate):
                yield group.label, group.rows, name.replace("_", " "), *with_ends(value)


def _flips(column: ProtectedColumn) -> _Lines:
    if (flips := column.flips) and (estimate := flips.share or flips.mean_change):
        yield "share that flips" if flips.share else "mean change", *with_ends(estimate)


def _compositions(column: ProtectedColumn) -> _Lines:
    for group in column.groups:
        if group.mean_composition is not None:
            yield f"mean composition in {group.label}", group.rows, group.mean_composition
    for own in column.correlations or ():
        where = "" if own.label is None else f", predicted {own.label}"
        yield f"r of value and composition{where}", own.rows, own.r
    if agreement := column.agreement:
        yield "kappa of composition and network", agreement.decided, agreement.kappa


def _neurons(column: ProtectedColumn) -> _Lines:
    for layer in column.layers:
        yield layer.name, *(" ".join(map(str, own)) for own in (layer.carriers, layer.proxies))


def _proxies(column: ProtectedColumn) -> _Lines:
    for proxy in column.proxies[:_SHOWN_PROXIES]:
        yield proxy.name, proxy.dependence, proxy.measure


def notes_on(column: ProtectedColumn) -> Iterator[str]:
    """What to bear in mind about a protected column."""
    if "cuts" in column.defaulted:
        cuts = listing(column.cuts) if column.cuts else "the median"
        yield f"No 'cuts' were given, so the audit cut it at {cuts}."
    if "reference" in column.defaulted:
        yield f"No 'reference' was given, so it is the largest group, {show(column.reference)}."
    if column.missing_rows:
        yield f"It has no value in {count(column.missing_rows, 'row')}, which no measure counts."
    yield from column.notes


_INTERVAL = ["value", "low", "high"]

SHEETS: Sheets[FairnessResult] = {
    "gaps": _sheet(
        "Group minus reference, or divided by it ({level} intervals{favourable})",
        ["measure", "group", "reference", *_INTERVAL],
        _gaps,
    ),
    "verdict": _sheet(
        "The widest impact ratio, against four-fifths",
        ["group", "reference", *_INTERVAL, "verdict"],
        _verdict,
    ),
    "groups": _sheet("Groups", ["group", "rows", "measure", *_INTERVAL], _groups),
    "carriers": _sheet(
        "Which inputs carry the gap in mean score to the reference group",
        ["group", "input", "contribution", "error"],
        _carriers,
        10,
    ),
    "flips": _sheet("When only the protected value changes", ["measure", *_INTERVAL], _flips),
    "swaps": _sheet(
        "With the reference group's value",
        ["group", "rows", "gain the favourable class", "lose it"],
        _swaps,
    ),
    "sweep": _sheet(
        "At other thresholds",
        ["threshold", *(name.replace("_", " ") for name in _SWEPT)],
        _sweep,
        10,
    ),
    "calibration": _sheet(
        "Calibration", ["group", "rows", "predicted", "observed", "low", "high"], _calibration, 10
    ),
    "compositions": _sheet("Compositions", ["measure", "rows", "value"], _compositions),
    "neurons": _sheet("Neurons", ["layer", "carry it most", "depend on it most"], _neurons),
    "proxies": _sheet("Likeliest proxies", ["input", "dependence", "measure"], _proxies),
    "notes": _sheet("Notes", ["note"], lambda column: zip(notes_on(column), strict=True)),
}
