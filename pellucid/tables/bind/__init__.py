"""The one way in for data of any kind: checked against a model, and laid out as its columns."""

import os
from collections.abc import Sequence

import numpy as np

from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.tables.bind.arrays import bind_array
from pellucid.tables.bind.checks import Checker, refuse_misunderstood
from pellucid.tables.bind.domain import domain_of
from pellucid.tables.bind.instances import bind_instances


def bind(
    network: Network,
    data: object,
    *,
    aside: Sequence[str] = (),
    lenient: bool = False,
    sparse: bool = False,
    first_row: int = 0,
) -> Rows:
    """Check that data fits a model, and lay it out as the model's columns.

    `data` is an array, a JSON instance or a list of them, a pandas or Polars DataFrame, an Arrow
    table or stream, or the path of a file. A `DataError` names the first row and column that do not
    fit; if `lenient`, such cells become `Rows.faults`. A column that is mostly unknown or missing
    is refused, unless `sparse`. The columns `aside`, such as a label, are never taken by position.
    Instances that come from further down a table are numbered on from `first_row`.
    """
    if isinstance(data, Rows):
        return data
    if isinstance(data, list | tuple | dict):
        rows = bind_instances(Checker(domain_of(network), lenient, first_row), data)
    elif isinstance(data, np.ndarray) and not data.dtype.names:
        rows = bind_array(Checker(domain_of(network), lenient, first_row), data)
    else:
        from pellucid.tables.bind.batches import Binder, as_pieces
        from pellucid.tables.read import read_table

        table = read_table(data) if isinstance(data, str | os.PathLike) else data
        rows = Binder(network, as_pieces(table), aside, lenient).bind()
    if not sparse:
        refuse_misunderstood(rows)
    return rows
