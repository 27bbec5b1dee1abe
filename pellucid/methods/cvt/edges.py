"""Every edge's dependence, and the paths over them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.cvt.graph import Panel, layer_pairs, pooled_groups, widths_of
from pellucid.methods.cvt.paths import Paths
from pellucid.model.layers import Group
from pellucid.model.network import Network

MOST_CELLS = 2_000_000
"""In the [from, to] matrices of a network with blocks, most of whose cells are no edges."""


@dataclass(frozen=True, eq=False)
class Edges:
    """What the blocks measured. In the input layer, the pooled groups follow the features."""

    network: Network
    measured: Mapping[Panel, Floats]
    varies: Sequence[Array]
    """By layer, whether each neuron does."""
    groups: Sequence[Group]
    """The network's own, or sums of them along an axis."""

    def paths(self) -> Paths:
        """From the features."""
        return self._paths_from(range(len(self.network.features)), slice(None))

    def group_importance(self, outputs: slice = slice(None)) -> Floats:
        """With each group as one feature, so that its number of columns counts for nothing."""
        pooled = {
            g: len(self.network.features) + i for i, g in enumerate(pooled_groups(self.network))
        }
        starts = [pooled.get(group, group.features[0]) for group in self.network.groups]
        by_feature = np.zeros(len(self.network.features))
        firsts = [group.features[0] for group in self.network.groups]
        by_feature[firsts] = self._paths_from(starts, outputs).feature_importance()
        return np.array([by_feature[list(group.features)].sum() for group in self.groups])

    def matrices(self, of: Callable[[Panel], Floats]) -> list[Floats] | None:
        """Something of each edge as a [from, to] matrix for each pair of layers, if they fit."""
        network, widths = self.network, widths_of(self.network)
        if not has_matrices(network):
            return None
        matrices = {(a, b): np.zeros((widths[a], widths[b])) for a, b in layer_pairs(network)}
        for panel in self.measured:
            matrices[panel.source, panel.target][panel.ends] = of(panel)
        return [matrix[: network.layers[a].width] for (a, _), matrix in matrices.items()]

    def _paths_from(self, starts: Sequence[int], outputs: slice) -> Paths:
        widths, shared = widths_of(self.network), not self.network.plain
        return Paths(widths, self.measured, np.array(starts), outputs, shared=shared)


def matrix_cells(network: Network) -> int:
    return sum(network.layers[a].width * network.layers[b].width for a, b in layer_pairs(network))


def has_matrices(network: Network) -> bool:
    return network.plain or matrix_cells(network) <= MOST_CELLS
