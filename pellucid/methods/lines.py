"""The table with a line for each row, which some analyses give beside their result."""

from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from pellucid.structs import Label
from pellucid.tables.writing import write_csv

Format = Literal["parquet", "csv"]
Write = Callable[[pa.Table], None]

_ROW_GROUP_VALUES = 1 << 21


@contextmanager
def writing(open_sink: Callable[[], BinaryIO], format_: Format = "parquet") -> Iterator[Write]:
    """Makes one file of some tables, in constant memory. With no table, no sink is opened."""
    waiting: list[pa.Table] = []
    sink = parquet = None

    def flush() -> None:
        nonlocal sink, parquet
        table, first = pa.concat_tables(waiting), sink is None
        waiting.clear()
        sink = sink or open_sink()
        if format_ == "csv":
            return write_csv(table, sink, header=first)
        if parquet is None:
            repeated = [field.name for field in table.schema if _repeats(field)]
            parquet = pq.ParquetWriter(sink, table.schema, use_dictionary=repeated)
            stack.enter_context(parquet)
        parquet.write_table(table)
        return None

    def write(table: pa.Table) -> None:
        """Small tables share a row group of Parquet, which is compressed as one."""
        waiting.append(table)
        if format_ == "csv" or sum(map(len, waiting)) * table.num_columns >= _ROW_GROUP_VALUES:
            flush()

    with ExitStack() as stack:
        yield write
        if waiting:
            flush()


def label_cells(labels: Sequence[Label]) -> pa.Array:
    """A column has one type, so labels of several types become text."""
    return pa.array(labels if len(set(map(type, labels))) == 1 else list(map(str, labels)))


def unlike(name: str, taken: Container[str]) -> str:
    """The name of a column that gives way to the user's own."""
    while name in taken:
        name += "_"
    return name


def _repeats(field: pa.Field) -> bool:
    return not pa.types.is_floating(field.type) and field.name.rstrip("_") != "row"
