"""The arrays that FCP gives, and their reading in the user's terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.fcp.grid import Cells, OnGrid
from pellucid.methods.fcp.options import FcpOptions
from pellucid.model.columns import Mark, Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network

_DEFAULT_TOP = 5


class LayerArrays(NamedTuple):
    """A hidden layer's [rows, width] activations and [rows, width, N] compositions."""

    activations: Floats
    compositions: Floats


@dataclass(repr=False)
class FcpResult:
    """FCP for some rows."""

    network: Network
    rows: Rows
    options: FcpOptions
    head: Head
    output: Floats
    """[rows, outputs]: the model's own."""
    scores: Floats
    """[rows, M]: the activations of the output neurons."""
    inputs: Floats
    """[rows, N]: the features as the network saw them; 1 for an embedded one."""
    predicted: Array
    """What `Head.predict` gave; `predictions` spells it."""
    classes: Indices
    """Each row's predicted class, or its highest label, as an index; 0 for a regression."""
    compositions: Floats
    """[rows, M, N]: those of the output neurons."""
    layers: dict[str, LayerArrays]
    """The hidden layers that were asked for, by name."""
    cells: Cells | None = None

    def __repr__(self) -> str:
        return f"FcpResult(compositions={list(self.compositions.shape)}, layers={[*self.layers]})"

    @property
    def features(self) -> tuple[str, ...]:
        return self.network.features

    @property
    def predictions(self) -> Sequence[Any]:
        """Each row's class label, its 0 or 1 for each label, or a regression's value or values."""
        return self.head.spell(self.predicted)

    @property
    def marks(self) -> list[dict[str, Mark]]:
        """For each row, the columns whose value the model does not know, or filled in."""
        return self.rows.marks()

    @property
    def targets(self) -> Indices:
        """The class that `grouped` explains for each row: the `target`, or the predicted one."""
        asked = self.options.target_index(self.head)
        return self.classes if asked is None else np.full_like(self.classes, asked)

    @property
    def grouped(self) -> Floats:
        """[rows, groups]: the target class's composition, one-hot columns summed."""
        return self.network.sum_groups(self.head.composition(self.compositions, self.targets))

    def on_grid(self, row: int) -> OnGrid | None:
        """The target class's composition in one row, on the metadata's `axes` if it has any."""
        own = self.head.composition(self.compositions[row, None], self.targets[row, None])
        return self.cells.lay_out(own[0]) if self.cells else None

    def top_features(self, count: int | None = None) -> list[list[dict[str, Any]]]:
        """For each row, the largest parts of `grouped`: name, value as typed and composition."""
        groups, grouped = self.network.groups, self.grouped
        count = count or self.options.top or _DEFAULT_TOP
        order = np.argsort(-np.abs(grouped), axis=1, kind="stable")[:, :count].tolist()
        typed = {g: self.network.typed(self.rows, groups[g].columns) for g in set().union(*order)}
        return [
            [
                {"name": groups[g].name, "value": typed[g][row], "composition": parts[g]}
                for g in best
            ]
            for row, (best, parts) in enumerate(zip(order, grouped, strict=True))
        ]

    def reply(self) -> dict[str, Any]:
        """An `FcpReply` of plain values and views of the arrays, for `structs.to_json`."""
        network, options = self.network, self.options
        explanations = [
            {
                "prediction": prediction,
                "output": self.output[row],
                "compositions": self.compositions[row],
                "values": values,
                "inputs": self.inputs[row],
            }
            for row, (prediction, values) in enumerate(
                zip(self.predictions, self._values(), strict=True)
            )
        ]
        for row, marks in enumerate(self.marks if network.may_have_gaps else ()):
            if marks:
                explanations[row]["marks"] = marks
        if options.top or options.target is not None:
            labels = self.head.targets
            listed = zip(
                explanations, self.targets.tolist(), self.top_features(), self.scores, strict=True
            )
            for explanation, target, features, scores in listed:
                explanation.update(target=labels[target], top_features=features, scores=scores)
        if options.layers != "output":
            for row, explanation in enumerate(explanations):
                explanation["layers"] = [
                    {"name": name, "activations": activations[row], "compositions": parts[row]}
                    for name, (activations, parts) in self.layers.items()
                ]
        return {
            "features": network.features,
            "columns": network.column_names,
            "output_names": network.output_names,
            "rule": self.head.rule,
            "left_out": dict(network.left_out),
            "explanations": explanations,
        }

    def _values(self) -> Sequence[Any]:
        if self.network.takes_only_floats:
            return [self.rows.values[row] for row in range(len(self.rows))]
        return list(zip(*map(self.rows.typed, range(len(self.network.columns))), strict=True))
