"""Samples of the rows, picked up in a pass over them so that no table is read twice."""

import json

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.analysis import Part
from pellucid.methods.passes import within
from pellucid.model.columns import Rows


class Picks:
    """Unknown text travels as words, since its codes differ between processes."""

    def __init__(self, rows: Rows, **samples: Indices) -> None:
        self._rows, self._samples = rows, samples
        self._wanted = np.unique(np.concatenate(list(samples.values())))
        self._texts = np.array([column.kind == "text" for column in rows.columns])

    @property
    def bytes(self) -> int:
        return 8 * len(self._wanted) * len(self._texts)

    def visit(self, span: slice) -> Part:
        values = self._rows[within(self._wanted, span.start, span.stop)]
        codes, known = values[unknown := self._unknown(values)].astype(int), self._rows.unknown
        values[unknown], words = -1, "".join(f"{json.dumps(known[~code])}\n" for code in codes)
        return {"picked": values, "words": np.frombuffer(words.encode(), np.uint8)}

    def rows(self, found: Part, sample: str) -> Rows:
        """One of the samples, from what all visits gave."""
        values, lines = found["picked"], found["words"].tobytes().splitlines()
        codes = {line: -1 - place for place, line in enumerate(dict.fromkeys(lines))}
        if lines:
            values = values.copy()
            values[self._unknown(values)] = [codes[line] for line in lines]
        own = values[self._wanted.searchsorted(self._samples[sample])]
        return Rows(self._rows.columns, own, list(map(json.loads, codes)))

    def _unknown(self, values: Floats) -> Array:
        return np.asarray((values < 0) & self._texts)
