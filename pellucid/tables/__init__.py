"""Data as people have it, turned into rows that fit a model.

`read` makes a typed Arrow table of a file, once. `bind` makes a model's rows of any data.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pellucid.tables.bind import bind
from pellucid.tables.bind.arrays import bind_tensors
from pellucid.tables.bind.checks import check_order, refuse_misunderstood

if TYPE_CHECKING:
    from pellucid.tables.bind.batches import bind_window
    from pellucid.tables.lookup import column_cells, column_codes, column_numbers, find_column
    from pellucid.tables.pieces import PiecewiseRows
    from pellucid.tables.read import read_table, sha256_of
    from pellucid.tables.stored import open_stored, pack_rows, unpack_rows, write_stored
    from pellucid.tables.writing import write_csv

# These need PyArrow, which a caller with an array or a JSON instance never waits for.
_HOMES = {
    "bind.batches": ["bind_window"],
    "lookup": ["column_cells", "column_codes", "column_numbers", "find_column"],
    "pieces": ["PiecewiseRows"],
    "read": ["read_table", "sha256_of"],
    "stored": ["open_stored", "pack_rows", "unpack_rows", "write_stored"],
    "writing": ["write_csv"],
}
__all__ = [
    "PiecewiseRows",
    "bind",
    "bind_tensors",
    "bind_window",
    "check_order",
    "column_cells",
    "column_codes",
    "column_numbers",
    "find_column",
    "open_stored",
    "pack_rows",
    "read_table",
    "refuse_misunderstood",
    "sha256_of",
    "unpack_rows",
    "write_csv",
    "write_stored",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = value = getattr(import_module(f"{__name__}.{home}"), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
