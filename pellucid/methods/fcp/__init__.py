"""Forward Composition Propagation: what every neuron is made of, in terms of the features.

The method is that of "Forward Composition Propagation for Explainable Neural Reasoning" by Isel
Grau, Gonzalo Nápoles, Marilyn Bello, Yamisleydi Salgueiro and Agnieszka Jastrzebska.
"""

from typing import Any

import numpy as np

from pellucid.arrays import Array
from pellucid.cpus import usable_cpus
from pellucid.errors import LimitError
from pellucid.methods.cost import fcp_multiply_adds
from pellucid.methods.fcp.compose import compose, warm_up
from pellucid.methods.fcp.grid import find_cells
from pellucid.methods.fcp.options import FcpOptions, FcpReply
from pellucid.methods.fcp.result import FcpResult, LayerArrays
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.tables import bind

__all__ = ["FcpOptions", "FcpReply", "FcpResult", "compose", "cost", "explain", "fcp", "warm_up"]

_MOST_NUMBERS = 1 << 30


def fcp(network: Network, data: Any, **options: Any) -> FcpResult:
    """What the neurons are made of, in each row of an array, a data frame, records or a file.

    The options are those of `FcpOptions`.

    >>> result = fcp(network, [[5.1, 3.5, 1.4, 0.2]], layers="all")
    >>> result.predictions, result.compositions.shape
    (['setosa'], (1, 3, 4))
    """
    return explain(network, bind(network, data), FcpOptions.of(**options), usable_cpus())


def explain(
    network: Network, rows: Rows, options: FcpOptions, threads: int = 1, first_row: int = 0
) -> FcpResult:
    """FCP for rows that are known to fit. Errors count rows from `first_row`."""
    cells, network = find_cells(network), options.view(network, rows)
    head, hidden = options.find_head(network), options.hidden_layers(network)
    options.target_index(head)
    layers, features, count = [-1, *hidden], len(network.features), len(rows)
    neurons = outputs = network.layers[-1].width
    for index in hidden:
        neurons += network.layers[index].width
    if hidden and (numbers := count * neurons * features) > _MOST_NUMBERS:
        raise LimitError(
            f"These layers' compositions would be {numbers:,} numbers, and at most "
            f"{_MOST_NUMBERS:,} are held at once. Name fewer 'layers', or give fewer rows.",
            limit=_MOST_NUMBERS,
        )
    compositions = np.empty((count, neurons, features), network.layers[-1].bias.dtype)

    def work(chunk: slice) -> list[Array]:
        trace = network.run(rows.values[chunk], first_row + chunk.start)
        compose(trace, layers, compositions[chunk], first_row + chunk.start)
        classes = head.decide(trace)
        predicted = classes if head.task == "classification" else head.predict(trace)
        kept = [classes, predicted, trace.output, trace.layer(-1), trace.values[:, :features]]
        kept += map(trace.layer, hidden)
        return kept if count == 1 else [array.copy() for array in kept]  # each is then contiguous

    if len(chunks := network.chunks(count)) == 1:
        classes, predicted, output, scores, inputs, *activations = work(chunks[0])
    else:
        parts = Pool(threads).map(work, chunks) if threads > 1 else list(map(work, chunks))
        classes, predicted, output, scores, inputs, *activations = map(
            np.concatenate, zip(*parts, strict=True)
        )
    if network.embedded:
        inputs[:, list(network.embedded)] = 1

    start, by_name = outputs, {}
    for index, values in zip(hidden, activations, strict=True):
        own = compositions[:, start : (start := start + values.shape[1])]
        by_name[network.layers[index].name] = LayerArrays(values, own)
    own = compositions[:, :outputs]
    return FcpResult(
        network,
        rows,
        options,
        head,
        output,
        scores,
        inputs,
        predicted,
        classes,
        own,
        by_name,
        cells,
    )


def cost(network: Network, rows: int, options: FcpOptions) -> tuple[int, int]:
    """The most multiply-adds that some rows take, and how many numbers their reply holds."""
    features = len(network.features)
    neurons = sum(network.layers[i].width for i in (-1, *options.hidden_layers(network)))
    listed = 3 * min(options.top or 0, features)
    numbers = neurons * (features + 1) + features + len(network.columns) + listed
    return rows * fcp_multiply_adds(network), rows * numbers
