"""Who shares out a score: the raw columns, with those of a declared group as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pellucid.arrays import Indices
from pellucid.model.columns import Rows
from pellucid.model.network import Network


@dataclass(frozen=True, eq=False)
class Players:
    names: tuple[str, ...]
    members: tuple[tuple[int, ...], ...]
    """Each player's raw columns."""
    owners: Indices
    """Each raw column's player."""

    @classmethod
    def of(cls, network: Network) -> "Players":
        """A category that the user made one-hot is one player, so that no mixed row has two levels.

        Groups that share a raw column cannot be played apart, and are left as their columns.
        """
        declared = [group for group in network.groups if group.declared]
        claims = np.bincount([c for group in declared for c in group.columns] or [0])
        groups = {c: g for g in declared if (claims[list(g.columns)] == 1).all() for c in g.columns}
        players = {
            groups[index].columns if index in groups else (index,): groups.get(index, column).name
            for index, column in enumerate(network.columns)
        }
        owners = np.empty(len(network.columns), np.int64)
        for player, members in enumerate(players):
            owners[list(members)] = player
        return cls(tuple(players.values()), tuple(players), owners)

    def __len__(self) -> int:
        return len(self.names)

    def typed(self, rows: Rows) -> list[tuple[Any, ...]]:
        """[rows][players]: the values as the user typed them."""
        return list(zip(*(typed(rows, members) for members in self.members), strict=True))


def typed(rows: Rows, members: tuple[int, ...]) -> Sequence[Any]:
    """One player's values. One-hot columns are shown by the name of the one that is set."""
    columns = [rows.typed(index) for index in members]
    if len(columns) == 1:
        return columns[0]
    names = [rows.columns[index].name for index in members]
    return [
        names[row.index(1)] if 1 in row and row.count(0) == len(row) - 1 else list(row)
        for row in zip(*columns, strict=True)
    ]
