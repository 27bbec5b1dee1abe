"""Data as people have it, turned into rows that fit a model."""

from importlib import import_module
from typing import TYPE_CHECKING

from pellucid.tables.binding import bind

if TYPE_CHECKING:
    from pellucid.tables.files import read_table
    from pellucid.tables.lookup import (
        column_cells,
        column_codes,
        column_numbers,
        column_values,
        find_column,
    )
    from pellucid.tables.writing import from_bytes, to_bytes, write_csv

# These need PyArrow, which a caller with an array or a JSON instance never waits for.
_HOMES = {
    "column_cells": "lookup",
    "column_codes": "lookup",
    "column_numbers": "lookup",
    "column_values": "lookup",
    "find_column": "lookup",
    "from_bytes": "writing",
    "read_table": "files",
    "to_bytes": "writing",
    "write_csv": "writing",
}
__all__ = [
    "bind",
    "column_cells",
    "column_codes",
    "column_numbers",
    "column_values",
    "find_column",
    "from_bytes",
    "read_table",
    "to_bytes",
    "write_csv",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value
