"""Drift in CVT's dependences between neurons, for one model on two data sets.

Each data set is cut into folds of one size, and every edge is measured in every fold. If nothing
has changed, the folds can be dealt to the two sides in any way. An edge is flagged when its gap
exceeds the largest gap of any edge in nearly all such deals, as in Westfall and Young's test.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pellucid.arrays import Array, Floats, Indices, runs
from pellucid.methods.analysis import ignore_progress
from pellucid.methods.compare.result import Dependence, Dependences
from pellucid.methods.compare.sides import Side
from pellucid.methods.cvt import Cvt, CvtOptions
from pellucid.methods.cvt.graph import Panel, find_panels, pooled_groups
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows

_FOLDS, _LEAST_FOLD, _MOST_FOLD = 16, 10, 250
_MOST_EDGES, _LISTED, _DEALS = 300_000, 25, 4000
_SIDES = np.repeat(np.array([-1, 1], np.float32), _FOLDS)


class DependenceTest:
    def __init__(self, first: Side, second: Side, seed: int) -> None:
        self._sides, self._network, self._seed = (first, second), first.network, seed
        self._fold = min(len(first.rows) // _FOLDS, len(second.rows) // _FOLDS, _MOST_FOLD)

    @property
    def obstacle(self) -> str | None:
        if self._fold < _LEAST_FOLD:
            needs = f"{_FOLDS * _LEAST_FOLD} rows in each data set"
        elif self._edges > _MOST_EDGES:
            needs = f"a network of at most {_MOST_EDGES:,} edges"
        else:
            return None
        return f"The dependences inside the network are not compared. That needs {needs}."

    @property
    def seconds(self) -> float:
        fold = self._cvt(self._sides[0].rows[: self._fold]).seconds
        return 2 * _FOLDS * (fold + _DEALS * self._edges * 1e-10)

    @cached_property
    def _edges(self) -> int:
        """A network with very many weights has too many edges to be worth listing."""
        if (weights := sum(self._network.weight_counts)) > 10 * _MOST_EDGES:
            return weights
        return sum(panel.edges for panel in find_panels(self._network))

    @cached_property
    def draws(self) -> tuple[list[Indices], Floats]:
        """Each side's rows, one fold after another, and the deals of the folds."""
        random, rows = np.random.default_rng(self._seed), _FOLDS * self._fold
        chosen: list[Indices] = [
            random.choice(len(s.rows), rows, replace=False) for s in self._sides
        ]
        return chosen, random.permuted(np.tile(_SIDES, (_DEALS, 1)), axis=1)

    def run(self, chosen: Sequence[Rows], alpha: float, pool: Pool) -> Dependences:
        folds = [fold for rows in chosen for fold in np.split(rows.values, _FOLDS)]
        measuring, dealing = pool.split(0.5)
        measured = measuring.map(self._measure, folds)
        taus = np.array([np.concatenate([m.ravel() for m in own.values()]) for own in measured])
        means = taus.reshape(2, _FOLDS, -1).mean(axis=1)
        scaled = (taus - taus.mean(axis=0)) / (taus.std(axis=0) + 1e-6)

        parts, deals = runs(scaled.shape[1], 1024), self.draws[1]
        largest = np.max(
            dealing.map(lambda p: np.abs(deals @ scaled[:, p]).max(axis=1), parts), axis=0
        )
        bound = np.sort(largest)[-max(1, math.floor(alpha * (_DEALS + 1)))]
        changed = np.flatnonzero(np.abs(_SIDES @ scaled) > bound * 1.0001)
        listed = changed[np.argsort(-np.abs(means[1] - means[0])[changed], kind="stable")[:_LISTED]]
        return Dependences(
            edges=taus.shape[1],
            rows=_FOLDS * self._fold,
            changed=len(changed),
            largest=[self._edge(measured[0], edge, means[:, edge]) for edge in listed.tolist()],
        )

    def _cvt(self, values: Array) -> Cvt:
        rows = Rows(self._network.columns, values)
        return Cvt(self._network, rows, CvtOptions(probe_paths=False))

    def _measure(self, values: Floats) -> dict[Panel, Array]:
        cvt = self._cvt(values)
        edges = cvt.edges([cvt.compute(block, ignore_progress) for block in range(cvt.blocks or 1)])
        return {panel: taus.astype(np.float32) for panel, taus in edges.measured.items()}

    def _edge(self, panels: dict[Panel, Array], place: int, values: Floats) -> Dependence:
        for panel, taus in panels.items():
            if place < taus.size:
                own, sender, receiver = np.unravel_index(place, panel.shape)
                source = self._name(panel.source, panel.senders[own, sender])
                target = self._name(panel.target, panel.receivers[own, receiver])
                return Dependence(source=source, target=target, values=(values[0], values[1]))
            place -= taus.size
        raise IndexError(place)

    def _name(self, layer: int, index: int) -> str:
        network = self._network
        if layer == 0:
            return [*network.features, *(group.name for group in pooled_groups(network))][index]
        return f"{network.layers[layer].name}[{index}]"
