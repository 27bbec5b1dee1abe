"""From the edges' dependences to the result."""

import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from pellucid.arrays import Array
from pellucid.methods.analysis import Result
from pellucid.methods.cvt.copula import describe_fit
from pellucid.methods.cvt.edges import Edges
from pellucid.methods.cvt.graph import Link, pooled_groups
from pellucid.methods.cvt.options import CvtOptions
from pellucid.methods.cvt.paths import Neuron, Path
from pellucid.methods.cvt.result import CvtLayer, CvtPath, CvtResult, EdgeCopula, LayerPair
from pellucid.model.network import Network


def summarise(edges: Edges, options: CvtOptions, described: Result) -> CvtResult:
    network, measured, paths = edges.network, edges.measured, edges.paths()
    fitted = options.estimator == "copula"
    best, importance, count = paths.best(options.top_k), paths.feature_importance(), paths.count
    return CvtResult(
        **dict(described),
        feature_importance=importance,
        groups=[group.name for group in network.groups],
        group_importance=edges.group_importance() if pooled_groups(network) else importance,
        paths=[
            CvtPath(
                neurons=[neuron for _, neuron in path],
                layers=[layer for layer, _ in path],
                names=[_name(network, neuron) for neuron in path],
                ccc=ccc.tolist(),
                variance=score,
            )
            for path, ccc, score in best
        ],
        path_count=count if count <= 2**53 else float(min(count, sys.float_info.max)),
        outputs=list(network.output_names),
        layers=[
            CvtLayer(
                name=layer.name,
                width=layer.width,
                neuron_importance=shares,
                constant=np.flatnonzero(~varying[: layer.width]).tolist(),
            )
            for layer, shares, varying in zip(
                network.layers, paths.neuron_importance(), edges.varies, strict=True
            )
        ],
        layer_pairs=[LayerPair(source=link.source, target=link.target) for link in measured],
        options=options,
        copulas=_copulas(network, measured, [path for path, _, _ in best]) if fitted else [],
        correlations=paths.dependences,
        edge_importance=paths.edge_importance(),
    )


def _name(network: Network, neuron: Neuron) -> str:
    layer, index = neuron
    if layer == 0:
        return network.features[index]
    if layer == len(network.layers) - 1:
        return network.output_names[index]
    return f"{network.layers[layer].name}[{index}]"


def _copulas(
    network: Network, fits: Mapping[Link, Array], paths: Sequence[Path]
) -> list[EdgeCopula]:
    """Each edge of the paths once, in the order in which they use them."""
    links, output = {(link.source, link.target): link for link in fits}, len(network.layers) - 1
    edges: list[tuple[Neuron, Neuron]] = []
    for path in paths:
        outputs = links[path[-1][0], output].receivers.tolist()
        edges += [*pairwise(path), *((path[-1], (output, index)) for index in outputs)]
    return [
        EdgeCopula(
            layers=(a, b),
            neurons=(i, j),
            names=(_name(network, (a, i)), _name(network, (b, j))),
            **describe_fit(fits[links[a, b]][i, j]),
        )
        for (a, i), (b, j) in dict.fromkeys(edges)
    ]
