"""Every edge's dependence, and the paths over them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.cvt.graph import Link, pooled_groups
from pellucid.methods.cvt.paths import Paths
from pellucid.model.network import Network


@dataclass(frozen=True, eq=False)
class Edges:
    """What the blocks measured. In the input layer, the pooled groups follow the features."""

    network: Network
    measured: Mapping[Link, Array]
    """Each link's [from, to] dependences, or copula fits."""
    varies: Sequence[Array]
    """By layer, whether each neuron does."""

    def paths(self) -> Paths:
        """From the features."""
        return self._paths_from(range(len(self.network.features)), slice(None))

    def group_importance(self, outputs: slice = slice(None)) -> Floats:
        """With each group as one feature, so that its number of columns counts for nothing."""
        pooled = {
            g: len(self.network.features) + i for i, g in enumerate(pooled_groups(self.network))
        }
        starts = [pooled.get(group, group.features[0]) for group in self.network.groups]
        return self._paths_from(starts, outputs).feature_importance()

    def _paths_from(self, starts: Sequence[int], outputs: slice) -> Paths:
        links, matrices = [], []
        for link, edges in self.measured.items():
            matrix = edges["tau"] if edges.dtype.names else edges
            matrix = matrix[:, outputs] if link.target == len(self.network.layers) - 1 else matrix
            if link.source == 0:
                link = replace(link, senders=np.flatnonzero(np.isin(starts, link.senders)))
                matrix = matrix[list(starts)]
            links.append(link)
            matrices.append(matrix)
        return Paths(
            [len(starts), *(layer.width for layer in self.network.layers[1:])], links, matrices
        )
