"""The batch's table: a line for each row of the data, in order."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from pellucid.arrays import Array, Indices
from pellucid.methods.batch.methods import Lines, Method
from pellucid.methods.lines import label_cells
from pellucid.model.columns import Rows
from pellucid.tables import column_cells, find_column


class Layout:
    """The raw columns have their own names. Another column gives way, with "_" after its name."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._kept = list(dict.fromkeys(method.options.keep))
        for name in self._kept:
            find_column(method.rows, name)

    def table(self, span: slice, part: Rows, lines: Lines, failed: dict[int, str]) -> pa.Table:
        method = self._method
        places = np.full(len(part), -1)
        places[lines.rows - span.start] = np.arange(len(lines.rows))
        spread = pa.array(places, mask=places < 0)

        def with_gaps(columns: Iterable[tuple[str, Any]]) -> list[tuple[str, pa.Array]]:
            return [(name, pa.array(cells).take(spread)) for name, cells in columns]

        sound = Rows(part.columns, part.values[lines.rows - span.start], part.unknown)
        errors = [failed.get(row) for row in range(span.start, span.stop)]
        before = [
            *((name, column_cells(part, name)) for name in self._kept),
            ("row", pa.array(np.arange(span.start, span.stop) + 1)),
            *with_gaps(chain(self._outcomes(lines), self._reasons(lines, sound))),
        ]
        after = [*with_gaps(self._marks(sound)), ("error", pa.array(errors, pa.string()))]
        values = with_gaps(zip(method.players.names, lines.values.T.astype(float), strict=True))
        taken = set(method.players.names)
        columns = [*_apart(before, taken), *values, *_apart(after, taken)]
        return pa.table(dict(columns))

    def _outcomes(self, lines: Lines) -> Iterator[tuple[str, Any]]:
        head = self._method.head
        if head.task == "classification":
            yield "prediction", label_cells(head.classes or ()).take(lines.predicted)
        elif head.task == "regression" and len(head.outputs) == 1:
            yield "prediction", lines.predicted.astype(float)
        else:
            names, kind = (head.classes, int) if head.classes else (range(len(head.outputs)), float)
            table = lines.predicted.reshape(-1, len(names)).astype(kind)
            yield "prediction", _texts(table.tolist())
            yield from ((f"prediction_{n}", cells) for n, cells in zip(names, table.T, strict=True))
        yield "target", label_cells(self._method.labels).take(lines.targets)
        yield "score", lines.scores
        if self._method.options.method == "shapley":
            yield "base", lines.base
            yield "standard_error", lines.errors

    def _reasons(self, lines: Lines, rows: Rows) -> Iterator[tuple[str, Any]]:
        method, citations = self._method, self._method.citations
        shapley = method.options.method == "shapley"
        noun, amount = ("reason", "contribution") if shapley else ("feature", "composition")
        totals = citations.add_up(lines.values.astype(float))
        for place, cited in enumerate(lines.cited.T, start=1):
            names, values = np.full((2, len(cited)), None)
            for index in np.unique(cited[cited >= 0]).tolist():
                own = np.flatnonzero(cited == index)
                names[own], values[own] = self._cite(index, lines, rows, own)
            yield f"{noun}_{place}", pa.array(names, pa.string())
            yield f"{noun}_{place}_value", pa.array(values, pa.string())
            amounts = totals[np.arange(len(cited)), cited]
            yield f"{noun}_{place}_{amount}", pa.array(amounts, mask=cited < 0)
            for field in ("code", "text"):
                if any(words := [getattr(reason, field, None) for reason in citations.reasons]):
                    yield (
                        f"{noun}_{place}_{field}",
                        pa.array(words).take(pa.array(cited, mask=cited < 0)),
                    )

    def _cite(self, index: int, lines: Lines, rows: Rows, own: Indices) -> tuple[Any, Array]:
        """The name and the value of one citation, in the rows `own`."""
        citations, players = self._method.citations, self._method.players
        rows = Rows(rows.columns, rows.values[own], rows.unknown)
        player, *others = citations.members[index]
        if not others:
            values = players.network.typed(rows, players.members[player])
            return players.names[player], np.array(list(map(_text, values)), object)
        pairs = zip(lines.values[own], lines.pushed[own], players.typed(rows), strict=True)
        cited = [citations.cite(index, *pair) for pair in pairs]
        return [c["name"] for c in cited], np.array([_text(c["value"]) for c in cited], object)

    def _marks(self, rows: Rows) -> Iterator[tuple[str, Any]]:
        if any(column.may_have_gaps for column in rows.columns):
            said = ["; ".join(f"{name} is {m}" for name, m in row.items()) for row in rows.marks()]
            yield "marks", pa.array([text or None for text in said], pa.string())


def _apart(columns: Iterable[tuple[str, Any]], taken: set[str]) -> Iterator[tuple[str, Any]]:
    for name, cells in columns:
        while name in taken:
            name += "_"
        taken.add(name)
        yield name, cells


def _text(value: object) -> str | None:
    if isinstance(value, list):
        return ", ".join(_text(entry) or "" for entry in value)
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return None if value is None else str(value)


def _texts(values: Iterable[object]) -> pa.Array:
    return pa.array(list(map(_text, values)), pa.string())
