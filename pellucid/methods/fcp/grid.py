"""Numbers by feature, laid out on an input of time steps by variables."""

from typing import NamedTuple

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.model.grid import Axis
from pellucid.model.network import Network
from pellucid.structs import Matrix, Struct


class OnGrid(Struct):
    """A number for each place on the metadata's `axes`: the sum over the features made of it."""

    axes: tuple[Axis, Axis]
    values: Matrix
    """[first axis][second axis]"""


class Cells(NamedTuple):
    axes: tuple[Axis, Axis]
    features: Indices
    places: Indices
    """Of those features in the flattened grid."""

    def lay_out(self, by_feature: Floats) -> OnGrid:
        lines, across = (len(axis.labels) for axis in self.axes)
        sums = np.bincount(self.places, by_feature[self.features], lines * across)
        return OnGrid(axes=self.axes, values=sums.reshape(lines, across))


def find_cells(network: Network) -> Cells | None:
    """From a network whose groups are still its own, and not those of an axis."""
    if network.grid is None:
        return None
    places = {column: place for place, column in enumerate(np.ravel(network.grid.columns).tolist())}
    pairs = [
        (feature, places[group.columns[0]])
        for group in network.groups
        if len(group.columns) == 1 and group.columns[0] in places
        for feature in group.features
    ]
    return Cells(network.grid.axes, *np.array(pairs, np.intp).reshape(-1, 2).T)
