"""Which edges a network has."""

from dataclasses import dataclass

import numpy as np

from pellucid.arrays import Array, Indices
from pellucid.model.network import Group, Network


@dataclass(frozen=True, eq=False)
class Link:
    """Two connected layers. There is an edge from each of `senders` to each of `receivers`."""

    source: int
    target: int
    senders: Indices
    receivers: Indices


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


def find_links(network: Network) -> list[Link]:
    """The links, by target and then by source.

    As in the paper, edges do not depend on the values of the weights. The exception is a branch:
    a neuron that has weights in another link, and none in this one, is not part of this one.
    """
    wired = {
        (source, target): _wired(network, source, target)
        for target, layer in enumerate(network.layers)
        for source in layer.sources
    }
    sends = [np.zeros(width, bool) for width in widths_of(network)]
    receives = [np.zeros(layer.width, bool) for layer in network.layers]
    for (source, target), (senders, receivers) in wired.items():
        sends[source] |= senders
        receives[target] |= receivers
    return [
        Link(
            source, target, _members(senders, sends[source]), _members(receivers, receives[target])
        )
        for (source, target), (senders, receivers) in wired.items()
    ]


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
