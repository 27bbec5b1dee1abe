"""Sums of compositions, for each of some places, which are neurons or classes."""

from collections.abc import Iterator

import numpy as np

from pellucid.arrays import Floats
from pellucid.methods.passes import compositions, traces
from pellucid.model.columns import Rows
from pellucid.model.network import Network, Trace


class CompositionSums:
    """Sums are [places, 2N + pools], with the columns of the kernel's `Totals`."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._shared = [i for i, group in enumerate(network.groups) if len(group.features) > 1]
        self._pools = np.full(len(network.features), -1)
        for pool, index in enumerate(self._shared):
            self._pools[list(network.groups[index].features)] = pool
        self._members = (self._pools[:, None] == np.arange(len(self._shared))).astype(np.float32)
        self.width = 2 * len(network.features) + len(self._shared)

    def zeros(self, places: int) -> Floats:
        """For `add_neurons`."""
        return np.zeros((places, self.width), order="F" if self._network.plain else "C")

    def add(self, sums: Floats, parts: Floats) -> None:
        """Add [rows, places, N], which is overwritten."""
        rows, places, features = parts.shape
        signed, absolute, cancelled = np.split(sums, [features, 2 * features], axis=-1)
        if self._shared:
            pooled = parts.reshape(-1, features) @ self._members
            cancelled -= np.abs(pooled).reshape(rows, places, -1).sum(axis=0, dtype=float)
        signed += parts.sum(axis=0)
        absolute += (sizes := np.abs(parts, out=parts).sum(axis=0))
        cancelled += sizes @ self._members

    def add_neurons(
        self, sums: Floats, values: Rows, span: slice
    ) -> Iterator[tuple[slice, Trace, Floats]]:
        """Add some rows for every neuron, and give `compositions` of the output layer."""
        from pellucid.methods.fcp.compose import compose
        from pellucid.methods.fcp.totals import Totals

        network = self._network
        if network.plain:
            for rows, trace in traces(network, values, span):
                yield (
                    rows,
                    trace,
                    compose(trace, first_row=rows.start, totals=Totals(sums.T, self._pools)),
                )
            return
        for rows, trace, parts in compositions(
            network, values, span, range(1, len(network.layers))
        ):
            yield rows, trace, parts[:, network.neurons_of(-1)].copy()
            self.add(sums, parts)

    def fields(self, means: Floats) -> dict[str, Floats]:
        """What classes and layers have in a result, from sums that are divided by their rows."""
        network, features = self._network, len(self._network.features)
        signed, absolute, cancelled = np.split(means, [features, 2 * features], axis=-1)
        by_group = network.sum_groups(absolute)
        if self._shared:
            by_group[..., self._shared] = np.maximum(by_group[..., self._shared] - cancelled, 0)
        return {
            "feature_importance": absolute,
            "group_importance": by_group,
            "feature_composition": signed,
            "group_composition": network.sum_groups(signed),
        }
