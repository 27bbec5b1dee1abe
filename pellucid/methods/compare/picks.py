"""The rows that a comparison samples, picked up in its pass so that no table is read twice."""

import json
from collections.abc import Sequence

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.analysis import Part
from pellucid.methods.passes import within
from pellucid.model.columns import Rows


class Picks:
    """Unknown text travels as words, since its codes differ between processes."""

    def __init__(self, rows: Rows, samples: Sequence[Indices]) -> None:
        self._columns, self._wanted = rows.columns, np.unique(np.concatenate(samples))
        self._texts = np.array([column.kind == "text" for column in rows.columns])

    @property
    def bytes(self) -> int:
        return 8 * len(self._wanted) * len(self._columns)

    def visit(self, part: Rows, span: slice) -> Part:
        own = within(self._wanted, span.start, span.stop)
        values = part.values[own - span.start]
        codes = values[unknown := self._unknown(values)].astype(int).tolist()
        values[unknown], words = -1, "".join(f"{json.dumps(part.unknown[~c])}\n" for c in codes)
        return {"picked": values, "words": np.frombuffer(words.encode(), np.uint8)}

    def rows(self, found: Part, sample: Indices) -> Rows:
        """One of the samples, from what all visits gave."""
        values, lines = found["picked"], found["words"].tobytes().splitlines()
        codes = {line: -1 - place for place, line in enumerate(dict.fromkeys(lines))}
        if lines:
            values = values.copy()
            values[self._unknown(values)] = [codes[line] for line in lines]
        return Rows(
            self._columns, values[self._wanted.searchsorted(sample)], list(map(json.loads, codes))
        )

    def _unknown(self, values: Floats) -> Array:
        return np.asarray((values < 0) & self._texts)
