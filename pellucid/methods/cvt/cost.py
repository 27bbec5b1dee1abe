"""What a job will cost, and so how large its blocks should be.

The rates are seconds on one core of a current server, for activations with few ties.
"""

from dataclasses import dataclass, replace
from math import prod

from pellucid.methods.cost import forward_seconds
from pellucid.methods.cvt import room
from pellucid.methods.cvt.graph import Panel
from pellucid.methods.cvt.options import CvtOptions
from pellucid.model.network import Network

# For each row:
_BINNING, _DOUBLE_RANKING = 2e-8, 3e-8
_VARIABLE = {"kendall": 7e-9, "pearson": 6e-9, "spearman": 4e-8, "copula": 1.5e-7}
_EDGE = {"kendall": 5.5e-10, "pearson": 1e-10, "spearman": 1e-10, "copula": 3e-8}
_DENSE_SENDER, _DENSE_RECEIVER = 1.4, 2.0
"""Kendall's rate is for two ReLUs, whose zeros cost little. Other ends multiply it by these."""
_LIKELIHOOD_FIT = {
    "student": 7e-5,
    "bb1": 2e-5,
    "bb6": 4e-5,
    "bb7": 2e-5,
    "bb8": 4e-5,
    "tawn": 5e-5,
}
_OTHER_FIT = 3e-6
_TAU_FIT = {"student": 1e-5}
_OTHER_TAU_FIT, _FITTED = 4e-7, 0.1
"""Under itau, about this share of the edges is fitted."""

_CROWDED_ROWS, _CROWDING = 1_000_000, 0.7
"""With this many, each row costs twice as much, since they leave the cache and tie."""
_BITS_ROWS = 1400
"""With fewer, Kendall's tau costs less for each row."""
_PATH_SEARCH = 4e-8
"""For each edge, whatever the rows."""

_LEAST_VARIABLES, _ENOUGH_VARIABLES, _FILE_BYTES = 86, 200, 1 << 30
"""With fewer variables in a block, running the model again for each would outweigh the edges."""
_SHORT_BLOCK, _LONG_BLOCK = 0.25, 3.0
_MOST_BLOCKS, _MOST_EDGES = 2000, 6_000_000
ENOUGH_BLOCKS = 16
"""With this many, workers end at about the same time whatever the sizes of the blocks."""


@dataclass(frozen=True)
class Cost:
    """Seconds for the steps of a job."""

    forward: float
    """One pass of the model over the rows."""
    variable: float
    """Keeping and ranking one variable."""
    edge: float

    @classmethod
    def of(cls, network: Network, rows: int, options: CvtOptions) -> "Cost":
        edge, crowding = _EDGE[options.estimator], 1 + (rows / _CROWDED_ROWS) ** _CROWDING
        variable = _VARIABLE[options.estimator] * crowding**0.7 + _BINNING * bool(options.bins)
        if options.estimator == "kendall":
            edge *= min(1, (rows + 100) / _BITS_ROWS) * crowding
            variable += _DOUBLE_RANKING * (network.circuit.dtype.itemsize > 4)
        elif options.estimator == "copula" and options.fit == "mle":
            edge += sum(_LIKELIHOOD_FIT.get(family, _OTHER_FIT) for family in options.families)
        elif options.estimator == "copula":
            share = _FITTED if "gaussian" in options.families else 1
            edge += share * sum(_TAU_FIT.get(name, _OTHER_TAU_FIT) for name in options.families)
        return cls(rows * forward_seconds(network), rows * variable, rows * edge)

    def finishing(self, edges: int) -> float:
        """Scoring and finding the paths."""
        return 2e-3 + edges * _PATH_SEARCH

    def block_load(self, load: float) -> float:
        """About the most for a block: enough to dwarf its pass and the queue's own delay."""
        total = self.edge * load
        wanted = min(max(_SHORT_BLOCK, total / ENOUGH_BLOCKS), _LONG_BLOCK)
        seconds = max(wanted, 12 * self.forward, total / _MOST_BLOCKS)
        return min(seconds / self.edge, _MOST_EDGES)


def with_effort(network: Network, panel: Panel, options: CvtOptions) -> Panel:
    """From the activations' names, since a look at the values could differ between workers."""
    if options.estimator != "kendall":
        return panel
    ends = (panel.source, _DENSE_SENDER), (panel.target, _DENSE_RECEIVER)
    factors = (
        factor for layer, factor in ends if "Relu" not in network.layers[layer].activation.split()
    )
    return replace(panel, effort=prod(factors))


def shared_seconds(blocks: list[float], workers: int) -> float:
    """Until the last of some workers is done, if each takes the next block when it is free."""
    ends = [0.0] * workers
    for seconds in blocks:
        ends[ends.index(min(ends))] += seconds
    return max(ends)


def block_variables(rows: int, itemsize: int) -> int:
    """The most variables that a block may hold."""
    on_disk = min(_ENOUGH_VARIABLES, max(_LEAST_VARIABLES, _FILE_BYTES // rows // itemsize))
    return max(room.MEMORY_BYTES // rows // itemsize, on_disk)
