"""The pass that follows the protected columns through the network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.analysis import Part
from pellucid.methods.cost import fcp_seconds, forward_seconds
from pellucid.methods.fairness.carriers import read_score
from pellucid.methods.fairness.protected import FLIP_SECONDS, Protected
from pellucid.methods.fairness.proxies import Variables, sums_by_group
from pellucid.methods.fairness.tallies import at
from pellucid.methods.passes import composed, gather
from pellucid.model.heads import Head
from pellucid.model.network import Network, Trace

UNDECIDED = -1
_TIE = 1e-5
"""Classes that are fed by one neuron have equal compositions, which rounding would set apart."""
_MOMENT_SECONDS = 1.5e-9


@dataclass(frozen=True, eq=False)
class Survey:
    """It yields each row's "predicted" and `read_score`; for two classes, also its "leaning".

    For each protected column, its place in a part has:

    - "sum activations": `sums_by_group` of the wires and hidden neurons.
    - "flipped": [rows, groups], each row's prediction with each group's value.
    - "in predicted", "in favourable": each row's composition of the column, in those classes.
    - "decided": the class in which that composition is largest, or `UNDECIDED`.
    - "sum carried": [3, hidden neurons] its compositions, their sizes, and the rows fired in.

    Only the first is there for a column that the model does not take.
    """

    network: Network
    head: Head
    favourable: Array | None
    first: Floats
    """The first row of the data."""

    def row_seconds(self, protected: Sequence[Protected]) -> float:
        flips = sum(len(column.labels) - 1 for column in protected if column.columns)
        dependences = _MOMENT_SECONDS * self.network.trace_width * (1 + len(protected))
        explained = any(column.features for column in protected)
        return (
            (1 + flips) * forward_seconds(self.network)
            + flips * FLIP_SECONDS
            + dependences
            + explained * fcp_seconds(self.network)
        )

    def visit(self, values: Floats, first_row: int, protected: Sequence[Protected]) -> Part:
        """`protected` has the codes of these rows. Errors count them from `first_row`."""
        return gather(
            part
            for rows in self.network.chunks(len(values))
            for part in self._visit(
                values[rows], first_row + rows.start, [one.among(rows) for one in protected]
            )
        )

    @cached_property
    def _variables(self) -> Variables:
        return Variables(self.network, self.first)

    def _visit(self, values: Floats, first_row: int, protected: list[Protected]) -> Iterator[Part]:
        def predict(moved: Floats) -> Array:
            return self.head.predict(self.network.run(moved, first_row))

        head, trace = self.head, self.network.run(values, first_row)
        yield {"predicted": (predicted := head.predict(trace).copy())}
        if len(head.classes or ()) == 2:
            yield {"leaning": head.leaning(trace).copy()}
        yield dict([read_score(head, self.favourable, trace)])
        centred = self._variables.centred(values, trace)
        for place, column in enumerate(protected):
            yield at({"sum activations": sums_by_group(column, centred)}, place)
            if column.columns:
                yield at({"flipped": column.flipped(values, predicted, predict)}, place)
        explained = {place: column for place, column in enumerate(protected) if column.features}
        if explained:
            shares = self._compose(trace, first_row, list(explained.values()))
            for (place, column), own in zip(explained.items(), shares, strict=True):
                yield at(self._read(column, trace, own), place)

    def _compose(self, trace: Trace, first_row: int, protected: list[Protected]) -> Floats:
        """[columns, rows, neurons]: each column's composition in every neuron."""
        network, layers = self.network, range(1, len(self.network.layers))
        neurons = sum(layer.width for layer in network.layers[1:])
        shares = np.zeros((len(protected), len(trace.values), neurons), trace.values.dtype)
        for rows, _, parts in composed(trace, layers, first_row):
            for own, column in zip(shares, protected, strict=True):
                for feature in column.features:
                    own[rows.start - first_row : rows.stop - first_row] += parts[:, :, feature]
        return shares

    def _read(self, column: Protected, trace: Trace, own: Floats) -> Part:
        head = self.head
        hidden, outputs = np.split(own, [-self.network.layers[-1].width], axis=1)
        scores = np.array(
            [
                head.composition(outputs[..., None], np.full(len(outputs), index))[:, 0]
                for index in range(len(head.classes or [None]))
            ]
        )
        largest = scores.max(axis=0)
        tied = (scores >= largest - _TIE * np.abs(largest)).sum(axis=0) > 1
        known, fires = column.known.astype(np.float32), trace.layers(1, -1) != 0
        wanted = scores if self.favourable is None else scores[self.favourable]
        return {
            "in predicted": scores[head.decide(trace), np.arange(len(own))],
            "in favourable": wanted.mean(axis=0),
            "decided": np.where(tied, UNDECIDED, scores.argmax(axis=0)),
            "sum carried": np.array([known @ hidden, known @ np.abs(hidden), known @ fires]),
        }
