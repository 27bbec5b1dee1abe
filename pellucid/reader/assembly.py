"""Puts what the reader found together as a `Network`."""

from typing import Any

import numpy as np

from pellucid.arrays import Array
from pellucid.model.circuit import Circuit, Site
from pellucid.model.metadata import Metadata
from pellucid.model.network import Connection, Layer, Network
from pellucid.model.program import Step, ancestors
from pellucid.reader.algebra import Algebra
from pellucid.reader.columns import mark_unused, read_columns
from pellucid.reader.features import (
    Wiring,
    check_reasons,
    find_groups,
    find_wiring,
    mark_sparse,
    name_features,
)
from pellucid.reader.heads import describe_heads
from pellucid.reader.layers import Layers, Sums
from pellucid.reader.lowering import Lowered
from pellucid.reader.outputs import Outputs
from pellucid.reader.probes import random_rows
from pellucid.reader.scores import read_scores


def assemble(lowered: Lowered, given: Metadata, stored: Metadata) -> Network:
    """The network in a program, named by the user's metadata or else by the file's."""
    program = lowered.program
    algebra = Algebra(program, ancestors(output.step for output in lowered.outputs))
    outputs = Outputs(algebra, lowered)
    heads = outputs.heads
    found = Layers(algebra, [head.neurons for head in heads])
    sums = found.hidden + found.outputs

    sources = [sorted({step for step, _ in s.weights}, key=lambda step: step.order) for s in sums]
    inputs = [step for steps in sources for step in steps if step in algebra.origins]
    wiring = find_wiring(inputs, algebra.origins)
    gains = [gain for s in sums for gain in (*(gain for _, gain in s.weights), *s.bias) if gain]
    gains = list(dict.fromkeys(gains))
    dtype = np.result_type(np.float32, *(s.neurons.values.dtype for s in sums))

    wires = program.select(wiring.cells, program.input.node)
    values = [s.neurons.values for s in sums]
    ones = program.constant(np.ones(1, dtype), wires.node)
    traced = [wires, *values, ones, *gains, *(head.output for head in heads)]
    traced += [outputs.decisions[head].index for head in heads if head in outputs.decisions]
    builder = _LayerBuilder(wiring, values[: len(found.hidden)], gains, dtype)
    layers = (
        builder.input_layer(),
        *(builder.layer(f"hidden_{i}", [s]) for i, s in enumerate(found.hidden, start=1)),
        builder.layer("output", found.outputs),
    )

    columns = read_columns(lowered.inputs, program, algebra.origins, wiring.origins)
    columns, features = name_features(columns, wiring.origins, list(program.words), given, stored)
    columns = mark_unused(columns, lowered.inputs, program, traced)
    sites = tuple(map(_site, sums))
    circuit = Circuit(
        program,
        tuple(traced),
        (ones, *gains),
        sites,
        tuple(lowered.outputs),
        dtype,
        lowered.producer,
    )
    starts = np.cumsum([step.width for step in traced[: len(sums) + 1]])
    seen = np.hsplit(circuit.from_columns(random_rows(columns, 24)), starts)[-1 - len(heads) : -1]
    scores = [
        read_scores(program, head, found.hidden, values)
        for head, values in zip(found.outputs, seen, strict=True)
    ]
    groups = find_groups(columns, wiring.origins, features, given)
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
        left_out=outputs.left_out,
        reasons=check_reasons(columns, groups, given),
    )


def _site(sums: Sums) -> Site:
    neurons = sums.neurons
    read, scale = sums.read or (neurons.values, np.ones(()))
    return Site(neurons.source, neurons.columns, neurons.direction, neurons.values, read, scale)


def _short(activation: str) -> str:
    operators = activation.split()
    return activation if len(operators) <= 3 else f"{operators[0]} and {len(operators) - 1} more"


class _LayerBuilder:
    """Turns sums over steps into layers that refer to each other by index."""

    def __init__(
        self, wiring: Wiring, hidden: list[Step], gains: list[Step], dtype: np.dtype[Any]
    ) -> None:
        self._features, self._dtype = len(wiring.origins), dtype
        self._wires = {cell: wire for wire, cell in enumerate(wiring.cells.tolist())}
        self._layers = {step: index for index, step in enumerate(hidden, start=1)}
        self._gains = {gain: index for index, gain in enumerate([None, *gains])}

    def input_layer(self) -> Layer:
        bias = np.zeros((len(self._gains), self._features), self._dtype)
        return Layer("input", self._features, "Identity", (), bias)

    def layer(self, name: str, parts: list[Sums]) -> Layer:
        width = sum(part.neurons.sums.width for part in parts)
        bias = np.zeros((len(self._gains), width), self._dtype)
        matrices: dict[tuple[int, int], Array] = {}
        start = 0
        for part in parts:
            place = slice(start, start := start + part.neurons.sums.width)
            for gain, values in part.bias.items():
                bias[self._gains[gain], place] = values
            for (step, gain), weights in part.weights.items():
                source = self._layers.get(step, 0)
                shape = (step.width if source else len(self._wires), width)
                matrix = matrices.setdefault(
                    (source, self._gains[gain]), np.zeros(shape, self._dtype)
                )
                if source:
                    matrix[:, place] += weights
                else:
                    np.add.at(
                        matrix[:, place], [self._wires[c] for c in step.cells.tolist()], weights
                    )
        connections = (Connection(s, matrices[s, gain], gain) for s, gain in sorted(matrices))
        activation = ", ".join(_short(part.neurons.activation) for part in parts)
        return Layer(name, width, activation, tuple(connections), bias)
