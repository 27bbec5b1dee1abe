"""One pass that follows the protected columns through the network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.cost import fcp_seconds, forward_seconds
from pellucid.methods.fairness.protected import Protected
from pellucid.methods.fairness.proxies import moments
from pellucid.methods.passes import compositions, spans, sweep, traces
from pellucid.methods.pool import Pool
from pellucid.model.heads import Head
from pellucid.model.network import Network, Trace

UNDECIDED = -1
_MOMENT_SECONDS = 1.5e-9


@dataclass(eq=False)
class Readings:
    """A protected feature's compositions, as a few numbers for each row."""

    predicted: Floats
    """In the neuron of the predicted class."""
    favourable: Floats
    """In that of the favourable class."""
    decisions: Indices
    """The class in which it is largest, or `UNDECIDED`."""


class Inside:
    """The predictions, and for each protected column what the neurons hold of it."""

    def __init__(
        self,
        network: Network,
        head: Head,
        values: Floats,
        protected: Sequence[Protected],
        favourable: int,
    ) -> None:
        self._network, self._head, self._values = network, head, values
        self._protected, self._favourable = protected, favourable
        # Sums of squares about the first row lose no digits to a large mean.
        self._origin = network.run(values[:1]).layers(0, -1)[0].astype(float)
        rows = len(values)
        self.predicted: Array = np.empty(rows, float if head.classes is None else np.intp)
        self.readings = {
            column: Readings(np.empty(rows, "f4"), np.empty(rows, "f4"), np.empty(rows, "i4"))
            for column in protected
            if column.features
        }
        self.moments, self.carried = self._zeros()

    def fill(self, pool: Pool) -> None:
        tasks = spans(len(self._values), row_seconds(self._network, self._protected))
        for answer in sweep(pool, self._visit, tasks):
            for totals, sums in zip((self.moments, self.carried), answer, strict=True):
                for column in totals:
                    totals[column] += sums[column]

    def _zeros(self) -> tuple[dict[Protected, Floats], dict[Protected, Floats]]:
        """`moments` of wires and hidden neurons, and `carried` by hidden neurons.

        The latter is [3, neurons]: sums of compositions, of their sizes, and of the rows fired in.
        """
        hidden = len(self._origin) - len(self._network.wires)
        return (
            {c: np.zeros((len(c.labels) + 1, len(self._origin))) for c in self._protected},
            {c: np.zeros((3, hidden)) for c in self.readings},
        )

    def _visit(self, span: slice) -> tuple[dict[Protected, Floats], dict[Protected, Floats]]:
        network, (summed, carried) = self._network, self._zeros()
        for chunk, trace in traces(network, self._values, span):
            self.predicted[chunk] = self._head.predict(trace)
            centred = trace.layers(0, -1) - self._origin
            for column in self._protected:
                summed[column] += moments(column, chunk, centred)
        if self.readings:
            layers = range(1, len(network.layers))
            for chunk, trace, parts in compositions(network, self._values, span, layers):
                for column in self.readings:
                    carried[column] += self._read(column, chunk, trace, parts)
        return summed, carried

    def _read(self, column: Protected, chunk: slice, trace: Trace, parts: Floats) -> Floats:
        head, network, readings = self._head, self._network, self.readings[column]
        own = sum(parts[:, :, feature] for feature in column.features)
        hidden, outputs = np.split(own, [-network.layers[-1].width], axis=1)
        scores = outputs[:, head.neurons.start : head.neurons.stop]
        if head.classes is not None and len(head.neurons) == 1:
            scores = np.hstack([0 - scores, scores])
        readings.predicted[chunk] = scores[np.arange(len(scores)), head.decide(trace)]
        readings.favourable[chunk] = scores[:, self._favourable]
        tied = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1
        readings.decisions[chunk] = np.where(tied, UNDECIDED, scores.argmax(axis=1))
        fires = trace.layers(1, -1) != 0
        known = column.known[chunk].astype(np.float32)
        return np.array([known @ hidden, known @ np.abs(hidden), known @ fires])


def row_seconds(network: Network, protected: Sequence[Protected]) -> float:
    dependences = _MOMENT_SECONDS * network.trace_width * (1 + len(protected))
    explained = any(column.features for column in protected)
    return forward_seconds(network) + dependences + explained * fcp_seconds(network)
