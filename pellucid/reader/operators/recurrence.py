"""LSTM, GRU and RNN, unrolled over time. Every step reads the same weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from pellucid.arrays import Array
from pellucid.reader.operators.products import named_activation, product
from pellucid.reader.operators.registry import operator
from pellucid.reader.symbolic import Call, Tensor, moved

_ACTIVATIONS = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}
_PARAMETERS = {"HardSigmoid": ("alpha", "beta"), "LeakyRelu": ("alpha",), "Elu": ("alpha",)}


@dataclass
class _Cell:
    """One direction's weights, [gate][from, to], and its activations."""

    call: Call
    inputs: list[Array]
    states: list[Array]
    biases: Array
    """[2, gates, width]: beside the inputs, and beside the state."""
    activations: list[Callable[[Any], Any]]
    step: str = ""

    def part(self, name: str) -> Call:
        """The call, with what follows known as this part of the cell."""
        self.call.node = replace(self.call.node, role=f"{self.step}.{name}")
        return self.call

    def sums(self, name: str, gate: int, x: Tensor, h: Any, *more: Any) -> Any:
        call = self.part(name)
        terms = [product(call, x, self.inputs[gate]), product(call, h, self.states[gate]), *more]
        return self.clipped(
            reduce(partial(call.apply, "Add"), [*terms, self.biases[:, gate].sum(0)])
        )

    def clipped(self, z: Any) -> Any:
        if (limit := self.call.attributes.get("clip")) is None:
            return z
        return self.call.apply("Min", self.call.apply("Max", z, -limit), limit)


def _rnn(cell: _Cell, x: Tensor, h: Any) -> tuple[Any, ...]:
    return (cell.activations[0](cell.sums("state", 0, x, h)),)


def _gru(cell: _Cell, x: Tensor, h: Any) -> tuple[Any, ...]:
    (gate, squash), call = cell.activations, cell.call
    update, reset = gate(cell.sums("update", 0, x, h)), gate(cell.sums("reset", 1, x, h))
    if call.attributes.get("linear_before_reset"):
        memory = product(cell.part("memory"), h, cell.states[2])
        memory = call.apply("Add", memory, cell.biases[1, 2])
        fresh = product(cell.part("candidate"), x, cell.inputs[2])
        fresh = call.apply(
            "Add", call.apply("Add", fresh, cell.biases[0, 2]), call.apply("Mul", reset, memory)
        )
        candidate = squash(cell.clipped(fresh))
    else:
        candidate = squash(cell.sums("candidate", 2, x, cell.part("memory").apply("Mul", reset, h)))
    # 1 - update is a scale and a shift for each neuron, so that it is read as no new activation.
    rest = cell.part("state").apply("Sub", np.ones(update.shape[-1]), update)
    return (call.apply("Add", call.apply("Mul", rest, candidate), call.apply("Mul", update, h)),)


def _lstm(cell: _Cell, x: Tensor, h: Any, c: Any, peepholes: Array | None) -> tuple[Any, ...]:
    (gate, squash, show), call = cell.activations, cell.call

    def peep(index: int, state: Any) -> list[Any]:
        return [] if peepholes is None else [call.apply("Mul", state, peepholes[index])]

    write = gate(cell.sums("input_gate", 0, x, h, *peep(0, c)))
    if call.attributes.get("input_forget"):
        keep = call.apply("Sub", np.ones(write.shape[-1]), write)
    else:
        keep = gate(cell.sums("forget_gate", 2, x, h, *peep(2, c)))
    candidate = squash(cell.sums("candidate", 3, x, h))
    kept = cell.part("cell").apply("Mul", keep, c)
    c = call.apply("Add", kept, call.apply("Mul", write, candidate))
    read = gate(cell.sums("output_gate", 1, x, h, *peep(1, c)))
    cell.part("shown")
    shown = show(c)
    return cell.part("state").apply("Mul", read, shown), c


@operator("GRU LSTM RNN")
def unroll(call: Call) -> tuple[Any, ...]:
    batch_first = call.attributes.get("layout", 0)
    x = moved(call.input(0), lambda cells: cells.swapaxes(0, batch_first))
    if (call.constant(4, np.array(x.shape[0])) != x.shape[0]).any():
        raise call.node.refuse("stops before the last step. Pad every row to one length instead.")
    runs = [_run(call, x, direction) for direction in range(len(call.constant(1)))]
    outputs = np.stack([[states[0].cells for states in run] for run, _ in runs], axis=1)
    finals = np.stack([[state.cells for state in last] for _, last in runs], axis=1 + batch_first)
    like = runs[0][1][0]
    return like.moved(np.moveaxis(outputs, 2, 0) if batch_first else outputs), *map(
        like.moved, finals
    )


def _run(
    call: Call, x: Tensor, direction: int
) -> tuple[list[tuple[Tensor, ...]], tuple[Tensor, ...]]:
    """One direction's states at each time, and after its last step."""
    kind, width = call.node.op, call.constant(2).shape[-1]
    cell = _cell(call, direction)
    backwards = direction == 1 or call.attributes.get("direction") == "reverse"
    start = np.zeros((x.shape[1], width), x.dtype)
    axis = call.attributes.get("layout", 0)
    states: tuple[Any, ...] = tuple(
        start if given is None else moved(given, lambda v: v.take(direction, axis))
        for given in map(call.input, (5, 6) if kind == "LSTM" else (5,))
    )
    peepholes = None if call.input(7) is None else call.constant(7)[direction].reshape(3, width)
    advances: dict[str, Any] = {
        "RNN": _rnn,
        "GRU": _gru,
        "LSTM": partial(_lstm, peepholes=peepholes),
    }
    found = {}
    for time in range(x.shape[0])[:: -1 if backwards else 1]:
        cell.step = (
            f"{'' if call.node.scope else kind.lower() + '.'}{'back.' * backwards}step_{time + 1}"
        )
        found[time] = states = advances[kind](cell, x.moved(x.cells[time]), *states)
    return [found[time] for time in sorted(found)], states


def _cell(call: Call, direction: int) -> _Cell:
    inputs, states = call.constant(1)[direction], call.constant(2)[direction]
    gates = len(states) // states.shape[1]
    biases = call.constant(3, np.zeros((2, 2 * len(states))))[direction].reshape(2, gates, -1)
    default = _ACTIVATIONS[call.node.op]
    given = {key: iter(call.attributes.get(f"activation_{key}", ())) for key in ("alpha", "beta")}
    activations: list[Callable[[Any], Any]] = []
    for name in call.attributes.get("activations", default * 2):
        found = {key: next(given[key], None) for key in _PARAMETERS.get(name, ())}
        numbers = {key: value for key, value in found.items() if value is not None}
        activations.append(partial(named_activation, call, name, **numbers))
    dtype = call.input(0).dtype
    matrices = (
        [np.ascontiguousarray(m.T, dtype) for m in np.split(w, gates)] for w in (inputs, states)
    )
    own = activations[direction * len(default) :][: len(default)]
    return _Cell(call, next(matrices), next(matrices), biases, own)
