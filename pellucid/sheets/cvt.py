"""The tables of CVT."""

from pellucid.methods.cvt.result import CvtResult
from pellucid.sheets import Sheet, Sheets


def _importance(result: CvtResult) -> Sheet:
    shares = zip(result.groups, result.group_importance.tolist(), strict=True)
    ranked = sorted(shares, key=lambda pair: -pair[1])
    return Sheet(
        f"Feature importance over {result.rows:,} rows", ["feature", "importance"], ranked, shown=25
    )


def _paths(result: CvtResult) -> Sheet:
    return Sheet(
        f"Best paths, of {result.path_count:,.0f}",
        ["path", "score", *(f"CCC {output}" for output in result.outputs)],
        [[" > ".join(path.names), path.variance, *path.ccc] for path in result.paths],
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


SHEETS: Sheets[CvtResult] = {"importance": _importance, "paths": _paths, "copulas": _copulas}
