"""A protected column, or an intersection of some, as groups of rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.fairness.intervals import Means
from pellucid.methods.passes import sample
from pellucid.model.columns import Rows
from pellucid.model.layers import Group
from pellucid.model.network import Network
from pellucid.structs import Label

_FLAG_VALUES, _TELLING = 1 << 20, 5


@dataclass(frozen=True, eq=False)
class Protected:
    """Rows in groups, none of them empty."""

    name: str
    labels: list[Label]
    codes: Indices
    """Each row's group; `len(labels)` for a missing value."""
    values: list[Label]
    """A typical value of each group."""
    cuts: list[float] | None = None
    columns: tuple[int, ...] = ()
    """The model's columns that hold it."""
    features: tuple[int, ...] = ()
    numbers: Floats | None = None
    """Each row's value, if the model takes it as a number."""
    stand_ins: Floats | None = None
    """[groups, columns]: each group's typical value, as the model takes it."""
    members: tuple[tuple["Protected", Indices], ...] = ()
    """For an intersection: each column, with its own group in each of these."""
    partners: tuple[int, ...] = ()
    """Those of `columns` that only change with it; see `exclusive_of`."""
    reference: int = 0

    @cached_property
    def known(self) -> Array:
        """Whether each row is in a group."""
        return self.codes < len(self.labels)

    def tally(self) -> Array:
        """For each group, its number of rows."""
        return np.bincount(self.codes, minlength=len(self.labels))[: len(self.labels)]

    def means(self, values: Array, weights: Array) -> Means:
        return Means.of(values, self.codes, len(self.labels), weights)

    def give(self, values: Floats, rows: slice, code: int) -> None:
        """Move a copy of some rows' values into a group. What is already in it stays as it is."""
        for member, codes in self.members:
            member.give(values, rows, codes[code])
        if self.stand_ins is not None:
            values[np.ix_(self.codes[rows] != code, self.columns)] = self.stand_ins[code]


def exclusive_of(rows: Rows, protected: Protected) -> tuple[int, ...]:
    """For a flag, the other flags that are never set with it, though by chance they would be.

    They are the other levels of a category that was made one-hot and not declared as a group.
    """
    if len(protected.columns) != 1 or len(protected.labels) != 2 or protected.numbers is None:
        return ()
    chosen = sample(len(rows), _FLAG_VALUES // len(rows.columns), 0)
    values, own = rows.values[chosen], protected.codes[chosen] == 1
    high = values == values.max(axis=0)
    is_flag = (high | (values == values.min(axis=0))).all(axis=0)
    opposite = (high != own[:, None]).all(axis=0) & (len(values) >= 2 * _TELLING)
    telling = opposite | (own.mean() * high.sum(axis=0) >= _TELLING)
    found = is_flag & ~high[own].any(axis=0) & telling
    return tuple(np.flatnonzero(found).tolist())


def is_encoded(network: Network, column: int) -> bool:
    """Whether the model takes a column's values as categories, whose order means nothing."""
    own = network.columns[column]
    embedded = not network.embedded.isdisjoint(features_of(network, column))
    return embedded or own.kind in ("text", "boolean") or bool(own.categories)


def one_hot_codes(rows: Rows, group: Group) -> Indices | None:
    """Which column is set in each row, their number if none is; None if they are not one-hot."""
    codes = np.full(len(rows), len(group.columns))
    for code, column in enumerate(group.columns):
        values = rows.column(column)
        chosen = values != 0
        if (values[chosen] != 1).any() or (codes[chosen] < code).any():
            return None
        codes[chosen] = code
    return codes


def features_of(network: Network, column: int) -> tuple[int, ...]:
    """Those of the column's own group; in a wider group, those that bear its name."""
    name, features = network.column_names[column], network.features
    return tuple(
        feature
        for group in network.groups
        if column in group.columns
        for feature in group.features
        if len(group.columns) == 1 or f"{features[feature]}=".startswith(f"{name}=")
    )
