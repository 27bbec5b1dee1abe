"""The rankings that come from the network itself. Each gives a number for each group."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.cost import fcp_seconds, forward_seconds
from pellucid.methods.cvt import Cvt, CvtOptions
from pellucid.methods.faithfulness.curves import wire_groups
from pellucid.methods.faithfulness.lrp import relevance
from pellucid.methods.passes import compositions, spans, sweep, traces
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network


@dataclass(frozen=True, eq=False)
class Subject:
    """What is to be ranked."""

    network: Network
    head: Head
    rows: Rows
    truth: Array | None
    seed: int


class Ranker(NamedTuple):
    """A ranking that is ready to be worked out."""

    rank: Callable[[Pool], Floats]
    rows: int
    seconds: float


def by_fcp(subject: Subject) -> Ranker:
    network, head = subject.network, subject.head

    def explain(span: slice) -> Iterator[Floats]:
        for _, trace, parts in compositions(network, subject.rows.values, span, [-1]):
            yield network.sum_groups(head.composition(parts, head.decide(trace)))

    return _mean_absolute(explain, len(subject.rows), fcp_seconds(network))


def by_lrp(subject: Subject) -> Ranker:
    network, groups = subject.network, wire_groups(subject.network)
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], np.arange(len(network.groups)))

    def explain(span: slice) -> Iterator[Floats]:
        for _, trace in traces(network, subject.rows.values, span):
            yield np.add.reduceat(relevance(subject.head, trace)[:, order], starts, axis=1)

    return _mean_absolute(explain, len(subject.rows), 5 * forward_seconds(network))


def by_cvt(subject: Subject) -> Ranker:
    """CVT's feature importance, with paths scored on this head's neurons alone."""
    network, neurons = subject.network, subject.head.neurons

    cvt = Cvt(network, subject.rows, CvtOptions())

    def rank(pool: Pool) -> Floats:
        cvt.threads, stages = pool.threads, pool.stages([1] * (cvt.blocks or 1))
        parts = [cvt.compute(block, stage.progress) for block, stage in enumerate(stages)]
        return cvt.edges(parts).group_importance(slice(neurons.start, neurons.stop))

    return Ranker(rank, len(subject.rows), cvt.seconds)


def _mean_absolute(
    explain: Callable[[slice], Iterator[Floats]], rows: int, row_seconds: float
) -> Ranker:
    """A global ranking from a local method, which gives [rows, groups] chunk by chunk."""

    def add_up(span: slice) -> Floats:
        return np.asarray(sum(np.abs(chunk).sum(axis=0, dtype=float) for chunk in explain(span)))

    def rank(pool: Pool) -> Floats:
        return np.asarray(sum(sweep(pool, add_up, spans(rows, row_seconds))) / rows)

    return Ranker(rank, rows, rows * row_seconds)
