"""Importance as a job."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from pellucid.arrays import Array
from pellucid.cpus import usable_cpus
from pellucid.methods.analysis import Part, Progress, ignore_progress
from pellucid.methods.audit.base import Audit
from pellucid.methods.cost import fcp_seconds
from pellucid.methods.importance.result import (
    ClassImportance,
    ImportanceOptions,
    ImportanceResult,
    LayerImportance,
)
from pellucid.methods.importance.sums import Sums
from pellucid.methods.passes import compositions, spans, sweep
from pellucid.methods.pool import Pool
from pellucid.model.network import Network
from pellucid.tables import bind

_TOP_GROUPS = 3


class Importance(Audit[ImportanceOptions, ImportanceResult]):
    """FCP of every row, averaged by predicted class and by neuron."""

    kind = "importance"
    options_type = ImportanceOptions
    result_type = ImportanceResult

    @property
    def seconds(self) -> float:
        """With the table of rows, which takes about half as long as the averages."""
        return 1.5 * len(self.rows) * fcp_seconds(self.network)

    def finish(self, parts: Sequence[Part], progress: Progress) -> ImportanceResult:
        by_class, by_neuron, active = self._empty()
        tasks = spans(len(self.rows), fcp_seconds(self.network))
        for classes, neurons, firing in sweep(Pool(self.threads, progress), self._add_up, tasks):
            by_class.merge(classes)
            by_neuron.merge(neurons)
            active += firing
        features, groups = by_class.overall()
        result = ImportanceResult(
            **dict(self.describe_input()),
            feature_importance=features,
            groups=[group.name for group in self.network.groups],
            group_importance=groups,
            by_class=self._classes(by_class),
            layers=self._layers(by_neuron, active / len(self.rows)),
            outputs=list(self.network.output_names),
            options=self.options,
        )
        progress(1.0)
        return result

    @property
    def exports_rows(self) -> bool:
        return True

    def export_rows(self, parts: Sequence[Part], sink: BinaryIO, progress: Progress) -> None:
        from pellucid.methods.importance.export import write_rows

        write_rows(self.network, self.head, self.rows.values, sink, Pool(self.threads, progress))
        progress(1.0)

    def _empty(self) -> tuple[Sums, Sums, Array]:
        neurons = sum(layer.width for layer in self.network.layers[1:])
        by_class = Sums(self.network, len(self.head.classes or [None]))
        return by_class, Sums(self.network, neurons), np.zeros(neurons, np.int64)

    def _add_up(self, span: slice) -> tuple[Sums, Sums, Array]:
        network, (by_class, by_neuron, active) = self.network, self._empty()
        layers = range(1, len(network.layers))
        for _, trace, parts in compositions(network, self.rows.values, span, layers):
            classes, outputs = self.head.decide(trace), parts[:, -network.layers[-1].width :]
            by_class.add_each(self.head.composition(outputs, classes), classes)
            by_neuron.add(parts)
            active += (trace.layers(1) != 0).sum(axis=0)
        return by_class, by_neuron, active

    def _classes(self, sums: Sums) -> list[ClassImportance]:
        counts = zip(self.head.classes or (), sums.rows.tolist(), strict=False)
        return [
            ClassImportance(label=label, rows=rows, **(sums.means(index) if rows else {}))
            for index, (label, rows) in enumerate(counts)
        ]

    def _layers(self, sums: Sums, active_share: Array) -> list[LayerImportance]:
        described, start = [], 0
        for layer in self.network.layers[1:]:
            neurons = slice(start, start := start + layer.width)
            means = sums.means(neurons)
            described.append(
                LayerImportance(
                    name=layer.name,
                    width=layer.width,
                    active_share=active_share[neurons],
                    top_groups=list(map(self._top_groups, means["group_importance"])),
                    **means,
                )
            )
        return described

    def _top_groups(self, importance: Array) -> list[str]:
        best = np.argsort(-importance, kind="stable")[:_TOP_GROUPS]
        return [self.network.groups[index].name for index in best if importance[index]]


def importance(
    network: Network, data: object, *, progress: Progress = ignore_progress, **options: object
) -> ImportanceResult:
    """Find which features a network's decisions, and each of its neurons, are made of on `data`.

    The options are those of `ImportanceOptions`.

    >>> result = pellucid.importance(network, rows)  # doctest: +SKIP
    >>> result.feature_importance, result.layers[0].top_groups  # doctest: +SKIP
    """
    rows, chosen = bind(network, data), ImportanceOptions.of(**options)
    return Importance(network, rows, chosen, usable_cpus()).run(progress)
