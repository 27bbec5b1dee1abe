"""One team's view of a back end. Nothing above it can name another team's keys."""

import math
from collections.abc import Sequence
from urllib.parse import quote

from pellucid.schemas.caller import DEFAULT_TEAM
from pellucid.storage.backend import Backend, Transaction

TEAMS = "teams"
"""The index of the teams, beside the default one, that have ever stored something."""


class TeamBackend(Backend):
    """Puts a prefix before every key. The default team has none, and needs no such view."""

    def __init__(self, shared: Backend, team: str) -> None:
        assert team != DEFAULT_TEAM
        self._shared, self._team, self._prefix = shared, team, f"team:{quote(team, safe='')}:"

    def now(self) -> float:
        return self._shared.now()

    def room(self) -> float:
        return self._shared.room()

    def shrink(self) -> None:
        self._shared.shrink()

    def read(self, keys: Sequence[str]) -> list[bytes | None]:
        return self._shared.read([self._prefix + key for key in keys])

    def members(
        self, index: str, limit: int, offset: int = 0, until: float = math.inf
    ) -> list[str]:
        return self._shared.members(self._prefix + index, limit, offset, until)

    def count(self, index: str) -> int:
        return self._shared.count(self._prefix + index)

    def total(self, index: str) -> float:
        return self._shared.total(self._prefix + index)

    def commit(self, transaction: Transaction) -> bool:
        whole, prefix = Transaction(self._shared), self._prefix
        whole.seen = {prefix + key: value for key, value in transaction.seen.items()}
        whole.writes = [write._replace(key=prefix + write.key) for write in transaction.writes]
        if transaction.grows:
            whole.grows = True
            whole.index(TEAMS, self._team, 0)
        return self._shared.commit(whole)
