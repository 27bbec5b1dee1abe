"""A protected column, in any of the forms that a model may take it, sorted into groups."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pellucid.arrays import Floats, Indices
from pellucid.errors import DataError, OptionError
from pellucid.methods.fairness.census import MOST_SPELLINGS, Census, NamedColumn, Watch
from pellucid.methods.fairness.protected import (
    NOT_ONE_HOT,
    Protected,
    features_of,
    is_encoded,
    one_hot_codes,
)
from pellucid.model.columns import Rows
from pellucid.model.layers import Group
from pellucid.model.network import Network
from pellucid.phrases import listing, show
from pellucid.structs import Label
from pellucid.tables.arrow import is_text
from pellucid.tables.names import match_names

_MOST_GROUPS = 200
_MOST_UNCUT = 10
_FEW = 4
_NONE_SET = "none of them"

Pending = Callable[[], Protected]
"""To be called when the census has been taken."""


def watch_column(network: Network, census: Census, name: str, cuts: list[float] | None) -> Pending:
    """The groups of a column, or of a group of one-hot columns, with this name."""
    group = _named_group(network, name)
    if group and len(group.columns) > 1:
        return _one_hot(network, census, group, cuts)
    return _single(network, census, network.column_names[group.columns[0]] if group else name, cuts)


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


def _one_hot(network: Network, census: Census, group: Group, cuts: list[float] | None) -> Pending:
    names: list[Label] = [network.column_names[column] for column in group.columns]
    if cuts is not None:
        raise OptionError(f"{show(group.name)} is a group of columns, so it takes no 'cuts'.")
    watch = census.watch(Watch(partial(one_hot_codes, group=group)))

    def groups() -> Protected:
        if NOT_ONE_HOT in (present := np.sort(watch.distinct.to_numpy())):
            raise DataError(
                f"The columns of {show(group.name)} ({listing(names)}) are not one-hot: a row "
                "should have 1 in at most one of them and 0 in the rest. Protect a single column "
                "instead.",
                column=group.name,
            )
        check_count(group.name, len(present))
        labels = [[*names, _NONE_SET][code] for code in present]
        return Protected(
            group.name,
            labels,
            lambda rows: present.searchsorted(one_hot_codes(rows, group)),
            present.searchsorted(watch.sampled.to_numpy()),
            labels,
            columns=group.columns,
            features=group.features,
            stand_ins=(present[:, None] == np.arange(len(names))).astype(float),
        )

    return groups


def _single(network: Network, census: Census, name: str, cuts: list[float] | None) -> Pending:
    source = NamedColumn(census.rows, name)
    name, column = source.name, source.column
    ordered = column is None or not is_encoded(network, column)
    if cuts is None:
        watch = census.watch(Watch(source.cells))
        groups: Pending = partial(_grouped, census, watch, source, ordered)
    elif column is not None and network.columns[column].kind == "text":
        raise OptionError(f"The model takes {show(name)} as text, so it takes no 'cuts'.")
    else:
        groups = _watch_ranges(census, source, sorted(set(cuts)))
    if column is None:
        return groups
    wider = [
        (group.name, census.watch(Watch(partial(one_hot_codes, group=group))))
        for group in network.groups
        if column in group.columns and len(group.columns) > 1
    ]

    def in_model() -> Protected:
        for group, codes in wider:
            if NOT_ONE_HOT not in codes.distinct.to_numpy():
                raise OptionError(
                    f"{show(name)} is one of the one-hot columns of {show(group)}, and cannot "
                    f"change alone. Protect {show(group)} instead.",
                    column=name,
                )
        own, features = groups(), features_of(network, column)
        stand_ins = own.stand_ins if own.cuts is None else np.array(own.values, float)[:, None]
        return replace(
            own, columns=(column,), features=features, is_number=ordered, stand_ins=stand_ins
        )

    return in_model


def _grouped(census: Census, watch: Watch, source: NamedColumn, ordered: bool) -> Protected:
    """Without cut points from the request."""
    examples, distinct = watch.examples, watch.distinct
    name, is_input = source.name, source.column is not None
    # Of a type that holds only numbers, a few show whether there are too many to stay uncut.
    is_numeric = ordered and not (is_text(distinct) or pa.types.is_temporal(distinct.type))
    seen, places = source.labels(distinct[: 2 * _MOST_UNCUT] if is_numeric else examples)
    labels = [value for value in seen if value is not None]
    if is_quantity := ordered and not any(isinstance(label, str) for label in labels):
        numbers = source.numbers(examples)
        filled = numbers[~np.isnan(numbers)]
        # Measurements seldom repeat either, but an identifier is whole and is no input.
        if not is_input and (filled == np.floor(filled)).all():
            values = len(examples.filter(~np.isnan(numbers)).unique())
            _check_not_identifier(name, values, len(filled), is_quantity)
        if len(labels) > _MOST_UNCUT:
            return _ranges(source, numbers, census.size, [_middle_cut(_finite(name, filled))])
    else:
        filled = np.array([value is not None for value in seen])[places]
        _check_not_identifier(name, len(labels), int(filled.sum()), is_quantity)
    check_count(name, max(len(labels), len(distinct) * (len(distinct) > MOST_SPELLINGS)))
    labels = sorted(map(_whole, labels))
    order: dict[Label | None, int] = {label: place for place, label in enumerate(labels)}
    seen, places = source.labels(distinct)
    codes = np.array([order.get(value, len(labels)) for value in seen])[places]

    def sort(cells: pa.Array) -> Indices:
        return np.asarray(codes[pc.index_in(cells, distinct).to_numpy()])

    firsts = np.unique(codes, return_index=True)[1][: len(labels)]
    return Protected(
        name,
        labels,
        lambda rows: sort(watch.cells(rows)),
        sort(watch.sampled),
        labels,
        stand_ins=distinct.to_numpy()[firsts, None] if is_input else None,
    )


def _check_not_identifier(name: str, values: int, rows: int, is_quantity: bool) -> None:
    if values > max(_FEW, (0.9 if is_quantity and values > _MOST_UNCUT else 0.5) * rows):
        raise OptionError(
            f"Column {show(name)} is nearly unique, with {values:,} values in {rows:,} "
            "rows, so it identifies people and does not group them."
            + " If it is a quantity, give its 'cuts'."
            * is_quantity,
            column=name,
        )


def _watch_ranges(census: Census, source: NamedColumn, cuts: list[float]) -> Pending:
    if not cuts:
        raise OptionError(f"'cuts' has no cut point for {show(source.name)}.")
    check_count(source.name, len(cuts) + 1)

    def first_of_each(numbers: pa.Array) -> pa.Array:
        ranges = pa.array(_range(cuts, numbers.to_numpy()))
        return numbers.take(pc.index_in(ranges.unique(), ranges))

    watch = census.watch(Watch(partial(_numbers, source), first_of_each))
    return lambda: _ranges(source, watch.examples.to_numpy(), census.size, cuts)


def _ranges(source: NamedColumn, examples: Floats, sampled: int, cuts: list[float]) -> Protected:
    between = [f"{show(low)} to under {show(high)}" for low, high in pairwise(cuts)]
    labels: list[Label] = [f"under {show(cuts[0])}", *between, f"{show(cuts[-1])} and over"]
    name, codes, medians = source.name, _range(cuts, examples), []
    for code, label in enumerate(labels):
        if not len(members := examples[codes == code]):
            message = f"No row has {show(name)} in the range {show(label)}. Choose other 'cuts'."
            raise OptionError(message, column=name)
        medians.append(_whole(_median(members)))
    return Protected(
        name,
        labels,
        lambda rows: _range(cuts, _numbers(source, rows)),
        codes[:sampled],
        medians,
        cuts,
    )


def _range(cuts: list[float], numbers: Floats) -> Indices:
    return np.searchsorted([*cuts, np.inf], numbers, side="right")  # NaN sorts last


def _numbers(source: NamedColumn, rows: Rows) -> Floats:
    return _finite(source.name, source.numbers(rows))


def _finite(name: str, numbers: Floats) -> Floats:
    if np.isinf(numbers).any():
        raise DataError(f"Column {show(name)} has an infinite value.", column=name)
    return numbers


def _middle_cut(numbers: Floats) -> float:
    """The median, with the fewest digits that split the rows in the same place."""
    above_least = numbers[numbers > numbers.min()].min()  # so that both halves have rows
    cut = max(_median(numbers), float(above_least))
    below = numbers[numbers < cut].max()
    rounded = (float(f"{cut:.{digits}g}") for digits in range(3, 18))
    return next(short for short in rounded if below < short <= cut)


def check_count(name: str, groups: int) -> None:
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
