"""One explained row, with all that its figures need."""

from dataclasses import replace
from functools import cached_property

from pellucid.arrays import Floats
from pellucid.figures.drawing.diagram import Neuron
from pellucid.figures.wording import outcome, quote
from pellucid.methods.fcp import FcpResult, compose
from pellucid.model.heads import Head
from pellucid.model.network import Trace
from pellucid.sheets import value_text


class Row:
    """It speaks of groups of features: the one-hot columns of a category are one."""

    def __init__(self, result: FcpResult, index: int) -> None:
        self.result, self.index, self.network = result, index, result.network
        one = slice(index, index + 1)
        self.alone = alone = replace(
            result,
            rows=result.rows.part(index, index + 1),
            output=result.output[one],
            predicted=result.predicted[one],
            classes=result.classes[one],
            compositions=result.compositions[one],
        )
        self.head, self.number = result.head, alone.rows.first_row + 1
        self.target = int(alone.targets[0])
        self.target_name = self.class_name(self.head, self.target)
        self.explained: Floats = alone.grouped[0]
        """The composition of the target."""
        self.names = [group.name for group in self.network.groups]
        given = {each["name"]: each["value"] for each in alone.top_features(len(self.names))[0]}
        marks = alone.marks[0]
        self.values = [value_text(given[name], mark=marks.get(name)) for name in self.names]
        self.outcome = outcome(self.head, alone.predictions[0])

    @cached_property
    def trace(self) -> Trace:
        return self.network.run(self.alone.rows.values, self.index)

    def activations(self, layer: int) -> Floats:
        values: Floats = self.trace.layer(layer)[0]
        return values

    def composition(self, neuron: Neuron) -> Floats:
        layer, index = neuron
        return self.network.sum_groups(self._compositions[self.network.neurons_of(layer)][index])

    def name(self, neuron: Neuron) -> str:
        layer, index = neuron
        if layer == len(self.network.layers) - 1:
            return quote(self.network.output_names[index])
        return f"{self.network.layers[layer].name}[{index}]"

    def class_name(self, head: Head, place: int) -> str:
        if head.classes is None:
            return self.network.output_names[head.neurons[place]]
        prefix = f"{head.name}: " if self.network.heads[1:] else ""
        return f"{prefix}{head.classes[place]}"

    @cached_property
    def _compositions(self) -> Floats:
        """Of every neuron, whichever layers the result was asked for."""
        every: Floats = compose(self.trace, range(1, len(self.network.layers)))[0]
        return every
