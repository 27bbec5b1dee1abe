"""What a job will cost, and so how large its blocks should be.

The rates are seconds on one core of a current server, for activations with few ties.
"""

from dataclasses import dataclass

from pellucid.methods.cost import forward_seconds
from pellucid.methods.cvt.options import CvtOptions
from pellucid.model.network import Network

# For each row:
_BINNING = 3e-8
_VARIABLE = {"kendall": 8e-9, "pearson": 6e-9, "spearman": 4e-8, "copula": 1.5e-7}
_EDGE = {"kendall": 2.5e-9, "pearson": 1e-10, "spearman": 1e-10, "copula": 5e-7}
_TAU_FIT = {"student": 1e-5}
_LIKELIHOOD_FIT = {
    "student": 7e-5,
    "bb1": 2e-5,
    "bb6": 4e-5,
    "bb7": 2e-5,
    "bb8": 4e-5,
    "tawn": 5e-5,
}
_OTHER_FITS = {"itau": 4e-7, "mle": 3e-6}

_PATH_SEARCH = 4e-8
"""For each edge, whatever the rows."""

_SAMPLE_BYTES = 330 << 20
_LEAST_VARIABLES = 86
"""Past a million rows memory grows with them instead, so that the number of passes does not."""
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

    @classmethod
    def of(cls, network: Network, rows: int, options: CvtOptions) -> "Cost":
        edge = _EDGE[options.estimator]
        if options.estimator == "copula":
            fits = _TAU_FIT if options.fit == "itau" else _LIKELIHOOD_FIT
            edge += sum(fits.get(family, _OTHER_FITS[options.fit]) for family in options.families)
        return cls(
            forward=rows * forward_seconds(network),
            variable=rows * (_VARIABLE[options.estimator] + (_BINNING if options.bins else 0)),
            edge=rows * edge,
        )

    def finishing(self, edges: int) -> float:
        """Scoring and finding the paths."""
        return 1e-3 + edges * _PATH_SEARCH

    def block_edges(self, edges: int) -> int:
        """The most edges for a block: enough to dwarf its pass and the queue's own delay."""
        total = self.edge * edges
        wanted = min(max(_SHORT_BLOCK, 12 * self.forward, total / 16), _LONG_BLOCK)
        seconds = max(wanted, 6 * self.forward, total / _MOST_BLOCKS)
        return min(1 + int(seconds / self.edge), _MOST_EDGES)


def block_variables(rows: int, itemsize: int) -> int:
    """The most variables that a block may hold."""
    return max(_SAMPLE_BYTES // rows, 4 * _LEAST_VARIABLES) // itemsize
