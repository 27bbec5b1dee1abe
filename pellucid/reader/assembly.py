"""Puts what the reader found together as a `Network`."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from pellucid.model.circuit import Circuit, Site
from pellucid.model.layers import Layer
from pellucid.model.metadata import Metadata
from pellucid.model.network import Network
from pellucid.model.program import Program, Step, ancestors
from pellucid.reader.algebra import Algebra
from pellucid.reader.columns import mark_unused, read_columns
from pellucid.reader.features import (
    check_reasons,
    find_grid,
    find_groups,
    find_wiring,
    mark_sparse,
    name_by_grid,
    name_features,
)
from pellucid.reader.heads import describe_heads
from pellucid.reader.interface import read_interface
from pellucid.reader.layers import Layers, RawLayer
from pellucid.reader.lowering import Lowered
from pellucid.reader.names import name_layers
from pellucid.reader.outputs import Outputs
from pellucid.reader.probes import random_rows
from pellucid.reader.scores import read_scores
from pellucid.reader.weights import Weights, bound, factors


def assemble(lowered: Lowered, given: Metadata, stored: Metadata) -> Network:
    """The network in a program, named by the user's metadata or else by the file's."""
    program = lowered.program
    algebra = Algebra(program, ancestors(output.step for output in lowered.outputs))
    outputs = Outputs(algebra, lowered)
    found = Layers(algebra, [head.neurons for head in outputs.heads])
    everyone = found.hidden + found.heads
    floats = (one.neurons.sums.dtype for one in everyone if one.neurons.sums.dtype.kind == "f")
    dtype = np.result_type(np.float32, *floats)

    wiring = find_wiring(found.inputs(), algebra.origins, by_column=not found.numbered)
    neurons = [program.select(wiring.cells, program.input.node)]
    neurons += [one.neurons.values for one in everyone]
    layers, gains = _layers(program, found, neurons, len(wiring.origins), dtype)
    labels = [outputs.decisions[head].index for head in outputs.heads if head in outputs.decisions]
    traced = (*neurons, *gains, *(head.output for head in outputs.heads), *labels)
    sites = tuple(_site(program, one) for one in everyone)
    interface = read_interface(lowered, given)
    circuit = Circuit(program, traced, gains, sites, tuple(lowered.outputs), dtype, interface)

    columns = read_columns(lowered.inputs, program, algebra.origins, wiring.origins)
    columns = name_by_grid(columns, grid := find_grid(lowered.inputs, given.axes))
    columns, features = name_features(columns, wiring.origins, list(program.words), given, stored)
    columns = mark_unused(columns, lowered.inputs, program, traced)
    groups = find_groups(columns, wiring.origins, features, given)
    values = circuit.from_columns(random_rows(columns, 24))
    ends = accumulate(step.width for step in traced)
    seen = {step: values[:, end - step.width : end] for step, end in zip(traced, ends, strict=True)}
    scores = [
        read_scores(program, found, one, seen[one.neurons.values], seen[head.output])
        for one, head in zip(found.heads, outputs.heads, strict=True)
    ]
    return Network(
        inputs=lowered.inputs,
        columns=mark_sparse(columns, given),
        features=tuple(features),
        groups=groups,
        wires=wiring.features,
        embedded=frozenset(k for k, origin in enumerate(wiring.origins) if origin.embedded),
        layers=layers,
        heads=describe_heads(lowered, outputs, scores, given, stored),
        circuit=circuit,
        factors=sum(step.width for step in gains) - len(layers[0].bias),
        left_out=outputs.left_out,
        grid=grid,
        reasons=check_reasons(columns, groups, given),
    )


def _layers(
    program: Program, found: Layers, neurons: list[Step], features: int, dtype: np.dtype[Any]
) -> tuple[tuple[Layer, ...], tuple[Step, ...]]:
    """The layers, and the steps of `Trace.gains`."""
    weights = Weights(program, found, neurons[0].cells, dtype)
    groups = [*([one] for one in found.hidden), found.heads]
    folded = [weights.matrices(parts) if found.plain else ((), {}) for parts in groups]
    gains = [program.constant(np.ones(1, dtype), neurons[0].node), *filter(None, weights.gains)]

    layers = [Layer("input", features, "Identity", (), np.zeros((len(gains), features), dtype))]
    for name, parts, (connections, shifts) in zip(
        [*name_layers(found), "output"], groups, folded, strict=True
    ):
        bias = np.zeros((len(gains), sum(part.neurons.sums.width for part in parts)), dtype)
        for gain, shift in shifts.items():
            bias[gain] = shift
        activation = ", ".join(_short(part.neurons.activation) for part in parts)
        layers.append(Layer(name, bias.shape[1], activation, connections, bias))
    if found.plain:
        return tuple(layers), tuple(gains)

    blocks = [weights.block(parts) for parts in groups]
    traced = np.concatenate([step.cells for step in (*neurons, *gains)])
    if len(others := np.setdiff1d(factors(blocks), traced)):
        gains.append(program.select(others, neurons[0].node))
    places = np.full(program.size, -1)
    places[np.concatenate([traced, others])] = np.arange(len(traced) + len(others))
    later = (
        replace(one, block=bound(b, places)) for one, b in zip(layers[1:], blocks, strict=True)
    )
    return (layers[0], *later), tuple(gains)


def _site(program: Program, found: RawLayer) -> Site:
    neurons = found.neurons
    sums = neurons.rising_sums(program)
    return Site(neurons.source, sums, neurons.values, found.read, found.scale)


def _short(activation: str) -> str:
    operators = activation.split()
    return activation if len(operators) <= 3 else f"{operators[0]} and {len(operators) - 1} more"
