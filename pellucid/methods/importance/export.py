"""Every row's composition, as a Parquet file."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pellucid.arrays import Floats
from pellucid.methods.cost import fcp_seconds
from pellucid.methods.passes import compositions, spans, sweep
from pellucid.methods.pool import Pool
from pellucid.model.heads import Head
from pellucid.model.network import Network

_ROW_GROUP_VALUES = 1 << 22


def write_rows(network: Network, head: Head, values: Floats, sink: BinaryIO, pool: Pool) -> None:
    """A line for each row: its number from 1, its prediction and that class's composition."""
    row, prediction = (_unlike(name, network.features) for name in ("row", "prediction"))
    labels = None if head.classes is None else _labels(head)
    schema = pa.schema(
        [(row, pa.int64()), (prediction, pa.float64() if labels is None else labels.type)]
        + [(name, pa.from_numpy_dtype(network.layers[-1].bias.dtype)) for name in network.features]
    )

    def lines(span: slice) -> pa.RecordBatch:
        pieces = [
            (head.predict(trace), head.composition(parts, head.decide(trace)))
            for _, trace, parts in compositions(network, values, span, [-1])
        ]
        predicted, parts = map(np.concatenate, zip(*pieces, strict=True))
        numbers = np.arange(span.start, span.stop) + 1
        predictions = predicted.astype(float) if labels is None else labels.take(predicted)
        return pa.record_batch([numbers, predictions, *parts.T.copy()], schema=schema)

    batches = sweep(pool, lines, spans(len(values), fcp_seconds(network)))
    with pq.ParquetWriter(sink, schema, use_dictionary=[prediction]) as writer:
        for table in _row_groups(batches):
            writer.write_table(table)


def _row_groups(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    waiting, rows = [], 0
    for batch in batches:
        waiting.append(batch)
        rows += len(batch)
        if rows * batch.num_columns >= _ROW_GROUP_VALUES:
            yield pa.Table.from_batches(waiting)
            waiting, rows = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _labels(head: Head) -> pa.Array:
    """A column has one type, so classes of several types become text."""
    classes = head.classes or ()
    return pa.array(classes if len(set(map(type, classes))) == 1 else list(map(str, classes)))


def _unlike(name: str, taken: tuple[str, ...]) -> str:
    while name in taken:
        name += "_"
    return name
