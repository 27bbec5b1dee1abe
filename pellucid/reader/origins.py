"""Which steps are preprocessing, and which raw columns lie behind each of their cells."""

from dataclasses import dataclass, replace

import numpy as np

from pellucid.arrays import Array
from pellucid.model.program import Program, Step, affine


@dataclass(frozen=True)
class Origin:
    """What is known about one cell of preprocessing."""

    columns: frozenset[int]
    """Empty for a constant."""
    verbatim: bool = False
    """True while the cell is still its column's own value, perhaps imputed."""
    category: float | None = None
    """Set when the cell says whether its column has this value. NaN stands for missing."""
    negated: bool = False
    """True when the cell says the opposite: it is the larger when its column has another value."""
    embedded: bool = False
    """True for one of the several cells that a table or a learned curve makes of a column."""
    coded: bool = False
    """True when its column's value was only compared or looked up, and is no amount."""
    fanned: bool = False
    """True for one of several scaled and shifted copies of a cell. Those scales are weights."""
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
        self._fanned: set[Step] = set()
        for step in steps:
            if step.op in ("Constant", "Product", "Select") or not all(
                s in self for s in step.inputs
            ):
                continue
            origins = self._derive(step)
            if origins and not any(o.embedded and len(o.columns) > 1 for o in origins):
                self._known[step] = origins
                self._fanned |= {step} if any(origin.fanned for origin in origins) else set()

    def is_source(self, step: Step) -> bool:
        """Whether a step is preprocessing whose cells can be the input layer's."""
        return step in self and self._fanned.isdisjoint(
            step.inputs if step.op == "Select" else [step]
        )

    def __contains__(self, step: Step) -> bool:
        return step in self._known or (step.op == "Select" and self._known.keys() >= {*step.inputs})

    def __getitem__(self, step: Step) -> list[Origin]:
        if step.op != "Select":
            return self._known[step]
        runs = self._program.runs(step.cells)
        return [self._known[owner][column] for owner, columns, _ in runs for column in columns]

    def steps(self) -> list[Step]:
        return list(self._known)

    def _derive(self, step: Step) -> list[Origin]:
        if step.op == "Input":
            return [Origin(frozenset([column]), verbatim=True) for column in range(step.width)]
        first = self[step.inputs[0]]
        if step.op == "Dense":
            return _embedding(step, first)
        if step.op == "Lookup":
            found = [
                Origin(o.columns, embedded=step.attributes["embeds"], coded=True) for o in first
            ]
            return [origin for origin in found for _ in range(step.width // len(first))]
        if step.reduces:
            size = step.attributes["size"]
            merged = [_merge(first[start : start + size]) for start in range(0, len(first), size)]
            return [replace(origin, statistic=len(origin.columns) > 1) for origin in merged]
        if "size" in step.attributes and any(o.embedded or o.fanned for o in first):
            return []
        if len(step.inputs) > 1:
            cells = zip(*(self[operand] for operand in step.inputs), strict=True)
            return [_combine(step, list(origins)) for origins in cells]
        if affine(step) is None:
            first = [_bent(origin, step) for origin in first]
        elif step.constants and step.constants[0].ndim and _is_broadcast(step.inputs[0]):
            first = [replace(origin, fanned=bool(origin.columns)) for origin in first]
        constants = _cell_constants(step)
        return [_follow(step, *pair) for pair in zip(first, constants.tolist(), strict=True)]


def _embedding(dense: Step, first: list[Origin]) -> list[Origin]:
    """Weights that act on each of several columns alone are part of its embedding."""
    stack, rows, inner, columns = dense.attributes["shape"]
    vectors = [first[start : start + inner] for start in range(0, len(first), inner)]
    if stack * rows == 1 or any(len(_merge(vector).columns) != 1 for vector in vectors):
        return []
    found = [
        replace(_merge(vector), embedded=any(o.embedded for o in vector)) for vector in vectors
    ]
    return [replace(o, fanned=not o.embedded) for o in found for _ in range(columns)]


def _is_broadcast(step: Step) -> bool:
    """Whether it holds copies of its cells, and not just a column that is passed on twice."""
    return step.op == "Select" and 2 * len(np.unique(step.cells)) <= step.width


def _bent(origin: Origin, step: Step) -> Origin:
    """A curve through each of a column's scaled copies makes an embedding of it."""
    if not origin.fanned:
        return origin
    return replace(origin, fanned=False, embedded=origin.embedded or step.dtype != bool)


def _cell_constants(step: Step) -> Array:
    if step.op == "Map" and len(step.attributes["keys"]) == 1:
        return np.broadcast_to(step.attributes["keys"], step.width)
    return np.broadcast_to(step.constants[0] if step.constants else np.nan, step.width)


def _follow(step: Step, origin: Origin, constant: float) -> Origin:
    """The origin of a cell that is computed from one other."""
    if step.op == "Mul" and not step.constants[0].any():
        return Origin(frozenset())
    if step.op in ("Cast", "Rounded") or not origin.verbatim:
        return replace(origin, negated=not origin.negated) if _negates(step) else origin
    tests = step.op in ("Equal", "IsNaN") or (step.op == "Map" and constant == constant)
    coded = tests or step.op == "Map"
    category, negated = (constant, _negates(step)) if tests else (None, False)
    return replace(origin, verbatim=False, category=category, negated=negated, coded=coded)


def _negates(step: Step) -> bool:
    """Whether a step turns a flag round, as `~flag`, `1 - flag` and `where(flag, 0, 1)` do."""
    if step.op == "Where" and step.operands[0] is step.inputs[0]:
        return bool(np.less(*step.constants).all())
    if step.op == "Map":
        return bool((step.attributes["values"] < step.attributes["default"]).all())
    return step.op == "Not" or (step.op == "Sub" and step.operands[1] is step.inputs[0])


def _combine(step: Step, origins: list[Origin]) -> Origin:
    """A column stays itself when it is centred or scaled by a statistic that includes it."""
    own = _merge([origin for origin in origins if not origin.statistic] or origins)
    normalised = all(own.columns <= origin.columns for origin in origins if origin.statistic)
    merged = own if normalised else _merge(origins)
    if len(merged.columns) > 1:
        return merged
    if step.op == "Where" and len(origins) == 2:  # a constant replaces some values: an imputer
        return _bent(origins[1], step)
    if step.op == "Or" and step.inputs[1].attributes.get("alias"):
        return origins[0]
    if step.op == "Equal" and step.inputs[0] is step.inputs[1] and origins[0].verbatim:
        return replace(merged, category=np.nan, negated=True, coded=True)
    return merged


def _merge(origins: list[Origin]) -> Origin:
    return Origin(
        frozenset().union(*(origin.columns for origin in origins)),
        embedded=any(origin.embedded or origin.fanned for origin in origins),
        coded=all(origin.coded for origin in origins),
        statistic=all(origin.statistic for origin in origins),
    )
