"""What a batch's blocks add up to."""

from itertools import islice

import numpy as np
import orjson

from pellucid.methods.analysis import Part, Result
from pellucid.methods.batch.methods import Lines, Method
from pellucid.methods.batch.result import BatchResult, CitationCount, ClassCount, RowError

_LISTED_ERRORS = 20


def count(method: Method, lines: Lines, failed: dict[int, str]) -> Part:
    """One block, in the form that `gather` joins."""
    classes, citations = len(method.head.classes or ()), len(method.citations.members)
    decided = np.zeros(classes, np.int64)
    if method.head.task == "multilabel":
        decided += lines.predicted.reshape(-1, classes).sum(axis=0, dtype=np.int64)
    elif method.head.task == "classification":
        decided += np.bincount(lines.predicted, minlength=classes)
    places = lines.cited[:, 0], lines.cited
    errors = (orjson.dumps(error) + b"\n" for error in sorted(failed.items())[:_LISTED_ERRORS])
    return {
        "sum explained": np.array([len(lines.rows)]),
        "sum sizes": np.abs(lines.values).sum(axis=0, dtype=float),
        "sum cited": np.array([np.bincount(own[own >= 0], minlength=citations) for own in places]),
        "sum decided": decided,
        "references": np.array([method.reference_rows or 0] if len(lines.rows) else [], int),
        "errors": np.frombuffer(b"".join(errors), np.uint8),
    }


def summary(method: Method, found: Part, described: Result) -> BatchResult:
    [explained] = found["sum explained"].tolist()
    classes = zip(method.head.classes or (), found["sum decided"].tolist(), strict=True)
    errors = islice(map(orjson.loads, found["errors"].tobytes().splitlines()), _LISTED_ERRORS)
    cited = [
        CitationCount(name=method.citations.title(index), first=first, listed=listed)
        for index, (first, listed) in enumerate(found["sum cited"].T.tolist())
        if listed
    ]
    return BatchResult(
        **dict(described),
        explained=explained,
        failed=described.rows - explained,
        errors=[RowError(row=row + 1, error=error) for row, error in errors],
        predictions=[ClassCount(label=label, rows=rows) for label, rows in classes],
        raw_columns=list(method.players.names),
        mean_absolute=found["sum sizes"] / max(explained, 1),
        cited=sorted(cited, key=lambda count: (-count.first, -count.listed)),
        reference_rows=int(found["references"].max(initial=0)) or None,
        options=method.options,
    )
