"""A protected column, in any of the forms that a model may take it, sorted into groups."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from pellucid import tables
from pellucid.arrays import Floats
from pellucid.errors import DataError, OptionError
from pellucid.methods.audit.labels import find_option
from pellucid.methods.fairness.options import FairnessOptions, name_of
from pellucid.methods.fairness.protected import (
    Protected,
    exclusive_of,
    features_of,
    is_encoded,
    one_hot_codes,
)
from pellucid.model.columns import Rows
from pellucid.model.layers import Group
from pellucid.model.network import Network
from pellucid.phrases import listing, show
from pellucid.structs import Label
from pellucid.tables.names import match_names

_MOST_GROUPS = 200
_MOST_UNCUT = 10
_FEW = 4
_LOOKED_AT = 2000
_NONE_SET = "none of them"


def find_protected(
    network: Network, rows: Rows, entry: str | list[str], options: FairnessOptions
) -> Protected:
    """The groups of an entry of `options.protected`, with their reference."""
    if isinstance(entry, str):
        protected = _column(network, rows, entry, options.cuts_for(entry))
    else:
        protected = _intersection([find_protected(network, rows, name, options) for name in entry])
    asked, sizes = options.reference_for(name_of(entry)), protected.tally()
    if asked is None:
        if protected.members:  # the largest of the groups that agree with the columns' references
            for name, (member, codes) in zip(entry, protected.members, strict=True):
                if options.reference_for(name) is not None:
                    sizes = sizes * (codes == member.reference)
        if not sizes.any():
            raise OptionError(f"No row is in every 'reference' group of {show(protected.name)}.")
        reference = int(sizes.argmax())
    elif protected.cuts is not None and (number := _as_number(asked)) is not None:
        reference = int(np.searchsorted(protected.cuts, number, side="right"))
    else:
        noun = f"a group of {show(protected.name)}"
        reference = find_option("reference", asked, protected.labels, noun)
    return replace(protected, reference=reference)


def _intersection(members: list[Protected]) -> Protected:
    """Each combination of the members' groups that occurs."""
    name = name_of([member.name for member in members])
    known = np.logical_and.reduce([member.known for member in members])
    joint = np.zeros(known.sum(), np.int64)
    for member in members:
        joint = joint * len(member.labels) + member.codes[known]
        _, firsts, joint = np.unique(joint, return_index=True, return_inverse=True)
    _check_count(name, len(firsts))
    if len(firsts) < 2:
        raise DataError(f"The rows that have a value in all of {show(name)} are not two groups.")
    codes = np.full(len(known), len(firsts))
    codes[known] = joint
    own = [(member, member.codes[known][firsts]) for member in members]
    labels: list[Label] = [
        name_of([str(m.labels[c[i]]) for m, c in own]) for i in range(len(firsts))
    ]
    values: list[Label] = [
        name_of([str(m.values[c[i]]) for m, c in own]) for i in range(len(firsts))
    ]
    columns = tuple(column for member in members for column in member.columns)
    features = tuple(sorted({feature for member in members for feature in member.features}))
    return Protected(name, labels, codes, values, None, columns, features, members=tuple(own))


def _column(network: Network, rows: Rows, name: str, cuts: list[float] | None) -> Protected:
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
    if not protected.columns:
        return protected
    if protected.cuts is not None:
        return replace(protected, stand_ins=np.array(protected.values, float)[:, None])
    if partners := exclusive_of(rows, protected):
        protected = replace(protected, columns=protected.columns + partners, partners=partners)
    members = (np.flatnonzero(protected.codes == code) for code in range(len(protected.labels)))
    typical = [
        _commonest(rows.values[own[:_LOOKED_AT, None], protected.columns]) for own in members
    ]
    return replace(protected, stand_ins=np.array(typical))


def _commonest(values: Floats) -> Floats:
    distinct, counts = np.unique(values, axis=0, return_counts=True)
    return np.asarray(distinct[counts.argmax()])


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
        return _grouped(rows, name, cuts, ordered=True, is_input=False)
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
        _grouped(rows, name, cuts, ordered=ordered, is_input=True),
        columns=(column,),
        features=features_of(network, column),
        numbers=tables.column_numbers(rows, name) if ordered else None,
    )


def _grouped(
    rows: Rows, name: str, cuts: list[float] | None, *, ordered: bool, is_input: bool
) -> Protected:
    if cuts is not None:
        return _ranges(name, tables.column_numbers(rows, name), sorted(set(cuts)))
    seen, codes = tables.column_codes(rows, name)
    labels = [value for value in seen if value is not None]
    is_quantity = ordered and not any(isinstance(label, str) for label in labels)
    filled = len(rows) - sum(int((codes == i).sum()) for i, v in enumerate(seen) if v is None)
    # Measurements seldom repeat either, but an identifier is whole and is no input of the model.
    could_identify = not is_quantity or (
        not is_input and all(float(v).is_integer() for v in labels)
    )
    many = len(labels) > (0.9 if is_quantity and len(labels) > _MOST_UNCUT else 0.5) * filled
    if could_identify and many and len(labels) > _FEW:
        raise OptionError(
            f"Column {show(name)} is nearly unique, with {len(labels):,} values in {filled:,} "
            "rows, so it identifies people and does not group them."
            + " If it is a quantity, give its 'cuts'."
            * is_quantity,
            column=name,
        )
    if is_quantity and len(labels) > _MOST_UNCUT:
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
