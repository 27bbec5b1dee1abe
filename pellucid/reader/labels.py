"""Reads the decisions that a file makes itself, by running its last steps on chosen sums.

The label is always computed by the file's own steps. What is found here is which of its values
each neuron speaks for, without which a composition would explain the wrong class.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pellucid.arrays import Array
from pellucid.model.emit import Evaluator
from pellucid.model.heads import Task
from pellucid.model.program import TEXT, Program, Step, ancestors
from pellucid.reader.columns import as_written
from pellucid.reader.endings import Ending
from pellucid.reader.symbolic import COMPARISONS
from pellucid.structs import Label

_CHOICES = {*COMPARISONS, "ArgMax", "ArgMin", "Sign"}
_ROUNDINGS = {"Ceil", "Floor", "Round"}
_SWEEP = np.concatenate([-np.geomspace(1e9, 1e-4, 600), np.geomspace(1e-4, 1e9, 600)])
_MOST_BANDS = 64


class Cut(NamedTuple):
    """Where a rising score passes from one class to the next."""

    score: float
    inclusive: bool


@dataclass(frozen=True)
class LabelMap:
    """A label output, matched with the neurons of a head."""

    name: str
    task: Task
    classes: tuple[Label, ...]
    """The label's values, ordered as `Head.classes` requires. (0, 1) for a multi-label head."""
    index: Step
    """The label as an index into `classes`, and NaN for any other value."""
    cuts: tuple[Cut, ...] = ()
    """Of the last neuron's score, when they are the whole rule."""
    plain: bool = False
    """True when the rule is that the largest score wins, or the smallest."""
    lowest_wins: bool = False


def discrete_steps(steps: list[Step]) -> set[Step]:
    """The steps that see the network only through a comparison, a choice or a rounding."""
    learned: set[Step] = set()
    discrete: set[Step] = set()
    for step in steps:
        sources = [operand for operand in step.inputs if operand in learned]
        if sources or step.op == "Dense":
            learned.add(step)
        stair = step.op in _CHOICES or _rounds(step) or discrete.issuperset(sources)
        if sources and stair and step.op != "Dense":
            discrete.add(step)
    return discrete


def is_rounded_number(program: Program, scores: Step, output: Step) -> bool:
    """Whether a discrete output is a quantity, such as a price in whole units, and no class."""
    steps = ancestors([output], until=[scores])[1:]
    if output.dtype == TEXT or any(s.op in _CHOICES | {"Map", "Lookup"} for s in steps):
        return False
    run = Evaluator(program, scores, [output], np.dtype(float), brief=True)
    values = run(_swept(scores.width))
    return len(np.unique(values[np.isfinite(values)])) > 2


def read_decision(program: Program, name: str, path: list[Step], head: Ending) -> LabelMap | None:
    """How the label at the end of `path` follows a head's neurons, if it does."""
    shared = [step for step in head.path[: head.path.index(head.sums) + 1] if step in path]
    if not shared or shared[-1].width != head.sums.width:
        return None
    label = path[-1]
    if label.width > 1 and label.node.op == "TopK":  # a ranking, whose first entry is the choice
        label = program.select(label.cells[:1], label.node)
    tail = _Tail(program, name, shared[-1], head, label)
    if label.width == 1:
        return tail.bands() if head.neurons.sums.width == 1 else tail.choice()
    seen = tail.run(tail.scattered)
    if label.width != head.neurons.sums.width or not np.isin(seen.labels, (0, 1)).all():
        return None
    if (seen.labels.sum(axis=1) != 1).any():
        return tail.flags()
    hot = program.like(label, "Cast", label, dtype=np.float32)
    which = program.add("ArgMax", [hot], 1, np.dtype(np.int64), label.node, size=label.width)
    return _Tail(program, name, shared[-1], head, which).choice()


class _Seen(NamedTuple):
    """Each is [rows, width]. The sums have the sign that makes the scores rise."""

    given: Array
    sums: Array
    scores: Array
    labels: Array

    def rising(self, neuron: int) -> "_Seen":
        order = np.lexsort((self.sums[:, neuron], self.scores[:, neuron]))
        return _Seen(*(part[order] for part in self))


