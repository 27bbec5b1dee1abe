"""Sums of compositions, for each of some places, which are neurons or classes."""

import numpy as np

from pellucid.arrays import Floats
from pellucid.model.network import Network


class Sums:
    """Sums are [places, signed + absolute + shared]: by feature twice, then by wider group."""

    def __init__(self, network: Network) -> None:
        self._network = network
        # A group of one feature has that feature's sums.
        self._shared = [i for i, group in enumerate(network.groups) if len(group.features) > 1]
        self._members = np.zeros((len(network.features), len(self._shared)), np.float32)
        for column, index in enumerate(self._shared):
            self._members[network.groups[index].features, column] = 1
        self.width = 2 * len(network.features) + len(self._shared)

    def add(self, sums: Floats, compositions: Floats) -> None:
        """Add [rows, places, N], which is overwritten."""
        rows, places, features = compositions.shape
        signed, absolute, shared = np.split(sums, [features, 2 * features], axis=-1)
        if self._shared:
            grouped = compositions.reshape(-1, features) @ self._members
            shared += np.abs(grouped).reshape(rows, places, -1).sum(axis=0)
        signed += compositions.sum(axis=0)
        absolute += np.abs(compositions, out=compositions).sum(axis=0)

    def fields(self, means: Floats) -> dict[str, Floats]:
        """What classes and layers have in a result, from sums that are divided by their rows."""
        network, features = self._network, len(self._network.features)
        signed, absolute, shared = np.split(means, [features, 2 * features], axis=-1)
        by_group = absolute[..., [group.features[0] for group in network.groups]]
        by_group[..., self._shared] = shared
        return {
            "feature_importance": absolute,
            "group_importance": by_group,
            "feature_composition": signed,
            "group_composition": network.sum_groups(signed),
        }
