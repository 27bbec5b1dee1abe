"""How the edges are shared out among blocks.

A block runs the model on every row and keeps only the variables that its edges join. So it should
be large enough to be worth that pass, and small enough to fit in memory and to end soon.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from pellucid.arrays import Indices, runs
from pellucid.methods.cvt.graph import Panel
from pellucid.model.network import Network

_PIECES, _SLIVER = 4, 1 / 32


@dataclass(frozen=True, eq=False)
class Tile:
    """A part of a panel."""

    whole: Panel
    place: tuple[slice, slice, slice]
    """Among its rectangles, senders and receivers."""

    @cached_property
    def panel(self) -> Panel:
        whole, (stack, down, across) = self.whole, self.place
        senders, receivers = whole.senders[stack, down], whole.receivers[stack, across]
        return replace(whole, senders=senders, receivers=receivers)

    def cut(self, load: float) -> list["Tile"]:
        """As two, of which the first has as many receivers as this load allows; or else whole."""
        receivers, (stack, down, across) = self.panel.shape[2], self.place
        if not 0 < (kept := int(load * receivers // self.panel.load)) < receivers:
            return [self]
        ends = across.start, across.start + kept, across.stop
        return [Tile(self.whole, (stack, down, slice(*part))) for part in pairwise(ends)]

    def variables(self, network: Network) -> tuple[Indices, Indices]:
        """Numbers for the variables at the two ends, which broadcast to the shape of the edges.

        A neuron's number is its column in `Trace.values`; contributions come after those.
        """
        panel, (senders, receivers) = self.panel, self.panel.ends
        receivers = network.columns_of(panel.target).start + receivers
        if panel.embedded:
            return (senders + 1) * network.trace_width + receivers, receivers
        return network.columns_of(panel.source).start + senders, receivers


Block = list[Tile]


def load_of(block: Block) -> float:
    return sum(tile.panel.load for tile in block)


def variables_of(network: Network, block: Block) -> Indices:
    """In ascending order."""
    return np.unique(np.concatenate([v for tile in block for v in tile.variables(network)], None))


def plan_blocks(
    network: Network, panels: Sequence[Panel], most: float, variables: int
) -> list[Block]:
    """Blocks that cover every edge once, each with at most this load and these variables."""
    blocks: list[Block] = [[]]
    held, load = set[int](), 0.0
    waiting = [tile for panel in panels for tile in _tiles(panel, most, variables)][::-1]
    while waiting:
        whole = waiting.pop()
        tile, *rest = whole.cut(most - load) if most - load > _SLIVER * most else [whole]
        needed = set(np.concatenate(tile.variables(network), None).tolist())
        if held and (load + tile.panel.load > most or len(held | needed) > variables):
            blocks.append([])
            held, load = set(), 0
            waiting.append(whole)
        else:
            blocks[-1].append(tile)
            held, load = held | needed, load + tile.panel.load
            waiting += rest
    return blocks


def _tiles(panel: Panel, load: float, variables: int) -> Iterator[Tile]:
    (count, senders, receivers), edges = panel.shape, max(1, int(load / panel.effort))
    if panel.embedded:
        height = min(senders, edges, variables - 1)
        width = min(receivers, edges // height, variables // (1 + height))
    else:
        height, width = _tile_shape(senders, receivers, edges, variables)
    needed = height * (width if panel.embedded else 1) + width
    # Stacks come in small pieces, which fill the blocks more evenly.
    depth = min(edges // (height * width), variables // needed) // _PIECES
    for stack, across, down in product(
        runs(count, depth), runs(receivers, width), runs(senders, height)
    ):
        yield Tile(panel, (stack, down, across))


def _tile_shape(senders: int, receivers: int, edges: int, variables: int) -> tuple[int, int]:
    """The allowed shape that needs the fewest tiles, and then the fewest variables in all.

    Of those the tallest, since `Tile.cut` then leaves pieces that share their senders.
    """
    heights = np.arange(1, min(senders, edges, variables - 1) + 1)
    widths = np.minimum(edges // heights, variables - heights).clip(max=receivers)
    down, across = -(-senders // heights), -(-receivers // widths)
    best = np.lexsort((-heights, across * senders + down * receivers, down * across))[0]
    return int(heights[best]), int(widths[best])
