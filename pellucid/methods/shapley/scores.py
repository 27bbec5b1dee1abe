"""The number that is explained, as a function of some cells of the network's program."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.errors import OptionError
from pellucid.methods.shapley.options import Scale
from pellucid.model.heads import Head
from pellucid.model.network import Network, Trace
from pellucid.model.program import Program, Step
from pellucid.phrases import show
from pellucid.structs import Label

_NEURON = re.compile(r"(.+)\[(\d{1,9})\]")
_LINEAR = ("Dense", "Add", "Sub", "Mul", "Div", "Neg", "Identity", "Rounded")
_LEAST = 2.0**-24
"""How near a float32 probability comes to 1."""


@dataclass(frozen=True, eq=False)
class Score:
    name: str
    cells: Indices
    level: Callable[[Floats], Floats]
    """From the cells' [cells, rows] to the score or, if `squashed`, to its log-odds."""
    squashed: bool = False

    def of(self, levels: Floats) -> Floats:
        return 1 / (1 + np.exp(-levels)) if self.squashed else levels


def neuron_score(network: Network, target: Label, scale: Scale) -> Score | None:
    """The activation of the neuron that `target` names, if it names one."""
    match = _NEURON.fullmatch(str(target))
    names = [layer.name for layer in network.layers]
    if not match or match[1] not in names[1:]:
        return None
    cells = _cells(network).layer(names.index(match[1]))[0].astype(np.intp)
    if (index := int(match[2])) >= len(cells):
        raise OptionError(f"Layer {show(match[1])} has the neurons 0 to {len(cells) - 1}.")
    if scale == "log_odds":
        raise OptionError("A neuron's activation has no log-odds. Leave 'scale' out.")
    return Score(f"the activation of {target}", cells[index : index + 1], _itself)


def head_score(network: Network, head: Head, index: int, scale: Scale, falls: bool) -> Score:
    """The score of a class, or of one number of a regression.

    It always rises towards the class: with `falls`, it is the opposite of the class's neuron.
    """
    if head.classes is None:
        if scale == "log_odds":
            raise OptionError(f"Output {show(head.name)} is a regression, and has no log-odds.")
        place = head.outputs[index]
        name = f"{head.name}[{index}]" if len(head.outputs) > 1 else head.name
        cells = _cells(network).output[0, [place]].astype(np.intp)
        return Score(f"the value of {show(name)}", cells, _itself)

    program, cells = network.circuit.program, head.scores(_cells(network))[0].astype(np.intp)
    own, sign = index if len(cells) > 1 else 0, -1 if falls else 1
    logits, name = _logits(program, cells[own]), _name(head, index, scale, falls)
    if scale == "log_odds":
        if has_rivals(network, head):
            logits = _against_rivals(program, head, cells, own)
        logits = logits or _without_logits(program, head, cells, own)
        return Score(name, logits[0], partial(logits[1], sign=sign))
    if logits and head.scale == "probability" and not _is_half(program, cells[own]):
        return Score(name, logits[0], partial(logits[1], sign=sign), squashed=True)
    if not falls or head.scale == "score":
        return Score(name, cells[[own]], partial(_itself, sign=sign))
    if head.scale == "probability":
        return Score(name, cells[[own]], lambda x: 1 - x[0])
    return Score(name, cells[[own]], lambda x: np.log(np.maximum(-np.expm1(x[0]), _LEAST)))


def has_rivals(network: Network, head: Head) -> bool:
    """Whether a class's score says nothing without the other classes'.

    That holds for logits, and for sigmoids unless they are two opposite ones.
    """
    if head.task != "classification" or len(head.neurons) == 1:
        return False
    if head.scale != "probability":
        return head.scale == "score"
    cells = head.scores(_cells(network))[0].astype(np.intp)
    if any(_source(network.circuit.program, cell)[0].op != "Sigmoid" for cell in cells):
        return False
    sums = [c.weights[:, head.neurons].sum(axis=1) for c in network.layers[-1].connections]
    return len(cells) > 2 or not sums or bool(np.concatenate(sums).any())


def deciding(network: Network, head: Head) -> Head:
    """The head without a neuron that has no say: a threshold reads the second of two sigmoids."""
    if head.threshold is not None and head.scale == "probability" and has_rivals(network, head):
        return replace(head, neurons=head.neurons[1:])
    return head


