"""Joins a preprocessor's outputs to a model's inputs."""

from collections.abc import Sequence
from math import prod

import numpy as np

from pellucid.arrays import Indices
from pellucid.errors import ModelError
from pellucid.model.circuit import Output
from pellucid.model.columns import Input
from pellucid.model.program import TEXT, Program, Step, affine
from pellucid.phrases import count, listing, show


def in_input_order(outputs: Sequence[Output], inputs: Sequence[Input]) -> list[Output]:
    """The outputs that feed the model. They match its inputs by name, or else stand in order."""
    by_name, names = {output.name: output for output in outputs}, [entry.name for entry in inputs]
    if set(names) <= set(by_name):
        return [by_name[name] for name in names]
    if len(outputs) > 1 and len(inputs) > 1:
        raise _misfit(
            f"The preprocessor's outputs are {listing(by_name)}, and the model's inputs "
            f"{listing(names)}. Give them the same names, or join the outputs into one."
        )
    return list(outputs)


def handed_over(
    program: Program, outputs: Sequence[Output], inputs: Sequence[Input], giver: str
) -> Indices:
    """The cell that feeds each of the model's own columns."""
    chosen = in_input_order(outputs, inputs)
    gives, takes = [o.step.width for o in chosen], [prod(entry.shape) for entry in inputs]
    if sum(gives) != sum(takes) or (len(gives) == len(takes) and gives != takes):
        raise ModelError(
            f"The {giver} gives {' and '.join(count(n, 'value') for n in gives)} for each row, "
            f"but the model takes {' and '.join(map(str, takes))}."
        )
    given_text = np.repeat([output.step.dtype == TEXT for output in chosen], gives)
    for entry in inputs:
        if (given_text[entry.columns] != (entry.dtype == "object")).any():
            wanted = "text" if entry.dtype == "object" else "numbers"
            raise _misfit(
                f"Input {show(entry.name)} takes {wanted}, which the {giver} does not give."
            )
    cells = np.concatenate([output.step.cells for output in chosen])
    for entry in (entry for entry in inputs if np.dtype(entry.dtype).kind in "iub"):
        if any(_is_scaled(owner, at) for owner, at, _ in program.runs(cells[entry.columns])):
            raise _misfit(
                f"Input {show(entry.name)} takes whole numbers, but the {giver} gives it a scaled "
                "column. Its values must be in the order of the model's inputs."
            )
    return cells


def _is_scaled(step: Step, columns: Indices) -> bool:
    parts = affine(step)
    return parts is not None and bool((np.broadcast_to(parts[0], step.width)[columns] % 1).any())


def _misfit(message: str) -> ModelError:
    return ModelError(message, code="invalid_preprocessor")
