"""Finds the output neurons behind each of a model's outputs."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pellucid.arrays import Indices
from pellucid.model.program import Step, ancestors, dominator
from pellucid.reader.activations import Neurons
from pellucid.reader.algebra import Algebra

_SUMMARY = -1
"""In place of a neuron's index, for a cell that is computed from several."""


@dataclass(frozen=True, eq=False)
class Ending:
    """The way from a last weighted sum to an output, or to one part of a joined output."""

    name: str
    path: list[Step]
    """The steps that all of the output goes through."""
    sums: Step
    """The last linear one of them. `neurons` may hold fewer of its cells, or reorder them."""
    neurons: Neurons
    mirrored: bool = False
    """True when the first of two sums is always the second's negation, and is no neuron."""

    @property
    def output(self) -> Step:
        return self.path[-1]


def split_output(algebra: Algebra, output: Step) -> list[Step]:
    """An output that joins heads with activations of their own, taken apart."""
    if output.op != "Select" or len(output.inputs) == 1:
        return [output]
    if all(_is_sum(algebra, part, *part.inputs) for part in output.inputs if part.inputs):
        return [output]
    if _is_pair(algebra, find_path(algebra, output)[0], output):
        return [output]
    runs = algebra.program.runs(output.cells)
    parts = [algebra.program.select(output.cells[place], output.node) for _, _, place in runs]
    return [output] if any(part in algebra.origins for part in parts) else parts


def find_path(algebra: Algebra, output: Step) -> list[Step]:
    """The steps that all of an output goes through, from the last dense layer on."""
    path = [output]
    while (earlier := dominator(path[0])) and not any(
        step.op == "Dense" for step in ancestors(path[:1], until=[earlier])[1:]
    ):
        path.insert(0, earlier)
    return path


def read_ending(algebra: Algebra, name: str, path: list[Step]) -> Ending:
    """The sums run on for as long as the path is linear; the rest is their activation.

    A later step that joins neurons, as an ensemble's mean or a gate does, makes them a hidden
    layer.
    """
    sums, drivers = path[0], _drivers(algebra, path[0], path[-1])
    for earlier, step in pairwise(path):
        joins = _SUMMARY in drivers[step] and algebra.linear(step) is not None
        goes_on = earlier is sums and (earlier.width, step.width) != (1, 2)
        if joins or (goes_on and _is_sum(algebra, step, earlier)):
            sums, drivers = step, _drivers(algebra, step, path[-1])
    neurons = _neurons(algebra, sums, path[path.index(sums) :], drivers)
    if path[-1].width == 1 < neurons.sums.width:  # one cell of a softmax
        start = next(
            k for k, step in enumerate(path) if step.width == 1 and step.order > sums.order
        )
        if any(step.op not in ("Cast", "Rounded") for step in path[start + 1 :]):
            return read_ending(algebra, name, path[start:])  # made into points, or its complement
    return Ending(name, path, sums, neurons)


def is_summary(ending: Ending) -> bool:
    """Whether it is one number about a softmax or a choice, as a confidence or an entropy is."""
    steps = ancestors([ending.sums], until=ending.path[:1])[1:]
    whole = [step.op for step in steps if step.attributes.get("size") == ending.path[0].width]
    return ending.output.width == 1 and not {"ReduceMean", "ReduceSum"}.issuperset(whole)


def distinct(algebra: Algebra, endings: list[Ending]) -> list[Ending]:
    """Without those that only show a hidden layer, or the sums behind another."""
    kept = list(endings)
    for ending in reversed(endings):
        if any(_repeats(algebra, ending, other) for other in kept if other is not ending):
            kept.remove(ending)
    return kept


def is_mirrored(ending: Ending) -> bool:
    """skl2onnx writes a two-class linear model's one neuron twice, with both signs."""
    dense = ending.path[0]
    both = dense.op == "Dense" and dense.width == ending.neurons.sums.width == 2
    return both and not dense.constants[0].sum(axis=1).any()


def _neurons(
    algebra: Algebra, sums: Step, tail: list[Step], drivers: dict[Step, Indices]
) -> Neurons:
    """The neurons that the output shows, in its order. A softmax needs all of its neurons."""
    program, output = algebra.program, tail[-1]
    if _is_pair(algebra, sums, output):
        return Neurons.between(program, sums, program.select(output.cells[1:], output.node))
    mixes = any("size" in step.attributes for step in drivers if step is not sums)
    for values in reversed(tail):
        own = drivers[values]
        if _SUMMARY in own or len(set(own.tolist())) < len(own):
            raise values.node.refuse(
                "computes one number from several of the model's scores, or several from one, so "
                "no neuron stands for it."
            )
        if len(own) == sums.width or not mixes:
            break
    return Neurons.between(program, sums, values, own)


def _drivers(algebra: Algebra, sums: Step, output: Step) -> dict[Step, Indices]:
    """For each step on the way, the cell of `sums` that each of its cells stands for."""
    drivers: dict[Step, Indices] = {sums: np.arange(sums.width)}
    for step in ancestors([output], until=[sums]):
        if step is sums:
            continue
        if step.op == "Constant":
            drivers[step] = np.full(step.width, _SUMMARY)
        elif step.op == "Select":
            runs = algebra.program.runs(step.cells)
            drivers[step] = np.concatenate([drivers[owner][cells] for owner, cells, _ in runs])
        elif step.reduces or step.op == "Product":
            drivers[step] = np.full(step.width, _SUMMARY)
        else:
            given = np.array([drivers[operand] for operand in step.inputs])
            agree = ((given == given.max(axis=0)) | (given == _SUMMARY)).all(axis=0)
            own = np.where(agree, given.max(axis=0), _SUMMARY)
            drivers[step] = np.repeat(own, step.width // len(own))
    return drivers


def _is_pair(algebra: Algebra, sums: Step, output: Step) -> bool:
    """Whether an output shows one neuron for two classes, as (1 - p, p) or (-z, z) does."""
    if (sums.width, output.width) != (1, 2):
        return False
    both = Neurons.between(algebra.program, sums, output, np.zeros(2, int))
    return bool(both.direction[0] != both.direction[1])


def _is_sum(algebra: Algebra, step: Step, *starts: Step) -> bool:
    waiting, seen = [step], set(starts)
    while waiting:
        if (step := waiting.pop()) not in seen:
            seen.add(step)
            if algebra.bent(step) or not (linear := algebra.linear(step)) or linear.kind != "sum":
                return False
            waiting += [operand for operand, _ in linear.terms]
    return True


def _repeats(algebra: Algebra, ending: Ending, other: Ending) -> bool:
    leads_to_other = ending.output in ancestors([other.output])
    if ending.path[0] is not other.path[0]:
        return leads_to_other and algebra.bent(ending.output)
    return leads_to_other or (
        ending.neurons.sums is other.neurons.sums and other.output not in ending.path
    )
