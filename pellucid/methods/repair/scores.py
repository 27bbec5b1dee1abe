"""A head's scores and decisions in a smooth form, whatever the file's own form and rule."""

from typing import NamedTuple

import autograd.numpy as anp
import numpy as np
from autograd.tracer import getval

from pellucid.arrays import Array, Floats
from pellucid.methods.repair.operators import Traced, softmax
from pellucid.methods.repair.trunk import Run
from pellucid.model.heads import Head
from pellucid.model.network import Trace

_FLOOR = 1e-6
_LEAST_SPREAD = 1.0
"""Logits that vary less than this are stretched, or no decision would stand out in the loss."""


class Forms(NamedTuple):
    """Each is [classes, rows], since NumPy is slow along a short last axis."""

    chances: Traced
    """Each class's probability, or a regression's number."""
    decisions: Traced
    """Like `chances`, but the largest is the class that is predicted."""

    def drift(self, original: "Forms", weights: Floats | float) -> Traced:
        """The weighted squared error against the original's."""
        error = squared_error(self.chances, original.chances, weights)
        if self.decisions is self.chances:
            return error
        return (error + squared_error(self.decisions, original.decisions, weights)) / 2


def output_layer(run: Run) -> Traced:
    first, *others = map(run, run.trunk.scores)
    return anp.concatenate([first, *others], axis=1) if others else first


class Smooth:
    """One part of a head. Where its classes end is read from the original's decisions."""

    def __init__(self, head: Head, trace: Trace) -> None:
        self.head, scores = head, trace.layer(-1)
        self._unit = float(head.scores(trace).std()) or 1.0
        self._shift = self._cut = np.zeros((), scores.dtype)
        self._own = np.eye(len(head.neurons), scores.shape[1], head.neurons.start, scores.dtype)
        if head.classes is None:
            return
        logits, decided = self._logits(scores), head.predict(trace)
        spread = float((logits - logits.mean(axis=0)).std(axis=1).mean())
        self._sharpness = max(1.0, _LEAST_SPREAD / (spread or 1.0))
        if len(head.neurons) > 2:
            return
        rise = logits[1] - logits[0]
        cuts = [
            _between(rise[decided < k], rise[decided >= k]) for k in range(1, len(head.classes))
        ]
        self._cut = np.cumsum([0, *cuts]).astype(scores.dtype)[:, None]
        if len(head.neurons) == 1 and (head.scale == "score" or len(cuts) > 1):
            self._shift = self._cut

    def __call__(self, scores: Traced) -> Forms:
        """From the output layer."""
        if self.head.classes is None:
            return Forms(*[anp.dot(self._own / (2 * self._unit), scores.T)] * 2)
        logits = self._logits(scores)
        chances = softmax(logits - self._shift if self._shift.any() else logits, 0)
        if self._sharpness == 1 and self._shift is self._cut:
            return Forms(chances, chances)
        return Forms(chances, softmax((logits - self._cut) * self._sharpness, 0))

    def _logits(self, scores: Traced) -> Traced:
        head, own = self.head, anp.dot(self._own, scores.T)
        if len(head.neurons) > 1:
            own = (
                anp.log(own + (_FLOOR - np.minimum(getval(own), 0)))
                if head.scale == "probability"
                else own
            )
            return -own if head.lowest_wins else own
        if head.scale == "score":
            rise = own * (2 / self._unit)
        else:
            chance = anp.clip(own if head.scale == "probability" else anp.exp(own), 0, 1)
            rise = anp.log((chance + _FLOOR) / (1 + _FLOOR - chance))
        return rise * np.arange(len(head.classes or ()), dtype=self._cut.dtype)[:, None]


def squared_error(found: Traced, wanted: Array, weights: Floats | float) -> Traced:
    return anp.sum(anp.square(found - wanted) * weights)


def _between(below: Floats, above: Floats) -> float:
    if len(below) and len(above):
        return float(below.max() + above.min()) / 2
    return float(below.max() + 1 if len(below) else above.min() - 1)
