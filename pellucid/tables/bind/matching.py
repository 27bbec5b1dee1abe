"""Which of a table's columns feeds which of the model's. The first rows are enough to tell."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from pellucid.errors import DataError
from pellucid.model.columns import Column
from pellucid.phrases import count, listing, show
from pellucid.tables.arrow import is_blank, plain
from pellucid.tables.bind.domain import Domain
from pellucid.tables.layout import Layout
from pellucid.tables.names import absent_columns, match_names
from pellucid.tables.numerals import are_numbers, read_both_ways

_INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_\d+__")
_COUNTER_NAMES = ("index", "level_0")


class Matching(NamedTuple):
    places: dict[int, int]
    """The table's column for each one that the graph reads."""
    kept: list[int]
    """The table's other columns, and those that were set aside."""
    columns: Sequence[Column]
    """The model's, under the header's names where they have none of their own."""


def with_numeric_header(domain: Domain, head: pa.Table) -> pa.Table:
    """Names such as years or wavelengths look like a row of data until the model says otherwise."""
    layout = Layout.of(head)
    if layout.header != "no" or head.num_rows == 1 or not all(are_numbers(domain.names)):
        return head
    first = [str(cells[0].as_py()) for cells in head.columns]
    wanted, given = (read_both_ways(texts)[0].values.tolist() for texts in (domain.names, first))
    header = list(map(dict(zip(wanted, domain.names, strict=True)).get, given, first))
    if not set(header).issuperset(domain.names):
        return head
    fields = map(pa.Field.with_name, head.schema, header)
    head = pa.Table.from_arrays(head.slice(1).columns, schema=pa.schema(fields))
    return replace(layout, header="yes").attach(head)


def match_columns(domain: Domain, head: pa.Table, aside: Sequence[str]) -> Matching:
    layout, names = Layout.of(head), head.column_names
    _refuse_other_shape(domain, layout.shape)
    distinct = [place for place in range(len(names)) if place not in layout.copies]
    titles = [names[place] for place in distinct]
    set_aside = {distinct[place] for place in match_names(aside, titles).values()}
    matched = {} if layout.header == "no" else domain.match(titles)
    found, columns = {index: distinct[at] for index, at in matched.items()}, domain.columns
    if not found.keys() >= set(domain.used):
        found = {index: place for index, place in found.items() if columns[index].named}
        pairs, has_names = _by_position(domain, head, found, set_aside)
        if has_names:
            headings = {index: names[place] for index, place in pairs.items()}
            _refuse_doubtful_names(domain, headings, layout)
            columns = _under_headings(domain, headings)
        found |= pairs
    takes_empty = all(columns[index].missing is not None for index in domain.used)
    if layout.empty_row and (len(names) == 1 or takes_empty):
        raise DataError(
            f"Row {layout.empty_row} has only empty cells: it could be a gap in the table, or "
            "a row of missing values. Delete the row, or write NaN in its cells.",
            row=layout.empty_row,
        )
    places = {index: found[index] for index in domain.used}
    taken = set(places.values()) - set_aside
    return Matching(places, [place for place in distinct if place not in taken], columns)


def _refuse_other_shape(domain: Domain, shape: tuple[int, ...]) -> None:
    """Steps by variables has as many values as variables by steps, but in another order."""
    wanted = domain.inputs[0].shape if len(domain.inputs) == 1 else ()
    given_axes, axes = ([size for size in each if size != 1] for each in (shape, wanted))
    if len(given_axes) > 1 and len(axes) > 1 and given_axes != axes:
        raise DataError(
            f"Each row has the shape {list(shape)}, and the model takes {list(wanted)}."
        )


def _by_position(
    domain: Domain, head: pa.Table, found: dict[int, int], aside: set[int]
) -> tuple[dict[int, int], bool]:
    """Pair the columns that are left in order, if one side has no names and the counts agree.

    Also says whether the table has names.
    """
    names, headless = head.column_names, Layout.of(head).header == "no"
    taken = aside | set(found.values())
    offered = [p for p in range(len(names)) if p not in taken and not _is_index(head, p)]
    every = [index for index in range(domain.width) if index not in found]
    needed = [index for index in every if domain.columns[index].used]
    one_over = len(offered) != len(every) and len(offered) - 1 in (len(every), len(needed))
    if headless and one_over and is_blank(head.column(-1)):
        offered.pop()  # every line ends with a separator
    given = [names[place] for place in offered]
    # pandas calls an array's columns 0, 1, 2, ...
    numbered = not found and bool(given) and given == list(map(str, range(len(given))))
    has_names = not (headless or numbered)
    if has_names:  # a named column that is not there is left out, and takes no other's place
        every = [index for index in every if index in needed or not domain.columns[index].named]
        if absent := [domain.names[index] for index in needed if domain.columns[index].named]:
            raise DataError(absent_columns(absent, names), column=absent[0])
    wanted = every if len(offered) == len(every) else needed
    if len(offered) != len(wanted):
        lack = "The model does not name its columns" if has_names else "The data has no header"
        remedy = "list the names as 'features' in the model's metadata" if has_names else "add one"
        surplus = len(offered) - len(wanted)
        raise DataError(
            f"{lack}, so the columns are matched by position, but the model takes "
            f"{count(len(wanted), 'column')} and the data has {len(offered)}, "
            f"{abs(surplus)} {'more' if surplus > 0 else 'fewer'}"
            f"{f' ({listing(given)})' if has_names else ''}"
            f"{f', besides {listing([names[p] for p in sorted(aside)])}' if aside else ''}. "
            f"Keep just the model's columns, in its order, or {remedy}."
        )
    return dict(zip(wanted, offered, strict=True)), has_names


def _under_headings(domain: Domain, headings: dict[int, str]) -> tuple[Column, ...]:
    columns = tuple(
        replace(column, name=headings[index], named=True, former=column.name)
        if index in headings
        else column
        for index, column in enumerate(domain.columns)
    )
    return columns if len({column.name for column in columns}) == domain.width else domain.columns


def _refuse_doubtful_names(domain: Domain, headings: dict[int, str], layout: Layout) -> None:
    """Position must not pass over a row of data, or over names that say otherwise."""
    if not layout.ordered:
        raise DataError(
            "The model does not name its columns, and the records' keys are sorted or in no fixed "
            "order, so position cannot match them. Give each row as a list, or list the names as "
            "'features' in the model's metadata."
        )
    numeric = are_numbers(list(headings.values())) if layout.header == "unsure" else []
    for (index, heading), is_number in zip(headings.items(), numeric, strict=False):
        if is_number or heading in domain.columns[index].categories:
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
