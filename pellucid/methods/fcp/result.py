"""The arrays that FCP gives, and their reading in the user's terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.methods.fcp.options import FcpOptions
from pellucid.model.columns import Rows
from pellucid.model.network import Group, Network
from pellucid.structs import Label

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
    output: Floats
    """[rows, outputs]: the model's own."""
    inputs: Floats
    """[rows, N]: the features as the network saw them; 1 for an embedded one."""
    classes: Indices
    """Each row's predicted class, as an index; 0 for a regression."""
    compositions: Floats
    """[rows, M, N]: those of the output neurons."""
    layers: dict[str, LayerArrays]
    """The hidden layers that were asked for, by name."""

    def __repr__(self) -> str:
        return f"FcpResult(compositions={list(self.compositions.shape)}, layers={[*self.layers]})"

    @property
    def features(self) -> tuple[str, ...]:
        return self.network.features

    @property
    def predictions(self) -> Sequence[Any]:
        """Each row's class label, or the value or values of a regression."""
        head = self.network.head(self.options.head)
        if head.classes is not None:
            return [head.classes[index] for index in self.classes.tolist()]
        values = self.output[:, head.outputs.start : head.outputs.stop]
        return list(values[:, 0] if len(head.outputs) == 1 else values)

    @property
    def targets(self) -> Indices:
        """The class that `grouped` explains for each row: the `target`, or the predicted one."""
        asked = self.options.target_index(self.network.head(self.options.head))
        return self.classes if asked is None else np.full_like(self.classes, asked)

    @property
    def grouped(self) -> Floats:
        """[rows, groups]: the target class's composition, one-hot columns summed."""
        head = self.network.head(self.options.head)
        return self.network.sum_groups(head.composition(self.compositions, self.targets))

    def top_features(self, count: int | None = None) -> list[list[dict[str, Any]]]:
        """For each row, the largest parts of `grouped`: name, value as typed and composition."""
        groups, grouped = self.network.groups, self.grouped
        count = count or self.options.top or _DEFAULT_TOP
        order = np.argsort(-np.abs(grouped), axis=1, kind="stable")[:, :count].tolist()
        typed = {index: self._typed(groups[index]) for index in set().union(*order)}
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
        if options.top or options.target is not None:
            head = network.head(options.head)
            labels = head.classes or range(len(head.neurons))
            listed = zip(explanations, self.targets.tolist(), self.top_features(), strict=True)
            for explanation, target, features in listed:
                explanation.update(target=labels[target], top_features=features)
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
            "explanations": explanations,
        }

    def _values(self) -> Sequence[Any]:
        if self.network.takes_only_floats:
            return [self.rows.values[row] for row in range(len(self.rows))]
        return list(zip(*map(self.rows.typed, range(len(self.network.columns))), strict=True))

    def _typed(self, group: Group) -> Sequence[Label | list[Label | None] | None]:
        columns = [self.rows.typed(index) for index in group.columns]
        if len(columns) <= 1:
            return columns[0] if columns else [None] * len(self.rows)
        names = [self.network.column_names[index] for index in group.columns]
        # Columns that the user made one-hot are shown by the name of the one that is set.
        return [
            names[row.index(1)] if 1 in row and row.count(0) == len(row) - 1 else list(row)
            for row in zip(*columns, strict=True)
        ]
