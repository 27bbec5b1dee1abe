"""Passes over the rows in constant memory."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from pellucid.arrays import Floats, Indices
from pellucid.methods.pool import Pool, runs
from pellucid.model.network import Network, Trace

ItemT = TypeVar("ItemT")
AnswerT = TypeVar("AnswerT")

_TASKS_A_THREAD = 8
_TASK_SECONDS = 0.02
_CHUNK_COMPOSITIONS = 1 << 19


def spans(rows: int, row_seconds: float) -> list[slice]:
    """The rows as tasks that are short enough to cancel, and the same on every machine."""
    return runs(rows, _TASK_SECONDS / row_seconds)


def chunks(network: Network, span: slice) -> list[slice]:
    """A span in the runs that the model takes at a time."""
    parts = network.chunks(span.stop - span.start)
    return [slice(span.start + part.start, span.start + part.stop) for part in parts]


def traces(network: Network, values: Floats, span: slice) -> Iterator[tuple[slice, Trace]]:
    """The model's runs on a span of `Rows.values`, each with the rows that it covers."""
    for chunk in chunks(network, span):
        yield chunk, network.run(values[chunk], chunk.start)


def compositions(
    network: Network, values: Floats, span: slice, layers: Sequence[int]
) -> Iterator[tuple[slice, Trace, Floats]]:
    """`traces` with the [rows, neurons, N] of `layers`, in chunks that stay in cache."""
    from pellucid.methods.fcp import compose

    a_row = len(network.features) * sum(network.layers[index].width for index in layers)
    for chunk, trace in traces(network, values, span):
        for part in runs(len(trace.values), _CHUNK_COMPOSITIONS / a_row):
            rows = slice(chunk.start + part.start, chunk.start + part.stop)
            piece = Trace(network, trace.values[part])
            yield rows, piece, compose(piece, layers, first_row=rows.start)


def sweep(
    pool: Pool, task: Callable[[ItemT], AnswerT], items: Sequence[ItemT]
) -> Iterator[AnswerT]:
    """Like `Pool.map`, but only a few answers are held at a time."""
    waves = runs(len(items), _TASKS_A_THREAD * pool.threads)
    # BLAS's own threads would oversubscribe the CPUs, and make the rounding depend on their number.
    with _libraries().limit(limits=1, user_api="blas"):
        for wave, stage in zip(waves, pool.stages([w.stop - w.start for w in waves]), strict=True):
            yield from stage.map(task, items[wave])


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes longer than a small audit."""
    return ThreadpoolController()


def sample(rows: int, most: int | None, seed: int) -> Indices:
    """The indices of all rows, or of a seeded sample of `most`, in order."""
    if most is None or rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
