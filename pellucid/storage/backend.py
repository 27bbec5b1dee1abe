"""The few primitives that a back end provides, and the transactions built on them."""

import math
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import count
from typing import Literal, NamedTuple, TypeVar

from pellucid.schemas.stored import Stored

T = TypeVar("T")
StoredT = TypeVar("StoredT", bound=Stored)

ALL = 1 << 40
"""As a limit on the members of an index."""


class Write(NamedTuple):
    """Put or delete the value at `key`, or add or remove a member of the index `key`."""

    action: Literal["put", "delete", "add", "remove"]
    key: str
    value: bytes | str = b""
    score: float = 0


class Backend(ABC):
    """Keys with values, and indexes of members ordered by a score.

    Any method may raise `UnavailableError`.
    """

    @abstractmethod
    def now(self) -> float:
        """The one clock that all processes go by."""

    @abstractmethod
    def read(self, keys: Sequence[str]) -> list[bytes | None]:
        """The values of some keys."""

    @abstractmethod
    def members(
        self, index: str, limit: int, offset: int = 0, until: float = math.inf
    ) -> list[str]:
        """Members of an index, lowest score first, up to the score `until`."""

    @abstractmethod
    def count(self, index: str) -> int:
        """The size of an index."""

    @abstractmethod
    def total(self, index: str) -> float:
        """The sum of an index's scores."""

    @abstractmethod
    def room(self) -> float:
        """How many more bytes fit."""

    @abstractmethod
    def commit(self, transaction: "Transaction") -> bool:
        """Apply all of the writes, unless a value that was read has changed since."""

    def create(self) -> None:  # noqa: B027
        """Do what must be done once before the first use."""

    def shrink(self) -> None:  # noqa: B027
        """Give back the room of what was deleted, and erase its traces."""

    def check(self) -> None:
        """Raise unless a write would be taken."""
        transaction = Transaction(self)
        transaction.delete("nothing")
        self.commit(transaction)

    def get(self, kind: type[StoredT], key: str) -> StoredT | None:
        return Transaction(self).get(kind, key)

    def listed(self, kind: type[StoredT], index: str, limit: int, offset: int = 0) -> list[StoredT]:
        """The records whose keys are the members of an index."""
        values = self.read(self.members(index, limit, offset))
        return [kind.model_validate_json(value) for value in values if value]

    def transact(self, change: Callable[["Transaction"], T]) -> T:
        """Apply `change` atomically. It is called again whenever another process got in first."""
        for attempt in count():
            transaction = Transaction(self)
            outcome = change(transaction)
            if not transaction.writes or self.commit(transaction):
                break
            time.sleep(random.uniform(0, min(0.05, 0.001 * attempt)))
        return outcome


class Transaction:
    """Reads that must still hold at the end, and writes that wait until then."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.seen: dict[str, bytes | None] = {}
        self.writes: list[Write] = []
        self._written: dict[str, bytes | None] = {}
        self.grows = False
        """Set for new content, which full storage refuses. Jobs can still end and be deleted."""

    @cached_property
    def now(self) -> float:
        return self.backend.now()

    def get(self, kind: type[StoredT], key: str) -> StoredT | None:
        """A record, with this transaction's own writes."""
        if key not in self.seen and key not in self._written:
            [self.seen[key]] = self.backend.read([key])
        value = self._written.get(key, self.seen.get(key))
        return None if value is None else kind.model_validate_json(value)

    def put(self, key: str, value: Stored | bytes) -> None:
        self._written[key] = data = value if isinstance(value, bytes) else value.to_json()
        self.writes.append(Write("put", key, data))

    def delete(self, key: str) -> None:
        self._written[key] = None
        self.writes.append(Write("delete", key))

    def index(self, index: str, member: str, score: float | None) -> None:
        """Place a member in an index; with no score, take it out."""
        self.writes.append(Write("remove" if score is None else "add", index, member, score or 0))
