"""The two sides of a comparison, and what they have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.errors import OptionError
from pellucid.methods.analysis import HeadOptions
from pellucid.methods.passes import sample
from pellucid.methods.shapley.players import Players
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.layers import Group
from pellucid.model.network import Network
from pellucid.phrases import listing, show

_MOST_ROWS, _LEAST_ROWS, _SAMPLED_VALUES = 100_000, 10_000, 1 << 23


@dataclass(frozen=True, eq=False)
class Side:
    network: Network
    rows: Rows
    head: Head
    players: Players

    @property
    def labels(self) -> list[str]:
        """`Head.targets` as text."""
        return list(map(str, self.head.targets))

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


def both_sides(
    networks: Sequence[Network], rows: Sequence[Rows], options: HeadOptions
) -> tuple[Side, Side]:
    """Raises why they cannot be compared."""
    heads = [network.head(options.head) for network in networks]
    first, second = map(Side, networks, rows, heads, _grouped_alike(networks))
    _check_comparable(first, second)
    first = replace(first, head=first.head.with_threshold(options.threshold))
    cut = None if options.threshold is None else _same_cut(first, second, options.threshold)
    return first, replace(second, head=second.head.with_threshold(cut))


def both_cells(first: Side, second: Side, name: str, rows: Sequence[Rows]) -> list[Array]:
    """A raw column of some rows of each side, as numbers or, if its model takes text, as words.

    A number that one model reads as missing is missing on both sides.
    """
    places = [side.network.column_names.index(name) for side in (first, second)]
    columns = [own.columns[index] for own, index in zip(rows, places, strict=True)]
    missing = [c.missing for c in columns if c.kind != "text" and c.missing is not None]

    def cells(own: Rows, index: int) -> Array:
        values = own.values[:, index]
        if own.columns[index].kind != "text":
            return np.where(np.isin(values, missing), np.nan, values)
        codes, inverse = np.unique(values, return_inverse=True)
        return np.array([str(word or "") for word in own.labels(index, codes)])[inverse]

    return list(map(cells, rows, places))


def _grouped_alike(networks: Sequence[Network]) -> Iterator[Players]:
    """Columns that are one player in either model are one in both, under one name."""
    joint: dict[str, set[str]] = {}
    for players in map(Players.of, networks):
        for name, members in zip(players.names, players.members, strict=True):
            if (columns := {players.network.column_names[c] for c in members}) != {name}:
                met = [key for key, own in joint.items() if key == name or own & columns]
                joint[met[0] if met else name] = columns.union(*map(joint.pop, met))
    for network in networks:
        places = {name: index for index, name in enumerate(network.column_names)}
        groups = [
            Group(name, (), tuple(sorted(places[c] for c in own if c in places)), declared=True)
            for name, own in joint.items()
        ]
        yield Players.of(replace(network, groups=tuple(groups)))


def _same_cut(first: Side, second: Side, threshold: float) -> float:
    """The second model's threshold that means what this one means for the first."""
    ours, theirs = (
        "probability" if head.task == "classification" and len(head.neurons) > 1 else head.scale
        for head in (first.head, second.head)
    )
    turned = first.head.task == "classification" and first.labels != second.labels
    if ours != theirs or (turned and ours != "probability"):
        raise OptionError(
            f"One 'threshold' cannot serve both models: one has the {ours} of "
            f"{show(first.labels[-1])}, and the other the {theirs} of {show(second.labels[-1])}. "
            "Give each its own `threshold` in its metadata."
        )
    return 1 - threshold if turned else threshold


def _check_comparable(first: Side, second: Side) -> None:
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
    if first.rows.origin and first.rows.origin == second.rows.origin:
        return True
    names, start = shared_columns(first, second), 0
    alike = repr(first.rows.columns) == repr(second.rows.columns)
    for own in first.rows.parts():
        other = second.rows.part(start, start := start + len(own))
        if alike and own.unknown == other.unknown and np.array_equal(own.values, other.values):
            continue
        for name in names:
            ours, theirs = both_cells(first, second, name, [own, other])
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
