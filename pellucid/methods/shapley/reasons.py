"""Which contributions may be given as reasons, and under which names."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.shapley.players import Players
from pellucid.model.metadata import Reason

_STANDARD_ERRORS = 3
_ROUNDING = 2e-6
"""What float32 arithmetic can add to a score, as a share of the numbers involved."""


class Citations:
    """All that can be cited: each reason of the metadata, and each other player alone."""

    def __init__(self, reasons: Sequence[Reason], players: Players, columns: Sequence[str]) -> None:
        self._players = players
        by_name = dict(zip(columns, players.owners.tolist(), strict=True))
        by_name |= {name: player for player, name in enumerate(players.names)}
        given = {
            by_name[name]: i for i, r in enumerate(reasons) for name in r.columns if name in by_name
        }
        found: dict[int, list[int]] = {}
        for player in range(len(players)):
            found.setdefault(given.get(player, -1 - player), []).append(player)
        self.members = list(found.values())
        self.reasons = [reasons[key] if key >= 0 else None for key in found]
        self._order = np.concatenate(self.members)
        self._starts = np.cumsum([0, *map(len, self.members[:-1])])

    def add_up(self, by_player: Floats) -> Floats:
        """Sum the last axis from players into citations."""
        return np.add.reduceat(by_player[..., self._order], self._starts, axis=-1)

    def clear(self, contributions: Floats, errors: Floats, sizes: Floats) -> Array:
        """[rows, citations]: those that raised a score of some size beyond doubt.

        The error of a sum is at most the sum of the errors, however they are correlated.
        """
        rounding = _ROUNDING * (sizes + np.abs(contributions).sum(axis=1))
        clear: Array = self.add_up(contributions - _STANDARD_ERRORS * errors) > rounding[:, None]
        return clear

    def cite(
        self, contributions: Floats, citable: Array, values: Sequence[Any], top: int | None
    ) -> list[dict[str, Any]]:
        """One row's reasons. One of several columns names only those of them that pushed."""
        totals, own = self.add_up(contributions).tolist(), contributions.tolist()
        cited = []
        for index in sorted(np.flatnonzero(citable).tolist(), key=lambda i: -totals[i])[:top]:
            pushed = sorted((p for p in self.members[index] if own[p] > 0), key=lambda p: -own[p])
            entry = {
                "name": " & ".join(self._players.names[player] for player in pushed),
                "value": [values[p] for p in pushed] if len(pushed) > 1 else values[pushed[0]],
                "contribution": totals[index],
            }
            if reason := self.reasons[index]:
                entry |= {"code": reason.code, "text": reason.text}
            cited.append(entry)
        return cited
