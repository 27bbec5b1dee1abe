"""Equation 4 of the FCP paper, with a term for the gap between groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import autograd.numpy as anp
import numpy as np
from autograd.tracer import getval

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.fairness.protected import Protected, features_of
from pellucid.methods.repair.body import Body, Constants, Run
from pellucid.methods.repair.compositions import compositions
from pellucid.methods.repair.operators import Traced
from pellucid.methods.repair.scores import Smooth, output_layer, squared_error

BATCH, COMPOSED = 512, 8
"""The rows in a step, and how many of them FCP is computed for."""
_LEADING_STRENGTH = 150
_EVEN_STRENGTH = 5
"""The compositions' weight grows with the strength, or the gap's term would drown theirs."""


@dataclass(frozen=True, eq=False)
class FairLoss:
    """Each call draws a new batch from the `fitted` rows."""

    body: Body
    values: Floats
    fitted: Indices
    weights: Floats
    truth: Array | None
    protected: Sequence[Protected]
    audited: Smooth
    others: Sequence[Smooth]
    composition_weight: float
    strength: float
    random: np.random.Generator

    def __call__(self, constants: Constants) -> Traced:
        rows, weights = self._batch()
        values = self.values[rows]
        scores = output_layer(Run(self.body, values, constants))
        original = output_layer(Run(self.body, values))
        errors = self.audited.drift(scores, original)
        if self.truth is not None:
            right = self.truth[rows, None] == np.arange(len(self._favourable))
            wrong = squared_error(self.audited.chances(scores), right)
            errors = errors + self._trust * (wrong - errors)
        errors = sum((one.drift(scores, original) for one in self.others), errors)
        loss = anp.dot(weights, errors)
        if self.composition_weight and self._features:
            few = values[self.random.integers(len(rows), size=COMPOSED)]
            weight = self.composition_weight * (1 + self.strength / _EVEN_STRENGTH)
            loss = loss + weight * self._presence(Run(self.body, few, constants))
        if self.strength:
            chosen, before = (
                anp.dot(self.audited.decisions(x), self._favourable) for x in (scores, original)
            )
            chosen = chosen + ((getval(chosen) > 0.5) - getval(chosen))  # the slope stays smooth
            aim = chosen + self._lead * (before > 0.5).astype(before.dtype)
            relative = aim / max(float(weights @ before), 0.01)
            gaps = (self._gap(column, rows, weights, relative) for column in self.protected)
            loss = loss + self.strength * sum(gaps)
        return loss

    def _presence(self, run: Run) -> Traced:
        """The protected features' absolute share of a neuron: each layer's mean, summed."""
        return sum(
            anp.mean(anp.sum(anp.abs(layer[:, self._features]), axis=1))
            for layer in compositions(run)
        )

    def _gap(self, column: Protected, rows: Indices, weights: Floats, chosen: Traced) -> Traced:
        """The variance of the groups' means.

        A drawn batch gives it as a product over its two halves. A square would count the batch's
        noise too, and so reward giving everyone the same decision.
        """
        members = (column.codes[rows] == np.arange(len(column.labels))[:, None]) * weights
        first = np.arange(len(rows)) < len(rows) // 2
        halves = [members] * 2 if rows is self.fitted else [members * first, members * ~first]
        present = np.logical_and(*(half.any(axis=1) for half in halves))
        if present.sum() < 2:
            return 0
        means = [anp.dot(h[present] / h[present].sum(1, keepdims=True), chosen) for h in halves]
        return anp.mean((means[0] - anp.mean(means[0])) * (means[1] - anp.mean(means[1])))

    def _batch(self) -> tuple[Indices, Floats]:
        """All the rows if they are few. Else small groups are drawn more often, and weigh less."""
        if len(self.fitted) <= 2 * BATCH:
            rows, weights = self.fitted, self.weights[self.fitted]
        else:
            ends, boosts = self._urn
            drawn = ends.searchsorted(self.random.random(BATCH) * ends[-1], "right")
            rows, weights = self.fitted[drawn], 1 / boosts[drawn]
        return rows, (weights / weights.sum()).astype(self.body.network.circuit.dtype)

    @property
    def _trust(self) -> float:
        """The labels' share of the error. A few rows alone would undo what the model has learnt."""
        return len(self.fitted) / (len(self.fitted) + sum(self.body.network.weight_counts))

    @property
    def _lead(self) -> float:
        """How far past parity to aim, as a share of the original's gap.

        With few rows for its weights, a model closes their gap partly by learning them by heart,
        and that part stays open on other rows.
        """
        return (1 - self._trust) * self.strength / (self.strength + _LEADING_STRENGTH)

    @cached_property
    def _urn(self) -> tuple[Floats, Floats]:
        weights = self.weights[self.fitted]
        boosts = np.full(len(weights), len(self.protected) / weights.sum())
        for column in self.protected:
            codes = column.codes[self.fitted]
            totals = np.bincount(codes, weights)
            boosts += 1 / len(column.labels) / np.where(totals > 0, totals, np.inf)[codes]
        return np.cumsum(weights * boosts), boosts

    @cached_property
    def _favourable(self) -> Floats:
        head = self.audited.head
        wanted = [one in head.favourable for one in head.classes or ()]
        return np.array(wanted, self.body.network.circuit.dtype)

    @cached_property
    def _features(self) -> list[int]:
        network = self.body.network
        own = (features_of(network, k) for column in self.protected for k in column.columns)
        return sorted(set[int]().union(*own, *(column.features for column in self.protected)))
