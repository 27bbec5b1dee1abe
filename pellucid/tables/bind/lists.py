"""Columns of lists that each fill one of a model's inputs."""

from math import prod
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pellucid.errors import DataError
from pellucid.model.columns import Input
from pellucid.phrases import show
from pellucid.tables.arrow import joined
from pellucid.tables.bind.domain import Domain
from pellucid.tables.bind.instances import fits_shape
from pellucid.tables.names import match_names

Tabular: TypeAlias = pa.Table | pa.RecordBatch


def list_inputs(domain: Domain, schema: pa.Schema) -> dict[int, Input]:
    """The columns of lists that have the name of an input, by place."""
    places = [place for place, field in enumerate(schema) if _is_list(field.type)]
    found = match_names([entry.name for entry in domain.inputs], [schema.names[p] for p in places])
    return {places[at]: domain.inputs[number] for number, at in found.items()}


def spread(domain: Domain, table: Tabular, inputs: dict[int, Input], first_row: int) -> Tabular:
    """With each of those columns as one for every value, under the model's names."""
    if not inputs:
        return table
    fields, columns = [], []
    for place, (field, cells) in enumerate(zip(table.schema, table.columns, strict=True)):
        if entry := inputs.get(place):
            flat, width = _flat(joined(cells), entry, first_row), prod(entry.shape)
            fields += [pa.field(name, flat.type) for name in domain.names[entry.columns]]
            columns += [flat.take(np.arange(at, len(flat), width)) for at in range(width)]
        else:
            fields.append(field)
            columns.append(cells)
    return type(table).from_arrays(columns, schema=pa.schema(fields, table.schema.metadata))


def _flat(cells: pa.Array, entry: Input, first_row: int) -> pa.Array:
    shape: tuple[int, ...] = ()
    uneven = None
    while _is_list(cells.type) and len(cells):
        lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
        usual = int(np.bincount(lengths).argmax())
        if (odd := lengths != usual).any():
            uneven = int(odd.argmax()) // prod(shape)
            break
        shape, cells = (*shape, usual), cells.flatten()
    if uneven is not None or not fits_shape(shape, entry.shape):
        row = first_row + (uneven or 0) + 1
        raise DataError(
            f"Row {row} does not have the shape of the model's input {show(entry.name)}, "
            f"which is {list(entry.shape)}.",
            row=row,
            column=entry.name,
        )
    return cells


def _is_list(type_: pa.DataType) -> bool:
    return isinstance(type_, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
