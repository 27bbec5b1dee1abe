"""FCP as a function of the weights, for the penalty in equation 4 of its paper."""

from collections.abc import Sequence

import autograd.numpy as anp
import numpy as np

from pellucid.methods.repair.operators import Traced, absolute
from pellucid.methods.repair.trunk import Run, along, select
from pellucid.model.program import Step

_TINY = 1e-12


def compositions(run: Run, features: Sequence[int]) -> list[Traced]:
    """[features, rows, width] for each hidden layer, and then for each head."""
    push, found, circuit = _Push(run), [], run.trunk.network.circuit
    for site in circuit.sites:
        raw: Traced = push(site.sums)
        total = anp.sum(absolute(raw), axis=0) + _TINY
        found.append(raw[features] / total)
        if site.values not in run.trunk.scores:
            size = _times(absolute(run(site.values)), site.scale.astype(circuit.dtype))
            push.known[site.read] = raw * (size / total)
    return found


def _times(x: Traced, factor: Traced) -> Traced:
    """Most factors are 1, and each operation costs autograd about as much as a layer's product."""
    return x if isinstance(factor, np.ndarray | int) and np.all(factor == 1) else x * factor


class _Push:
    """Takes [N, rows, width] through the linear steps between layers, leaving out their shifts.

    It gives None for a step that is not linear, such as a norm's spread, which is held.
    """

    def __init__(self, run: Run) -> None:
        self._run, self._wires, network = run, run.trunk.wires, run.trunk.network
        self.known: dict[Step, Traced | None] = {}
        self._features, self._count = network.wires, len(network.features)
        self._places = np.full(run.trunk.program.size, -1)
        self._places[self._wires.cells] = np.arange(self._wires.width)
        wires, embedded = run(self._wires), np.isin(network.wires, list(network.embedded))
        self._sizes = anp.where(embedded, wires, absolute(wires))

    def __call__(self, step: Step) -> Traced | None:
        if step not in self.known:
            self.known[step] = self._push(step)
        return self.known[step]

    def _push(self, step: Step) -> Traced | None:
        places = self._places[step.cells]
        if (places >= 0).all() or ((places >= 0).any() and step.op != "Select"):
            own = (self._features[places] == np.arange(self._count)[:, None]) & (places >= 0)
            return self._sizes[:, places] * own[:, None]
        match step.op, step.inputs:
            case "Dense", [x] if x is self._wires and x.width == self._count:
                return self._sizes.T[:, :, None] * self._run.constant(step).reshape(x.width, 1, -1)
            case "Dense", [x] if (pushed := self(x)) is not None:
                product = anp.dot(pushed.reshape(-1, x.width), self._run.constant(step))
                return product.reshape(self._count, -1, step.width)
            case "Select", owners if any(self(owner) is not None for owner in owners):
                return select(self._run.trunk.program, step, self._or_zeros)
            case "ReduceMean" | "ReduceSum", [x] if (pushed := self(x)) is not None:
                return along(step, pushed)
            case "Cast" | "Rounded" | "Neg" | "Add" | "Sub" | "Mul" | "Div" | "Where", _:
                terms = [
                    _times(pushed, self._factor(step, place))
                    for place, operand in enumerate(step.operands)
                    if isinstance(operand, Step) and (pushed := self(operand)) is not None
                ]
                return sum(terms[1:], terms[0]) if terms else None
        return None

    def _factor(self, step: Step, place: int) -> Traced:
        """By which a step multiplies one of its operands."""

        def operand(index: int) -> Traced:
            one = step.operands[index]
            return self._run(one) if isinstance(one, Step) else one

        match step.op, place:
            case ("Neg", _) | ("Sub", 1):
                return -1
            case "Mul", _:
                return operand(1 - place)
            case "Div", _:
                return 0 if place else 1 / operand(1)
            case "Where", _:
                return operand(0) == (place == 1)
        return 1

    def _or_zeros(self, step: Step) -> Traced:
        zeros = np.zeros((self._count, len(self._sizes), step.width), self._sizes.dtype)
        return zeros if (pushed := self(step)) is None else pushed
