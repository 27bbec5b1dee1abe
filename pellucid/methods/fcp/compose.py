"""Compositions of any layers, from a trace."""

from collections.abc import Sequence
from pathlib import Path
from threading import Event

import numpy as np

from pellucid.arrays import Floats
from pellucid.errors import DataError
from pellucid.methods.fcp.blocks import propagate_blocks
from pellucid.methods.fcp.kernel import propagate
from pellucid.methods.fcp.packing import Packed, pack
from pellucid.methods.fcp.totals import NO_TOTALS, Totals
from pellucid.model.network import Trace

compiling = Event()
"""While this is set, a plain network takes the slower way of blocks, which needs no kernel."""


def compose(
    trace: Trace,
    layers: Sequence[int] = (-1,),
    out: Floats | None = None,
    first_row: int = 0,
    totals: Totals = NO_TOTALS,
) -> Floats:
    """[rows, neurons, N]: the compositions of the neurons of `layers`, one layer after another.

    A row's absolute values sum to 1, or it is all zeros. Errors count rows from `first_row`.
    For a plain network, every neuron's compositions can be added to `totals` on the way.
    """
    network = trace.network
    dtype, places, neurons = network.layers[-1].bias.dtype, [-1] * len(network.layers), 0
    for index in layers:
        places[index], neurons = neurons, neurons + network.layers[index].width
    if out is None:
        out = np.empty((len(trace.values), neurons, len(network.features)), dtype)
    if network.plain and not (compiling.is_set() and totals is NO_TOTALS):
        values = np.ascontiguousarray(trace.values, dtype)
        row = propagate(values, pack(network), np.array(places), out, totals)
    else:
        row = propagate_blocks(trace, np.array(places), out)
    if row >= 0:
        row += first_row + 1
        raise DataError(f"Row {row} has a value so large that its compositions overflow.", row=row)
    return out


def is_cached() -> bool:
    """Whether an earlier run has compiled the kernel."""
    folder = propagate.stats.cache_path  # type: ignore[attr-defined]
    return bool(folder) and any(Path(folder).glob("*.nbi"))


def warm_up() -> None:
    """Compile the kernel, or load it from numba's cache, so that no request has to."""
    table, flags = np.array([[0, 1, 0, 0], [1, 1, 0, 0]]), np.zeros(1, bool)
    for dtype in (np.float32, np.float64):
        trace, out = np.zeros((0, 1), dtype), np.zeros((0, 1, 1), dtype)
        propagate(
            trace,
            Packed(np.zeros(1, dtype), table, table, table[0], flags),
            table[0],
            out,
            NO_TOTALS,
        )
