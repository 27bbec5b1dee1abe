"""One table from the parts that a file is read in."""

import json
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from pellucid.errors import no_rows
from pellucid.tables.spool import TableSpool


def gather(parts: Iterable[pa.Table], decimal: str = ".") -> pa.Table:
    """The parts end to end. A part that lacks a column has missing values in it.

    A column whose type differs from part to part becomes floats if it can, or else text, in which
    numbers have the mark `decimal`.
    """
    tables = _spooled(parts)
    if not tables:
        raise no_rows()
    if any(table.schema != tables[0].schema for table in tables):
        types: dict[str, set[pa.DataType]] = {}
        for field in (field for table in tables for field in table.schema):
            types.setdefault(field.name, set()).add(field.type)
        schema = pa.schema({name: _common(kinds - {pa.null()}) for name, kinds in types.items()})
        tables = _spooled(_conformed(table, schema, decimal) for table in tables)
    return pa.concat_tables(tables)


def _spooled(parts: Iterable[pa.Table]) -> list[pa.Table]:
    spool = TableSpool()
    for part in parts:
        spool.add(part)
    return spool.tables()


def _common(types: set[pa.DataType]) -> pa.DataType:
    if len(types) <= 1:
        return next(iter(types), pa.null())
    if all(map(pa.types.is_integer, types)):
        return pa.int64()
    numeric = all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in types)
    return pa.float64() if numeric else pa.string()


def _conformed(table: pa.Table, schema: pa.Schema, decimal: str) -> pa.Table:
    given = dict(zip(table.column_names, table.columns, strict=True))

    def conformed(field: pa.Field) -> pa.ChunkedArray:
        cells = given.get(field.name)
        if cells is None or cells.null_count == len(cells):
            return pa.nulls(table.num_rows, field.type)
        if pa.types.is_nested(cells.type) and cells.type != field.type:
            return pa.array([json.dumps(cell, default=str) for cell in cells.to_pylist()])
        if pa.types.is_floating(cells.type) and field.type == pa.string():
            return pc.replace_substring(cells.cast(field.type), ".", decimal)
        return cells.cast(field.type, safe=field.type != pa.float64())

    return pa.Table.from_arrays(list(map(conformed, schema)), schema=schema)
