"""Shapley values: how much each raw column adds to a row's score, against reference rows.

The values are Lloyd Shapley's (1953), for the game in which a coalition of columns is worth the
model's mean output when the other columns are taken from each reference row.
"""

from typing import Any

import numpy as np

from pellucid.cpus import usable_cpus
from pellucid.methods.analysis import Progress, ignore_progress
from pellucid.methods.shapley import chain, kernel
from pellucid.methods.shapley.explainer import Explainer
from pellucid.methods.shapley.options import ShapleyOptions, ShapleyReply
from pellucid.methods.shapley.reference import (
    MOST_OWN_ROWS,
    about_reference,
    bind_reference,
    find_reference,
)
from pellucid.methods.shapley.result import ShapleyResult
from pellucid.methods.shapley.tally import tally
from pellucid.model.network import Network
from pellucid.model.relabel import relabelled
from pellucid.tables import bind

__all__ = [
    "MOST_OWN_ROWS",
    "Explainer",
    "ShapleyOptions",
    "ShapleyReply",
    "ShapleyResult",
    "about_reference",
    "bind_reference",
    "find_reference",
    "shapley",
    "warm_up",
]


def shapley(
    network: Network,
    data: Any,
    reference: Any = None,
    *,
    progress: Progress = ignore_progress,
    **options: Any,
) -> ShapleyResult:
    """Say why each row of an array, a data frame, a list of instances or a file has its score.

    `reference` is typical rows in any of those forms. By default they are the network's, or else
    `data` itself. The options are those of `ShapleyOptions`.

    >>> result = shapley(network, [[5.1, 3.5, 1.4, 0.2]], reference=iris)
    >>> result.reasons()[0][0]["name"]
    'petal_width'
    """
    chosen, rows = ShapleyOptions.of(**options), bind(network, data)
    network = relabelled(network, rows)
    typical = find_reference(network, bind_reference(network, reference), rows)
    return Explainer(network, typical, chosen).explain(rows, usable_cpus(), progress=progress)


def warm_up() -> None:
    """Compile the kernels, or load them from numba's cache, so that no request has to."""
    none, row, table = np.zeros(0, np.int64), np.zeros(1), np.zeros((2, 1))
    pairs = kernel.draw(
        np.zeros(1, np.uint64), row, kernel.read_only(table), none, none, none, none, 1
    )
    kernel.mix_columns(row, kernel.read_only(table), *pairs, none)
    for dtype in (np.float32, np.float64):
        kernel.mix_sums(row, table, *pairs, none, table, 1, np.zeros(0, dtype))
    tally((table, table, row), pairs, table[None], table[None])
    chain.warm_up()