class _Tail:
    """The steps from `given` to a head's scores and a label."""

    def __init__(self, program: Program, name: str, given: Step, head: Ending, label: Step) -> None:
        self._program, self._name, self._given, self._label = program, name, given, label
        self._neurons = neurons = head.neurons
        self._run = Evaluator(
            program, given, [neurons.sums, neurons.values, label], np.dtype(float), brief=True
        )
        sizes = np.resize([0.01, 0.3, 1, 3, 100], (250, 1))
        self.scattered = np.random.default_rng(0).normal(size=(250, given.width)) * sizes
        self._line = np.array([-1.0, 1]) if head.mirrored else np.ones(given.width)
        if head.mirrored:
            self.scattered = self.scattered[:, 1:] * self._line

    def run(self, given: Array) -> _Seen:
        found, width = self._run(given), self._neurons.sums.width
        finite = np.isfinite(found).all(axis=1)
        sums, scores, labels = np.hsplit(found[finite], [width, 2 * width])
        return _Seen(given[finite], sums * self._neurons.direction, scores, labels)

    def bands(self) -> LabelMap | None:
        """A lone neuron: its rise must lead through each class once."""
        values, cuts = self._walk(self._line, 0)
        seen = self.run(self.scattered)
        if not 1 < len(values) == len(set(values)) or not _follows(seen, 0, 0, values):
            return None
        return self._decision("classification", values, cuts=cuts)

    def flags(self) -> LabelMap | None:
        """Several labels: each must turn from 0 to 1 as its own neuron rises."""
        width = self._label.width
        seen = self.run(np.vstack([self.scattered, _swept(self._given.width)]))
        if not all(_follows(seen, k, k, [0, 1]) for k in range(width)):
            return None
        _, cuts = self._walk(self._line, 0)
        alike = len(cuts) == 1 and np.array_equal(seen.scores > cuts[0].score, seen.labels)
        return self._decision("multilabel", [0, 1], cuts=cuts if alike else ())

    def choice(self) -> LabelMap | None:
        """Several neurons: each must bring about a class of its own when it is far ahead."""
        steps = ancestors([self._label], until=[self._neurons.values, self._given])
        costs = any(step.op in ("ArgMin", "Neg") for step in steps if step is not self._given)
        seen = self.run(self.scattered)
        for lowest in (costs, not costs):
            values = self._winners(-1 if lowest else 1)
            if values is None or not np.isin(seen.labels, values).all():
                continue
            winner, clear = _leader(-seen.scores if lowest else seen.scores)
            plain = np.array_equal(np.take(values, winner[clear]), seen.labels[clear, 0])
            cuts: tuple[Cut, ...] = ()
            if not plain and len(values) == 2 and _follows(seen, 1, 0, values):
                _, cuts = self._walk(np.resize([1.0, -1], self._given.width)[::-1], 1)
            return self._decision("classification", values, cuts, plain, lowest)
        return None

    def _winners(self, sign: int) -> list[float] | None:
        """The label that each neuron brings about, if no two share one."""
        count, ahead = self._neurons.sums.width, 2 * np.eye(self._given.width) - 1
        for middle, size in ((0.5, 0.45), (0, 4), (0, 40), (0, 4000)):  # the sums may be shares
            seen = self.run(middle + size * np.vstack([ahead, -ahead]))
            winner, clear = _leader(sign * seen.scores)
            pairs = np.unique(np.stack([winner, seen.labels[:, 0]], axis=1)[clear], axis=0)
            if len(pairs) == len(set(pairs[:, 0])) == len(set(pairs[:, 1])) == count:
                return list(pairs[:, 1].tolist())
        return None

    def _walk(self, line: Array, neuron: int) -> tuple[list[float], tuple[Cut, ...]]:
        """The label's values along a line of sums, as a neuron rises, and the cuts between them."""
        seen = self.run(_SWEEP[:, None] * line)
        for _ in range(7):  # each round makes the gaps between two values 32 times narrower
            gaps = np.flatnonzero(np.diff(seen.labels[:, 0]))
            if not 0 < len(gaps) < _MOST_BANDS:
                return [], ()
            places = seen.given[:, -1]
            between = np.linspace(places[gaps], places[gaps + 1], 33)
            seen = self.run(np.union1d(places, between)[:, None] * line)
        seen = seen.rising(neuron)
        gaps = np.flatnonzero(np.diff(seen.labels[:, 0]))
        sums, scores = seen.sums[:, neuron], seen.scores[:, neuron]
        firsts, lasts = np.append(0, gaps + 1), np.append(gaps, len(sums) - 1)
        wide = ~np.isclose(sums[firsts], sums[lasts], 1e-6, 1e-6)  # the 0 of Sign is no class
        cuts = tuple(_cut(scores[first]) for first in firsts[wide][1:])
        return seen.labels[firsts[wide], 0].tolist(), cuts

    def _decision(
        self,
        task: Task,
        values: list[float],
        cuts: tuple[Cut, ...] = (),
        plain: bool = False,
        lowest_wins: bool = False,
    ) -> LabelMap:
        label, words = self._label, list(self._program.words)
        table = {"keys": values, "values": range(len(values)), "default": [np.nan]}
        arrays = {name: np.array(entries, float) for name, entries in table.items()}
        index = self._program.like(label, "Map", label, dtype=np.float32, **arrays)
        classes = tuple(words[int(v)] if label.dtype == TEXT else as_written(v) for v in values)
        return LabelMap(self._name, task, classes, index, cuts, plain, lowest_wins)


def _rounds(step: Step) -> bool:
    cuts_off = step.op == "Cast" and step.dtype.kind != "f" and step.inputs[0].dtype.kind == "f"
    return cuts_off or step.op in _ROUNDINGS


def _swept(width: int) -> Array:
    return np.repeat(_SWEEP[:, None], width, axis=1)


def _leader(scores: Array) -> tuple[Array, Array]:
    """Each row's largest score, and whether it is alone in that."""
    return scores.argmax(axis=1), (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) == 1


def _follows(seen: _Seen, neuron: int, label: int, values: list[float]) -> bool:
    """Whether a label passes through these values in order as a neuron rises."""
    matches = seen.rising(neuron).labels[:, label, None] == np.array(values)
    return bool((np.diff(matches.argmax(axis=1)[matches.any(axis=1)]) >= 0).all())


def _cut(first: float) -> Cut:
    """From the first score of a class: the cut as its author wrote it."""
    score = round(float(f"{first:.6g}"), 6) + 0.0
    return Cut(score, bool(np.float32(score) == np.float32(first)))
