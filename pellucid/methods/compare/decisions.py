"""How the predictions differ."""

from collections.abc import Iterator, Sequence

import numpy as np

from pellucid.arrays import Array
from pellucid.methods.compare.result import Decision, GroupChange, Switch
from pellucid.methods.compare.significance import flagged, means_differ, shares_differ
from pellucid.methods.fairness.protected import Protected
from pellucid.model.heads import Head


class Decisions:
    """Both sides' predictions, with their classes in one order."""

    def __init__(self, head: Head, first: Array, second: Array, paired: bool) -> None:
        self._head, self._predicted, self._paired = head, (first, second), paired
        self._labels = head.classes or range(len(head.outputs))
        self.switched: Array | None = None
        """For one data set and a classifier: which rows get another prediction."""
        if paired and head.classes:
            self.switched = (first != second).reshape(len(first), -1).any(axis=1)

    def shares(self, alpha: float) -> list[Decision]:
        pairs = list(self._outcomes())
        if self._head.classes:
            p_values = [shares_differ(*pair, self._paired) for pair in pairs]
        else:
            p_values = [float(means_differ(*pair, self._paired)) for pair in pairs]
        flags = flagged(p_values, alpha).tolist()
        return [
            Decision(label=label, values=(first.mean(), second.mean()), changed=flag)
            for label, (first, second), flag in zip(self._labels, pairs, flags, strict=True)
        ]

    def switches(self) -> list[Switch]:
        if self.switched is None or self._head.task != "classification":
            return []
        moves = np.column_stack([own[self.switched] for own in self._predicted])
        kinds, counts = np.unique(moves, axis=0, return_counts=True)
        found = [
            Switch(first=self._labels[first], against=self._labels[second], rows=rows)
            for (first, second), rows in zip(kinds.tolist(), counts.tolist(), strict=True)
        ]
        return sorted(found, key=lambda switch: -switch.rows)

    def groups(self, columns: Sequence[Protected], confidence: float) -> Iterator[GroupChange]:
        if self.switched is None:
            return
        ones = np.ones(len(self.switched))
        for column in columns:
            bounds = column.means(self.switched, ones).bounds(confidence)
            shares = [[column.means(own, ones).value for own in pair] for pair in self._outcomes()]
            for code, (label, rows) in enumerate(zip(column.labels, column.tally(), strict=True)):
                yield GroupChange(
                    column=column.name,
                    group=label,
                    rows=rows,
                    changed_decisions=int(self.switched[column.codes == code].sum()),
                    share=bounds.estimate(code),
                    decisions=[(first[code], second[code]) for first, second in shares],
                )

    def _outcomes(self) -> Iterator[tuple[Array, Array]]:
        """For each class, label or number: both sides' value for each row."""
        kind = bool if self._head.classes else float
        for place in range(len(self._labels)):
            first, second = (
                own == place if own.ndim == 1 else own[:, place].astype(kind)
                for own in self._predicted
            )
            yield first, second
