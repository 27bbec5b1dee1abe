"""A spreadsheet's last row often sums the others, and would pass for an instance."""

import math
import re
from itertools import compress, islice

import pyarrow as pa
import pyarrow.compute as pc

from pellucid.errors import DataError
from pellucid.phrases import show
from pellucid.tables.arrow import is_text
from pellucid.tables.bind.cells import as_numbers
from pellucid.tables.numerals import are_numbers

_LABEL = re.compile(r"((grand |sub-?)?totals?|sum(me)?|gesamt) ?(\(.*\))?:?", re.IGNORECASE)
_LAST_ROWS, _LABEL_COLUMNS, _SUM_COLUMNS = 3, 2, 50
_FEWEST_ROWS, _SHEET_ROWS = 3, 1 << 20
_FEWEST_UNLABELLED = 6
"""Of rows. In fewer, the last can be the sum of the others by chance."""
_ROUNDING = 1e-4


def without_totals(table: pa.Table) -> pa.Table:
    """A label and sums that are right leave no doubt. Either alone is refused."""
    if len(table) < _FEWEST_ROWS:
        return table
    label = _label(table)
    fewest = _FEWEST_ROWS if label else _FEWEST_UNLABELLED
    sums = _sums(table) if fewest <= len(table) <= _SHEET_ROWS else 0
    if label and sums and label[0] == len(table):
        return table[:-1]
    if label:
        row, name, text = label
        raise DataError(
            f"Row {row} looks like a row of totals: column {show(name)} has {show(text)}. "
            "Delete the row or, if it is data, move it up.",
            row=row,
            column=name,
        )
    if sums > 1:
        raise DataError(
            f"Row {len(table)} looks like a row of totals: its numbers are the sums of those above "
            "it. Delete the row or, if it is data, move it up.",
            row=len(table),
        )
    return table


def _label(table: pa.Table) -> tuple[int, str, str] | None:
    """The row, the column and the text. A word that is also further up is a category."""
    top = max(_FEWEST_ROWS - 1, len(table) - _LAST_ROWS)
    for place in range(min(_LABEL_COLUMNS, table.num_columns)):
        if is_text(cells := table.column(place)):
            for row, text in enumerate(cells[top:].to_pylist(), top):
                if _LABEL.fullmatch(text.strip()) and pc.index(cells, text).as_py() == row:
                    return row + 1, table.field(place).name, text
    return None


def _sums(table: pa.Table) -> int:
    """How many of the last row's numbers sum several above them. 0 if any is no sum."""
    sums, fields = 0, list(islice(table.schema, _SUM_COLUMNS))
    texts = [str(table.column(place)[-1]) for place in range(len(fields))]
    for place in compress(range(len(fields)), are_numbers(texts)):
        cells = table.column(place)
        if math.isfinite(last := as_numbers(cells[-1:], fields[place])[0][0]):
            above = pa.array(as_numbers(cells[:-1], fields[place])[0], from_pandas=True)
            if not math.isclose(pc.sum(above, min_count=0).as_py(), last, rel_tol=_ROUNDING):
                return 0
            sums += len(pc.indices_nonzero(above)) > 1
    return sums
