"""Features in order of importance, in words."""

from collections.abc import Callable, Sequence

from pellucid.arrays import Floats
from pellucid.figures.drawing.bars import largest
from pellucid.figures.wording import quote, series


def leaders(names: Sequence[str], scores: Floats, show: Callable[[float], str]) -> str:
    """The first three with their scores; empty if all score 0."""
    return series(
        [f"{quote(names[i])} ({show(scores[i])})" for i in largest(scores, 3) if scores[i]]
    )
