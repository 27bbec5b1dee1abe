"""Instances that were taken from a data set, under its row numbers and its header."""

from dataclasses import replace
from typing import Any

from pellucid import tables
from pellucid.errors import OptionError
from pellucid.model.columns import Column, Rows
from pellucid.model.network import Network
from pellucid.phrases import count
from pellucid.schemas.requests import InstanceSource


def bind_from(network: Network, instances: list[Any], origin: InstanceSource) -> Rows:
    rows = tables.bind(network, instances, first_row=origin.row - 1)
    if origin.header is None:
        return rows
    pairs = zip(network.columns, origin.header, strict=False)
    columns = tuple(_under(column, name) for column, name in pairs)
    if not len(origin.header) == len({c.name for c in columns}) == len(network.columns):
        raise OptionError(f"'origin.header': Give {count(len(network.columns), 'different name')}.")
    return replace(rows, columns=columns)


def _under(column: Column, name: str) -> Column:
    return column if column.named else replace(column, name=name, named=True, former=column.name)
