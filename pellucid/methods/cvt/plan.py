"""How the edges are shared out among blocks.

A block runs the model on every row and keeps only the variables that its edges join. So it should
be large enough to be worth that pass, and small enough to fit in memory and to end soon.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from pellucid.arrays import Indices
from pellucid.methods.cvt.graph import Link
from pellucid.methods.pool import runs
from pellucid.model.network import Network


@dataclass(frozen=True, eq=False)
class Tile:
    """The edges of a link from some of its senders to some of its receivers."""

    link: Link
    senders: Indices
    receivers: Indices
    embedded: bool
    """The one sender is embedded, or a pooled group: it has a variable for each receiver."""

    @property
    def edges(self) -> int:
        return len(self.senders) * len(self.receivers)

    def variables(self, network: Network) -> tuple[Indices, Indices]:
        """Numbers for the variables at the sending and the receiving end.

        A neuron's number is its column in `Trace.values`; contributions come after those.
        """
        receivers = network.columns_of(self.link.target).start + self.receivers
        if self.embedded:
            return (self.senders + 1) * network.trace_width + receivers, receivers
        return network.columns_of(self.link.source).start + self.senders, receivers

    def pairs(self, network: Network) -> Indices:
        """[2, edges]: each edge's two variables, by receiver and then by sender."""
        senders, receivers = self.variables(network)
        if self.embedded:
            return np.stack([senders, receivers])
        return np.stack(np.meshgrid(senders, receivers)).reshape(2, -1)


Block = list[Tile]


def plan_blocks(network: Network, links: Sequence[Link], edges: int, variables: int) -> list[Block]:
    """Blocks that cover every edge once, each with at most this many edges and variables."""
    blocks: list[Block] = [[]]
    held: set[int] = set()
    load = 0
    for link in links:
        for tile in _tiles(network, link, edges, variables):
            needed = set(np.concatenate(tile.variables(network)).tolist())
            if load + tile.edges > edges or len(held) + len(needed - held) > variables:
                blocks.append([])
                held, load = set(), 0
            blocks[-1].append(tile)
            held |= needed
            load += tile.edges
    return blocks


def _tiles(network: Network, link: Link, edges: int, variables: int) -> Iterator[Tile]:
    pooled = link.senders >= len(network.features)
    embedded = (pooled | np.isin(link.senders, list(network.embedded))) & (link.source == 0)
    senders, receivers = link.senders[~embedded], link.receivers
    if len(senders):
        height, width = _tile_shape(len(senders), len(receivers), edges, variables)
        for across, down in product(runs(len(receivers), width), runs(len(senders), height)):
            yield Tile(link, senders[down], receivers[across], embedded=False)
    if features := link.senders[embedded].tolist():
        width = min(edges, variables // (1 + len(features)))
        for across, feature in product(runs(len(receivers), width), features):
            yield Tile(link, np.array([feature]), receivers[across], embedded=True)


def _tile_shape(senders: int, receivers: int, edges: int, variables: int) -> tuple[int, int]:
    """The allowed shape that needs the fewest tiles, and then the fewest variables in all."""
    heights = np.arange(1, min(senders, edges, variables - 1) + 1)
    widths = np.minimum(edges // heights, variables - heights)
    down, across = -(-senders // heights), -(-receivers // widths)
    best = np.lexsort((across * senders + down * receivers, down * across))[0]
    return int(heights[best]), int(widths[best])
