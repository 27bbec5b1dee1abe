"""CVT as a job: blocks measure the edges, and `finish` scores the paths."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.errors import DataError
from pellucid.methods.analysis import Analysis, Part, Progress, ignore_progress
from pellucid.methods.cvt import copula, linear, room
from pellucid.methods.cvt.cost import (
    ENOUGH_BLOCKS,
    Cost,
    block_variables,
    shared_seconds,
    with_effort,
)
from pellucid.methods.cvt.edges import Edges, has_matrices, matrix_cells
from pellucid.methods.cvt.graph import Panel, by_sender, find_panels
from pellucid.methods.cvt.options import CvtOptions
from pellucid.methods.cvt.plan import Block, load_of, plan_blocks, variables_of
from pellucid.methods.cvt.probes import Probes
from pellucid.methods.cvt.result import CvtResult
from pellucid.methods.cvt.sample import Sample, draw_sample, histogram_cdf
from pellucid.methods.cvt.summary import edge_copula, edges_on, summarise
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.model.relabel import relabelled

_SLACKS = 1.01, 1.04, 1.1
"""A block cannot be filled to the last edge."""
_THREADED_SECONDS = 0.004


class Cvt(Analysis[CvtOptions, CvtResult]):
    """CVT of one network on some rows."""

    kind = "cvt"
    title = "CVT"
    question = "Which features and paths tell the outputs apart?"
    options_type = CvtOptions
    result_type = CvtResult

    def __init__(self, network: Network, rows: Rows, options: CvtOptions, threads: int = 1) -> None:
        super().__init__(network, rows, options, threads)
        # An axis only sums the answer, so the edges are those of the network's own groups.
        self._groups, self.network = self.network.groups, relabelled(network, rows)
        least = copula.LEAST_ROWS if options.estimator == "copula" else 2
        if len(rows) < least:
            raise DataError(
                f"CVT compares rows with one another: its '{options.estimator}' estimator needs "
                f"at least {least}, and the data has {len(rows)}."
            )
        self._cost = Cost.of(network, len(rows), options)
        self._probes = Probes(self.network, self.head, rows, options)

    @property
    def seconds(self) -> float:
        measuring = sum(sum(self._stages(block)) for block in self._plan)
        return measuring + self._cost.finishing(self._edge_count) + self._probes.seconds

    @property
    def stored_bytes(self) -> int:
        cells = matrix_cells(self.network) * has_matrices(self.network)
        return self._edge_count * self._dtype.itemsize + 16 * cells + 24 * self.network.trace_width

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
        drawing, *_ = stages = self._stages(self._plan[block])
        threads = self.threads if sum(stages) > _THREADED_SECONDS else 0
        first, rest = Pool(threads, room.shedding(progress)).split(drawing / sum(stages))
        sample, varies = self._draw(self._plan[block], first)
        return {"edges": self._measure(sample, rest).astype(self._dtype), "varies": varies}

    def finish(self, parts: Sequence[Part], progress: Progress) -> CvtResult:
        left = 0 if parts else sum(self._stages(self._plan[0]))
        measuring, scoring, probing = Pool(self.threads, room.shedding(progress)).stages(
            [left, self._cost.finishing(self._edge_count), self._probes.seconds]
        )
        edges = self.edges(parts or [self.compute(0, measuring.progress)])
        result = summarise(edges, self.options, self.describe_input())
        if self.options.estimator == "copula":
            self._add_copulas(result, scoring)
        if self.options.probe_paths:
            self._probes.add_to(result, probing)
        progress(1.0)
        return result

    def edges(self, parts: Sequence[Part]) -> Edges:
        """From the parts of all blocks, or of the only one."""
        varies = self._by_layer(parts[0]["varies"])
        measured = {panel: np.empty(panel.shape, self._dtype) for panel in self._panels}
        for block, part in zip(self._plan, parts, strict=True):
            ends = np.cumsum([tile.panel.edges for tile in block[:-1]], dtype=int)
            for tile, piece in zip(block, np.split(part["edges"], ends), strict=True):
                count, senders, _ = tile.panel.shape
                measured[tile.whole][tile.place] = piece.reshape(count, -1, senders).mT
        for panel, dependences in measured.items():
            if panel.embedded:  # the contribution of a constant can still vary, with a gain
                dependences[~varies[0][panel.senders]] = 0
        return Edges(self.network, measured, varies, self._groups)

    @cached_property
    def _panels(self) -> list[Panel]:
        return [with_effort(self.network, one, self.options) for one in find_panels(self.network)]

    @cached_property
    def _edge_count(self) -> int:
        return sum(panel.edges for panel in self._panels)

    @property
    def _dtype(self) -> np.dtype[np.floating]:
        """Dependences that are only summed over need half the room."""
        return np.dtype(np.float64 if has_matrices(self.network) else np.float32)

    @cached_property
    def _plan(self) -> list[Block]:
        """Where the blocks are few, as many as let two workers, and then four, end soonest."""
        plan = self._blocks_for(self._panels)
        if not self.network.plain or not 1 < len(plan) < ENOUGH_BLOCKS:
            return plan

        def waiting(blocks: list[Block]) -> float:
            seconds = [sum(self._stages(block)) for block in blocks]
            return 2 * shared_seconds(seconds, 2) + shared_seconds(seconds, 4)

        counts, load = range(max(2, len(plan) // 4 * 2), len(plan) + 3, 2), sum(map(load_of, plan))
        sizes = [load / count * slack for count in counts for slack in _SLACKS]
        return min([plan, *(self._blocks_for(self._panels, size) for size in sizes)], key=waiting)

    def _blocks_for(self, panels: Sequence[Panel], most: float = 0) -> list[Block]:
        """The longest first, so that workers end together."""
        variables = block_variables(len(self.rows), self.network.circuit.dtype.itemsize)
        most = most or self._cost.block_load(sum(panel.load for panel in self._panels))
        return sorted(plan_blocks(self.network, panels, most, variables), key=load_of, reverse=True)

    def _stages(self, block: Block) -> tuple[float, float, float]:
        """Seconds to run the model, to prepare the variables and to measure the edges."""
        cost, variables = self._cost, len(variables_of(self.network, block))
        return cost.forward, cost.variable * variables, cost.edge * load_of(block)

    @cached_property
    def _distinct(self) -> tuple[Indices, Indices] | None:
        from pellucid.methods.cvt.repeats import distinct_rows

        return distinct_rows(self.rows.values) if self.options.estimator == "kendall" else None

    def _draw(self, block: Block, pool: Pool) -> tuple[Sample, Array]:
        drawing, binning = pool.split(0.5 if self.options.bins else 1)
        sample, varies = draw_sample(self.network, self.rows.values, block, drawing, self._distinct)
        if bins := self.options.bins:

            def discretise(values: Floats) -> None:
                values[:] = histogram_cdf(values, bins)

            binning.map(discretise, sample.values)
        return sample, varies

    def _measure(self, sample: Sample, pool: Pool) -> Floats:
        match self.options.estimator:
            case "kendall":
                from pellucid.methods.cvt.kendall import kendall

                return kendall(sample, pool)
            case "copula":
                return copula.fitted_taus(sample, self.options, pool)
            case "spearman":
                return linear.spearman(sample, pool)
            case "pearson":
                return linear.pearson(sample, pool)

    def _add_copulas(self, result: CvtResult, pool: Pool) -> None:
        """The blocks kept only taus, so the few copulas that are reported are fitted now."""
        edges = edges_on(result.paths, self._panels, len(self.network.layers) - 1)
        blocks = self._blocks_for(edges) if edges else []
        for block, stage in zip(blocks, pool.stages([1] * len(blocks)), strict=True):
            drawing, fitting = stage.split(0.5)
            fits = copula.describe_fits(self._draw(block, drawing)[0], self.options, fitting)
            for tile, fit in zip(block, fits, strict=True):
                idle = (
                    tile.panel.source == 0
                    and tile.panel.senders.item() in result.layers[0].constant
                )
                result.copulas.append(
                    edge_copula(self.network, tile.panel, copula.INDEPENDENT if idle else fit)
                )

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

    >>> len(pellucid.cvt(network, iris, top_k=3).paths)
    3
    """
    return Cvt.of(network, data, **options).run(progress)


def warm_up() -> None:
    """Load or compile every kernel, so that no job pays for it."""
    from pellucid.methods.cvt import kendall

    kendall.warm_up()
