"""A model as the methods see it: layers, weights and activations, and nothing of ONNX."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.errors import DataError, OptionError
from pellucid.model.columns import Column, Input
from pellucid.structs import Label

_CHUNK_VALUES = 1 << 18
"""How many activations one run of the model yields when rows are streamed; they stay in cache."""


@dataclass(frozen=True, eq=False)
class Connection:
    """The weights from an earlier layer, with constant scales folded in."""

    source: int
    """An index into `Network.layers`."""
    weights: Floats
    """[from, to]. From the input layer, `from` counts wires (see `Network.wires`)."""
    gain: int = 0
    """The column of `Trace.gains` that scales these weights for each instance."""


@dataclass(frozen=True, eq=False)
class Layer:
    """Neurons that are computed together. A plain MLP has one connection a layer.

    Two connections can share a source when their gains differ.
    """

    name: str
    width: int
    activation: str
    """For people to read: the operators that follow the weighted sum."""
    connections: tuple[Connection, ...]
    bias: Floats
    """[gains, width]; each instance's bias is `Trace.gains @ bias`."""

    @property
    def sources(self) -> list[int]:
        return sorted({connection.source for connection in self.connections})


@dataclass(frozen=True)
class Group:
    """Features that users think of as one, such as the one-hot columns of a category."""

    name: str
    features: tuple[int, ...]
    columns: tuple[int, ...]
    """The raw columns behind them."""


@dataclass(frozen=True)
class Head:
    """One prediction that the model makes. Most models have one."""

    name: str
    neurons: range
    """Its neurons in the output layer."""
    outputs: range
    """Its entries in the model's output."""
    classes: tuple[Label, ...] | None
    """None for a regression. With one neuron and two classes, the neuron stands for the second."""
    threshold: float = 0.5
    """Where a lone neuron's activation turns to the second class."""

    def decide(self, trace: "Trace") -> Indices:
        """Each row's predicted class, as an index into `classes`; 0 for a regression."""
        scores = trace.layer(-1)[:, self.neurons.start : self.neurons.stop]
        if self.classes is None:
            return np.zeros(len(scores), np.intp)
        if len(self.neurons) == 1:
            return (scores[:, 0] > self.threshold).astype(np.intp)
        chosen: Indices = scores.argmax(axis=1)
        return chosen

    def composition(self, compositions: Floats, classes: Indices) -> Floats:
        """From the output layer's [rows, M, N], each row's [N] for its entry of `classes`.

        The class that a lone neuron does not stand for has the neuron's negation.
        """
        if self.classes is not None and len(self.neurons) == 1:
            own = compositions[:, self.neurons.start]
            return np.where(classes[:, None] == 1, own, 0 - own)
        return compositions[np.arange(len(classes)), self.neurons.start + classes]

    def find_class(self, label: Label) -> int:
        """The index of a class given by its label; "1" and 1 name the same class."""
        for index, known in enumerate(self.classes or ()):
            if known == label or str(known) == str(label):
                return index
        choices = f"Its classes are {list(self.classes)}" if self.classes else "It is a regression"
        raise OptionError(f"Output '{self.name}' has no class {label!r}. {choices}.")


