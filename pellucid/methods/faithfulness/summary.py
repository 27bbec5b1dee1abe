"""From the rankings' importances to their curves, and how they compare."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from pellucid.arrays import Floats
from pellucid.methods.audit.statistics import kendall, spearman, varies
from pellucid.methods.faithfulness.curves import Bench
from pellucid.methods.faithfulness.options import FaithfulnessOptions, Method
from pellucid.methods.faithfulness.result import RankAgreement, Ranking
from pellucid.methods.pool import Pool
from pellucid.model.network import Network


def rankings(
    options: FaithfulnessOptions,
    network: Network,
    ranked: Mapping[Method, tuple[Floats, int]],
    bench: Bench | None,
    removed: Sequence[int],
    pool: Pool,
) -> list[Ranking]:
    """Those that were asked for. `ranked` has each one's importance, and its number of rows."""
    orders = {m: np.argsort(-importance, kind="stable") for m, (importance, _) in ranked.items()}
    found = {
        method: Ranking(
            method=method,
            importance=importance,
            order=[network.groups[index].name for index in orders[method]],
            rows=rows,
            shapley_spearman=spearman(importance, ranked["shapley"][0])
            if "shapley" in ranked
            else None,
        )
        for method, (importance, rows) in ranked.items()
    }
    if bench:
        groups, random = len(network.groups), np.random.default_rng(options.seed)
        shuffled = [
            random.permutation(groups)
            for _ in range(options.repeats * ("random" in options.rankings))
        ]
        curves = bench.curves([*orders.values(), *shuffled], removed, pool)
        areas = np.asarray(np.trapezoid(curves, np.divide(removed, groups)))
        for ranking, curve, area in zip(found.values(), curves, areas.tolist(), strict=False):
            ranking.curve, ranking.area = curve, area
        if shuffled:
            found["random"] = _against_chance(found, curves[len(found) :], areas[len(found) :])
    return [found.get(method) or Ranking(method=method) for method in options.rankings]


def _against_chance(found: Mapping[Method, Ranking], curves: Floats, areas: Floats) -> Ranking:
    """Measure the others against the random orders, and give those as a ranking."""
    chance = float(areas.mean())
    leads = {method: chance - one.area for method, one in found.items() if one.area is not None}
    for method, ranking in found.items():
        ranking.beats_random = float(np.greater(areas, ranking.area or 0).mean())
        if leads.get("shapley", 0) > 1e-9:
            ranking.shapley_lead = leads[method] / leads["shapley"]
    low, high = curves.min(axis=0), curves.max(axis=0)
    return Ranking(
        method="random", curve=curves.mean(axis=0), area=chance, low=low, high=high, areas=areas
    )


def agreement(listed: Sequence[Ranking]) -> list[RankAgreement]:
    importances = {one.method: one.importance for one in listed if one.importance is not None}
    return [
        RankAgreement(first=first, second=second, spearman=spearman(x, y), kendall=kendall(x, y))
        for (first, x), (second, y) in combinations(importances.items(), 2)
    ]


def notes(listed: Sequence[Ranking], rows: int, scored: int, *, has_curves: bool) -> list[str]:
    found = []
    if not has_curves:
        found.append("Every scored row has the same outcome, so the curves are undefined.")
    if scored < rows:
        found.append(f"The curves are scored on {scored:,} of the {rows:,} rows.")
    for one in listed:
        if one.rows and one.rows < rows:
            found.append(f"The '{one.method}' ranking uses {one.rows:,} of the {rows:,} rows.")
        if one.importance is not None and not varies(one.importance):
            found.append(f"'{one.method}' ranks all features alike, so their own order is used.")
    return found
