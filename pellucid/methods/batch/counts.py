"""What a batch's blocks add up to."""

import numpy as np

from pellucid.methods.analysis import Result
from pellucid.methods.batch.methods import Method
from pellucid.methods.batch.result import BatchResult, CitationCount, ClassCount, RowError
from pellucid.methods.batch.table import Block

_LISTED_ERRORS = 20


class Counts:
    def __init__(self, method: Method) -> None:
        self._method, self._explained = method, 0
        self._errors: list[RowError] = []
        self._classes = np.zeros(len(method.head.classes or ()), np.int64)
        self._sizes = np.zeros(len(method.players))
        self._cited = np.zeros((2, len(method.citations.members)), np.int64)

    def add(self, block: Block) -> Block:
        """Count a block, and pass it on."""
        listed = list(block.failed.items())[: _LISTED_ERRORS - len(self._errors)]
        self._errors += [RowError(row=row + 1, error=error) for row, error in listed]
        if (lines := block.lines) is None:
            return block
        self._explained += len(lines.rows)
        self._sizes += np.abs(lines.values).sum(axis=0, dtype=float)
        for counts, cited in zip(self._cited, (lines.cited[:, 0], lines.cited), strict=True):
            counts += np.bincount(cited[cited >= 0], minlength=len(counts))
        if self._method.head.task == "multilabel":
            self._classes += lines.predicted.sum(axis=0)
        elif self._method.head.task == "classification":
            self._classes += np.bincount(lines.predicted, minlength=len(self._classes))
        return block

    def result(self, described: Result) -> BatchResult:
        method = self._method
        classes = zip(method.head.classes or (), self._classes.tolist(), strict=True)
        cited = [
            CitationCount(name=method.citations.title(index), first=first, listed=listed)
            for index, (first, listed) in enumerate(self._cited.T.tolist())
            if listed
        ]
        return BatchResult(
            **dict(described),
            explained=self._explained,
            failed=described.rows - self._explained,
            errors=self._errors,
            predictions=[ClassCount(label=label, rows=rows) for label, rows in classes],
            raw_columns=list(method.players.names),
            mean_absolute=self._sizes / max(self._explained, 1),
            cited=sorted(cited, key=lambda count: (-count.first, -count.listed)),
            reference_rows=method.reference_rows if self._explained else None,
            options=method.options,
        )
