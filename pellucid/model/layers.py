"""A network's layers, the weights between them, and the groups of its features."""

from dataclasses import dataclass

from pellucid.arrays import Floats
from pellucid.model.blocks import Block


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
    block: Block | None = None
    """In a network that is not plain, what stands in place of the connections and the bias."""

    @property
    def sources(self) -> list[int]:
        if self.block:
            return self.block.sources
        return sorted({connection.source for connection in self.connections})


@dataclass(frozen=True)
class Group:
    """Features that users think of as one, such as the one-hot columns of a category."""

    name: str
    features: tuple[int, ...]
    columns: tuple[int, ...]
    """The raw columns behind them."""
    declared: bool = False
    """True for a group from the metadata, whose raw columns only make sense together."""
