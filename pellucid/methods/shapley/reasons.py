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


def margins(contributions: Floats, errors: Floats, scores: Any, base: Any) -> Floats:
    """By how much the contributions of a row, or of each row, exceed what chance could give."""
    size = np.maximum(np.abs(scores), np.abs(base)) + np.abs(contributions).sum(axis=-1)
    beyond: Floats = contributions - _STANDARD_ERRORS * errors - _ROUNDING * size[..., None]
    return beyond


class Citations:
    """All that can be cited: each reason of the metadata, and each other player alone."""

    def __init__(self, reasons: Sequence[Reason], players: Players, columns: Sequence[str]) -> None:
        self._players = players
        given = {
            player: index
            for index, reason in enumerate(reasons)
            for player, (name, members) in enumerate(
                zip(players.names, players.members, strict=True)
            )
            if name in reason.columns or all(columns[c] in reason.columns for c in members)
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

    def judge(self, margins: Sequence[Floats]) -> tuple[Array, Array]:
        """Which players, and which citations, pushed beyond doubt on every one of some scales.

        The error of a sum is at most the sum of the errors, however they are correlated.
        """
        pushed: Array = np.min(margins, axis=0) > 0
        together = (self.add_up(np.array(margins)) > 0).all(axis=0)
        return pushed, together & (self.add_up(pushed) > 0)

    def ranked(self, contributions: Floats, citable: Array) -> list[int]:
        """One row's citations, largest first."""
        order = np.argsort(-self.add_up(contributions), kind="stable")
        found: list[int] = order[citable[order]].tolist()
        return found

    def cite(
        self, index: int, contributions: Floats, pushed: Array, values: Sequence[Any]
    ) -> dict[str, Any]:
        """A `CitedReason` for one row. Of several columns, it names those that pushed."""
        own = {player: float(contributions[player]) for player in self.members[index]}
        named = sorted((player for player in own if pushed[player]), key=lambda p: -own[p])
        entry = {
            "name": " & ".join(self._players.names[player] for player in named),
            "value": [values[p] for p in named] if len(named) > 1 else values[named[0]],
            "contribution": sum(own.values()),
        }
        reason = self.reasons[index]
        return entry | {"code": reason.code, "text": reason.text} if reason else entry

    def title(self, index: int) -> str:
        """What a citation is called apart from any row."""
        if reason := self.reasons[index]:
            return ": ".join(filter(None, [reason.code, reason.text]))
        return self._players.names[self.members[index][0]]
