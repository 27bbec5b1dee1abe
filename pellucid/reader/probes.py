"""Rows on which a reading is tried, for a model of whose data nothing is known."""

from collections.abc import Sequence

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.model.columns import Column
from pellucid.model.heads import Head
from pellucid.model.network import Network, Trace

_SIZES = [1, 1, 4, 0.1, 1, 30, 2, 1000]
"""Inputs may be scaled or raw, so rows come in several sizes."""
_POOL = 96
_MOST_SOUGHT = 16


def random_rows(columns: Sequence[Column], count: int, seed: int = 0) -> Floats:
    """Rows that the columns allow, with missing values where the model takes them."""
    random = np.random.default_rng(seed)
    values: Floats = random.uniform(-1, 1, (count, len(columns))) * np.resize(_SIZES, (count, 1))
    values[::3] = np.abs(values[::3])
    for cells, column in zip(values.T, columns, strict=True):
        if column.categories or column.kind == "text":
            cells[:] = random.choice(np.array([*column.categories.values()] or [-1.0]), count)
            continue
        if column.kind != "number":
            cells[:] = np.round(cells * 2)
            cells[:] = np.abs(cells) % (column.high + 1) if column.low >= 0 else cells
            cells.clip(column.low, column.high, out=cells)
        if column.missing is not None:
            cells[random.random(count) < 0.1] = column.missing
    return values


def probe_rows(network: Network) -> Floats:
    """Random rows, and for each value of a label that they miss, rows bred to reach it."""
    rows = random_rows(network.columns, _POOL)
    parts = [part for head in network.heads for part in head.parts if part.label and part.classes]
    if not parts:
        return rows
    trace = _run(network, rows)
    missed = [
        (part, index)
        for part in parts
        for index in range(len(part.classes or ()))
        if index not in _decisions(part, trace)
    ]
    return np.vstack([rows, *(_seek(network, *one, rows) for one in missed[:_MOST_SOUGHT])])


def _seek(network: Network, head: Head, wanted: int, rows: Floats) -> Floats:
    """Mix the most promising rows with each other and with new ones, until some get the class."""
    random = np.random.default_rng(0)
    for generation in range(1, 13):
        trace = _run(network, rows)
        decisions = _decisions(head, trace)
        if wanted in decisions:
            break
        promise = np.nan_to_num(_promise(head, trace, wanted, decisions), nan=-np.inf)
        best = rows[np.argsort(-promise)[:8]]
        fresh = random_rows(network.columns, _POOL, generation)
        sources = np.stack([*best[random.integers(0, len(best), (2, _POOL))], fresh])
        picks = random.choice(3, (1, *fresh.shape), p=[0.4, 0.4, 0.2])
        rows = np.vstack([best, np.take_along_axis(sources, picks, axis=0)[0]])
    else:
        return rows[:0]
    return rows[np.flatnonzero(decisions == wanted)[:4]]


def _promise(head: Head, trace: Trace, wanted: int, decisions: Array) -> Array:
    with np.errstate(all="ignore"):
        sums = trace.sums(-1)[:, head.neurons.start : head.neurons.stop]
        if len(head.neurons) == 1:
            return np.where(decisions < wanted, sums[:, 0], -sums[:, 0])
        sums = -sums if head.lowest_wins else sums
        lead: Array = sums[:, wanted] - sums.max(axis=1)
        return lead


def _decisions(head: Head, trace: Trace) -> Array:
    """-1 for a row that overflows."""
    with np.errstate(invalid="ignore"):
        return np.where(np.isfinite(trace.values).all(axis=1), head.predict(trace), -1)


def _run(network: Network, rows: Floats) -> Trace:
    return Trace(network, network.circuit.from_columns(rows))
