"""A protected column, in any of the forms that a model may take it, as groups of rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from pellucid import tables
from pellucid.arrays import Array, Floats, Indices
from pellucid.errors import DataError, OptionError
from pellucid.methods.audit.labels import factorise, find_option
from pellucid.model.columns import Rows
from pellucid.model.network import Group, Network
from pellucid.phrases import listing, show
from pellucid.structs import Label
from pellucid.tables.names import match_names

_MOST_GROUPS = 200
_MOST_UNCUT = 10
_NONE_SET = "none of them"


@dataclass(frozen=True, eq=False)
class Protected:
    """Rows in groups, none of them empty."""

    name: str
    labels: list[Label]
    codes: Indices
    """Each row's group; `len(labels)` for a missing value."""
    values: list[Label]
    """A typical value of each group."""
    cuts: list[float] | None = None
    columns: tuple[int, ...] = ()
    """The model's columns that hold it."""
    features: tuple[int, ...] = ()
    numbers: Floats | None = None
    """Each row's value, if the model takes it as a number."""

    @cached_property
    def known(self) -> Array:
        """Whether each row is in a group."""
        return self.codes < len(self.labels)

    def tally(self, weights: Array | None = None) -> Array:
        """For each group, its number of rows or the sum of their weights."""
        return np.bincount(self.codes, weights, len(self.labels))[: len(self.labels)]

    def stand_ins(self, rows: Rows) -> Floats:
        """[groups, columns]: each group's typical value, as the model takes it."""
        if self.cuts is not None:
            return np.array(self.values, float)[:, None]
        firsts = [(self.codes == code).argmax() for code in range(len(self.labels))]
        return rows.values[np.ix_(firsts, self.columns)]

    def find_reference(self, asked: Label | None) -> int:
        if asked is None:
            return int(self.tally().argmax())
        if self.cuts is not None and (number := _as_number(asked)) is not None:
            return int(np.searchsorted(self.cuts, number, side="right"))
        return find_option("reference", asked, self.labels, f"a group of {show(self.name)}")


def find_protected(network: Network, rows: Rows, name: str, cuts: list[float] | None) -> Protected:
    """The groups of a column, or of a group of one-hot columns, with this name."""
    group = _named_group(network, name)
    if group and len(group.columns) > 1:
        protected = _one_hot(network, rows, group, cuts)
    else:
        column = network.column_names[group.columns[0]] if group else name
        protected = _single(network, rows, column, cuts)
    if len(protected.labels) < 2:
        found = f"only the value {show(protected.labels[0])}" if protected.labels else "no values"
        message = f"Column {show(name)} has {found}, so there are no groups to compare."
        raise DataError(message, column=name)
    return protected


def is_encoded(network: Network, column: int) -> bool:
    """Whether the model takes a column's values as categories, whose order means nothing."""
    own = network.columns[column]
    embedded = not network.embedded.isdisjoint(_features(network, column))
    return embedded or own.kind in ("text", "boolean") or bool(own.categories)


def one_hot_codes(rows: Rows, group: Group) -> Indices | None:
    """Which column is set in each row, their number if none is; None if they are not one-hot."""
    codes = np.full(len(rows), len(group.columns))
    for code, column in enumerate(group.columns):
        values = rows.values[:, column]
        chosen = values != 0
        if (values[chosen] != 1).any() or (codes[chosen] < code).any():
            return None
        codes[chosen] = code
    return codes


def _named_group(network: Network, name: str) -> Group | None:
    """A group that has a name of its own, unless one of the model's columns fits better."""
    groups = [
        g
        for g in network.groups
        if g.columns and [g.name] != [network.column_names[c] for c in g.columns]
    ]
    names = [group.name for group in groups]
    place = match_names([name], list(dict.fromkeys([*names, *network.column_names]))).get(0)
    return groups[place] if place is not None and place < len(groups) else None


def _one_hot(network: Network, rows: Rows, group: Group, cuts: list[float] | None) -> Protected:
    names: list[Label] = [network.column_names[column] for column in group.columns]
    if cuts is not None:
        raise OptionError(f"{show(group.name)} is a group of columns, so it takes no 'cuts'.")
    if (codes := one_hot_codes(rows, group)) is None:
        raise DataError(
            f"The columns of {show(group.name)} ({listing(names)}) are not one-hot: a row should "
            "have 1 in at most one of them and 0 in the rest. Protect a single column instead.",
            column=group.name,
        )
    present, codes = np.unique(codes, return_inverse=True)
    labels = [[*names, _NONE_SET][code] for code in present]
    return Protected(group.name, labels, codes, labels, None, group.columns, group.features)