@dataclass(frozen=True, eq=False)
class Network:
    """A feed-forward network, read from an ONNX file by `pellucid.load`."""

    inputs: tuple[Input, ...]
    columns: tuple[Column, ...]
    """The raw values of an instance, over all inputs."""
    features: tuple[str, ...]
    """The N neurons of the input layer: what enters the first dense layer."""
    groups: tuple[Group, ...]
    """Every feature is in exactly one group, most of them alone."""
    wires: Indices
    """The feature of each value that enters the first dense layer. Wire k < N is feature k's;
    only an embedded feature has more, which follow."""
    embedded: frozenset[int]
    """The features that are embedded columns."""
    layers: tuple[Layer, ...]
    """In topological order, the input layer first and the output layer last."""
    heads: tuple[Head, ...]
    from_columns: Callable[[Floats], Floats]
    from_wires: Callable[[Floats], Floats]
    """One onnxruntime run that gives `Trace.values`; use `run` and `run_wires`."""

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """Where each layer starts in `Trace.values`, then the gains, the output and the end."""
        widths = [len(self.wires), *(layer.width for layer in self.layers[1:])]
        gains, outputs = len(self.layers[-1].bias), self.heads[-1].outputs.stop
        return tuple(accumulate([*widths, gains, outputs], initial=0))

    @cached_property
    def weight_counts(self) -> tuple[int, int]:
        """How many weights read the input layer, and how many read a hidden one."""
        connections = [c for layer in self.layers for c in layer.connections]
        first = sum(c.weights.size for c in connections if c.source == 0)
        return first, sum(c.weights.size for c in connections) - first

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def takes_only_floats(self) -> bool:
        return all(column.kind == "number" for column in self.columns)

    @cached_property
    def output_names(self) -> tuple[str, ...]:
        """What each output neuron stands for."""
        names = []
        for head in self.heads:
            count = len(head.neurons)
            if head.classes is not None:
                prefix = f"{head.name}: " if len(self.heads) > 1 else ""
                names += [f"{prefix}{label}" for label in head.classes[-count:]]
            else:
                names += [f"{head.name}[{i}]" if count > 1 else head.name for i in range(count)]
        return tuple(names)

    def head(self, name: str | None = None) -> Head:
        """The head with this name, or the first."""
        for head in self.heads:
            if name in (None, head.name):
                return head
        names = [head.name for head in self.heads]
        raise OptionError(f"The model has no output '{name}'. Its outputs are {names}.")

    def run(self, values: Floats, first_row: int = 0) -> "Trace":
        """Every activation for `Rows.values`. Errors count rows from `first_row`."""
        return self._checked(self.from_columns(values), first_row)

    def run_wires(self, wires: Floats) -> "Trace":
        """Like `run`, but from an edited copy of `Trace.layer(0)`, past the preprocessing."""
        return self._checked(self.from_wires(wires), 0)

    def stream(self, values: Floats) -> Iterator[tuple[slice, "Trace"]]:
        """`run` in chunks of constant size, each with the rows that it covers."""
        for chunk in self.chunks(len(values)):
            yield chunk, self.run(values[chunk], chunk.start)

    def chunks(self, count: int) -> list[slice]:
        """`count` rows in runs short enough to keep a trace in cache."""
        step = max(16, _CHUNK_VALUES // self.offsets[-1])
        return [slice(start, min(start + step, count)) for start in range(0, count, step)]

    def sum_groups(self, by_feature: Floats) -> Floats:
        """Sum the last axis from features into groups."""
        if len(self.groups) == len(self.features):
            return by_feature
        order, starts = self._group_runs
        return np.add.reduceat(by_feature[..., order], starts, axis=-1)

    @cached_property
    def _group_runs(self) -> tuple[Indices, Indices]:
        sizes = [len(group.features) for group in self.groups]
        return np.concatenate([g.features for g in self.groups]), np.cumsum([0, *sizes[:-1]])

    def _checked(self, values: Floats, first_row: int) -> "Trace":
        if not (finite := np.isfinite(values)).all():
            row = first_row + int(finite.all(axis=1).argmin()) + 1
            raise DataError(
                f"Row {row} makes the model overflow or compute NaN. "
                "Look in it for a value that is far outside the training range.",
                row=row,
            )
        return Trace(self, values)


@dataclass(frozen=True, eq=False)
class Trace:
    """Everything that a network computed for some rows."""

    network: Network
    values: Floats
    """[rows, total], laid out by `Network.offsets`: float32, or float64 for such a model."""

    def layer(self, index: int) -> Floats:
        """[rows, width] after the activation. Layer 0 gives the wires."""
        return self._part(index % len(self.network.layers))

    @property
    def gains(self) -> Floats:
        """[rows, gains]: a column of ones, then 1 / sigma for each LayerNorm or RMSNorm."""
        return self._part(len(self.network.layers))

    @property
    def output(self) -> Floats:
        """The model's own output; those of several heads side by side."""
        return self._part(len(self.network.layers) + 1)

    def sums(self, index: int) -> Floats:
        """A layer's weighted sums, bias included, before its activation."""
        layer = self.network.layers[index]
        total: Floats = self.gains @ layer.bias
        for connection in layer.connections:
            gain = self.gains[:, connection.gain, None]
            total = total + gain * (self.layer(connection.source) @ connection.weights)
        return total

    def _part(self, index: int) -> Floats:
        offsets = self.network.offsets
        return self.values[:, offsets[index] : offsets[index + 1]]
