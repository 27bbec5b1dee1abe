"""Who made a request."""

from typing import Literal, NamedTuple

Scope = Literal["explain", "manage", "metrics"]

DEFAULT_TEAM = "default"
"""That of every key that names no other, and of a service without keys."""


class Caller(NamedTuple):
    name: str | None
    """The name of its key; None if it needed none."""
    team: str = DEFAULT_TEAM
    scopes: frozenset[Scope] = frozenset()
