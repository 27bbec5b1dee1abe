"""The pass that follows the protected columns through the network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.analysis import Part
from pellucid.methods.cost import fcp_seconds, forward_seconds
from pellucid.methods.fairness.carriers import read_score
from pellucid.methods.fairness.protected import Protected
from pellucid.methods.fairness.proxies import moments
from pellucid.methods.passes import compositions, gather, traces
from pellucid.model.heads import Head
from pellucid.model.network import Network, Trace

UNDECIDED = -1
_MOMENT_SECONDS = 1.5e-9


@dataclass(frozen=True, eq=False)
class Survey:
    """It yields each row's "predicted" and `read_score`; for two classes, also its "leaning".

    For each protected column, `of_column` then gives:

    - "sum moments": those of the wires and hidden neurons, by group.
    - "as reference": each row's prediction with the reference group's value.
    - "change": each row's largest change over the other groups' values; not 0 if a class flips.
    - "in predicted", "in favourable": each row's composition of the column, in those classes.
    - "decided": the class in which that composition is largest, or `UNDECIDED`.
    - "sum carried": [3, hidden neurons] its compositions, their sizes, and the rows fired in.

    Only the first is there for a column that the model does not take.
    """

    network: Network
    head: Head
    values: Floats
    protected: Sequence[Protected]
    favourable: Array | None

    @property
    def row_seconds(self) -> float:
        runs = 1 + sum(len(column.labels) for column in self.protected if column.columns)
        dependences = _MOMENT_SECONDS * self.network.trace_width * (1 + len(self.protected))
        explained = any(column.features for column in self.protected)
        return (
            runs * forward_seconds(self.network)
            + dependences
            + explained * fcp_seconds(self.network)
        )

    def visit(self, span: slice) -> Part:
        return gather(self._visit(span))

    @staticmethod
    def of_column(found: Part, place: int) -> Part:
        ending = f"/{place}"
        return {k.removesuffix(ending): array for k, array in found.items() if k.endswith(ending)}

    @cached_property
    def _origin(self) -> Floats:
        """Sums of squares about the first row lose no digits to a large mean."""
        origin: Floats = self.network.run(self.values[:1]).layers(0, -1)[0].astype(float)
        return origin

    def _visit(self, span: slice) -> Iterator[Part]:
        network, head = self.network, self.head
        for chunk, trace in traces(network, self.values, span):
            yield {"predicted": (predicted := head.predict(trace).copy())}
            if len(head.classes or ()) == 2:
                yield {"leaning": head.leaning(trace).copy()}
            yield dict([read_score(head, self.favourable, trace)])
            centred = trace.layers(0, -1) - self._origin
            for place, column in enumerate(self.protected):
                yield {f"sum moments/{place}": moments(column, chunk, centred)}
                if column.columns:
                    yield self._flip(place, chunk, predicted)
        if places := [place for place, column in enumerate(self.protected) if column.features]:
            layers = range(1, len(network.layers))
            for chunk, trace, parts in compositions(network, self.values, span, layers):
                yield from (self._read(place, chunk, trace, parts) for place in places)

    def _flip(self, place: int, chunk: slice, before: Array) -> Part:
        """Run every row with the value of each group but its own."""
        column, change = self.protected[place], np.zeros(len(before), np.float32)
        for code in range(len(column.labels)):
            column.give(values := self.values[chunk].copy(), chunk, code)
            after = self.head.predict(self.network.run(values, chunk.start))
            after = np.where(column.codes[chunk] == code, before, after)
            change = np.maximum(change, np.abs(after - before))
            if code == column.reference:
                as_reference = after
        return {f"change/{place}": change, f"as reference/{place}": as_reference}

    def _read(self, place: int, chunk: slice, trace: Trace, parts: Floats) -> Part:
        head, column = self.head, self.protected[place]
        own = sum(parts[:, :, feature] for feature in column.features)
        hidden, outputs = np.split(own, [-self.network.layers[-1].width], axis=1)
        scores = np.hstack(
            [
                head.composition(outputs[..., None], np.full(len(outputs), index))
                for index in range(len(head.classes or [None]))
            ]
        )
        tied = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1
        known, fires = column.known[chunk].astype(np.float32), trace.layers(1, -1) != 0
        wanted = scores if self.favourable is None else scores[:, self.favourable]
        return {
            f"in predicted/{place}": scores[np.arange(len(scores)), head.decide(trace)],
            f"in favourable/{place}": wanted.mean(axis=1),
            f"decided/{place}": np.where(tied, UNDECIDED, scores.argmax(axis=1)),
            f"sum carried/{place}": np.array(
                [known @ hidden, known @ np.abs(hidden), known @ fires]
            ),
        }
