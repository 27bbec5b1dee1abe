"""Deciding once, for a whole table, how each of its columns is to be read.

After that a cell's value depends on nothing but its own text, so any batch of rows is read as it is
in the whole. A few cells never decide for many: one that disagrees is refused when it is bound.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pellucid.arrays import Array
from pellucid.tables.arrow import is_text, plain
from pellucid.tables.layout import DecimalMark, Layout, with_mark
from pellucid.tables.numerals import read_both_ways
from pellucid.tables.spool import shed

_SAMPLE_CELLS, _FEWEST_ROWS = 1 << 15, 64
_RARE = 20
"""What is outnumbered this many times is taken for a slip."""
_DISPUTED = r",|[^ -~]|\.\d{3}[. ']"
"""A comma, what could be another script's, or a point between thousands."""
_POINT, _COMMA = 0, 1
_SURE: tuple[DecimalMark, DecimalMark] = ("point", "comma")
_LIKELY: tuple[DecimalMark, DecimalMark] = ("likely point", "likely comma")


def typed(table: pa.Table) -> pa.Table:
    """The same cells, with a decimal mark for each column of text, and repeated columns noted."""
    layout = Layout.of(table)
    if layout.typed or not table.num_rows:
        return table
    fields = list(table.schema)
    texts = [p for p, field in enumerate(fields) if _holds_text(field)]
    hinted = _COMMA if layout.decimal in ("comma", "unknown") else _POINT
    if texts and (hinted == _COMMA or not _plainly_points(table.select(texts))):
        shown, grouped, spelt_out, rows = _survey(table.select(texts), hinted)
        in_all = shown.sum(axis=0)
        if layout.decimal in _SURE:
            in_all[hinted] += rows * table.schema.types.count(pa.float64())
        for place, *counts in zip(texts, shown, in_all - shown, grouped, spelt_out, strict=True):
            fields[place] = with_mark(fields[place], _decide(hinted, *counts))
        # The first table's schema wins. `from_arrays` would read, and so map, each chunk's ends.
        table = pa.concat_tables([pa.Table.from_batches([], pa.schema(fields)), table])
    return replace(layout, typed=True, copies=_copies(table)).attach(table)


def _holds_text(field: pa.Field) -> bool:
    return not pa.types.is_primitive(field.type) and is_text(plain(pa.nulls(0, field.type)))


def _plainly_points(table: pa.Table) -> bool:
    """Whether the table is small, and the default mark reads each cell as any survey would."""
    if table.num_rows * table.num_columns > _SAMPLE_CELLS:
        return False
    chunks = [chunk for cells in table.columns for chunk in plain(cells).cast(pa.string()).chunks]
    return not pc.any(pc.match_substring_regex(pa.chunked_array(chunks), _DISPUTED)).as_py()


def _survey(table: pa.Table, hinted: int) -> tuple[Array, Array, Array, int]:
    """Three counts [columns, marks] from rows spread over the table, and the number of those.

    They count the cells that only that mark can read (2.5), those that it alone makes thousands of
    (1,234), and those that only it can read and that have thousands (1,234,000).
    """
    wanted = min(_FEWEST_ROWS, 16 * _SAMPLE_CELLS // table.num_columns)
    step = -(-table.num_rows // max(wanted, _SAMPLE_CELLS // table.num_columns))
    picked, places, start = [], [], 0
    for batch in table.to_reader():
        if len(rows := np.arange(-start % step, len(batch), step)):
            sample = pa.record_batch(list(map(plain, batch.columns)), batch.schema.names).take(rows)
            picked.append(pa.concat_arrays([cells.cast(pa.string()) for cells in sample.columns]))
            places.append(np.arange(table.num_columns).repeat(len(rows)))
            shed()
        start += len(batch)
    cells = pa.concat_arrays(picked)
    has = np.array([pc.match_substring(cells, mark).fill_null(False) for mark in ".,"])
    marked = has[_POINT] | has[_COMMA]
    if hinted == _POINT and not has[_COMMA].any():  # nothing is in dispute, so a few will do
        marked[np.flatnonzero(marked)[_FEWEST_ROWS:]] = False
    point, comma = read_both_ways(cells.filter(marked))
    valid, size = np.array([point.valid, comma.valid]), np.abs([point.values, comma.values])
    shown = valid & ~valid[::-1]
    found = np.array([shown, size > size[::-1], shown & has[::-1, marked]]).transpose(2, 0, 1)
    counts = np.zeros((table.num_columns, 3, 2), int)
    np.add.at(counts, np.concatenate(places)[marked], found)
    return counts[:, 0], counts[:, 1], counts[:, 2], len(cells) // table.num_columns


def _decide(hinted: int, own: Array, others: Array, grouped: Array, spelt: Array) -> DecimalMark:
    """From the counts of `_survey` for one column, and the first of them for all the others."""
    elsewhere = int(others.argmax()) if others.max() > _RARE * others.min() else None
    expected = hinted if elsewhere is None else elsewhere
    mark = int(own.argmax()) if own.any() else expected
    at_stake = grouped[mark] if elsewhere is None else grouped.sum()
    if own[mark] < at_stake:
        mark = expected
    support = own[mark] + (others[mark] if mark == elsewhere else 0)
    if not support and not own.any():
        return "unknown" if hinted == _COMMA else "likely point"
    if mark == hinted:
        sure = spelt[mark] or support * _RARE >= max(1, grouped[mark])
    else:
        sure = support >= max(1, grouped[mark])
    return (_SURE if sure else _LIKELY)[mark]


def _copies(table: pa.Table) -> tuple[int, ...]:
    places = defaultdict(list)
    for place, name in enumerate(table.schema.names):
        places[name].append(place)
    return tuple(
        place
        for first, *later in places.values()
        for place in later
        if table.column(place).equals(table.column(first))
    )
