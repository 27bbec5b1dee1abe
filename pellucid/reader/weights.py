"""Turns what lies between layers into their weights: matrices where it can be, or else blocks."""

from dataclasses import replace
from typing import Any

import numpy as np

from pellucid.arrays import Array, Indices
from pellucid.model.blocks import Block, Term
from pellucid.model.layers import Connection
from pellucid.model.maps import NO_VALUES, Map, Matrix, Scale, Take, Times, Varying
from pellucid.model.program import Program, Step
from pellucid.reader.layers import Layers, RawLayer


class Weights:
    """Builds layers that refer to each other, and to the wires, by index."""

    def __init__(
        self, program: Program, layers: Layers, wires: Indices, dtype: np.dtype[Any]
    ) -> None:
        self._program, self._layers, self._dtype = program, layers, dtype
        self._wires, self._wire_count = np.full(program.size, -1), len(wires)
        self._wires[wires] = np.arange(len(wires))
        self._indices = {found: index for index, found in enumerate(layers.hidden, start=1)}
        self._products: dict[tuple[Step, Step], Step] = {}
        self.gains: dict[Step | None, int] = {None: 0}
        """The column of `Trace.gains` for each gain that the matrices so far have."""

    def matrices(self, parts: list[RawLayer]) -> tuple[tuple[Connection, ...], dict[int, Array]]:
        """A plain layer's connections, and its bias for each gain."""
        width, start = sum(part.neurons.sums.width for part in parts), 0
        matrices: dict[tuple[int, int], Array] = {}
        bias: dict[int, Array] = {}
        for part in parts:
            place = slice(start, start := start + part.neurons.sums.width)
            weights, shifts = self._fold(part)
            for gain, shift in shifts.items():
                bias.setdefault(gain, np.zeros(width))[place] = shift
            for key, matrix in weights.items():
                empty = np.zeros((len(matrix), width), self._dtype)
                matrices.setdefault(key, empty)[:, place] = matrix
        return tuple(Connection(s, matrices[s, gain], gain) for s, gain in sorted(matrices)), bias

    def block(self, parts: list[RawLayer]) -> Block:
        """A layer's block. Its varying maps still read cells of the program: see `bound`."""
        width, start = sum(part.neurons.sums.width for part in parts), 0
        stages: list[tuple[Term, ...]] = []
        last = []
        for part in parts:
            steps, sources = self._layers.between(part)
            known = {step: self._source(step, found) for step, found in sources.items()}
            for step, linear in steps.items():
                held = (
                    ()
                    if linear.gain is None
                    else (Times(np.resize(linear.gain.cells, step.width)),)
                )
                terms = tuple(_then(known[x], *maps, *held) for x, maps in linear.terms)
                if len(terms) == 1 and not linear.terms[0][1] and not held:
                    known[step] = terms[0]
                else:
                    known[step] = Term(~len(stages), step.width, ())
                    stages.append(terms)
            neurons = part.neurons
            own, signs = np.arange(neurons.sums.width), neurons.signs(self._program)
            maps: list[Map] = [] if signs is None else [Times(signs.cells)]
            maps += [] if (neurons.direction == 1).all() else [Scale(neurons.direction)]
            maps += [] if len(parts) == 1 else [Take(len(own), own, width, start + own)]
            last.append(_then(known[neurons.sums], *maps))
            start += len(own)
        return Block((*stages, tuple(last)), width)

    def _source(self, step: Step, found: RawLayer | None) -> Term:
        if found is None:
            own = np.arange(step.width)
            take = Take(self._wire_count, self._wires[step.cells], step.width, own)
            return Term(0, self._wire_count, (take,))
        scale = () if (found.scale == 1).all() else (Scale(found.scale),)
        return Term(self._indices[found], step.width, scale)

    def _fold(self, found: RawLayer) -> tuple[dict[tuple[int, int], Array], dict[int, Array]]:
        """Pull the identity back from the sums, latest step first, until it reaches layers."""
        steps, sources = self._layers.between(found)
        pulled: dict[Step, dict[Step | None, Array]] = {
            found.neurons.sums: {None: found.neurons.direction}
        }
        bias: dict[int, Array] = {}
        for step, linear in reversed(steps.items()):
            for gain, weights in pulled.pop(step).items():
                shift = np.full(step.width, linear.shift)
                shift = shift * weights if weights.ndim == 1 else shift @ weights
                bias[self._column(gain)] = bias.get(self._column(gain), 0) + shift
                for operand, maps in linear.terms:
                    into = pulled.setdefault(operand, {})
                    _add(into, self._product(gain, linear.gain), _pull(maps, weights))
        matrices: dict[tuple[int, int], Array] = {}
        for step, source in sources.items():
            term = self._source(step, source)
            for gain, weights in pulled[step].items():
                _add(matrices, (term.source, self._column(gain)), _full(_pull(term.maps, weights)))
        return matrices, bias

    def _column(self, gain: Step | None) -> int:
        return self.gains.setdefault(gain, len(self.gains))

    def _product(self, first: Step | None, second: Step | None) -> Step | None:
        if first is None or second is None:
            return first or second
        if (first, second) not in self._products:
            self._products[first, second] = self._program.like(first, "Mul", first, second)
        return self._products[first, second]


def factors(blocks: list[Block]) -> Indices:
    """The cells that some blocks read."""
    maps = (one for b in blocks for stage in b.stages for term in stage for one in term.maps)
    cells = [one.columns for one in maps if isinstance(one, Varying)]
    return np.unique(np.concatenate([np.zeros(0, np.intp), *cells]))


def bound(block: Block, places: Indices) -> Block:
    """The block, reading each cell from its place in a trace."""

    def bind(term: Term) -> Term:
        maps = (one.reading(places) if isinstance(one, Varying) else one for one in term.maps)
        return term._replace(maps=tuple(maps))

    return replace(block, stages=tuple(tuple(map(bind, stage)) for stage in block.stages))


def _then(term: Term, *maps: Map) -> Term:
    return term._replace(maps=(*term.maps, *maps))


def _pull(maps: tuple[Map, ...], weights: Array) -> Array:
    """Weights are [from, to], or 1-D for a diagonal, which spares a product with the identity."""
    for one in reversed(maps):
        if weights.ndim == 1 and isinstance(one, Scale):
            weights = weights * one.factor
        elif weights.ndim == 1 and isinstance(one, Matrix):
            weights = one.weights * weights
        else:
            weights = one.pull(_full(weights)[..., None], NO_VALUES)[..., 0]
    return weights


def _full(weights: Array) -> Array:
    return np.diag(weights) if weights.ndim == 1 else weights


def _add(totals: dict[Any, Array], key: object, weights: Array) -> None:
    totals[key] = _full(totals[key]) + _full(weights) if key in totals else weights
