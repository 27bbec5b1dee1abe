"""What reading a file found out that binding needs to know. It travels in the schema."""

from dataclasses import asdict, dataclass
from typing import Literal, Self

import orjson
import pyarrow as pa

from pellucid.errors import DataError

_KEY = b"pellucid"
_MOST_COLUMNS = 100_000

DecimalMark = Literal["point", "comma", "likely point", "unknown"]


@dataclass(frozen=True)
class Notes:
    """Stored data sets hold these by name, so a field may be added but never renamed."""

    header: Literal["yes", "no", "unsure"] = "yes"
    """With "no" the names are made up. With "unsure" they may really be a row of data."""
    decimal: DecimalMark = "likely point"
    """What the file as a whole suggests, for a column that does not show its own mark."""
    empty_row: int | None = None
    """The first row of empty cells that was left out from between rows of data."""
    ordered: bool = True
    """False when the order of the columns is plainly not the one that the user chose."""

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        return cls(**orjson.loads((table.schema.metadata or {}).get(_KEY, b"{}")))

    def attach(self, table: pa.Table) -> pa.Table:
        return table.replace_schema_metadata({_KEY: orjson.dumps(asdict(self))})


def check_width(width: int) -> None:
    if width > _MOST_COLUMNS:
        message = f"The table has {width:,} columns, and the limit is {_MOST_COLUMNS:,}."
        raise DataError(message, limit=_MOST_COLUMNS)


def numbered_names(width: int) -> list[str]:
    """Names for the columns of a table that has no header."""
    check_width(width)
    return [f"column {number}" for number in range(1, width + 1)]
