"""From the rankings' importances to their curves, and how they compare."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from pellucid.arrays import Floats, Indices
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
    if bench and (ranked or "random" in options.rankings):
        groups, random = len(network.groups), np.random.default_rng(options.seed)
        shuffled = [
            random.permutation(groups)
            for _ in range(options.repeats * ("random" in options.rankings))
        ]
        curves = _curves(
            bench, list(orders.values()), shuffled, random_parts(bench, options), removed, pool
        )
        areas = np.asarray(np.trapezoid(curves, np.divide(removed, groups)))
        for ranking, curve, area in zip(found.values(), curves, areas.tolist(), strict=False):
            ranking.curve, ranking.area = curve, area
        if shuffled:
            found["random"] = _against_chance(found, curves[len(found) :], areas[len(found) :])
    return [found.get(method) or Ranking(method=method) for method in options.rankings]


def random_parts(bench: Bench | None, options: FaithfulnessOptions) -> int:
    """The random orders share the rows out, since only their mean has to be precise."""
    wanted = options.max_rows is not None and "random" in options.rankings
    return min(bench.most_parts, options.repeats) if bench and wanted else 1


def _curves(
    bench: Bench,
    orders: Sequence[Indices],
    shuffled: Sequence[Indices],
    parts: int,
    removed: Sequence[int],
    pool: Pool,
) -> Floats:
    """Of the orders and then of the random ones. Equal orders are scored once."""
    distinct = {order.tobytes(): order for order in orders}
    stages = iter(pool.stages([parts] * len(distinct) + [1] * len(shuffled)))
    found = {key: bench.curve(order, removed, next(stages)) for key, order in distinct.items()}
    chance = (
        bench.part(i, parts).curve(order, removed, next(stages)) for i, order in enumerate(shuffled)
    )
    return np.array([*(found[order.tobytes()] for order in orders), *chance])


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


def notes(
    listed: Sequence[Ranking], rows: int, scored: int, parts: int, *, has_curves: bool
) -> list[str]:
    found = []
    if not has_curves:
        found.append("Every scored row has the same outcome, so the curves are undefined.")
    if scored < rows:
        found.append(f"The curves are scored on {scored:,} of the {rows:,} rows.")
    if parts > 1:
        found.append(f"Each random order is scored on {scored // parts:,} rows of its own.")
    for one in listed:
        if one.rows and one.rows < rows:
            found.append(f"The '{one.method}' ranking uses {one.rows:,} of the {rows:,} rows.")
        if one.importance is not None and not varies(one.importance):
            found.append(f"'{one.method}' ranks all features alike, so their own order is used.")
    return found
