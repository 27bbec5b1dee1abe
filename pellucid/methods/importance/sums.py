"""Running sums of compositions."""

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.model.network import Network


class Sums:
    """Compositions added up for each of some places, which are neurons or classes."""

    def __init__(self, network: Network, places: int) -> None:
        self._network = network
        self.rows = np.zeros(places, np.int64)
        self._signed, self._absolute = np.zeros((2, places, len(network.features)))
        # A group of one feature has that feature's sums.
        self._shared = [i for i, group in enumerate(network.groups) if len(group.features) > 1]
        self._members = np.zeros((len(network.features), len(self._shared)), np.float32)
        for column, index in enumerate(self._shared):
            self._members[network.groups[index].features, column] = 1
        self._grouped = np.zeros((places, len(self._shared)))

    def add(self, compositions: Floats, places: slice = slice(None)) -> None:
        """Add [rows, places, N], which is overwritten."""
        rows, count, features = compositions.shape
        self.rows[places] += rows
        if self._shared:
            grouped = compositions.reshape(-1, features) @ self._members
            self._grouped[places] += np.abs(grouped).reshape(rows, count, -1).sum(axis=0)
        self._signed[places] += compositions.sum(axis=0)
        self._absolute[places] += np.abs(compositions, out=compositions).sum(axis=0)

    def add_each(self, compositions: Floats, places: Indices) -> None:
        """Add [rows, N], each row to its own place."""
        for place in np.unique(places).tolist():
            self.add(compositions[places == place, None], slice(place, place + 1))

    def merge(self, other: "Sums") -> None:
        self.rows += other.rows
        self._signed += other._signed
        self._absolute += other._absolute
        self._grouped += other._grouped

    def means(self, places: int | slice) -> dict[str, Floats]:
        """The fields that classes and layers have in a result."""
        rows = self.rows[places, None]
        signed = self._signed[places] / rows
        return {
            "feature_importance": self._absolute[places] / rows,
            "group_importance": self._by_group()[places] / rows,
            "feature_composition": signed,
            "group_composition": self._network.sum_groups(signed),
        }

    def overall(self) -> tuple[Floats, Floats]:
        """The importance of the features and of the groups, over all places."""
        rows = self.rows.sum()
        return self._absolute.sum(axis=0) / rows, self._by_group().sum(axis=0) / rows

    def _by_group(self) -> Floats:
        sums = self._absolute[:, [group.features[0] for group in self._network.groups]]
        sums[:, self._shared] = self._grouped
        return sums
