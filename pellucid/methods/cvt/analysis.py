"""CVT as a job: blocks measure the edges, and `finish` scores the paths."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.errors import DataError
from pellucid.methods.analysis import Analysis, Part, Progress, ignore_progress
from pellucid.methods.cvt import copula, linear
from pellucid.methods.cvt.cost import Cost, block_variables
from pellucid.methods.cvt.edges import Edges
from pellucid.methods.cvt.graph import Link, by_sender, find_links, widths_of
from pellucid.methods.cvt.options import CvtOptions
from pellucid.methods.cvt.plan import Block, plan_blocks
from pellucid.methods.cvt.probes import Probes
from pellucid.methods.cvt.result import CvtResult
from pellucid.methods.cvt.sample import Sample, activation_type, draw_sample, histogram_cdf
from pellucid.methods.cvt.summary import summarise
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.network import Network


class Cvt(Analysis[CvtOptions, CvtResult]):
    """CVT of one network on some rows."""

    kind = "cvt"
    title = "CVT"
    question = "Which features and paths tell the outputs apart?"
    options_type = CvtOptions
    result_type = CvtResult

    def __init__(self, network: Network, rows: Rows, options: CvtOptions, threads: int = 1) -> None:
        super().__init__(network, rows, options, threads)
        least = copula.LEAST_ROWS if options.estimator == "copula" else 2
        if len(rows) < least:
            raise DataError(
                f"CVT compares rows with one another: its '{options.estimator}' estimator needs "
                f"at least {least}, and the data has {len(rows)}."
            )
        self._cost = Cost.of(network, len(rows), options)
        self._probes = Probes(self.network, self.head, rows.values, options)

    @property
    def seconds(self) -> float:
        measuring = sum(sum(self._stages(block)) for block in self._plan)
        return measuring + self._cost.paths + self._probes.seconds

    @property
    def cheaper(self) -> str:
        if self.options.estimator != "copula":
            return super().cheaper
        kendall = Cvt(self.network, self.rows, CvtOptions()).seconds
        fit = "fit 'itau', " if self.options.fit == "mle" else ""
        return (
            f"Use estimator 'kendall' (about {max(kendall, 1):.0f} s), {fit}fewer families "
            "or a sample of the rows."
        )

    @property
    def blocks(self) -> int:
        return len(self._plan) if len(self._plan) > 1 else 0

    def compute(self, block: int, progress: Progress) -> Part:
        tiles = self._plan[block]
        drawing, *others = self._stages(tiles)
        first, rest = Pool(self.threads, progress).split(drawing / (drawing + sum(others)))
        sample, varies = draw_sample(self.network, self.rows.values, tiles, first)
        return {"edges": self._measure(sample, rest), "varies": varies}

    def finish(self, parts: Sequence[Part], progress: Progress) -> CvtResult:
        left = 0 if parts else sum(self._stages(self._plan[0]))
        measuring, probing = Pool(self.threads, progress).stages(
            [left, self._probes.seconds + 1e-9]
        )
        edges = self.edges(parts or [self.compute(0, measuring.progress)])
        result = summarise(edges, self.options, self.describe_input())
        if self.options.probe_paths:
            self._probes.add_to(result, probing)
        progress(1.0)
        return result

    def edges(self, parts: Sequence[Part]) -> Edges:
        """From the parts of all blocks, or of the only one."""
        varies = self._by_layer(parts[0]["varies"])
        measured = self._by_link([part["edges"] for part in parts])
        for link, edges in measured.items():
            if link.source == 0:  # the contribution of a constant can still vary, with a gain
                edges[~varies[0]] = self._no_edge
        return Edges(self.network, measured, varies)

    @cached_property
    def _links(self) -> list[Link]:
        return find_links(self.network)

    @cached_property
    def _plan(self) -> list[Block]:
        itemsize = activation_type(self.network, self.rows.values).itemsize
        edges, variables = (
            self._cost.block_edges(self._links),
            block_variables(len(self.rows), itemsize),
        )
        return plan_blocks(self.network, self._links, edges, variables)

    @property
    def _no_edge(self) -> Array:
        return copula.INDEPENDENT if self.options.estimator == "copula" else np.zeros(())

    def _stages(self, block: Block) -> tuple[float, float, float]:
        """Seconds to run the model, to prepare the variables and to measure the edges."""
        variables = np.concatenate([v for tile in block for v in tile.variables(self.network)])
        return (
            self._cost.forward,
            self._cost.variable * len(np.unique(variables)),
            self._cost.edge * sum(tile.edges for tile in block),
        )

    def _measure(self, sample: Sample, pool: Pool) -> Array:
        if bins := self.options.bins:

            def discretise(values: Floats) -> None:
                values[:] = histogram_cdf(values, bins)

            binning, pool = pool.split(0.2)
            binning.map(discretise, sample.values)
        match self.options.estimator:
            case "kendall":
                from pellucid.methods.cvt.kendall import kendall

                return kendall(sample, pool)
            case "copula":
                return copula.fit_copulas(sample, self.options, pool)
            case "spearman":
                return linear.spearman(sample, pool)
            case "pearson":
                return linear.pearson(sample, pool)

    def _by_link(self, by_block: Sequence[Array]) -> dict[Link, Array]:
        """The blocks' edges as a [from, to] matrix for each link."""
        widths = widths_of(self.network)
        matrices = {
            link: np.full((widths[link.source], widths[link.target]), self._no_edge)
            for link in self._links
        }
        for block, edges in zip(self._plan, by_block, strict=True):
            pieces = np.split(edges, np.cumsum([tile.edges for tile in block[:-1]], dtype=int))
            for tile, piece in zip(block, pieces, strict=True):
                place = np.ix_(tile.senders, tile.receivers)
                matrices[tile.link][place] = piece.reshape(len(tile.receivers), -1).T
        return matrices

    def _by_layer(self, varies: Array) -> list[Array]:
        """Whether each neuron varies, from the same for the columns of a trace."""
        wires, *layers = (
            varies[self.network.columns_of(i)] for i in range(len(self.network.layers))
        )
        return [by_sender(self.network, wires), *layers]


def cvt(
    network: Network, data: object, *, progress: Progress = ignore_progress, **options: object
) -> CvtResult:
    """Find the features and paths that tell a network's outputs apart on `data`.

    `data` is an array, a data frame, a table or a list of instances. The options are those of
    `CvtOptions`, and `progress` is called with the share of the work that is done.

    >>> result = pellucid.cvt(network, rows, top_k=3)  # doctest: +SKIP
    >>> result.feature_importance, result.paths[0].names  # doctest: +SKIP
    """
    return Cvt.of(network, data, **options).run(progress)


def warm_up() -> None:
    """Load or compile every kernel, so that no job pays for it."""
    from pellucid.methods.cvt import kendall

    kendall.warm_up()
