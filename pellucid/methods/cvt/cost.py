"""What a job will cost, and so how large its blocks should be.

The rates are seconds on one core of a current server, for activations with few ties.
"""

from dataclasses import dataclass

from pellucid.methods.cost import forward_seconds
from pellucid.methods.cvt import room
from pellucid.methods.cvt.options import CvtOptions
from pellucid.model.network import Network

# For each row:
_BINNING = 3e-8
_VARIABLE = {"kendall": 8e-9, "pearson": 6e-9, "spearman": 4e-8, "copula": 1.5e-7}
_EDGE = {"kendall": 2.5e-9, "pearson": 1e-10, "spearman": 1e-10, "copula": 3e-8}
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

_ROOMY_ROWS = 500_000
_BITS_ROWS = 2000
"""With fewer, Kendall's tau costs less for each row."""
_PATH_SEARCH = 4e-8
"""For each edge, whatever the rows."""

_LEAST_VARIABLES, _ENOUGH_VARIABLES, _FILE_BYTES = 86, 200, 1 << 30
"""With fewer variables in a block, running the model again for each would outweigh the edges."""
_SHORT_BLOCK, _LONG_BLOCK = 0.45, 3.0
_MOST_BLOCKS, _MOST_EDGES = 2000, 6_000_000


@dataclass(frozen=True)
class Cost:
    """Seconds for the steps of a job."""

    forward: float
    """One pass of the model over the rows."""
    variable: float
    """Keeping and ranking one variable."""
    edge: float
    crowding: float
    """How much longer an edge takes with millions of rows, which tie and leave the cache."""

    @classmethod
    def of(cls, network: Network, rows: int, options: CvtOptions) -> "Cost":
        edge = _EDGE[options.estimator]
        if options.estimator == "kendall":
            edge *= min(1, (rows + 100) / _BITS_ROWS)
        elif options.estimator == "copula" and options.fit == "mle":
            edge += sum(_LIKELIHOOD_FIT.get(family, _OTHER_FIT) for family in options.families)
        elif options.estimator == "copula":
            share = _FITTED if "gaussian" in options.families else 1
            edge += share * sum(_TAU_FIT.get(name, _OTHER_TAU_FIT) for name in options.families)
        return cls(
            forward=rows * forward_seconds(network),
            variable=rows * (_VARIABLE[options.estimator] + (_BINNING if options.bins else 0)),
            edge=rows * edge,
            crowding=max(1, rows / _ROOMY_ROWS) ** 0.5 if options.estimator == "kendall" else 1,
        )

    def finishing(self, edges: int) -> float:
        """Scoring and finding the paths."""
        return 1e-3 + edges * _PATH_SEARCH

    def block_edges(self, edges: int) -> int:
        """The most edges for a block: enough to dwarf its pass and the queue's own delay."""
        total = self.edge * edges
        wanted = min(max(_SHORT_BLOCK, total / 16), _LONG_BLOCK)
        seconds = max(wanted, 12 * self.forward, total / _MOST_BLOCKS)
        return min(1 + int(seconds / self.edge), _MOST_EDGES)


def block_variables(rows: int, itemsize: int) -> int:
    """The most variables that a block may hold."""
    on_disk = min(_ENOUGH_VARIABLES, max(_LEAST_VARIABLES, _FILE_BYTES // rows // itemsize))
    return max(room.MEMORY_BYTES // rows // itemsize, on_disk)