def is_graded(head: Head) -> bool:
    """Whether one number is cut into more than two classes, so that none has a score of its own."""
    return head.task == "classification" and len(head.neurons) == 1 and len(head.classes or ()) > 2


def _name(head: Head, index: int, scale: Scale, falls: bool) -> str:
    """Only of two classes on one neuron is 1 - p the first one's probability."""
    kind, label = head.scale if scale == "output" else "log-odds", (head.classes or ())[index]
    name = f"the {kind} behind the grades" if is_graded(head) else f"the {kind} of {show(label)}"
    if falls and kind == "score":
        return f"{name} (the model's output, negated)"
    if not (falls and is_graded(head)):
        return name
    return f"1 minus {name}" if kind == "probability" else f"{name}, reversed"


_Odds = tuple[Indices, Callable[..., Floats]]


def _logits(program: Program, cell: int) -> _Odds | None:
    """The log-odds from what a Sigmoid or Softmax reads, which still moves where it saturates."""
    step, place = _source(program, cell)
    if step.op == "Sigmoid":
        return step.inputs[0].cells[[place]], _itself
    if step.op in ("Softmax", "LogSoftmax") and (size := step.attributes["size"]) > 1:
        start = place - place % size
        return step.inputs[0].cells[start : start + size], partial(_margin, own=place - start)
    return None


def _against_rivals(program: Program, head: Head, cells: Indices, own: int) -> _Odds:
    """The log-odds under a softmax of the scores, or of what their sigmoids read."""
    if head.scale == "probability":
        sources = (_source(program, cell) for cell in cells)
        cells = np.array([step.inputs[0].cells[place] for step, place in sources])
    if head.lowest_wins:  # the caller's sign turns the margin round once more
        return cells, lambda x, sign: _margin(0 - x, own, -sign)
    return cells, partial(_margin, own=own)


def _without_logits(program: Program, head: Head, cells: Indices, own: int) -> _Odds:
    if head.scale == "probability":
        return cells[[own]], _logit
    if head.task == "classification" and len(cells) > 1:
        return _against_rivals(program, head, cells, own)
    if head.scale == "log-probability":
        return cells[[own]], lambda x, sign: _logit(np.exp(x.astype(float)), sign)
    is_amount = is_graded(head) or abs(head.threshold or 0) > -np.log(_LEAST)
    if is_amount or _source(program, cells[own])[0].op not in _LINEAR:
        raise OptionError(
            f"Output {show(head.name)} is neither a probability nor a logit, so it has no "
            "log-odds. Leave 'scale' out."
        )
    return cells[[own]], _itself


def _cells(network: Network) -> Trace:
    """A trace that holds, in place of each number, the cell that it is taken from."""
    cells: Array = np.concatenate([step.cells for step in network.circuit.traced])
    return Trace(network, cells[None])


def _source(program: Program, cell: int) -> tuple[Step, int]:
    """The step that computes a cell, behind any casts, and the cell's place in it."""
    step, places, _ = next(program.runs(np.array([cell])))
    place = int(places[0])
    return _source(program, step.inputs[0].cells[place]) if step.op == "Cast" else (step, place)


def _is_half(program: Program, cell: int) -> bool:
    """A float16 probability is too far from the exact function of its logits to be recomputed."""
    return bool(_source(program, cell)[0].dtype == np.float16)


def _itself(x: Floats, sign: int = 1) -> Floats:
    own: Floats = x[0] if sign > 0 else 0 - x[0]
    return own


def _logit(x: Floats, sign: int) -> Floats:
    probability = np.clip(x[0].astype(float), _LEAST, 1 - _LEAST)
    odds: Floats = sign * np.log(probability / (1 - probability))
    return odds


def _margin(x: Floats, own: int, sign: int) -> Floats:
    """The log-odds of one class under a softmax."""
    if len(x) == 2:
        rival = x[1 - own]
    else:
        others = x[np.arange(len(x)) != own]
        rival = others.max(axis=0)
        others -= rival
        rival += np.log(np.exp(others, out=others).sum(axis=0))
    margin: Floats = x[own] - rival if sign > 0 else rival - x[own]
    return margin
