"""What running a network costs. Rates are seconds on one core of a current server."""

import numpy as np

from pellucid.arrays import Floats
from pellucid.model.columns import Rows
from pellucid.model.network import Network

_MULTIPLY_ADD, _ACTIVATION, _COMPOSITION = 2.2e-11, 1.2e-9, 1e-9
_PEEKED_ROWS = 16


def _weight(network: Network) -> float:
    """A neuron of a block takes several steps, which are not in its trace."""
    return 1 if network.plain else 2.5


def forward_seconds(network: Network, *, traced: bool = True) -> float:
    """To run the model on one row, for all its activations or only for a score."""
    neurons = network.trace_width * (_weight(network) if traced else 1)
    return sum(network.weight_counts) * _MULTIPLY_ADD + neurons * _ACTIVATION


def fcp_multiply_adds(network: Network, features: int | None = None) -> int:
    """The most that it takes to run the model on one row and find every neuron's composition."""
    first, later = network.weight_counts
    return 2 * first + later * ((features or len(network.features)) + 1)


def fcp_seconds(network: Network, values: Rows | Floats | None = None) -> float:
    """Given some rows, it allows for the features that are 0 in rows like the first."""
    features = len(network.features)
    if values is not None and network.plain:
        busiest = np.count_nonzero(network.run(values[:_PEEKED_ROWS]).layer(0), axis=1).max()
        features = min(features, 2 * int(busiest) + 16)
    neurons = sum(layer.width for layer in network.layers[1:])
    each = _ACTIVATION + features * _COMPOSITION
    return fcp_multiply_adds(network, features) * _MULTIPLY_ADD + _weight(network) * neurons * each
