"""A model as the methods see it: layers, weights and activations, and nothing of ONNX."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from pellucid.arrays import CHUNK_VALUES, Floats, Indices, runs
from pellucid.errors import DataError, OptionError
from pellucid.model.blocks import Block, Term
from pellucid.model.circuit import Circuit
from pellucid.model.columns import Column, Input, Rows
from pellucid.model.grid import Grid
from pellucid.model.heads import Head
from pellucid.model.layers import Connection, Group, Layer
from pellucid.model.maps import Matrix, Times
from pellucid.model.metadata import Reason
from pellucid.phrases import listing, show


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
    circuit: Circuit
    factors: int = 0
    """How many more of an instance's numbers the blocks read. In a trace they follow the gains."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The file's outputs that cannot be explained, each with the reason."""
    reasons: tuple[Reason, ...] = ()
    grid: Grid | None = None
    reference: Rows | None = None
    """Typical rows, against which Shapley values are taken by default."""

    def __repr__(self) -> str:
        widths = "-".join(str(layer.width) for layer in self.layers)
        return f"Network({widths}, outputs={[head.name for head in self.heads]})"

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """Where each layer starts in `Trace.values`, then the gains, output, labels and end."""
        widths = [len(self.wires), *(layer.width for layer in self.layers[1:])]
        gains, outputs = len(self.layers[-1].bias) + self.factors, self.heads[-1].outputs.stop
        labels = sum(len(head.label.places) for head in self.heads if head.label)
        return tuple(accumulate([*widths, gains, outputs, labels], initial=0))

    @property
    def gains_offset(self) -> int:
        """Where `Trace.gains` starts in `Trace.values`."""
        return self.offsets[len(self.layers)]

    @property
    def _labels_offset(self) -> int:
        return self.offsets[len(self.layers) + 2]

    @property
    def trace_width(self) -> int:
        """How many numbers a run yields for each row."""
        return self.offsets[-1]

    @property
    def plain(self) -> bool:
        """True when constant matrices join the layers. Gates, attention and windows are blocks."""
        return self.layers[-1].block is None

    @cached_property
    def blocks(self) -> dict[int, Block]:
        """By layer, its weights as maps, whether the network is plain or not."""

        def term(connection: Connection) -> Term:
            source, width = connection.weights.shape
            gain = Times(np.full(width, self.gains_offset + connection.gain))
            matrix = Matrix(connection.weights, (1, 1, source, width))
            return Term(connection.source, source, (matrix, gain) if connection.gain else (matrix,))

        return {
            index: layer.block or Block((tuple(map(term, layer.connections)),), layer.width)
            for index, layer in enumerate(self.layers[1:], start=1)
        }

    @cached_property
    def weight_counts(self) -> tuple[int, int]:
        """The multiply-adds of a run: those that FCP does once, and those that it does N times."""
        connections = [c for layer in self.layers for c in layer.connections]
        first = sum(c.weights.size for c in connections if c.source == 0)
        later = sum(c.weights.size for c in connections if c.source)
        return first, later + sum(layer.block.work for layer in self.layers if layer.block)

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def takes_only_floats(self) -> bool:
        return all(column.kind == "number" for column in self.columns)

    @cached_property
    def may_have_gaps(self) -> bool:
        return any(column.may_have_gaps for column in self.columns)

    @cached_property
    def output_names(self) -> tuple[str, ...]:
        """What each output neuron stands for."""
        names = []
        for head in self.heads:
            count = len(head.neurons)
            if head.classes is not None:
                prefix = f"{head.name}: " if len(self.heads) > 1 else ""
                prefix += "cost of " * head.lowest_wins
                names += [f"{prefix}{label}" for label in head.classes[-count:]]
            else:
                names += [f"{head.name}[{i}]" if count > 1 else head.name for i in range(count)]
        return tuple(names)

    def head(self, name: str | None = None, threshold: float | None = None) -> Head:
        """The head or part of one with this name, or the first head. A `threshold` overrules it."""
        for head in self.heads:
            if name in (None, head.name):
                return head.with_threshold(threshold)
        for part in (part for head in self.heads for part in head.parts):
            if name == part.name:
                return part.with_threshold(threshold)
        if name and name in self.left_out:
            raise OptionError(f"Output {show(name)} cannot be explained. {self.left_out[name]}")
        names = listing({one.name: 0 for head in self.heads for one in (head, *head.parts)})
        raise OptionError(f"The model has no output {show(name)}. Its outputs are {names}.")

    def run(self, values: Floats, first_row: int = 0) -> "Trace":
        """Every activation for `Rows.values`. Errors count rows from `first_row`."""
        return self._checked(self.circuit.from_columns(values), first_row)

    def run_wires(self, wires: Floats) -> "Trace":
        """Like `run`, but from an edited copy of `Trace.layer(0)`, past the preprocessing."""
        return self._checked(self.circuit.from_wires(wires), 0)

    def stream(self, values: Floats) -> Iterator[tuple[slice, "Trace"]]:
        """`run` in chunks of constant size, each with the rows that it covers."""
        for chunk in self.chunks(len(values)):
            yield chunk, self.run(values[chunk], chunk.start)

    def chunks(self, count: int) -> list[slice]:
        """`count` rows in runs short enough to keep a trace in cache.

        The runs are even, since a lone last row can be rounded differently from its equals.
        """
        return runs(count, max(16, CHUNK_VALUES // self.trace_width))

    def columns_of(self, layer: int) -> slice:
        """A layer's place in `Trace.values`."""
        layer %= len(self.layers)
        return slice(self.offsets[layer], self.offsets[layer + 1])

    def neurons_of(self, layer: int) -> slice:
        """A layer's place among all the neurons after the input layer."""
        place = self.columns_of(layer)
        return slice(place.start - len(self.wires), place.stop - len(self.wires))

    def typed(self, rows: Rows, columns: Sequence[int]) -> Sequence[Any]:
        """Each row's value of a group as it was typed. For one-hot columns, the one that is set."""
        cells = [rows.typed(index) for index in columns]
        if len(cells) <= 1:
            return cells[0] if cells else [None] * len(rows)
        names, flags = [rows.columns[index].name for index in columns], self.grid is None
        return [
            names[row.index(1)]
            if flags and 1 in row and row.count(0) == len(row) - 1
            else list(row)
            for row in zip(*cells, strict=True)
        ]

    def sum_groups(self, by_feature: Floats) -> Floats:
        """Sum the last axis from features into groups."""
        if len(self.groups) == len(self.features) and not self.grid:
            return by_feature
        order, starts = self._group_runs
        return np.add.reduceat(by_feature[..., order], starts, axis=-1)

    @cached_property
    def _group_runs(self) -> tuple[Indices | slice, Indices]:
        order = np.concatenate([group.features for group in self.groups])
        starts = np.cumsum([0, *(len(group.features) for group in self.groups[:-1])])
        return order if (np.diff(order) != 1).any() else slice(None), starts

    def _checked(self, values: Floats, first_row: int) -> "Trace":
        if np.count_nonzero(finite := np.isfinite(values)) < finite.size:  # quicker than `all`
            index = int(finite.all(axis=1).argmin())
            row = first_row + index + 1
            if finite[index, : self._labels_offset].all():
                raise DataError(f"The model gives row {row} a label that is no class.", row=row)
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

    def layers(self, start: int, stop: int | None = None) -> Floats:
        """The layers `start:stop` side by side, counted as in a slice of `Network.layers`."""
        start, stop, _ = slice(start, stop).indices(len(self.network.layers))
        offsets = self.network.offsets
        return self.values[:, offsets[start] : offsets[stop]]

    @property
    def gains(self) -> Floats:
        """[rows, gains]: a column of ones, then 1 / sigma for each LayerNorm or RMSNorm."""
        return self._part(len(self.network.layers))

    @property
    def output(self) -> Floats:
        """The model's own output; those of several heads side by side."""
        return self._part(len(self.network.layers) + 1)

    @property
    def labels(self) -> Floats:
        """The decisions that the file makes itself, as indices into their heads' classes."""
        return self._part(len(self.network.layers) + 2)

    def sums(self, index: int) -> Floats:
        """A layer's weighted sums, bias included, before its activation."""
        if not self.network.plain:
            return self._all_sums[:, self.network.neurons_of(index)]
        layer = self.network.layers[index]
        total: Floats = self.gains @ layer.bias
        for connection in layer.connections:
            gain = self.gains[:, connection.gain, None]
            total = total + gain * (self.layer(connection.source) @ connection.weights)
        return total

    def push(self, index: int, sources: Mapping[int, Floats]) -> Floats:
        """A layer's weights for each row, applied to [cells, vectors, rows] from each source."""
        return self.network.blocks[index].push(sources, self._by_column)

    def pull(self, index: int, y: Floats) -> dict[int, Floats]:
        """The transpose of `push`: from [neurons, vectors, rows] back to each source."""
        return self.network.blocks[index].pull(y, self._by_column)

    @cached_property
    def _by_column(self) -> Floats:
        return np.ascontiguousarray(self.values.T)

    @cached_property
    def _all_sums(self) -> Floats:
        return self.network.circuit.sums(self.layer(0))

    def _part(self, index: int) -> Floats:
        offsets = self.network.offsets
        return self.values[:, offsets[index] : offsets[index + 1]]
