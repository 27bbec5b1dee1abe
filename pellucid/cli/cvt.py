"""`pellucid cvt`."""

from pellucid.cli.display import Sheet
from pellucid.cli.jobs import job_command
from pellucid.methods.cvt import Cvt, CvtResult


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


def _copulas(result: CvtResult) -> Sheet | None:
    rows = [
        (
            *edge.names,
            edge.tau,
            edge.family,
            edge.rotation,
            " ".join(f"{p:.4g}" for p in edge.parameters),
        )
        for edge in result.copulas
    ]
    header = ["from", "to", "tau", "family", "rotation", "parameters"]
    return Sheet("Copulas on those paths", header, rows, shown=25) if rows else None


command = job_command(
    Cvt,
    "Find the features and paths that tell a model's outputs apart over a data set (CVT).",
    {"importance": _importance, "paths": _paths, "copulas": _copulas},
)
