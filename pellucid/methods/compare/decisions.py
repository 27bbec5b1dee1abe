"""How the predictions differ."""

from collections.abc import Iterator, Sequence

import numpy as np

from pellucid.arrays import Array
from pellucid.methods.analysis import Part
from pellucid.methods.compare.result import Decision, GroupChange, Switch
from pellucid.methods.compare.significance import Spread, flagged, shares_differ, spreads_differ
from pellucid.methods.fairness.intervals import Means
from pellucid.methods.fairness.protected import Protected
from pellucid.methods.fairness.tallies import at, cells, counts, moments, taken_from, unpack
from pellucid.model.heads import Head

_ROUNDING = 1e-6
"""Of a regression's values. With many rows, a test would find a bias in their last digit."""


class PredictionTally:
    """Tallies both sides' predictions, which have their classes in one order, and reads that."""

    def __init__(self, head: Head, lengths: Sequence[int], paired: bool) -> None:
        self._head, self._lengths, self._paired = head, lengths, paired
        self._labels = head.targets

    def tally(self, first: Array, second: Array, protected: Sequence[Protected]) -> Part:
        """Of a run of rows, in which one side may have fewer than the other."""
        if not self._head.classes:
            series = [first, second, *([first.astype(float) - second] if self._paired else [])]
            return {f"moments {name}": _by_number(own) for name, own in enumerate(series)}
        tally = {"sum given": np.array([self._given(own)[0] for own in (first, second)])}
        if not self._paired:
            return tally
        switched = (first != second).reshape(len(first), -1).any(axis=1)
        tally["sum switched"] = np.array([switched.sum()])
        before, after = first[switched], second[switched]
        if self._head.task == "classification":
            tally["cells switches"] = cells(before * len(self._labels) + after)
        else:
            before, after = before > after, after > before
        tally["sum moved"] = np.array([self._given(own)[0] for own in (before, after)])
        for place, column in enumerate(protected):
            groups, ones = len(column.labels), np.ones(len(first))
            given = [self._given(own, column.codes, groups + 1) for own in (first, second)]
            shares = Means.tally("switched", switched, column.codes, groups, ones)
            tally |= at({**shares, "sum given": np.array(given)}, place)
        return tally

    def shares(self, found: Part, alpha: float) -> list[Decision]:
        if self._head.classes:
            given, moved = found["sum given"].T, found.get("sum moved")
            means = given / self._lengths
            p_values = [
                shares_differ(own, self._lengths, None if moved is None else moved[:, place])
                for place, own in enumerate(given)
            ]
            flags = flagged(p_values, alpha)
        else:
            first, second = (_spread(found[f"moments {side}"]) for side in range(2))
            samples = [_spread(found["moments 2"])] if self._paired else [first, second]
            means, gap = np.column_stack([first.mean, second.mean]), first.mean - second.mean
            beyond = np.abs(gap) > _ROUNDING * np.sqrt(first.mean**2 + first.variance)
            flags = flagged(spreads_differ(gap, samples), alpha) & beyond
        return [
            Decision(label=label, values=own, changed=flag)
            for label, own, flag in zip(self._labels, means.tolist(), flags.tolist(), strict=True)
        ]

    def switches(self, found: Part) -> list[Switch]:
        labels, table = self._labels, found.get("cells switches")
        switches = [
            Switch(first=labels[key // len(labels)], against=labels[key % len(labels)], rows=rows)
            for key, rows in ([] if table is None else table.tolist())
        ]
        return sorted(switches, key=lambda switch: -switch.rows)

    def groups(
        self, found: Part, protected: Sequence[Protected], confidence: float
    ) -> Iterator[GroupChange]:
        for place, column in enumerate(protected):
            own = taken_from(found, place)
            bounds = Means.found(own, "switched").bounds(confidence)
            for code, (kept, switched) in enumerate(own["sum switched"][0].astype(int).tolist()):
                yield GroupChange(
                    column=column.name,
                    group=column.labels[code],
                    rows=kept + switched,
                    changed_decisions=switched,
                    share=bounds.estimate(code),
                    decisions=(own["sum given"][:, code].T / (kept + switched)).tolist(),
                )

    def _given(self, predicted: Array, codes: Array | None = None, groups: int = 1) -> Array:
        """How many rows of each group get each class or label."""
        codes = np.zeros(len(predicted), np.intp) if codes is None else codes
        if predicted.ndim == 1:
            return counts(codes, predicted, (groups, len(self._labels)))
        return np.column_stack([counts(codes, own, (groups, 2))[:, 1] for own in predicted.T])


def _by_number(values: Array) -> Array:
    """The `moments` of each column."""
    rows, width = values.shape
    return moments(np.tile(np.arange(width), rows), width, np.ones(values.size), values.ravel())


def _spread(found: Array) -> Spread:
    rows, means, products = unpack(found[0])
    return Spread(int(rows[0]), means[:, 0], products[:, 0, 0] / rows)
