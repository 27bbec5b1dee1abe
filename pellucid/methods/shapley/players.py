"""Who shares out a score: the raw columns, with those of a declared group as one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pellucid.arrays import Indices
from pellucid.model.columns import Rows
from pellucid.model.network import Network


@dataclass(frozen=True, eq=False)
class Players:
    network: Network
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
        return cls(network, tuple(players.values()), tuple(players), owners)

    def __len__(self) -> int:
        return len(self.names)

    def typed(self, rows: Rows) -> list[tuple[Any, ...]]:
        """[rows][players]: the values as the user typed them."""
        return list(
            zip(*(self.network.typed(rows, members) for members in self.members), strict=True)
        )
