"""Two ways to rank each bundle's channels, the most needed first."""

from collections.abc import Sequence

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.methods.analysis import Progress
from pellucid.methods.cvt import Cvt, CvtOptions
from pellucid.methods.repair.channels import Bundle, Channels
from pellucid.methods.repair.trunk import Run
from pellucid.model.columns import Rows
from pellucid.model.network import Network

CVT_ROWS = 2000


def cvt_of(network: Network, values: Floats, unknown: Sequence[str]) -> Cvt:
    some = np.ascontiguousarray(values[:: -(-len(values) // CVT_ROWS)], float)
    return Cvt(
        network, Rows(network.columns, some, unknown), CvtOptions(top_k=1, probe_paths=False)
    )


def by_cvt(cvt: Cvt, channels: Channels, progress: Progress) -> list[Indices]:
    """By the share of all paths' score that passes through them, as the CVT paper proposes."""
    layers, scores = cvt.run(progress).layers[1:-1], np.zeros(len(channels.of))
    for step, layer in zip(channels.hidden, layers, strict=True):
        np.add.at(scores, channels.of[step.cells], layer.neuron_importance)
    return [b.channels[np.argsort(-scores[b.channels], kind="stable")] for b in channels.bundles]


def greedily(run: Run, channels: Channels, progress: Progress) -> list[Indices]:
    """Each next one explains the most that is left of the sums in the layers that read it."""
    orders: list[Indices] = []
    for bundle in channels.bundles:
        readers = [
            _Reader(run(step.inputs[0]), step.constants[0], own, bundle)
            for step in run.trunk.dense
            if np.isin(own := channels.of[step.inputs[0].cells], bundle.channels).any()
        ]
        order: list[int] = []
        for done in range(len(bundle.channels)):
            gains = sum((reader.gains() for reader in readers), np.zeros(len(bundle.channels)))
            gains[order] = -1
            order.append(int(gains.argmax()))
            for reader in readers:
                reader.take(order[-1])
            progress((len(orders) + done / len(gains)) / len(channels.bundles))
        orders.append(bundle.channels[order])
    return orders


class _Reader:
    """Forward selection for one matrix: a pivoted Cholesky factorisation of the covariance."""

    def __init__(self, x: Floats, weights: Floats, channels: Indices, bundle: Bundle) -> None:
        own = np.isin(channels, bundle.channels)
        self._places, self._count = (
            bundle.channels.searchsorted(channels[own]),
            len(bundle.channels),
        )
        self._covariance = np.atleast_2d(np.cov(x[:, own], rowvar=False, dtype=float))
        self._with_sums = self._covariance @ weights[own]
        self._total = float((weights[own] * self._with_sums).sum()) or 1.0
        self._left = self._covariance.diagonal().copy()
        self._noise = 1e-6 * self._left
        self._factor, self._rank = np.zeros_like(self._covariance), 0

    def gains(self) -> Floats:
        """For each channel, the share of the sums' variance that it would add."""
        explained = np.einsum("ij,ij->i", self._with_sums, self._with_sums)
        explained /= np.where(self._left > self._noise, self._left, np.inf)
        return np.bincount(self._places, explained / self._total, self._count).astype(float)

    def take(self, place: int) -> None:
        for column in np.flatnonzero(self._places == place):
            if self._left[column] > self._noise[column]:
                known, size = self._factor[: self._rank], np.sqrt(self._left[column])
                line = (self._covariance[column] - known[:, column] @ known) / size
                self._with_sums -= np.outer(line, self._with_sums[column] / size)
                self._left -= line * line
                self._factor[self._rank] = line
                self._rank += 1
