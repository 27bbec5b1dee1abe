"""The tables of CVT."""

from pellucid.methods.cvt.result import CvtPath, CvtResult
from pellucid.sheets import Sheet, Sheets

EMPTY_NEURON = "never fires, or no feature reaches it"
_LONGEST_ROUTE = 100


def _route(path: CvtPath) -> str:
    """A long one is cut in the middle."""
    names = list(path.names)
    if len(names) > 4 and len(" > ".join(names)) > _LONGEST_ROUTE:
        names[2:-1] = [f"({len(names) - 3} more)"]
    return " > ".join(names)


def _importance(result: CvtResult) -> Sheet:
    shares = zip(result.groups, result.group_importance.tolist(), strict=True)
    ranked = sorted(shares, key=lambda pair: -pair[1])
    return Sheet(
        f"Feature importance over {result.rows:,} rows", ["feature", "importance"], ranked, shown=25
    )


def _paths(result: CvtResult) -> Sheet:
    return Sheet(
        f"Best paths, of {result.path_count:{',.0f' if result.path_count < 1e15 else '.3g'}}",
        ["path", "score", *(f"CCC for {output}" for output in result.outputs)],
        [[_route(path), path.variance, *path.ccc] for path in result.paths],
        note="A CCC is the product of the dependences along a path, and on to that output.",
    )


def _effects(result: CvtResult) -> Sheet:
    lines = [
        (
            _route(path),
            held.changed_decisions,
            held.mean_change,
            alone.changed_decisions,
            alone.mean_change,
        )
        for path in result.paths
        if (held := path.held) and (alone := path.feature_held)
    ]
    header = [
        "path",
        "decisions changed",
        "mean change",
        "decisions, feature alone",
        "mean change, feature alone",
    ]
    return Sheet(
        f"With a path's neurons held at their means, in {result.held_rows:,} rows", header, lines
    )


def _neurons(result: CvtResult) -> Sheet:
    lines = [(neuron.name, neuron.label or EMPTY_NEURON) for neuron in result.neurons]
    return Sheet(
        "What the neurons on those paths are made of (FCP)",
        ["neuron", "largest parts"],
        lines,
        shown=25,
    )


def _copulas(result: CvtResult) -> Sheet:
    rows = [
        (
            *edge.names,
            edge.tau,
            edge.family,
            edge.rotation,
            " ".join(f"{p:.4g}" for p in edge.parameters),
            *(edge.tail_dependence[i][i] if edge.tail_dependence else None for i in (0, 1)),
        )
        for edge in result.copulas
    ]
    header = ["from", "to", "tau", "family", "rotation", "parameters", "lower tail", "upper tail"]
    return Sheet("Copulas on those paths", header, rows, shown=25)


SHEETS: Sheets[CvtResult] = {
    "importance": _importance,
    "paths": _paths,
    "effects": _effects,
    "neurons": _neurons,
    "copulas": _copulas,
}
