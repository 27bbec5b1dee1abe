"""Equation 4 of the FCP paper, with a term for the gap between groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import autograd.numpy as anp
import numpy as np
from autograd.tracer import getval

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.fairness.protected import Protected, features_of
from pellucid.methods.repair.compositions import compositions
from pellucid.methods.repair.operators import Traced, absolute, total
from pellucid.methods.repair.scores import Forms, Smooth, output_layer, squared_error
from pellucid.methods.repair.trunk import Constants, Run, Trunk

BATCH, COMPOSED = 512, 8
"""The rows in a step, and how many of them FCP is computed for."""
_LEADING_STRENGTH = 150
_EVEN_STRENGTH = 5
"""The compositions' weight grows with the strength, or the gap's term would drown theirs."""


def boosts(weights: Floats, protected: Sequence[Protected]) -> Floats:
    """By which each row is drawn more often than its weight says, so that small groups are seen."""
    found = np.full(len(weights), len(protected) / (weights.sum() or 1))
    for column in protected:
        totals = np.bincount(column.codes, weights)
        found += 1 / len(column.labels) / np.where(totals > 0, totals, np.inf)[column.codes]
    return found


class _Batch(NamedTuple):
    """Some rows, and all about them that no change of the weights moves."""

    rows: Indices
    weights: Floats
    run: Run
    """The original's."""
    forms: list[Forms]
    """Its outputs, the audited one first."""
    lead: Floats
    """What is added to each row's decision, to aim past parity."""
    halves: Floats
    """[2, groups, rows]: from the decisions to the groups' gaps, by each half of the rows."""


@dataclass(frozen=True, eq=False)
class FairLoss:
    """Each call takes all the rows if they are few, and else draws a new batch."""

    trunk: Trunk
    values: Floats
    fitted: int
    """How many rows these are, or stand for."""
    weights: Floats
    truth: Array | None
    protected: Sequence[Protected]
    outputs: Sequence[Smooth]
    """The audited one first."""
    composition_weight: float
    strength: float
    random: np.random.Generator

    def __call__(self, constants: Constants) -> Traced:
        batch = self._whole if len(self.values) <= 2 * BATCH else self._draw()
        scores, weights = output_layer(batch.run.again(constants)), batch.weights
        audited, *others = (smooth(scores) for smooth in self.outputs)
        terms = [
            audited.drift(batch.forms[0], (1 - self._trust * (self.truth is not None)) * weights)
        ]
        terms += [own.drift(old, weights) for own, old in zip(others, batch.forms[1:], strict=True)]
        if self.truth is not None:
            right = self.truth[batch.rows] == np.arange(len(self._favourable))[:, None]
            terms.append(squared_error(audited.chances, right, self._trust * weights))
        if self.features:
            few = self.random.integers(len(weights), size=COMPOSED)
            terms.append(self._presence(batch.run.again(constants, few)))
        if self.strength:
            chosen = anp.dot(self._favourable, audited.decisions)
            aim = chosen + (batch.lead + (getval(chosen) > 0.5) - getval(chosen))  # a smooth slope
            first, second = batch.halves
            terms.append(anp.dot(anp.dot(self.strength * first, aim), anp.dot(second, aim)))
        return total(terms)

    def _presence(self, run: Run) -> Traced:
        """The protected features' absolute share of a neuron: each layer's mean, summed."""
        layers = compositions(run, self.features)
        widths = np.array([layer.shape[-1] for layer in layers])
        weight = self.composition_weight * (1 + self.strength / _EVEN_STRENGTH) / COMPOSED
        weights = np.repeat(weight / widths, widths).astype(self._favourable.dtype)
        return anp.sum(absolute(anp.concatenate(layers, axis=-1)) * weights)

    @cached_property
    def _whole(self) -> _Batch:
        return self._batch(np.arange(len(self.values)), self.weights, np.ones((2, 1), bool))

    def _draw(self) -> _Batch:
        """Small groups are drawn more often, and weigh less."""
        ends, boosted = self._urn
        drawn = ends.searchsorted(self.random.random(BATCH) * ends[-1], "right")
        first = np.arange(BATCH) < BATCH // 2
        return self._batch(drawn, 1 / boosted[drawn], np.array([first, ~first]))

    def _batch(self, rows: Indices, weights: Floats, halves: Array) -> _Batch:
        """The gap's term is the variance of the groups' means, relative to the overall mean.

        A drawn batch gives it as a product over its two halves. A square would count the batch's
        noise too, and so reward giving everyone the same decision.
        """
        run, dtype = Run(self.trunk, self.values[rows]), self._favourable.dtype
        weights, scores = (weights / weights.sum()).astype(dtype), output_layer(run)
        forms = [smooth(scores) for smooth in self.outputs]
        before, gaps = self._favourable @ forms[0].decisions, [np.zeros((2, 0, len(rows)), dtype)]
        for column in self.protected:
            members = column.codes[rows] == np.arange(len(column.labels))[:, None]
            means = members * (weights * halves)[:, None]
            if (means := means[:, means.any(axis=2).all(axis=0)]).size:
                means /= means.sum(axis=2, keepdims=True)
                gaps.append((means - means.mean(axis=1, keepdims=True)) / means.shape[1] ** 0.5)
        lead, rate = self._lead * (before > 0.5).astype(dtype), max(float(weights @ before), 0.01)
        return _Batch(rows, weights, run, forms, lead, np.concatenate(gaps, axis=1) / rate)

    @property
    def _trust(self) -> float:
        """The labels' share of the error. A few rows alone would undo what the model has learnt."""
        return self.fitted / (self.fitted + sum(self.trunk.network.weight_counts))

    @property
    def _lead(self) -> float:
        """How far past parity to aim, as a share of the original's gap.

        With few rows for its weights, a model closes their gap partly by learning them by heart,
        and that part stays open on other rows.
        """
        return (1 - self._trust) * self.strength / (self.strength + _LEADING_STRENGTH)

    @cached_property
    def _urn(self) -> tuple[Floats, Floats]:
        boosted = boosts(self.weights, self.protected)
        return np.cumsum(self.weights * boosted), boosted

    @cached_property
    def _favourable(self) -> Floats:
        head = self.outputs[0].head
        wanted = [one in head.favourable for one in head.classes or ()]
        return np.array(wanted, self.trunk.network.circuit.dtype)

    @cached_property
    def features(self) -> list[int]:
        """Those whose compositions are penalised."""
        if not self.composition_weight:
            return []
        network = self.trunk.network
        own = (features_of(network, k) for column in self.protected for k in column.columns)
        return sorted(set[int]().union(*own, *(column.features for column in self.protected)))
