"""How far inputs and neurons depend on the protected group.

A number gets the correlation ratio and a category Cramér's V. The two agree on a 0/1 column. Both
lose the part that chance alone would give, which otherwise favours inputs with many categories.
"""

from collections.abc import Callable
from functools import partial
from hashlib import blake2b

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.analysis import Part
from pellucid.methods.fairness.protected import (
    NOT_ONE_HOT,
    Protected,
    is_encoded,
    one_hot_codes,
)
from pellucid.methods.fairness.result import Proxy
from pellucid.methods.fairness.tallies import cells, scrambled
from pellucid.model.columns import Rows
from pellucid.model.layers import Group
from pellucid.model.network import Network, Trace

_GROUP_BITS = 8
"""The key of a cell is a hash of its category, whose last bits give way to its group."""


class Variables:
    """The wires and hidden neurons. An embedded number stands in its first wire as it was given."""

    def __init__(self, network: Network, first: Floats) -> None:
        self._raw = [
            (group.features[0], group.columns[0])
            for group in network.groups
            if len(group.columns) == 1
            and group.features[0] in network.embedded
            and network.columns[group.columns[0]].missing is None
        ]
        self._origin: Floats = np.zeros(1)
        self._origin = self.centred(first, network.run(first))

    def centred(self, values: Floats, trace: Trace) -> Floats:
        """Sums of squares about the first row lose no digits to a large mean."""
        own = trace.layers(0, -1).astype(float)
        for wire, column in self._raw:
            own[:, wire] = values[:, column]
        own -= self._origin
        return own


def sums_by_group(protected: Protected, centred: Floats) -> Floats:
    """[groups + 1, variables]: each group's sums, then the sums of squares over all groups."""
    members = protected.codes == np.arange(len(protected.labels))[:, None]
    own = centred if protected.known.all() else centred[protected.known]
    return np.vstack([members.astype(float) @ centred, np.einsum("ij,ij->j", own, own)])


def correlation_ratios(sizes: Indices, summed: Floats) -> list[float | None]:
    """For each variable, from its `sums_by_group` over all rows."""
    sums, squares = summed[:-1], summed[-1]
    of_the_mean = sums.sum(axis=0) ** 2 / sizes.sum()
    between, total = (sums**2 / sizes[:, None]).sum(axis=0) - of_the_mean, squares - of_the_mean
    return [
        _beyond_chance(part / whole, 2, len(sizes), int(sizes.sum())) if varies else None
        for part, whole, varies in zip(between, total, total > 1e-12 * squares, strict=True)
    ]


def categories(network: Network) -> dict[str, Callable[[Rows], Array]]:
    """For each input that may be a category: its name in a part, and what gives each row's key."""
    return {
        f"cells {index}": partial(_category_keys, group)
        for index, group in enumerate(network.groups)
        if group.columns[1:] or (group.columns and is_encoded(network, group.columns[0]))
    }


def table_bytes(network: Network, groups: int, rows: int) -> int:
    """Of a protected column's tables against the categories that the model knows."""
    coded = (own for index, own in enumerate(network.columns) if is_encoded(network, index))
    levels = (len(own.categories) or own.high - own.low + 1 for own in coded)
    return int(16 * sum(min(rows, groups * own) for own in levels))


def _category_keys(group: Group, rows: Rows) -> Array:
    if group.columns[1:]:
        return _keys(one_hot_codes(rows, group))
    return _keys(_alike_everywhere(rows, group.columns[0]))


def cross(protected: Protected, keys: Array) -> Indices:
    """The table of `categories` against groups."""
    return cells(keys | protected.codes)


def _alike_everywhere(rows: Rows, column: int) -> Floats:
    """The code of an unknown word depends on what a process has read before."""
    values = rows.values[:, column].copy()
    if rows.columns[column].kind == "text" and (unknown := values < 0).any():
        codes, places = np.unique(values[unknown], return_inverse=True)
        digests = (blake2b(ascii(word).encode()).digest() for word in rows.labels(column, codes))
        values[unknown] = np.array([-1 - int.from_bytes(one[:6]) for one in digests])[places]
    return np.where(np.isnan(values), np.nan, values)


def _keys(values: Array) -> Array:
    return scrambled(values + 0.0).view(np.int64) >> _GROUP_BITS << _GROUP_BITS


def _cramers_v(table: Indices, sizes: Indices) -> float | None:
    keys, joint = table[table[:, 0] % (1 << _GROUP_BITS) < len(sizes)].T
    levels, groups = (
        np.unique(keys >> _GROUP_BITS, return_inverse=True)[1],
        keys % (1 << _GROUP_BITS),
    )
    counts = np.bincount(levels, joint)
    phi_squared = (joint / counts[levels] * joint / sizes[groups]).sum() - 1
    return _beyond_chance(phi_squared, len(counts), len(sizes), int(sizes.sum()))


def find_proxies(
    network: Network, protected: Protected, sizes: Indices, found: Part, by_wire: list[float | None]
) -> list[Proxy]:
    """The model's other inputs, given their tables and the correlation ratio of each wire."""
    proxies, mixed = [], _keys(np.array([NOT_ONE_HOT])) >> _GROUP_BITS
    for index, group in enumerate(network.groups):
        if not (others := sorted(set(group.features) - set(protected.features))):
            continue
        table = found.get(f"cells {index}")
        if table is not None and not (group.columns[1:] and mixed in table[:, 0] >> _GROUP_BITS):
            dependence = _cramers_v(table, sizes)
            proxies.append(Proxy(name=group.name, dependence=dependence, measure="Cramér's V"))
        else:
            ratios = [ratio for feature in others if (ratio := by_wire[feature]) is not None]
            largest = max(ratios, default=None)
            proxies.append(Proxy(name=group.name, dependence=largest, measure="correlation ratio"))
    return sorted(proxies, key=lambda proxy: 1 if proxy.dependence is None else -proxy.dependence)


def _beyond_chance(phi_squared: float, levels: int, groups: int, rows: int) -> float | None:
    """The way from what independence gives on average to the most there can be, as a root."""
    chance, most = (levels - 1) * (groups - 1) / (rows - 1), min(levels, groups) - 1
    if most <= chance:
        return None
    return float(np.sqrt(np.clip((phi_squared - chance) / (most - chance), 0, 1)))
