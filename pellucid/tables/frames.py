"""Rows from a table: which of its columns feeds which of the model's."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from pellucid.errors import DataError, no_rows
from pellucid.model.columns import Rows
from pellucid.phrases import count, listing, show
from pellucid.tables.cells import as_codes, as_numbers, is_blank, plain
from pellucid.tables.domain import Domain, Values, Vocabulary
from pellucid.tables.instances import bind_instances
from pellucid.tables.names import absent_columns, match_names
from pellucid.tables.notes import Notes
from pellucid.tables.numerals import readings

_INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_\d+__")
_COUNTER_NAMES = ("index", "level_0")
_BLOCK_VALUES = 1 << 17


def as_table(data: Any) -> pa.Table:
    """An Arrow table from a DataFrame, a record array or anything that speaks Arrow."""
    if isinstance(data, pa.Table):
        return data
    if isinstance(data, np.ndarray):
        data = {name: np.atleast_1d(data[name]) for name in data.dtype.names or ()}
    elif getattr(data, "ndim", None) == 1 and hasattr(data, "to_frame"):
        data = data.to_frame().T  # one row of a pandas DataFrame
    try:
        return pa.table(data)
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        reason = "; ".join(map(str, error.args))
        raise DataError(f"This {type(data).__name__} cannot be read as a table: {reason}") from None


def bind_table(domain: Domain, table: pa.Table) -> Rows:
    if not table.num_rows:
        raise no_rows()
    if _holds_whole_inputs(domain, table):
        return bind_instances(domain, table.to_pylist())
    table = _with_numeric_header(domain, table)
    notes, names = Notes.of(table), table.column_names
    places = _choose_columns(domain, table, notes)
    if notes.empty_row and (len(names) == 1 or all(c.missing is not None for c in domain.columns)):
        raise DataError(
            f"Row {notes.empty_row} has only empty cells: it could be a gap in the table, or a row "
            "of missing values. Delete the row, or write NaN in its cells.",
            row=notes.empty_row,
        )
    vocabulary, sources = Vocabulary(), [names[place] for place in places]
    columns = [
        as_codes(table.column(place), names[place], column, vocabulary)
        if column.kind == "text"
        else as_numbers(table.column(place), names[place], notes.decimal)
        for column, place in zip(domain.columns, places, strict=True)
    ]
    values = domain.checked(_side_by_side(columns), sources)
    others = sorted(set(range(len(names))) - set(places))
    unused = table.select(others) if others else None
    return Rows(domain.columns, values, list(vocabulary.unknown), sources, unused)


def _side_by_side(columns: list[pa.ChunkedArray]) -> Values:
    """Arrow keeps columns, and a model takes rows. Blocks that fit the cache turn quickly."""
    table = pa.Table.from_arrays(columns, [""] * len(columns))
    values, start = np.empty(table.shape), 0
    for batch in table.to_batches(max(64, _BLOCK_VALUES // len(columns))):
        if rows := batch.num_rows:
            values[start : start + rows] = batch.to_tensor(null_to_nan=True).to_numpy()
            start += rows
    return values


def _holds_whole_inputs(domain: Domain, table: pa.Table) -> bool:
    """Whether a column of lists has the name of an ONNX input."""
    lists = [field.name for field in table.schema if pa.types.is_nested(field.type)]
    return bool(match_names([input_.name for input_ in domain.inputs], lists))


def _with_numeric_header(domain: Domain, table: pa.Table) -> pa.Table:
    """Names such as years or wavelengths look like data until the model says otherwise."""
    notes = Notes.of(table)
    if notes.header != "no" or table.num_rows == 1:
        return table
    names = {readings(name).point: name for name in domain.names}
    if None in names:
        return table
    first = [str(cells[0].as_py()) for cells in table.columns]
    header = [names.get(readings(cell).point, cell) for cell in first]
    if not set(header).issuperset(domain.names):
        return table
    return replace(notes, header="yes").attach(table.slice(1).rename_columns(header))


def _choose_columns(domain: Domain, table: pa.Table, notes: Notes) -> list[int]:
    """The table's column for each of the model's."""
    names = table.column_names
    found = {} if notes.header == "no" else match_names(domain.names, names)
    if len(found) < domain.width:
        found = {index: place for index, place in found.items() if domain.columns[index].named}
        found |= _by_position(domain, table, notes, found)
    return [found[index] for index in range(domain.width)]


def _by_position(
    domain: Domain, table: pa.Table, notes: Notes, found: dict[int, int]
) -> dict[int, int]:
    """Pair the columns that are left in order, if one side has no names and the counts agree."""
    names, taken = table.column_names, set(found.values())
    wanted = [index for index in range(domain.width) if index not in found]
    offered = [p for p in range(len(names)) if p not in taken and not _is_index(table, p)]
    if notes.header == "no" and len(offered) == len(wanted) + 1 and is_blank(table.column(-1)):
        offered.pop()  # every line ends with a separator
    given = [names[place] for place in offered]
    # pandas calls an array's columns 0, 1, 2, ...
    numbered = not found and bool(given) and given == list(map(str, range(len(given))))
    has_names = notes.header != "no" and not numbered
    absent = [domain.names[index] for index in wanted if domain.columns[index].named]
    if has_names and absent:
        raise DataError(absent_columns(absent, names), column=absent[0])
    if len(offered) != len(wanted):
        lack = "The model does not name its columns" if has_names else "The data has no header"
        remedy = "list the names as 'features' in the model's metadata" if has_names else "add one"
        raise DataError(
            f"{lack}, so they are matched by position, but the model takes "
            f"{count(len(wanted), 'column')} and the data has {len(offered)}"
            f"{f' ({listing(given)})' if has_names else ''}. "
            f"Keep just the model's columns, in its order, or {remedy}."
        )
    pairs = dict(zip(wanted, offered, strict=True))
    if has_names:
        _refuse_doubtful_names(domain, {i: names[place] for i, place in pairs.items()}, notes)
    return pairs


def _refuse_doubtful_names(domain: Domain, headings: dict[int, str], notes: Notes) -> None:
    """Position must not pass over a row of data, or over names that say otherwise."""
    if not notes.ordered:
        raise DataError(
            "The model does not name its columns, and the records' keys are sorted or in no fixed "
            "order, so position cannot match them. Give each row as a list, or list the names as "
            "'features' in the model's metadata."
        )
    for index, heading in headings.items():
        is_value = heading in domain.columns[index].categories or any(
            reading is not None for reading in readings(heading)
        )
        if notes.header == "unsure" and is_value:
            raise DataError(
                f"The first row could be a header or data: it has {listing(headings.values())}. "
                "If it is data, correct it or put a header above it; if it is a header, "
                f"rename {show(heading)}.",
                row=1,
            )
    made_up, given = [domain.names[index] for index in headings], list(headings.values())
    same = match_names(made_up, given)
    counts_from_one = same == {index: index - 1 for index in range(1, len(given))}
    if same and not counts_from_one:
        absent = [name for index, name in enumerate(made_up) if index not in same]
        raise DataError(absent_columns(absent, given), column=absent[0])


def _is_index(table: pa.Table, place: int) -> bool:
    """Whether pandas or R added this column when it saved the table."""
    name = table.field(place).name
    if name in _COUNTER_NAMES and place == 0:
        start = plain(table.column(place).slice(0, 100)).to_pylist()
        return list(map(str, start)) == list(map(str, range(len(start))))
    return _INDEX_NAME.fullmatch(name) is not None
