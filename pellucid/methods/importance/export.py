"""Every row's composition, as a table."""

import pyarrow as pa

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.lines import label_cells, unlike
from pellucid.model.heads import Head
from pellucid.model.network import Network


def as_table(
    network: Network, head: Head, rows: Indices, predicted: Array, parts: Floats
) -> pa.Table:
    """A line for each row: its number from 1, its prediction and that class's composition."""
    names = [unlike(name, network.features) for name in ("row", "prediction")]
    said = label_cells(head.classes).take(predicted) if head.classes else predicted.astype(float)
    return pa.table([rows, said, *parts.T.copy()], [*names, *network.features])
