"""How far inputs and neurons depend on the protected group.

A number gets the correlation ratio and a category Cramér's V. The two agree on a 0/1 column. Both
lose the part that chance alone would give, which otherwise favours inputs with many categories.
"""

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.methods.fairness.protected import Protected, is_encoded, one_hot_codes
from pellucid.methods.fairness.result import Proxy
from pellucid.model.columns import Rows
from pellucid.model.layers import Group
from pellucid.model.network import Network


def moments(protected: Protected, rows: slice, centred: Floats) -> Floats:
    """[groups + 1, variables]: each group's sums, then the sums of squares over all groups."""
    members = protected.codes[rows] == np.arange(len(protected.labels))[:, None]
    known = protected.known[rows]
    own = centred if known.all() else centred[known]
    return np.vstack([members.astype(float) @ centred, np.einsum("ij,ij->j", own, own)])


def correlation_ratios(protected: Protected, summed: Floats) -> list[float | None]:
    """For each variable, from its `moments` over all rows."""
    sums, squares, sizes = summed[:-1], summed[-1], protected.tally()
    of_the_mean = sums.sum(axis=0) ** 2 / sizes.sum()
    between, total = (sums**2 / sizes[:, None]).sum(axis=0) - of_the_mean, squares - of_the_mean
    return [
        _beyond_chance(part / whole, 2, len(sizes), int(sizes.sum())) if varies else None
        for part, whole, varies in zip(between, total, total > 1e-12 * squares, strict=True)
    ]


def cramers_v(protected: Protected, values: Floats | Indices) -> float | None:
    _, codes, counts = np.unique(values[protected.known], return_inverse=True, return_counts=True)
    sizes = protected.tally()
    cells, joint = np.unique(
        codes * len(sizes) + protected.codes[protected.known], return_counts=True
    )
    phi_squared = (joint**2 / (counts[cells // len(sizes)] * sizes[cells % len(sizes)])).sum() - 1
    return _beyond_chance(phi_squared, len(counts), len(sizes), len(codes))


def find_proxies(
    network: Network, rows: Rows, protected: Protected, by_wire: list[float | None]
) -> list[Proxy]:
    """The model's other inputs, given the correlation ratio of each wire."""
    proxies = []
    for group in network.groups:
        if not (others := sorted(set(group.features) - set(protected.features))):
            continue
        if (categories := _categories(network, rows, group)) is not None:
            dependence = cramers_v(protected, categories)
            proxies.append(Proxy(name=group.name, dependence=dependence, measure="Cramér's V"))
        else:
            ratios = [ratio for feature in others if (ratio := by_wire[feature]) is not None]
            largest = max(ratios, default=None)
            proxies.append(Proxy(name=group.name, dependence=largest, measure="correlation ratio"))
    return sorted(proxies, key=lambda proxy: 1 if proxy.dependence is None else -proxy.dependence)


def _categories(network: Network, rows: Rows, group: Group) -> Floats | Indices | None:
    match group.columns:
        case []:  # a constant
            return None
        case [column]:
            return rows.column(column) if is_encoded(network, column) else None
    return one_hot_codes(rows, group)


def _beyond_chance(phi_squared: float, levels: int, groups: int, rows: int) -> float | None:
    """The way from what independence gives on average to the most there can be, as a root."""
    chance, most = (levels - 1) * (groups - 1) / (rows - 1), min(levels, groups) - 1
    if most <= chance:
        return None
    return float(np.sqrt(np.clip((phi_squared - chance) / (most - chance), 0, 1)))
