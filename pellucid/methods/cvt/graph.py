"""Which edges a network has."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from pellucid.arrays import Array, Indices
from pellucid.model.layers import Group
from pellucid.model.network import Network


@dataclass(frozen=True, eq=False)
class Panel:
    """A stack of rectangles of edges: in each, from every sender to every receiver.

    A dense layer is one rectangle. A convolution has one for each window, a layer that acts on
    tokens one for each token, and a gate one of a single edge for each neuron.
    """

    source: int
    target: int
    senders: Indices
    """[rectangles, senders]."""
    receivers: Indices
    """[rectangles, receivers]."""
    embedded: bool = False
    """The senders are embedded, or pooled groups: each has a variable for each receiver."""
    effort: float = 1
    """What measuring one of its edges takes, in the time for the cheapest kind."""

    @property
    def shape(self) -> tuple[int, int, int]:
        """That of its dependences."""
        return len(self.senders), self.senders.shape[1], self.receivers.shape[1]

    @property
    def edges(self) -> int:
        return prod(self.shape)

    @property
    def load(self) -> float:
        return self.edges * self.effort

    @property
    def ends(self) -> tuple[Indices, Indices]:
        """Its place in a [from, to] matrix."""
        return self.senders[:, :, None], self.receivers[:, None, :]


def pooled_groups(network: Network) -> list[Group]:
    """The groups of several features. Each also sends as a whole, numbered after the features."""
    return [group for group in network.groups if len(group.features) > 1]


def widths_of(network: Network) -> list[int]:
    first, *others = (layer.width for layer in network.layers)
    return [first + len(pooled_groups(network)), *others]


def wires_of(network: Network, sender: int) -> Indices:
    """Of a feature, or of a pooled group."""
    pooled = sender - len(network.features)
    features = [sender] if pooled < 0 else pooled_groups(network)[pooled].features
    return np.flatnonzero(np.isin(network.wires, features))


def layer_pairs(network: Network) -> list[tuple[int, int]]:
    """The connected layers, by target and then by source."""
    return [(source, i) for i, layer in enumerate(network.layers) for source in layer.sources]


def find_panels(network: Network) -> list[Panel]:
    """Every edge once, in the order of `layer_pairs`."""
    embedded = np.arange(widths_of(network)[0]) >= len(network.features)
    embedded[list(network.embedded)] = True
    found = _dense_panels(network) if network.plain else _block_panels(network)
    return [part for panel in found for part in _by_kind(panel, embedded)]


def _by_kind(panel: Panel, embedded: Array) -> Iterator[Panel]:
    """With its embedded senders apart from the others."""
    if panel.source or not embedded.any():
        yield panel
        return
    for kind in (False, True):
        marked = embedded[panel.senders] == kind
        counts = marked.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = counts == count
            senders = panel.senders[alike][marked[alike]].reshape(-1, count)
            yield replace(panel, senders=senders, receivers=panel.receivers[alike], embedded=kind)


def _block_panels(network: Network) -> Iterator[Panel]:
    """Two neurons have an edge if the block between them gives one a weight in the other."""
    from pellucid.methods.cvt.reach import rectangles

    pooled = [wires_of(network, s) for s in range(len(network.features), widths_of(network)[0])]
    wires = np.concatenate([np.arange(len(network.wires)), *pooled])
    owners = [np.full(len(own), len(network.features) + i) for i, own in enumerate(pooled)]
    by_wire = np.concatenate([network.wires, *owners])
    for source, target in layer_pairs(network):
        neurons = np.arange(network.layers[source].width)
        cells, senders = (neurons, neurons) if source else (wires, by_wire)
        for ends in rectangles(network.blocks[target], source, cells, senders):
            yield Panel(source, target, *ends)


def _dense_panels(network: Network) -> Iterator[Panel]:
    """As in the paper, edges do not depend on the values of the weights.

    The exception is a branch: a neuron that has weights to or from another layer, and none between
    these two, has no edges between them.
    """
    wired = {pair: _wired(network, *pair) for pair in layer_pairs(network)}
    sends = [np.zeros(width, bool) for width in widths_of(network)]
    receives = [np.zeros(layer.width, bool) for layer in network.layers]
    for (source, target), (senders, receivers) in wired.items():
        sends[source] |= senders
        receives[target] |= receivers
    for (source, target), (senders, receivers) in wired.items():
        ends = _members(senders, sends[source]), _members(receivers, receives[target])
        yield Panel(source, target, ends[0][None], ends[1][None])


def by_sender(network: Network, by_wire: Array) -> Array:
    """For each feature and then each pooled group, whether any of its wires is marked."""
    features = np.bincount(network.wires, by_wire) > 0
    pooled = [features[list(group.features)].any() for group in pooled_groups(network)]
    return np.append(features, np.array(pooled, bool))


def _wired(network: Network, source: int, target: int) -> tuple[Array, Array]:
    """The neurons at each end that have a weight between the two layers."""
    connections = network.layers[target].connections
    nonzero = np.logical_or.reduce([c.weights != 0 for c in connections if c.source == source])
    senders = nonzero.any(axis=1)
    if source == 0:
        senders = by_sender(network, senders)
    return senders, nonzero.any(axis=0)


def _members(wired_here: Array, wired_anywhere: Array) -> Indices:
    return np.flatnonzero(wired_here | ~wired_anywhere | ~wired_here.any())
