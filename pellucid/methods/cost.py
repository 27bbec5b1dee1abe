"""What running a network costs. Rates are seconds on one core of a current server."""

from pellucid.model.network import Network

_MULTIPLY_ADD, _ACTIVATION, _COMPOSITION = 2.2e-11, 1.2e-9, 1e-9


def forward_seconds(network: Network) -> float:
    """To run the model on one row."""
    return sum(network.weight_counts) * _MULTIPLY_ADD + network.trace_width * _ACTIVATION


def fcp_multiply_adds(network: Network) -> int:
    """The most that it takes to run the model on one row and find every neuron's composition."""
    first, later = network.weight_counts
    return 2 * first + later * (len(network.features) + 1)


def fcp_seconds(network: Network) -> float:
    each = _ACTIVATION + len(network.features) * _COMPOSITION
    neurons = sum(layer.width for layer in network.layers[1:])
    return fcp_multiply_adds(network) * _MULTIPLY_ADD + neurons * each