def _single(network: Network, rows: Rows, name: str, cuts: list[float] | None) -> Protected:
    name, column = tables.find_column(rows, name)
    if column is None:
        return _grouped(rows, name, cuts, ordered=True)
    for group in network.groups:
        shared = column in group.columns and len(group.columns) > 1
        if shared and one_hot_codes(rows, group) is not None:
            raise OptionError(
                f"{show(name)} is one of the one-hot columns of {show(group.name)}, and cannot "
                f"change alone. Protect {show(group.name)} instead.",
                column=name,
            )
    if cuts is not None and rows.columns[column].kind == "text":
        raise OptionError(f"The model takes {show(name)} as text, so it takes no 'cuts'.")
    ordered = not is_encoded(network, column)
    return replace(
        _grouped(rows, name, cuts, ordered=ordered),
        columns=(column,),
        features=_features(network, column),
        numbers=tables.column_numbers(rows, name) if ordered else None,
    )


def _features(network: Network, column: int) -> tuple[int, ...]:
    """Those of the column's own group; in a wider group, those that bear its name."""
    name, features = network.column_names[column], network.features
    return tuple(
        feature
        for group in network.groups
        if column in group.columns
        for feature in group.features
        if len(group.columns) == 1 or f"{features[feature]}=".startswith(f"{name}=")
    )


def _grouped(rows: Rows, name: str, cuts: list[float] | None, *, ordered: bool) -> Protected:
    if cuts is not None:
        return _ranges(name, tables.column_numbers(rows, name), sorted(set(cuts)))
    seen, codes = factorise(rows, name)
    labels = [value for value in seen if value is not None]
    if ordered and len(labels) > _MOST_UNCUT and not isinstance(labels[0], str):
        numbers = tables.column_numbers(rows, name)
        return _ranges(name, numbers, [_middle_cut(numbers[~np.isnan(numbers)])])
    _check_count(name, len(labels))
    labels = sorted(map(_whole, labels))
    places: dict[Label | None, int] = {label: place for place, label in enumerate(labels)}
    codes = np.array([places.get(value, len(labels)) for value in seen])[codes]
    return Protected(name, labels, codes, labels)


def _ranges(name: str, numbers: Floats, cuts: list[float]) -> Protected:
    if not cuts:
        raise OptionError(f"'cuts' has no cut point for {show(name)}.")
    if np.isinf(numbers).any():
        raise DataError(f"Column {show(name)} has an infinite value.", column=name)
    _check_count(name, len(cuts) + 1)
    between = [f"{show(low)} to under {show(high)}" for low, high in pairwise(cuts)]
    labels: list[Label] = [f"under {show(cuts[0])}", *between, f"{show(cuts[-1])} and over"]
    codes = np.where(np.isnan(numbers), len(labels), np.searchsorted(cuts, numbers, side="right"))
    medians = []
    for code, label in enumerate(labels):
        if not len(members := numbers[codes == code]):
            message = f"No row has {show(name)} in the range {show(label)}. Choose other 'cuts'."
            raise OptionError(message, column=name)
        medians.append(_whole(_median(members)))
    return Protected(name, labels, codes, medians, cuts)


def _middle_cut(numbers: Floats) -> float:
    """The median, with the fewest digits that split the rows in the same place."""
    above_least = numbers[numbers > numbers.min()].min()  # so that both halves have rows
    cut = max(_median(numbers), float(above_least))
    below = numbers[numbers < cut].max()
    rounded = (float(f"{cut:.{digits}g}") for digits in range(3, 18))
    return next(short for short in rounded if below < short <= cut)


def _check_count(name: str, groups: int) -> None:
    if groups > _MOST_GROUPS:
        raise OptionError(
            f"Column {show(name)} makes {groups:,} groups, and at most {_MOST_GROUPS} can be "
            "compared. Use a coarser column, or a few 'cuts' if it holds numbers.",
            column=name,
        )


def _median(numbers: Floats) -> float:
    """One that occurs, so that the model can take it."""
    return float(np.quantile(numbers, 0.5, method="higher"))


def _whole(label: Label) -> Label:
    is_whole = isinstance(label, float) and label.is_integer() and abs(label) < 2**53
    return int(label) if is_whole else label


def _as_number(label: Label) -> float | None:
    try:
        return float(label)
    except ValueError:
        return None
