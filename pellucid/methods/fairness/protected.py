"""A protected column, or an intersection of some, as groups of rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.model.columns import Rows
from pellucid.model.layers import Group
from pellucid.model.network import Network
from pellucid.structs import Label

NOT_ONE_HOT = -1
FLIP_SECONDS = 1e-7
"""What `Protected.flipped` takes for a row and another group, beside the run of the model."""


@dataclass(frozen=True, eq=False)
class Protected:
    """Groups, each of which has rows somewhere in the data, and some rows sorted into them."""

    name: str
    labels: list[Label]
    sort: Callable[[Rows], Indices]
    """Gives the `codes` of any part of the data."""
    codes: Indices
    """Each row's group; `len(labels)` for a missing value. At first, of the `Census`'s sample."""
    values: list[Label]
    """A typical value of each group."""
    cuts: list[float] | None = None
    columns: tuple[int, ...] = ()
    """The model's columns that hold it."""
    features: tuple[int, ...] = ()
    is_number: bool = False
    """Whether the model takes it as a number, in the first of `columns`."""
    stand_ins: Floats | None = None
    """[groups, columns]: each group's typical value, as the model takes it."""
    members: tuple[tuple["Protected", Indices], ...] = ()
    """For an intersection: each column, with its own group in each of these."""
    partners: tuple[int, ...] = ()
    """Those of `columns` that only change with it; see `Population`."""
    references: Array | None = None
    """Which groups may be the reference, if the request says anything of it."""

    def of(self, rows: Rows) -> "Protected":
        """With the `codes` of these rows."""
        return replace(self, codes=self.sort(rows))

    def among(self, rows: Indices | slice) -> "Protected":
        return replace(self, codes=self.codes[rows])

    @cached_property
    def known(self) -> Array:
        """Whether each row is in a group."""
        return self.codes < len(self.labels)

    def add_up(self, amounts: Array | None = None) -> Array:
        """For each group, the sum over its rows, or their number."""
        return np.bincount(self.codes, amounts, len(self.labels) + 1)[:-1]

    def flipped(self, values: Floats, before: Array, predict: Callable[[Floats], Array]) -> Array:
        """[rows, groups]: each row's prediction with each group's value. One in no group stays."""
        groups, rows = len(self.labels), np.arange(len(values))
        own, flipped = self.codes % groups, np.repeat(before[:, None], groups, axis=1)
        for step in range(1, groups):
            other = (own + step * self.known) % groups
            self.move(moved := values.copy(), own, other)
            flipped[rows, other] = predict(moved)
        return flipped

    def move(self, values: Floats, own: Indices, other: Indices) -> None:
        """Move a copy of each row's values from its `own` group to an `other`, if that differs."""
        for member, codes in self.members:
            member.move(values, codes[own], codes[other])
        if self.stand_ins is not None:
            moved = np.flatnonzero(own != other)
            values[moved[:, None], self.columns] = self.stand_ins[other[moved]]


def is_encoded(network: Network, column: int) -> bool:
    """Whether the model takes a column's values as categories, whose order means nothing."""
    own = network.columns[column]
    embedded = own.kind != "number" and bool(network.embedded & {*features_of(network, column)})
    return embedded or own.kind in ("text", "boolean") or bool(own.categories)


def one_hot_codes(rows: Rows, group: Group) -> Indices:
    """Which column is set in each row, their number if none is, or else `NOT_ONE_HOT`."""
    values = rows.values[:, group.columns]
    ones, width = values == 1, len(group.columns)
    chosen = (values != 0) @ np.ones(width, np.float32)
    codes = np.where(chosen == 0, width, ones @ np.arange(width, dtype=np.float32)).astype(np.intp)
    return np.where(chosen > np.minimum(ones @ np.ones(width, np.float32), 1), NOT_ONE_HOT, codes)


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
