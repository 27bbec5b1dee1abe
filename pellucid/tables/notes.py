"""What reading a file found out that binding needs to know. It travels in the schema."""

from dataclasses import asdict, dataclass
from typing import Literal, Self

import orjson
import pyarrow as pa

_KEY = b"pellucid"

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

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        return cls(**orjson.loads((table.schema.metadata or {}).get(_KEY, b"{}")))

    def attach(self, table: pa.Table) -> pa.Table:
        return table.replace_schema_metadata({_KEY: orjson.dumps(asdict(self))})


def numbered_names(width: int) -> list[str]:
    """Names for the columns of a table that has no header."""
    return [f"column {number}" for number in range(1, width + 1)]
