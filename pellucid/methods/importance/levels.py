"""Compositions by level. There is no "more" of a category, so it has no one direction."""

from collections.abc import Mapping

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.methods.importance.result import Level
from pellucid.model.columns import Rows
from pellucid.model.layers import Group
from pellucid.model.network import Network
from pellucid.structs import Label

_MOST_REPORTED, _MOST_COUNTED = 20, 10_000
"""Of one category's levels. With more than that, it is nearly an id, and none are counted."""
_TRIED = 4096
"""The first rows, whose values show whether a group of the metadata is one-hot."""


class Category:
    """A group of features whose raw value is one of some levels."""

    def __init__(self, group: Group, levels: Mapping[Label, float], start: int) -> None:
        self.group, self.labels = group, sorted(levels, key=levels.__getitem__)
        codes = np.sort(np.fromiter(levels.values(), float))
        self._codes = codes.astype(np.float32) if (codes % 1).any() else codes  # as graphs compare
        self.places = slice(start, start + len(levels))
        """Of its levels in the sums."""

    def find(self, values: Floats) -> tuple[Indices, Indices]:
        """For one raw column: the rows that have a level, and its place in the sums."""
        cells = values[:, self.group.columns[0]].astype(self._codes.dtype, copy=False)
        level = self._codes.searchsorted(cells).clip(max=len(self._codes) - 1)
        rows = np.flatnonzero(self._codes[level] == cells)
        return rows, self.places.start + level[rows]


def _is_one_hot(values: Floats) -> bool:
    """Whether each column has two values at most, and each row one above 0. They may be scaled."""
    two = (values == values.min(axis=0, initial=np.inf)) | (values == values.max(axis=0, initial=0))
    return bool(two.all() and ((values > 0).sum(axis=1) <= 1).all())


def _levels_of(network: Network, group: Group, rows: Rows) -> Mapping[Label, float] | None:
    """Each with its number in `Rows.values`; None for a quantity."""
    columns = [network.columns[index] for index in group.columns]
    if group.declared:
        if any(column.categories for column in columns):
            return {}
        one_hot = _is_one_hot(rows[:_TRIED][:, list(group.columns)])
        return {column.name: place for place, column in enumerate(columns)} if one_hot else None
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

    def __init__(self, network: Network, rows: Rows, classes: int) -> None:
        self._categories: dict[int, Category] = {}
        self.quantities: list[int] = []
        """The features that belong to no category."""
        width = 0
        for index, group in enumerate(network.groups):
            if (levels := _levels_of(network, group, rows)) is None:
                self.quantities += group.features
            elif levels:
                self._categories[index] = Category(group, levels, width)
                width += len(levels)
        self._network, self._shape = network, (2, classes, width)
        self._groups, flags = np.zeros(width, np.intp), list[tuple[int, int]]()
        """The group of each place in the sums."""
        for index, category in self._categories.items():
            self._groups[category.places] = index
            if category.group.declared:
                flags += zip(category.group.columns, range(width)[category.places], strict=True)
        self._flags = np.array(flags, np.intp).reshape(-1, 2).T
        """The one-hot columns, and their places."""

    def zeros(self) -> Floats:
        """[2, classes, levels]: counts of rows, and sums of compositions."""
        return np.zeros(self._shape)

    def add(self, sums: Floats, values: Floats, classes: Indices, compositions: Floats) -> None:
        """Add some of `Rows.values`, with each one's class and that class's composition."""
        if not self._categories:
            return
        coded = [own.find(values) for own in self._categories.values() if not own.group.declared]
        rows, places = map(np.concatenate, zip(self._one_hot(values), *coded, strict=True))
        parts = self._network.sum_groups(compositions)[rows, self._groups[places]]
        cells = classes[rows] * len(self._groups) + places
        np.add.at(sums[0].reshape(-1), cells, 1.0)
        np.add.at(sums[1].reshape(-1), cells, parts.astype(float))

    def _one_hot(self, values: Floats) -> tuple[Indices, Indices]:
        """Like `Category.find`, for all the groups of columns that the metadata joins."""
        columns, places = self._flags
        rows, flags = np.divmod(np.flatnonzero((values > 0).take(columns, axis=1)), len(columns))
        places = places[flags]
        cells = rows * len(self._network.groups) + self._groups[places]
        alone = np.bincount(cells)[cells] == 1
        return rows[alone], places[alone]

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
