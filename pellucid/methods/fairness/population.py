"""What the data says of its rows: their protected groups, their true outcomes and weights."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np
import pyarrow as pa

from pellucid.arrays import Array, Floats, Indices
from pellucid.errors import DataError, OptionError, cell_error
from pellucid.methods.audit.labels import find_option, true_values
from pellucid.methods.fairness.census import Census, NamedColumn, Watch
from pellucid.methods.fairness.grouping import check_count, watch_column
from pellucid.methods.fairness.options import FairnessOptions, name_of
from pellucid.methods.fairness.protected import Protected
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.phrases import show
from pellucid.structs import Label

_LOOKED_AT, _TELLING = 2000, 5


class Population:
    """Making one scans the rows, and raises what is wrong with them or with the request."""

    def __init__(self, network: Network, head: Head, rows: Rows, options: FairnessOptions) -> None:
        self._head = head
        self.census = census = Census(rows, options.model_dump_json())
        entries = [[entry] if isinstance(entry, str) else entry for entry in options.protected]
        names = dict.fromkeys(name for entry in entries for name in entry)
        pending = {n: watch_column(network, census, n, options.cuts_for(n)) for n in names}
        self._label, self._weight = (
            None if name is None else NamedColumn(rows, name)
            for name in (options.label, options.weight)
        )
        weights = self._weight and census.watch(Watch(partial(_weigh, self._weight), _largest))
        census.take(self.truth)
        self._heaviest: float = weights.distinct[0].as_py() if weights else 1
        if not self._heaviest:
            message = f"Every weight in column {show(options.weight)} is 0."
            raise DataError(message, column=options.weight)
        self.sampled_weights: Floats = (
            weights.sampled.to_numpy() / self._heaviest if weights else np.ones(census.size)
        )
        columns = {
            name: _referred(_with_partners(census, _compared(name, groups())), name, options)
            for name, groups in pending.items()
        }
        self.protected = [
            _referred(_intersection(census, [columns[n] for n in entry]), name_of(entry), options)
            if entry[1:]
            else columns[entry[0]]
            for entry in entries
        ]

    def truth(self, rows: Rows) -> Array | None:
        label = self._label
        return true_values(label.alone(rows), label.name, self._head) if label else None

    def weights(self, rows: Rows) -> Floats:
        """Scaled so that their squares cannot overflow."""
        return self._weight.numbers(rows) / self._heaviest if self._weight else np.ones(len(rows))


def _weigh(source: NamedColumn, rows: Rows) -> Floats:
    weights = source.numbers(rows)
    if not (valid := np.isfinite(weights) & (weights >= 0)).all():
        row = rows.first_row + int(valid.argmin())
        raise cell_error(row, source.name, "a weight must be a number, 0 or more")
    return weights


def _largest(numbers: pa.Array) -> pa.Array:
    return pa.array([numbers.to_numpy().max()])


def _compared(name: str, protected: Protected) -> Protected:
    if len(protected.labels) < 2:
        found = f"only the value {show(protected.labels[0])}" if protected.labels else "no values"
        message = f"Column {show(name)} has {found}, so there are no groups to compare."
        raise DataError(message, column=name)
    return protected


def _referred(protected: Protected, name: str, options: FairnessOptions) -> Protected:
    """With the groups that agree with the request's `reference`, for it or for its columns."""
    groups = np.arange(len(protected.labels))
    if (asked := options.reference_for(name)) is not None:
        return replace(protected, references=groups == _find_group(protected, asked))
    own = [m.references[codes] for m, codes in protected.members if m.references is not None]
    if own and not np.all(own, axis=0).any():
        raise OptionError(f"No row is in every 'reference' group of {show(protected.name)}.")
    return replace(protected, references=np.all(own, axis=0)) if own else protected


def _find_group(protected: Protected, asked: Label) -> int:
    if protected.cuts is not None:
        with suppress(ValueError):
            return int(np.searchsorted(protected.cuts, float(asked), side="right"))
    return find_option("reference", asked, protected.labels, f"a group of {show(protected.name)}")


