"""Which edges a network has."""

from dataclasses import dataclass

import numpy as np

from pellucid.arrays import Array, Indices
from pellucid.model.network import Network


@dataclass(frozen=True, eq=False)
class Link:
    """Two connected layers. There is an edge from each of `senders` to each of `receivers`."""

    source: int
    target: int
    senders: Indices
    receivers: Indices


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
    sends = [np.zeros(layer.width, bool) for layer in network.layers]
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


def _wired(network: Network, source: int, target: int) -> tuple[Array, Array]:
    """The neurons at each end that have a weight between the two layers."""
    connections = network.layers[target].connections
    nonzero = np.logical_or.reduce([c.weights != 0 for c in connections if c.source == source])
    senders = nonzero.any(axis=1)
    if source == 0:
        senders = np.bincount(network.wires, senders) > 0
    return senders, nonzero.any(axis=0)


def _members(wired_here: Array, wired_anywhere: Array) -> Indices:
    return np.flatnonzero(wired_here | ~wired_anywhere | ~wired_here.any())
