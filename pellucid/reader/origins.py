"""Which steps are preprocessing, and which raw columns lie behind each of their cells."""

from dataclasses import dataclass, replace

import numpy as np

from pellucid.arrays import Array
from pellucid.model.program import Program, Step


@dataclass(frozen=True)
class Origin:
    """What is known about one cell of preprocessing."""

    columns: frozenset[int]
    """Empty for a constant."""
    verbatim: bool = False
    """True while the cell is still its column's own value, perhaps imputed."""
    category: float | None = None
    """Set when the cell says whether its column has this value. NaN stands for missing."""
    embedded: bool = False
    coded: bool = False
    """True when its column's value was only compared or looked up, and is no amount."""
    statistic: bool = False
    """True for a summary of several columns, such as the length that a row is divided by."""

    @property
    def column(self) -> int:
        return min(self.columns)


class Origins:
    """Preprocessing is all that precedes a dense layer or the mixing of an embedding."""

    def __init__(self, program: Program, steps: list[Step]) -> None:
        self._program = program
        self._known: dict[Step, list[Origin]] = {}
        for step in steps:
            if step.op in ("Constant", "Select", "Dense") or not all(
                s in self for s in step.inputs
            ):
                continue
            origins = self._derive(step)
            if not any(origin.embedded and len(origin.columns) > 1 for origin in origins):
                self._known[step] = origins

    def __contains__(self, step: Step) -> bool:
        return all(s in self._known for s in (step.inputs if step.op == "Select" else [step]))

    def __getitem__(self, step: Step) -> list[Origin]:
        runs = self._program.runs(step.cells)
        return [self._known[owner][column] for owner, columns, _ in runs for column in columns]

    def steps(self) -> list[Step]:
        return list(self._known)

    def _derive(self, step: Step) -> list[Origin]:
        if step.op == "Input":
            return [Origin(frozenset([column]), verbatim=True) for column in range(step.width)]
        first = self[step.inputs[0]]
        if step.op == "Lookup":
            found = [
                Origin(o.columns, embedded=step.attributes["embeds"], coded=True) for o in first
            ]
            return [origin for origin in found for _ in range(step.width // len(first))]
        if step.reduces:
            size = step.attributes["size"]
            merged = [_merge(first[start : start + size]) for start in range(0, len(first), size)]
            return [replace(origin, statistic=len(origin.columns) > 1) for origin in merged]
        if len(step.inputs) > 1:
            cells = zip(*(self[operand] for operand in step.inputs), strict=True)
            return [_combine(step, list(origins)) for origins in cells]
        constants = _cell_constants(step)
        return [_follow(step, *pair) for pair in zip(first, constants.tolist(), strict=True)]


def _cell_constants(step: Step) -> Array:
    if step.op == "Map" and len(step.attributes["keys"]) == 1:
        return np.broadcast_to(step.attributes["keys"], step.width)
    return np.broadcast_to(step.constants[0] if step.constants else np.nan, step.width)


def _follow(step: Step, origin: Origin, constant: float) -> Origin:
    """The origin of a cell that is computed from one other."""
    if step.op == "Mul" and not step.constants[0].any():
        return Origin(frozenset())
    if step.op in ("Cast", "Rounded") or not origin.verbatim:
        return origin
    tests = step.op in ("Equal", "IsNaN") or (step.op == "Map" and constant == constant)
    coded = tests or step.op == "Map"
    return replace(origin, verbatim=False, category=constant if tests else None, coded=coded)


def _combine(step: Step, origins: list[Origin]) -> Origin:
    merged = _merge([origin for origin in origins if not origin.statistic] or origins)
    if len(merged.columns) > 1:
        return merged
    if step.op == "Where" and len(origins) == 2:  # a constant replaces some values: an imputer
        return origins[1]
    if step.op == "Or" and step.inputs[1].attributes.get("alias"):
        return origins[0]
    if step.op == "Equal" and step.inputs[0] is step.inputs[1] and origins[0].verbatim:
        return replace(merged, category=np.nan, coded=True)
    return merged


def _merge(origins: list[Origin]) -> Origin:
    return Origin(
        frozenset().union(*(origin.columns for origin in origins)),
        embedded=any(origin.embedded for origin in origins),
        coded=all(origin.coded for origin in origins),
        statistic=all(origin.statistic for origin in origins),
    )
