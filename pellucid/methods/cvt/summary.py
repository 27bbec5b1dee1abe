"""From the edges' dependences to the result."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from pellucid.methods.analysis import Result
from pellucid.methods.cvt.edges import MOST_CELLS, Edges, has_matrices, matrix_cells
from pellucid.methods.cvt.graph import Panel, layer_pairs, pooled_groups
from pellucid.methods.cvt.options import CvtOptions
from pellucid.methods.cvt.result import CvtLayer, CvtPath, CvtResult, EdgeCopula, LayerPair
from pellucid.methods.cvt.search import Neuron, best_paths
from pellucid.methods.fcp.grid import find_cells
from pellucid.model.network import Network


def summarise(edges: Edges, options: CvtOptions, described: Result) -> CvtResult:
    network, paths = edges.network, edges.paths()
    importance, count = paths.feature_importance(), paths.count
    grouped, cells = options.by or pooled_groups(network), find_cells(network)
    return CvtResult(
        **dict(described),
        feature_importance=importance,
        groups=[group.name for group in edges.groups],
        group_importance=edges.group_importance() if grouped else importance,
        grid=cells.lay_out(importance) if cells else None,
        paths=[
            CvtPath(
                neurons=[neuron for _, neuron in path],
                layers=[layer for layer, _ in path],
                names=[_name(network, neuron) for neuron in path],
                dependences=dependences,
                ccc=ccc.tolist(),
                variance=score,
            )
            for path, dependences, ccc, score in best_paths(paths, options.top_k)
        ],
        path_count=count if count <= 2**53 else float(min(count, sys.float_info.max)),
        outputs=list(network.output_names),
        layers=[
            CvtLayer(
                name=layer.name,
                width=layer.width,
                neuron_importance=shares[: layer.width],
                constant=np.flatnonzero(~varying[: layer.width]).tolist(),
            )
            for layer, shares, varying in zip(
                network.layers, paths.neuron_importance(), edges.varies, strict=True
            )
        ],
        layer_pairs=[LayerPair(source=a, target=b) for a, b in layer_pairs(network)],
        options=options,
        weighing="mean" if network.plain else "shared",
        edge_count=sum(
            int((panel.senders < network.layers[panel.source].width).sum()) * panel.shape[2]
            for panel in edges.measured
        ),
        matrices_left_out=None
        if has_matrices(network)
        else f"The matrices between this network's layers would have {matrix_cells(network):,} "
        f"cells, and the limit is {MOST_CELLS:,}.",
        correlations=edges.matrices(edges.measured.__getitem__),
        edge_importance=edges.matrices(paths.edge_importance),
    )


def _name(network: Network, neuron: Neuron) -> str:
    layer, index = neuron
    if layer == 0:
        return network.features[index]
    if layer == len(network.layers) - 1:
        return network.output_names[index]
    return f"{network.layers[layer].name}[{index}]"


def edges_on(paths: Sequence[CvtPath], panels: Sequence[Panel], output: int) -> list[Panel]:
    """Each edge of the paths once, as a panel, in the order in which they use them."""
    edges: list[tuple[Neuron, Neuron]] = []
    for path in paths:
        steps = list(zip(path.layers, path.neurons, strict=True))
        edges += [*pairwise(steps), *((steps[-1], (output, i)) for i in range(len(path.ccc)))]
    return [
        replace(panel, senders=np.array([[i]]), receivers=np.array([[j]]))
        for (a, i), (b, j) in dict.fromkeys(edges)
        for panel in panels
        if (panel.source, panel.target) == (a, b)
        and ((panel.senders == i).any(axis=1) & (panel.receivers == j).any(axis=1)).any()
    ]


def edge_copula(network: Network, edge: Panel, fit: Mapping[str, Any]) -> EdgeCopula:
    ends = (edge.source, edge.senders.item()), (edge.target, edge.receivers.item())
    layers, neurons = zip(*ends, strict=True)
    names = _name(network, ends[0]), _name(network, ends[1])
    return EdgeCopula(layers=layers, neurons=neurons, names=names, **fit)
