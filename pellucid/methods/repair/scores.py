"""A head's scores and decisions in a smooth form, whatever the file's own form and rule."""

import autograd.numpy as anp
import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.repair.body import Run
from pellucid.methods.repair.operators import Traced, softmax
from pellucid.model.heads import Head
from pellucid.model.network import Trace

_FLOOR = 1e-6
_LEAST_SPREAD = 1.0
"""Logits that vary less than this are stretched, or no decision would stand out in the loss."""


def output_layer(run: Run) -> Traced:
    return anp.concatenate([run(step) for step in run.body.scores], axis=1)


class Smooth:
    """One part of a head. Where its classes end is read from the original's decisions."""

    def __init__(self, head: Head, trace: Trace) -> None:
        self.head, scores = head, trace.layer(-1)
        self._unit = float(head.scores(trace).std()) or 1.0
        self._shift = self._cut = np.zeros((), scores.dtype)
        if head.classes is None:
            return
        logits, decided = self._logits(scores), head.predict(trace)
        spread = float((logits - logits.mean(axis=1, keepdims=True)).std(axis=0).mean())
        self._sharpness = max(1.0, _LEAST_SPREAD / (spread or 1.0))
        if len(head.neurons) > 2:
            return
        rise = logits[:, 1] - logits[:, 0]
        cuts = [
            _between(rise[decided < k], rise[decided >= k]) for k in range(1, len(head.classes))
        ]
        self._cut = np.cumsum([0, *cuts]).astype(scores.dtype)
        if len(head.neurons) == 1 and (head.scale == "score" or len(cuts) > 1):
            self._shift = self._cut

    def chances(self, scores: Traced) -> Traced:
        """From the output layer, each class's probability, or a regression's number."""
        if self.head.classes is None:
            return scores[:, self.head.neurons.start : self.head.neurons.stop] / (2 * self._unit)
        return softmax(self._logits(scores) - self._shift)

    def decisions(self, scores: Traced) -> Traced:
        """Like `chances`, but the largest is the class that is predicted."""
        if self.head.classes is None:
            return self.chances(scores)
        return softmax((self._logits(scores) - self._cut) * self._sharpness)

    def drift(self, scores: Traced, original: Floats) -> Traced:
        """Each row's squared error against the original's output layer."""
        forms = self.chances, self.decisions
        return sum(squared_error(form(scores), form(original)) for form in forms) / 2

    def _logits(self, scores: Traced) -> Traced:
        head = self.head
        own = scores[:, head.neurons.start : head.neurons.stop]
        if len(head.neurons) > 1:
            own = anp.log(anp.maximum(own, 0) + _FLOOR) if head.scale == "probability" else own
            return -own if head.lowest_wins else own
        if head.scale == "score":
            rise = own * (2 / self._unit)
        else:
            chance = anp.clip(own if head.scale == "probability" else anp.exp(own), 0, 1)
            rise = anp.log(chance + _FLOOR) - anp.log(1 - chance + _FLOOR)
        return rise * np.arange(len(head.classes or ()), dtype=self._cut.dtype)


def squared_error(found: Traced, wanted: Array) -> Traced:
    return anp.sum((found - wanted) ** 2, axis=1)


def _between(below: Floats, above: Floats) -> float:
    if len(below) and len(above):
        return float(below.max() + above.min()) / 2
    return float(below.max() + 1 if len(below) else above.min() - 1)