def _intersection(census: Census, members: list[Protected]) -> Protected:
    """Each combination of the members' groups that occurs."""
    name, sizes = name_of([m.name for m in members]), [len(m.labels) for m in members]
    columns = tuple(column for member in members for column in member.columns)
    if len(set(columns)) < len(columns):
        raise OptionError(
            f"Some columns of {show(name)} are levels of one category, so they cannot change "
            "apart. Name that category in the metadata's `groups`, and protect it instead."
        )
    shape = tuple(size + 1 for size in sizes)  # eight columns of 200 groups fit in 63 bits

    def joint(codes: Callable[[Protected], Indices]) -> Indices:
        """-1 where a value is missing."""
        own = list(map(codes, members))
        known = np.all(np.less(own, np.array(sizes)[:, None]), axis=0)
        return np.where(known, np.ravel_multi_index(own, shape), -1)

    def read(rows: Rows) -> Indices:
        return joint(lambda member: member.sort(rows))

    def with_rare(keys: Indices) -> Indices:
        for part in census.rows.parts():
            check_count(name, len(keys := np.union1d(keys, np.setdiff1d(read(part), -1))))
        return keys

    keys = np.setdiff1d(sampled := joint(lambda member: member.codes), -1)
    check_count(name, len(keys))
    if not census.is_whole and len(keys) < prod(sizes):
        keys = census.ask(f"groups of {[m.name for m in members]}", partial(with_rare, keys))
    if len(keys) < 2:
        raise DataError(f"The rows that have a value in all of {show(name)} are not two groups.")
    own, groups = tuple(zip(members, np.unravel_index(keys, shape), strict=True)), range(len(keys))

    def sort(found: Indices) -> Indices:
        return np.where(found < 0, len(keys), keys.searchsorted(found))

    return Protected(
        name,
        [name_of([str(m.labels[codes[i]]) for m, codes in own]) for i in groups],
        lambda rows: sort(read(rows)),
        sort(sampled),
        [name_of([str(m.values[codes[i]]) for m, codes in own]) for i in groups],
        columns=columns,
        features=tuple(sorted({feature for member in members for feature in member.features})),
        members=own,
    )


def _with_partners(census: Census, flag: Protected) -> Protected:
    """A flag with the other flags that are never set with it, though by chance they would be.

    They are the other levels of a category that was made one-hot and not declared as a group.
    """
    if not flag.is_number or flag.cuts is not None or len(flag.labels) != 2:
        return flag
    values = census.typical
    own, high = values[:, flag.columns[0]] == flag.values[1], values == values.max(axis=0)
    is_flag = (high | (values == values.min(axis=0))).all(axis=0)
    opposite = (high != own[:, None]).all(axis=0) & (len(values) >= 2 * _TELLING)
    telling = opposite | (own.mean() * high.sum(axis=0) >= _TELLING)
    apart = is_flag & ~high[own].any(axis=0) & telling & own.any()
    if not (partners := tuple(np.flatnonzero(apart).tolist())):
        return flag
    columns = flag.columns + partners
    found = census.ask(f"partners of {flag.name}", partial(_commonest, census.rows, flag, columns))
    return replace(flag, columns=columns, partners=partners, stand_ins=found.reshape(2, -1))


def _commonest(rows: Rows, flag: Protected, columns: tuple[int, ...]) -> Floats:
    """[2, columns]: what the first rows of each of a flag's groups most often have."""
    firsts = [rows[:0][:, columns]] * 2
    for part in rows.parts():
        codes, cells = flag.sort(part), part.values[:, columns]
        firsts = [np.vstack([firsts[k], cells[codes == k]])[:_LOOKED_AT] for k in range(2)]
        if min(map(len, firsts)) == _LOOKED_AT:
            break
    tallies = [np.unique(own, axis=0, return_counts=True) for own in firsts]
    return np.array([distinct[counts.argmax()] for distinct, counts in tallies])
