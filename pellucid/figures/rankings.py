"""Features in order of importance, in words and as a table."""

from collections.abc import Callable, Mapping, Sequence

from pellucid.arrays import Floats
from pellucid.figures.contents import Table
from pellucid.figures.drawing.bars import largest
from pellucid.figures.wording import left_out, number, quote, series

_MOST_LISTED = 100


def leaders(names: Sequence[str], scores: Floats, show: Callable[[float], str]) -> str:
    """The first three with their scores; empty if all score 0."""
    return series(
        [f"{quote(names[i])} ({show(scores[i])})" for i in largest(scores, 3) if scores[i]]
    )


def ranking_table(
    title: str, names: Sequence[str], scores: Floats, beside: Mapping[str, Floats] | None = None
) -> Table:
    columns, listed = {"Importance": scores, **(beside or {})}, largest(scores, _MOST_LISTED)
    return Table(
        title,
        ["Feature", *columns],
        [[names[i], *(number(column[i], ".4f") for column in columns.values())] for i in listed],
        note=left_out(len(listed), len(names), "features", "the most important"),
    )
