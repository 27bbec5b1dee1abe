"""The tables of the fairness audit."""

from collections.abc import Callable, Iterator, Sequence

from pellucid.methods.fairness.result import Estimate, FairnessResult, ProtectedColumn
from pellucid.sheets import Cell, Sheet, Sheets

_Lines = Iterator[Sequence[Cell]]
_SHOWN_PROXIES = 5


def _sheet(
    title: str, header: Sequence[str], lines: Callable[[ProtectedColumn], _Lines]
) -> Callable[[FairnessResult], Sheet]:
    """A table with some lines for each protected column."""

    def make(result: FairnessResult) -> Sheet:
        rows = [(own.name, *line) for own in result.protected for line in lines(own)]
        favourable = "" if result.favourable is None else f"; favourable: {result.favourable}"
        if result.defaulted:
            favourable += ", by default"
        heading = title.format(level=result.options.confidence, favourable=favourable)
        return Sheet(heading, ["column", *header], rows, shown=100)

    return make


def _numbers(estimate: Estimate) -> tuple[Cell, ...]:
    return estimate.value, estimate.low, estimate.high


def _gaps(column: ProtectedColumn) -> _Lines:
    for group in column.groups:
        for name, gap in group.gaps or ():
            if gap:
                yield name.replace("_", " "), gap.group, gap.reference, *_numbers(gap)


def _groups(column: ProtectedColumn) -> _Lines:
    for group in column.groups:
        for name, value in group:
            if isinstance(value, Estimate):
                yield group.label, group.rows, name.replace("_", " "), *_numbers(value)


def _flips(column: ProtectedColumn) -> _Lines:
    if (flips := column.flips) and (estimate := flips.share or flips.mean_change):
        yield "share that flips" if flips.share else "mean change", *_numbers(estimate)


def _compositions(column: ProtectedColumn) -> _Lines:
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


def _notes(column: ProtectedColumn) -> _Lines:
    if "cuts" in column.defaulted:
        yield ["It was cut at its median. Choose with --cuts."]
    if "reference" in column.defaulted:
        yield [f"The reference is the largest group, {column.reference}. Choose with --reference."]
    if column.missing_rows:
        yield [f"Rows left out for a missing value: {column.missing_rows:,}."]
    yield from ([note] for note in column.notes)


_INTERVAL = ["value", "low", "high"]

SHEETS: Sheets[FairnessResult] = {
    "gaps": _sheet(
        "Group minus reference, or divided by it ({level:.0%} intervals{favourable})",
        ["measure", "group", "reference", *_INTERVAL],
        _gaps,
    ),
    "groups": _sheet("Groups", ["group", "rows", "measure", *_INTERVAL], _groups),
    "flips": _sheet("When only the protected value changes", ["measure", *_INTERVAL], _flips),
    "compositions": _sheet("Compositions", ["measure", "rows", "value"], _compositions),
    "neurons": _sheet("Neurons", ["layer", "carry it most", "depend on it most"], _neurons),
    "proxies": _sheet("Likeliest proxies", ["input", "dependence", "measure"], _proxies),
    "notes": _sheet("Notes", ["note"], _notes),
}
