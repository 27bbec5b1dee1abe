"""The batch's table: a line for each row of the data, in order."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pellucid.arrays import Floats, Indices
from pellucid.methods.batch.methods import Lines, Method
from pellucid.methods.lines import label_cells, unlike
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.tables.lookup import column_cells, find_column

_SAID = ["name", "value"]


class BatchTable:
    """The raw columns have their own names. Another column gives way, with "_" after its name."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._kept = list(dict.fromkeys(method.options.keep))
        for name in self._kept:
            find_column(method.rows, name)

    def part(self, span: slice, part: Rows, lines: Lines, failed: dict[int, str]) -> pa.Table:
        method = self._method
        places = np.full(len(part), -1)
        places[lines.rows - span.start] = np.arange(len(lines.rows))
        spread = pa.array(places, mask=places < 0)

        def with_gaps(columns: Iterable[tuple[str, Any]]) -> list[tuple[str, pa.Array]]:
            arrays = ((name, pa.array(cells)) for name, cells in columns)
            return [(name, cells.take(spread) if failed else cells) for name, cells in arrays]

        sound = Rows(part.columns, part.values[lines.rows - span.start], part.unknown)
        errors = np.full(len(part), None)
        errors[[row - span.start for row in failed]] = list(failed.values())
        before = [
            *((name, column_cells(part, name)) for name in self._kept),
            ("row", pa.array(np.arange(span.start, span.stop) + 1)),
            *with_gaps(chain(self._outcomes(lines), self._reasons(lines, sound))),
        ]
        after = [*with_gaps(self._marks(sound)), ("error", pa.array(errors, pa.string()))]
        values = with_gaps(
            zip(method.players.names, lines.values.T.astype(float, order="C"), strict=True)
        )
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
        said, entries = (
            [pa.table([pa.array([], pa.string())] * 2, _SAID)],
            np.full_like(lines.cited, -1),
        )
        for index in np.unique(lines.cited[lines.cited >= 0]).tolist():
            own, places = np.nonzero(lines.cited == index)
            entries[own, places] = sum(map(len, said)) + np.arange(len(own))
            said.append(pa.table(self._cite(index, lines, rows, own), _SAID))
        every = pa.concat_tables(said).combine_chunks()
        for place, cited in enumerate(lines.cited.T, start=1):
            names, values = every.take(pa.array(entries[:, place - 1], mask=cited < 0)).columns
            yield f"{noun}_{place}", names.combine_chunks()
            yield f"{noun}_{place}_value", values.combine_chunks()
            amounts = totals[np.arange(len(cited)), cited]
            yield f"{noun}_{place}_{amount}", pa.array(amounts, mask=cited < 0)
            for field in ("code", "text"):
                if any(words := [getattr(reason, field, None) for reason in citations.reasons]):
                    yield (
                        f"{noun}_{place}_{field}",
                        pa.array(words).take(pa.array(cited, mask=cited < 0)),
                    )

    def _cite(self, index: int, lines: Lines, rows: Rows, own: Indices) -> list[pa.Array]:
        """The name and the value of one citation, in the rows `own`."""
        citations, players = self._method.citations, self._method.players
        rows = Rows(rows.columns, rows[own], rows.unknown)
        player, *others = citations.members[index]
        if not others:
            values = _spelt(players.network, rows, players.members[player])
            return [pa.repeat(players.names[player], len(own)), values]
        pairs = zip(lines.values[own], lines.pushed[own], players.typed(rows), strict=True)
        cited = [citations.cite(index, *pair) for pair in pairs]
        return [_texts(one[field] for one in cited) for field in _SAID]

    def _marks(self, rows: Rows) -> Iterator[tuple[str, Any]]:
        if any(column.may_have_gaps for column in rows.columns):
            said = ["; ".join(f"{name} is {m}" for name, m in row.items()) for row in rows.marks()]
            yield "marks", pa.array([text or None for text in said], pa.string())


def _apart(columns: Iterable[tuple[str, Any]], taken: set[str]) -> Iterator[tuple[str, Any]]:
    for name, cells in columns:
        taken.add(name := unlike(name, taken))
        yield name, cells


def _spelt(network: Network, rows: Rows, columns: Sequence[int]) -> pa.Array:
    """Each row's value of a player as text. Python spells only those that differ."""
    cells = np.ascontiguousarray(rows.values[:, list(columns)])
    if [rows.columns[column].kind for column in columns] == ["number"]:
        return _numerals(cells[:, 0])
    keys = cells.view(f"V{cells[0].nbytes}")[:, 0] if cells.size else np.zeros(len(cells))
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return _texts(network.typed(Rows(rows.columns, rows[firsts], rows.unknown), columns)).take(
        places
    )


def _numerals(numbers: Floats) -> pa.Array:
    """Arrow would give a large whole number an exponent."""
    whole = (numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53)
    integers = pa.array(np.where(whole, numbers, 0).astype(np.int64), mask=~whole)
    others = pa.array(numbers, mask=whole | ~np.isfinite(numbers))
    return pc.coalesce(integers.cast(pa.string()), others.cast(pa.string()))


def _text(value: object) -> str | None:
    if isinstance(value, list):
        return ", ".join(_text(entry) or "" for entry in value)
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return None if value is None else str(value)


def _texts(values: Iterable[object]) -> pa.Array:
    return pa.array(list(map(_text, values)), pa.string())
