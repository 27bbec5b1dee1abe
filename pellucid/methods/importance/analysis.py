"""Importance as a job."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pellucid.arrays import Array
from pellucid.methods.analysis import Part, Progress, ignore_progress
from pellucid.methods.audit.base import RowAudit
from pellucid.methods.audit.yardstick import Yardstick, against
from pellucid.methods.cost import fcp_seconds
from pellucid.methods.fcp.grid import find_cells
from pellucid.methods.importance.levels import Levels
from pellucid.methods.importance.result import (
    ClassImportance,
    ImportanceOptions,
    ImportanceResult,
    LayerImportance,
)
from pellucid.methods.importance.sums import CompositionSums
from pellucid.methods.passes import gather
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.model.relabel import relabelled

_TOP_GROUPS = 3


class Importance(RowAudit[ImportanceOptions, ImportanceResult]):
    """FCP of every row, averaged by predicted class and by neuron."""

    kind = "importance"
    title = "Importance"
    question = "What are the neurons made of, and what moves the output?"
    options_type = ImportanceOptions
    result_type = ImportanceResult

    def __init__(
        self, network: Network, rows: Rows, options: ImportanceOptions, threads: int = 1
    ) -> None:
        super().__init__(network, rows, options, threads)
        self.yardstick = Yardstick(self.network, self.head, rows, options)
        self._whole = relabelled(network, rows)
        """With its own groups, whatever `by` says."""
        self._levels = Levels(self._whole, rows, len(self.head.classes or [None]))

    @property
    def seconds(self) -> float:
        return len(self.rows) * self.row_seconds + self.yardstick.seconds

    @cached_property
    def row_seconds(self) -> float:
        return fcp_seconds(self.network, self.rows)

    @property
    def sum_bytes(self) -> int:
        return 8 * self._neurons * self._sums.width + self._levels.zeros().nbytes

    @property
    def stored_bytes(self) -> int:
        return (self.blocks + 1) * self.sum_bytes + 4 * len(self.rows) * len(self.network.features)

    def visit(self, span: slice) -> Part:
        sums, classes = self._sums, len(self.head.classes or [None])
        by_class, by_neuron = np.zeros((classes, sums.width)), sums.zeros(self._neurons)
        decided, active = np.zeros(classes, np.int64), np.zeros(self._neurons, np.int64)
        by_level, lines = self._levels.zeros(), []
        for rows, trace, parts in sums.add_neurons(by_neuron, self.rows, span):
            chosen = self.head.decide(trace)
            own = self.head.composition(parts, chosen)
            self._levels.add(by_level, self.rows[rows], chosen, own)
            if self.write_lines:
                numbers, predicted = np.arange(rows.start, rows.stop) + 1, self.head.predict(trace)
                lines.append({"row": numbers, "predicted": predicted.copy(), "parts": own})
            for index in np.unique(chosen).tolist():
                sums.add(by_class[index : index + 1], own[chosen == index, None])
            decided += np.bincount(chosen, minlength=classes)
            active += (trace.layers(1) != 0).sum(axis=0)
        return {
            "sum classes": by_class,
            "sum neurons": by_neuron,
            "sum levels": by_level,
            "sum decided": decided,
            "sum active": active,
            **self.yardstick.visit(span),
            **gather(lines),
        }

    def in_order(self, part: Part) -> Part:
        if not self.write_lines:
            return part
        from pellucid.methods.importance.export import as_table

        kept = dict(part)
        lines = map(kept.pop, ("row", "predicted", "parts"))
        self.write_lines(as_table(self.network, self.head, *lines))
        return kept

    def finish(self, parts: Sequence[Part], progress: Progress) -> ImportanceResult:
        rows, pool = len(self.rows), Pool(self.threads, progress)
        adding, checking = pool.stages([rows * self.row_seconds, self.yardstick.seconds])
        found = self.all_rows(parts, adding)
        overall = self._sums.fields(found["sum classes"].sum(axis=0) / rows)
        by_feature, cells = overall["feature_importance"], find_cells(self._whole)
        by_class = zip(
            self.head.classes or (),
            found["sum decided"].tolist(),
            found["sum classes"],
            strict=False,
        )
        result = ImportanceResult(
            **dict(self.describe(np.flatnonzero(found["sum decided"]))),
            feature_importance=by_feature,
            grid=cells.lay_out(by_feature) if cells else None,
            groups=[group.name for group in self.network.groups],
            group_importance=overall["group_importance"],
            shapley=self.yardstick.check(found, checking),
            by_class=[
                ClassImportance(label=label, rows=n, **(self._sums.fields(sums / n) if n else {}))
                for label, n, sums in by_class
            ],
            quantities=self._levels.quantities,
            levels=self._levels.report(found["sum levels"], self._whole.sum_groups(by_feature)),
            layers=self._layers(found["sum neurons"] / rows, found["sum active"] / rows),
            outputs=list(self.network.output_names),
            options=self.options,
        )
        progress(1.0)
        return result

    @cached_property
    def _sums(self) -> CompositionSums:
        return CompositionSums(self.network)

    @property
    def _neurons(self) -> int:
        return sum(layer.width for layer in self.network.layers[1:])

    def _layers(self, by_neuron: Array, active_share: Array) -> list[LayerImportance]:
        described = []
        for index, layer in enumerate(self.network.layers[1:], start=1):
            neurons = self.network.neurons_of(index)
            means = self._sums.fields(by_neuron[neurons].astype(np.float32, order="C"))
            described.append(
                LayerImportance(
                    name=layer.name,
                    width=layer.width,
                    active_share=active_share[neurons],
                    top_groups=self._top_groups(means["group_importance"]),
                    **means,
                )
            )
        return described

    def _top_groups(self, importance: Array) -> list[list[str]]:
        names = [group.name for group in self.network.groups]
        best = np.argsort(-importance, axis=1, kind="stable")[:, :_TOP_GROUPS]
        counts = np.count_nonzero(np.take_along_axis(importance, best, axis=1), axis=1).tolist()
        return [[names[i] for i in own[:n]] for own, n in zip(best.tolist(), counts, strict=True)]


def importance(
    network: Network,
    data: object,
    *,
    reference: object = None,
    progress: Progress = ignore_progress,
    **options: object,
) -> ImportanceResult:
    """Find which features a network's neurons are made of on `data`, and which move its output.

    `reference` is typical rows for the Shapley values: by default the network's, or else `data`.
    The options are those of `ImportanceOptions`.

    >>> round(float(sum(pellucid.importance(network, iris).feature_importance)), 3)
    1.0
    """
    return against(Importance, network, data, reference, **options).run(progress)
