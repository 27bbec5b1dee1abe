"""Faithfulness as a job."""

from collections.abc import Iterator, Sequence

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.errors import DataError
from pellucid.methods.analysis import Part, Progress, ignore_progress
from pellucid.methods.audit.base import RowAudit
from pellucid.methods.audit.labels import true_values
from pellucid.methods.audit.statistics import varies
from pellucid.methods.audit.yardstick import Yardstick, against
from pellucid.methods.cost import fcp_seconds, forward_seconds
from pellucid.methods.cvt import Cvt, CvtOptions
from pellucid.methods.cvt.edges import Edges
from pellucid.methods.faithfulness import forest
from pellucid.methods.faithfulness.curves import Bench, Predictor, removal_counts
from pellucid.methods.faithfulness.lrp import group_relevance
from pellucid.methods.faithfulness.options import FaithfulnessOptions, Method
from pellucid.methods.faithfulness.result import FaithfulnessResult
from pellucid.methods.faithfulness.summary import agreement, notes, random_parts, rankings
from pellucid.methods.passes import composed, gather, sample, traces
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.phrases import show

_POINT_SECONDS, _LRP_RUNS = 1e-4, 4


class Faithfulness(RowAudit[FaithfulnessOptions, FaithfulnessResult]):
    """Feature flipping, in the order of each of some rankings."""

    kind = "faithfulness"
    title = "Faithfulness"
    question = "Can these rankings of the features be trusted?"
    options_type = FaithfulnessOptions
    result_type = FaithfulnessResult
    edges: Edges | None = None
    """CVT's, from a caller that measures them anyway and has set `cvt` to None."""

    def __init__(
        self, network: Network, rows: Rows, options: FaithfulnessOptions, threads: int = 1
    ) -> None:
        super().__init__(network, rows, options, threads)
        if len(rows) < 2:
            raise DataError("A feature's mean is its own value in a single row. Give several rows.")
        self._truth = None if options.label is None else true_values(rows, options.label, self.head)
        if self._truth is not None and not varies(self._truth):
            raise DataError(
                f"Column {show(options.label)} has the same label in every row, so no score is "
                "defined against it.",
                column=options.label,
            )
        if "random_forest" in options.rankings:
            forest.require()
        self.yardstick = Yardstick(self.network, self.head, rows, options)
        self.cvt = (
            Cvt(network, rows, CvtOptions(probe_paths=False, by=options.by))
            if "cvt" in options.rankings
            else None
        )
        self._scored = sample(len(rows), options.max_rows, options.seed)
        self._removed = removal_counts(len(self.network.groups), options.steps)

    @property
    def seconds(self) -> float:
        return sum(self._costs)

    @property
    def cheaper(self) -> str:
        return "Use fewer rankings, 'repeats' or 'steps', a lower 'max_rows', or fewer rows."

    @property
    def row_seconds(self) -> float:
        asked, forward = self.options.rankings, forward_seconds(self.network)
        return forward * (1 + _LRP_RUNS * ("lrp" in asked)) + fcp_seconds(self.network) * (
            "fcp" in asked
        )

    @property
    def blocks(self) -> int:
        """CVT's long ones, and then those of the rows, with which workers end together."""
        return self._cvt_blocks + super().blocks

    def compute(self, block: int, progress: Progress) -> Part:
        if block >= self._cvt_blocks or not self.cvt:
            return super().compute(block - self._cvt_blocks, progress)
        self.cvt.threads = self.threads
        return self.cvt.compute(block, progress)

    def visit(self, span: slice) -> Part:
        return gather(self._visit(span))

    def finish(self, parts: Sequence[Part], progress: Progress) -> FaithfulnessResult:
        network, options, rows = self.network, self.options, len(self.rows)
        passing, walking, growing, checking, flipping = Pool(self.threads, progress).stages(
            self._costs
        )
        found = self.all_rows(parts[self._cvt_blocks :], passing)
        outcomes = found["predicted"] if self._truth is None else self._truth
        ranked: dict[Method, tuple[Floats, int]] = {
            method: (found[f"sum {method}"] / rows, rows)
            for method in options.rankings
            if f"sum {method}" in found
        }
        if edges := self._edges_of(self.cvt, parts, walking) if self.cvt else self.edges:
            neurons = self.head.neurons  # paths are scored on this head's alone
            ranked["cvt"] = edges.group_importance(slice(neurons.start, neurons.stop)), rows
        if "random_forest" in options.rankings:
            some = sample(rows, forest.MOST_ROWS, options.seed)
            grown = forest.rank(
                network, self.head, self.rows[some], outcomes[some], options.seed, growing
            )
            ranked["random_forest"] = grown, len(some)
        if check := self.yardstick.check(found, checking):
            ranked["shapley"] = ranked["shap"] = check.importance, check.rows
        bench = self._bench(found, outcomes)
        listed = rankings(options, network, ranked, bench, self._removed, flipping)
        result = FaithfulnessResult(
            **dict(self.describe(found["predicted"])),
            groups=[group.name for group in network.groups],
            metric="r2" if self.head.classes is None else "kappa",
            against="predictions" if self._truth is None else "labels",
            scored_rows=len(self._scored),
            removed=self._removed,
            rankings=listed,
            shapley=check,
            agreement=agreement(listed),
            notes=notes(
                listed,
                rows,
                len(self._scored),
                random_parts(bench, options),
                has_curves=bench is not None,
            ),
            options=options,
        )
        progress(1.0)
        return result

    @property
    def _costs(self) -> list[float]:
        """Seconds for the rows' pass, CVT, the forest, the Shapley values and the curves."""
        asked, rows = self.options.rankings, len(self.rows)
        points = (len(asked) + self.options.repeats * ("random" in asked)) * len(self._removed)
        return [
            rows * self.row_seconds,
            self.cvt.seconds if self.cvt else 0,
            forest.seconds(self.network, rows) * ("random_forest" in asked),
            self.yardstick.seconds,
            points * (len(self._scored) * forward_seconds(self.network) + _POINT_SECONDS),
        ]

    def _visit(self, span: slice) -> Iterator[Part]:
        network, head, asked = self.network, self.head, self.options.rankings
        yield self.yardstick.visit(span)
        for rows, trace in traces(network, self.rows, span):
            yield {
                "predicted": head.predict(trace).copy(),
                "sum wires": trace.layer(0).sum(axis=0, dtype=float),
            }
            if "lrp" in asked:
                yield {"sum lrp": _size(group_relevance(head, trace))}
            if "fcp" in asked:
                for _, piece, parts in composed(trace, [-1], rows.start):
                    own = head.composition(parts, head.decide(piece))
                    yield {"sum fcp": _size(network.sum_groups(own))}

    @property
    def _cvt_blocks(self) -> int:
        return self.cvt.blocks if self.cvt else 0

    def _edges_of(self, cvt: Cvt, parts: Sequence[Part], pool: Pool) -> Edges:
        cvt.threads = self.threads
        return cvt.edges(parts[: cvt.blocks] or [cvt.compute(0, pool.progress)])

    def _bench(self, found: Part, outcomes: Array) -> Bench | None:
        """None if there is no score to lose."""
        if not (varies(found["predicted"]) and varies(truth := outcomes[self._scored])):
            return None
        traced = self.network.stream(self.rows[self._scored])
        wires = np.concatenate([trace.layer(0).copy() for _, trace in traced])
        means, predict = found["sum wires"] / len(self.rows), Predictor(self.network, self.head)
        return Bench(self.network, self.head, wires, truth, means, predict)


def _size(by_row: Floats) -> Floats:
    return np.asarray(np.abs(by_row).sum(axis=0, dtype=float))


def faithfulness(
    network: Network,
    data: object,
    *,
    reference: object = None,
    progress: Progress = ignore_progress,
    **options: object,
) -> FaithfulnessResult:
    """Test feature rankings on a network, by taking its features away in their order.

    `reference` is typical rows for the Shapley values: by default the network's, or else `data`.
    The options are those of `FaithfulnessOptions`.

    >>> result = pellucid.faithfulness(network, iris, label="species")
    >>> result.rankings[0].method
    'fcp'
    """
    return against(Faithfulness, network, data, reference, **options).run(progress)
