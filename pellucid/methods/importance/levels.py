"""Compositions by level. There is no "more" of a category, so it has no one direction."""

from collections.abc import Mapping

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.methods.importance.result import Level
from pellucid.model.layers import Group
from pellucid.model.network import Network
from pellucid.structs import Label

_MOST_REPORTED, _MOST_COUNTED = 20, 10_000
"""Of one category's levels. With more than that, it is nearly an id, and none are counted."""


class Category:
    """A group of features whose raw value is one of some levels."""

    def __init__(self, group: Group, levels: Mapping[Label, float], start: int) -> None:
        self.group, self.labels = group, sorted(levels, key=levels.__getitem__)
        self._codes = np.sort(np.fromiter(levels.values(), float))
        self.places = slice(start, start + len(levels))
        """Of its levels in the sums."""

    def find(self, values: Floats) -> tuple[Indices, Indices]:
        """Each row's place in the sums, and the rows that have a level."""
        cells = values[:, list(self.group.columns)]
        if self.group.declared:  # one-hot columns that the metadata joins
            level, known = cells.argmax(axis=1), (cells > 0).sum(axis=1) == 1
        else:
            level = self._codes.searchsorted(cells[:, 0]).clip(max=len(self._codes) - 1)
            known = self._codes[level] == cells[:, 0]
        return self.places.start + level, np.flatnonzero(known)


def _levels_of(network: Network, group: Group) -> Mapping[Label, float] | None:
    """Each with its number in `Rows.values`; None for a quantity."""
    columns = [network.columns[index] for index in group.columns]
    if group.declared:
        return {column.name: place for place, column in enumerate(columns)}
    if len(columns) != 1:
        return None
    [column] = columns
    if column.categories:
        return column.categories if len(column.categories) <= _MOST_COUNTED else {}
    if column.kind != "integer" or network.embedded.isdisjoint(group.features):
        return None
    few = column.high - column.low < _MOST_COUNTED
    return {code: code for code in range(int(column.low), int(column.high) + 1)} if few else {}


class Levels:
    """Sums over rows, for each class and each level of each category."""

    def __init__(self, network: Network, classes: int) -> None:
        self._categories: dict[int, Category] = {}
        self.quantities: list[int] = []
        """The features that belong to no category."""
        width = 0
        for index, group in enumerate(network.groups):
            if (levels := _levels_of(network, group)) is None:
                self.quantities += group.features
            elif levels:
                self._categories[index] = Category(group, levels, width)
                width += len(levels)
        self._shape = 2, classes, width

    def zeros(self) -> Floats:
        """[2, classes, levels]: counts of rows, and sums of compositions."""
        return np.zeros(self._shape)

    def add(self, sums: Floats, values: Floats, classes: Indices, compositions: Floats) -> None:
        """Add some of `Rows.values`, with each one's class and that class's composition."""
        for category in self._categories.values():
            places, known = category.find(values)
            parts = compositions[:, list(category.group.features)].sum(axis=1, dtype=float)
            np.add.at(sums[0], (classes[known], places[known]), 1.0)
            np.add.at(sums[1], (classes[known], places[known]), parts[known])

    def report(self, sums: Floats, importance: Floats) -> list[Level]:
        """The most important category first, and in each its most frequent levels."""
        levels = []
        for index in sorted(self._categories, key=lambda index: -importance[index]):
            category = self._categories[index]
            rows, totals = sums[:, :, category.places].transpose(0, 2, 1)
            frequent = np.argsort(-rows.sum(axis=1), kind="stable")[:_MOST_REPORTED]
            levels += [
                Level(
                    group=category.group.name,
                    level=category.labels[at],
                    rows=rows[at].astype(int).tolist(),
                    composition=[
                        total / n if n else None
                        for total, n in zip(totals[at], rows[at], strict=True)
                    ],
                )
                for at in frequent.tolist()
                if rows[at].any()
            ]
        return levels
