"""The two sides of a comparison, and what they have in common."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.errors import OptionError
from pellucid.methods.passes import sample
from pellucid.methods.shapley.players import Players
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.phrases import listing, show

_MOST_ROWS, _LEAST_ROWS, _SAMPLED_VALUES = 100_000, 10_000, 1 << 23


@dataclass(frozen=True, eq=False)
class Side:
    network: Network
    rows: Rows
    head: Head

    @cached_property
    def players(self) -> Players:
        return Players.of(self.network)

    @property
    def labels(self) -> list[str]:
        """Its classes or labels as text, or the places of a regression's numbers."""
        return list(map(str, self.head.classes or range(len(self.head.outputs))))

    def sample(self, seed: int) -> Indices:
        """The rows that stand for the whole."""
        most = np.clip(_SAMPLED_VALUES // len(self.rows.columns), _LEAST_ROWS, _MOST_ROWS)
        return sample(len(self.rows), int(most), seed)

    def predict(self, like: "Side", values: Floats, first_row: int = 0) -> tuple[Array, Indices]:
        """`Head.predict` and `Head.decide` for some rows, with classes in the order of `like`."""
        parts: list[tuple[Array, Indices]] = (
            [] if len(values) else [(np.zeros(0, np.intp), np.zeros(0, np.intp))]
        )
        for chunk in self.network.chunks(len(values)):
            trace = self.network.run(values[chunk], first_row + chunk.start)
            parts.append((self.head.predict(trace).copy(), self.head.decide(trace)))
        predicted, decided = map(np.concatenate, zip(*parts, strict=True))
        places = np.array([like.labels.index(label) for label in self.labels])
        if self.head.task == "classification":
            return places[predicted], places[decided]
        return predicted.reshape(-1, len(places))[:, places.argsort()], places[decided]

    def cells(self, name: str, rows: Rows) -> Array:
        """A raw column of some of its rows as numbers or, if the model takes text, as its words."""
        index = self.network.column_names.index(name)
        values, column = rows.values[:, index], rows.columns[index]
        if column.kind != "text":
            return np.where(values == column.missing, np.nan, values)
        codes, places = np.unique(values, return_inverse=True)
        return np.array([str(word or "") for word in rows.labels(index, codes)])[places]


def check_comparable(first: Side, second: Side) -> None:
    if first.head.task != second.head.task or set(first.labels) != set(second.labels):
        raise OptionError(
            f"The models predict different things: {_predicts(first)}, and {_predicts(second)}. "
            "If those are the same, give both the same `classes` in their metadata."
        )
    if not shared_columns(first, second):
        raise OptionError(
            f"The models have no column in common: one takes {listing(first.network.column_names)}"
            f", and the other {listing(second.network.column_names)}. Name both their `features`."
        )


def shared_columns(first: Side, second: Side) -> list[str]:
    theirs = {column.name for column in second.network.columns if column.used}
    return [c.name for c in first.network.columns if c.used and c.name in theirs]


def is_same_data(first: Side, second: Side) -> bool:
    """Whether the rows are equal, one by one, in the columns that both models take alike."""
    if len(first.rows) != len(second.rows):
        return False
    if (origin := getattr(first.rows, "origin", None)) and origin == getattr(
        second.rows, "origin", None
    ):
        return True
    names, start = shared_columns(first, second), 0
    alike = repr(first.rows.columns) == repr(second.rows.columns)
    for own in first.rows.parts():
        other = second.rows.part(start, start := start + len(own))
        if alike and own.unknown == other.unknown and np.array_equal(own.values, other.values):
            continue
        for name in names:
            ours, theirs = first.cells(name, own), second.cells(name, other)
            numbers = [cells.dtype.kind == "f" for cells in (ours, theirs)]
            if numbers[0] == numbers[1] and not np.array_equal(ours, theirs, equal_nan=numbers[0]):
                return False
    return True


def is_same_model(first: Side, second: Side) -> bool:
    """Whether the networks have the same weights, and compute the same in every neuron."""
    one, other = first.network, second.network
    # Written out, a NaN that stands for a missing value equals itself.
    forms = {repr((s.network.columns, s.network.offsets, s.head)) for s in (first, second)}
    if len(forms) > 1 or _fingerprint(one) != _fingerprint(other):
        return False
    rows = np.vstack([side.rows[:16] for side in (first, second)])
    ours, theirs = one.circuit.from_columns(rows), other.circuit.from_columns(rows)
    return np.array_equal(ours, theirs, equal_nan=True)


def _fingerprint(network: Network) -> bytes:
    """A few rows would not show a weight that only a rare value reaches."""
    digest = sha256()
    for step in network.circuit.program.steps:
        for array in [*step.constants, *step.attributes.values()]:
            if isinstance(array, np.ndarray) and array.dtype.kind in "biuf":
                digest.update(array.tobytes())
    return digest.digest()


def _predicts(side: Side) -> str:
    head = side.head
    kind = {"classification": "one of", "multilabel": "any of"}.get(head.task)
    return f"{kind} {listing(head.classes or ())}" if kind else f"the value of {show(head.name)}"
