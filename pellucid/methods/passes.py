"""Passes over the rows in constant memory."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from pellucid.arrays import Array, Floats, Indices, runs
from pellucid.methods.analysis import Part
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network, Trace

ItemT = TypeVar("ItemT")
AnswerT = TypeVar("AnswerT")

BLOCK_SECONDS = 5.0

_EVEN_BLOCKS, _TAPERED_BLOCKS, _SHORTEST_SHARE = 32, 4, 0.1
_MOST_BLOCKS, _STORED_BYTES, _HELD_BYTES = 500, 1 << 29, 1 << 26
_TASKS_A_THREAD, _TASK_SECONDS, _LEAST_ROWS = 8, 0.02, 8
_CHUNK_COMPOSITIONS = 1 << 19


def row_blocks(rows: int, row_seconds: float, sum_bytes: int = 0) -> list[slice]:
    """The rows as blocks for workers: enough that they end at about the same time, but fewer where
    each block's sums take much room."""
    even = max(rows * row_seconds / _EVEN_BLOCKS, _SHORTEST_SHARE * BLOCK_SECONDS)
    most = min(_MOST_BLOCKS, max(1, _STORED_BYTES // (sum_bytes + 1)))
    blocks = runs(rows, max(min(even, BLOCK_SECONDS) / row_seconds, -(-rows // most)))
    if not _TAPERED_BLOCKS <= len(blocks) < most / 2:
        return blocks
    tail = slice(blocks[-2].start, rows)  # in short ones, so that no worker waits long for another
    return blocks[:-2] + _shifted(runs(rows - tail.start, (rows - tail.start + 5) // 6), tail)


def spans(rows: int | slice, row_seconds: float) -> list[slice]:
    """Some rows as tasks that are short enough to cancel, and the same on every machine."""
    span = rows if isinstance(rows, slice) else slice(0, rows)
    return _shifted(
        runs(span.stop - span.start, max(_TASK_SECONDS / row_seconds, _LEAST_ROWS)), span
    )


def chunks(network: Network, span: slice) -> list[slice]:
    """A span in the runs that the model takes at a time."""
    return _shifted(network.chunks(span.stop - span.start), span)


def _shifted(parts: list[slice], span: slice) -> list[slice]:
    return [slice(span.start + part.start, span.start + part.stop) for part in parts]


def gather(parts: Iterable[Part]) -> Part:
    """Parts as one. Arrays whose name starts with "sum" are added, and the others joined."""
    sums: dict[str, Array] = {}
    pieces = defaultdict(list)
    for part in parts:
        for name, array in part.items():
            if not name.startswith("sum"):
                pieces[name].append(array)
            elif name in sums:
                sums[name] += array
            else:
                sums[name] = array.astype(float if array.dtype.kind == "f" else np.int64)
    return sums | {name: np.concatenate(arrays) for name, arrays in pieces.items()}


def traces(network: Network, values: Rows | Floats, span: slice) -> Iterator[tuple[slice, Trace]]:
    """The model's runs on a span of rows, each with the rows that it covers."""
    for chunk in chunks(network, span):
        yield chunk, network.run(values[chunk], chunk.start)


def compositions(
    network: Network, values: Rows | Floats, span: slice, layers: Sequence[int]
) -> Iterator[tuple[slice, Trace, Floats]]:
    """`traces` with the [rows, neurons, N] of `layers`, in chunks that stay in cache."""
    for chunk, trace in traces(network, values, span):
        yield from composed(trace, layers, chunk.start)


def decided_compositions(network: Network, head: Head, values: Floats, span: slice) -> Floats:
    """[rows, N]: what the class that each row is given, or its number, is made of."""
    traced = compositions(network, values, span, [-1])
    return np.concatenate([head.composition(own, head.decide(trace)) for _, trace, own in traced])


def composed(
    trace: Trace, layers: Sequence[int], first_row: int
) -> Iterator[tuple[slice, Trace, Floats]]:
    """The same for one run, whose rows count from `first_row`."""
    from pellucid.methods.fcp import compose

    network = trace.network
    a_row = len(network.features) * sum(network.layers[index].width for index in layers)
    for part in runs(len(trace.values), _CHUNK_COMPOSITIONS / a_row):
        rows = slice(first_row + part.start, first_row + part.stop)
        piece = Trace(network, trace.values[part])
        yield rows, piece, compose(piece, layers, first_row=rows.start)


def sweep(
    pool: Pool, task: Callable[[ItemT], AnswerT], items: Sequence[ItemT], answer_bytes: int = 0
) -> Iterator[AnswerT]:
    """Like `Pool.map`, but only a few answers are held at a time."""
    each = min(_TASKS_A_THREAD, max(1, _HELD_BYTES // (answer_bytes + 1)))
    waves = runs(len(items), each * pool.threads)
    for wave, stage in zip(waves, pool.stages([w.stop - w.start for w in waves]), strict=True):
        yield from stage.map(task, items[wave])


def sample(rows: int, most: int | None, seed: int) -> Indices:
    """The indices of all rows, or of a seeded sample of `most`, in order."""
    if most is None or rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def within(chosen: Indices, start: int, stop: int) -> Indices:
    """Those of some sorted rows that lie in a run."""
    return chosen[slice(*chosen.searchsorted([start, stop]))]
