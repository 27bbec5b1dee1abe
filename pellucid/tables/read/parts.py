"""One table from the parts that a file is read in."""

import json
from collections.abc import Iterable

import pyarrow as pa

from pellucid.errors import no_rows
from pellucid.tables.numerals import as_typed, numerals
from pellucid.tables.spool import TableSpool


def gather(parts: Iterable[pa.Table]) -> pa.Table:
    """The parts end to end. A part that lacks a column has missing values in it.

    A column whose type differs from part to part becomes floats if it can, or else text.
    """
    tables = TableSpool(parts).tables()
    if not tables:
        raise no_rows()
    if any(table.schema != tables[0].schema for table in tables):
        namesakes: dict[str, list[pa.Field]] = {}
        for field in (field for table in tables for field in table.schema):
            namesakes.setdefault(field.name, []).append(field)
        schema = pa.schema(map(_common, namesakes.values()))
        tables = TableSpool(_conformed(table, schema) for table in tables).tables()
    return pa.concat_tables(tables)


def _common(fields: list[pa.Field]) -> pa.Field:
    name, types = fields[0].name, {field.type for field in fields} - {pa.null()}
    if len(types) <= 1:
        return fields[0].with_type(next(iter(types), pa.null()))
    if all(map(pa.types.is_integer, types)):
        return pa.field(name, pa.int64())
    numeric = all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in types)
    return pa.field(name, pa.float64() if numeric else pa.string())


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    def conformed(field: pa.Field) -> pa.ChunkedArray:
        if (place := table.schema.get_field_index(field.name)) < 0:
            return pa.nulls(table.num_rows, field.type)
        if (cells := table.column(place)).type == field.type:
            return cells
        if pa.types.is_nested(cells.type):
            return pa.array([json.dumps(cell, default=str) for cell in cells.to_pylist()])
        cells = as_typed(cells, table.field(place))
        if pa.types.is_floating(cells.type) and field.type == pa.string():
            return numerals(cells)
        return cells.cast(field.type, safe=field.type != pa.float64())

    return pa.Table.from_arrays(list(map(conformed, schema)), schema=schema)
