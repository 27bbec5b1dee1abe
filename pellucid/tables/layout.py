"""What reading a file found out that binding needs to know. It travels in the schema."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, Self

import orjson
import pyarrow as pa

from pellucid.errors import DataError

MOST_COLUMNS = 100_000
column_limit = ContextVar("column_limit", default=MOST_COLUMNS)
"""For the file that is being read."""
_KEY, _DECIMALS = b"pellucid", b"pellucid.decimals"

DecimalMark = Literal["point", "comma", "likely point", "likely comma", "unknown"]
"""A likely mark reads fractions, but does not make thousands of 1,234 or 1.234."""


@dataclass(frozen=True)
class Layout:
    """Stored data sets hold these by name, so a field may be added but never renamed."""

    header: Literal["yes", "no", "unsure"] = "yes"
    """With "no" the names are made up. With "unsure" they may really be a row of data."""
    decimal: DecimalMark = "likely point"
    """The mark of the numbers that were parsed on reading, or else what the delimiter suggests."""
    empty_row: int | None = None
    """The first row of empty cells that was left out from between rows of data."""
    ordered: bool = True
    """False when the order of the columns is plainly not the one that the user chose."""
    typed: bool = False
    """Whether `copies` is known, and every column of text has its own decimal mark."""
    copies: tuple[int, ...] = ()
    """The columns that repeat an earlier one, in name and in every cell."""
    shape: tuple[int, ...] = ()
    """That of a row's values, where they were nested and are now one to a column."""

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        return cls(**orjson.loads((table.schema.metadata or {}).get(_KEY, b"{}")))

    def attach(self, table: pa.Table) -> pa.Table:
        return table.replace_schema_metadata({_KEY: orjson.dumps(self)})


def mark_of(field: pa.Field) -> DecimalMark:
    mark: DecimalMark = (field.metadata or {}).get(_KEY, b"likely point").decode()
    return mark


def with_mark(field: pa.Field, mark: DecimalMark) -> pa.Field:
    return field.with_metadata({_KEY: mark})


def parsed_field(name: str, type_: pa.DataType, mark: DecimalMark, decimals: int = 0) -> pa.Field:
    """For numbers that were read from text, which had at least this many decimals."""
    return pa.field(name, type_, metadata={_KEY: mark, _DECIMALS: str(decimals)})


def decimals_of(field: pa.Field) -> int | None:
    """None unless it is a `parsed_field`."""
    decimals = (field.metadata or {}).get(_DECIMALS)
    return None if decimals is None else int(decimals)


def check_width(width: int) -> None:
    if width > (most := column_limit.get()):
        message = f"The table has {width:,} columns, and the limit is {most:,}."
        raise DataError(message, limit=most, columns=width)


def numbered_names(width: int) -> list[str]:
    """Names for the columns of a table that has no header."""
    check_width(width)
    return [f"column {number}" for number in range(1, width + 1)]
