"""The rules that say which linear map a step is, for one instance."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pellucid.arrays import Array
from pellucid.model.maps import Map, Matrix, Mix, Scale, Softmax, SumPool, Take, Times
from pellucid.model.program import Program, Step, affine, ancestors, reached
from pellucid.reader.origins import Origins

_SUMS = ("ReduceMean", "ReduceSum")
_NEGATION, _NOTHING = Scale(np.array(-1.0)), Scale(np.array(0.0))

Terms = list[tuple[Step, tuple[Map, ...]]]


@dataclass(frozen=True)
class Linear:
    """A step that moves as the sum of its terms does. `Varying` maps read the program's cells."""

    terms: Terms
    shift: Array | float = 0.0
    """For a sum: what the step adds to its terms."""
    gain: Step | None = None
    """A factor on all the terms, which is held at its value: the 1 / sigma of a norm."""
    kind: Literal["sum", "choice", "softmax", "product"] = "sum"
    test: Step | None = None
    """What a choice goes by. It is held at its result, so nothing flows through it."""

    @property
    def folds(self) -> bool:
        """Whether it is one matrix for all instances, up to a gain, and no larger as such."""
        maps = (one for _, maps in self.terms for one in maps)
        shared = any(isinstance(one, Matrix) and one.shape[:2] != (1, 1) for one in maps)
        return self.kind == "sum" and not shared and (self.gain is None or self.gain.width == 1)


class Rules:
    """Reads steps as linear maps, and adds to the program the factors that these need."""

    def __init__(self, program: Program, origins: Origins) -> None:
        self._program, self._origins, self._like = program, origins, program.like

    def read(self, step: Step) -> Linear | None:
        if parts := affine(step):
            scale, shift = parts
            return Linear([(step.inputs[0], () if (scale == 1).all() else (Scale(scale),))], shift)
        match step.op, step.inputs:
            case "Dense", [x]:
                return Linear([(x, (Matrix(step.constants[0], step.attributes["shape"]),))])
            case "Select", _:
                return self._selected(step)
            case "ReduceSum" | "ReduceMean", [x]:
                pool = SumPool(step.attributes["size"], step.width)
                share = [Scale(np.array(1 / pool.size))] * (step.op == "ReduceMean")
                return Linear([(x, (pool, *share))])
            case "ReduceMax" | "ReduceMin", [x]:
                return self._winner_among(step, x)
            case "Softmax", [x]:
                return Linear(
                    [(x, (Softmax(step.cells, step.attributes["size"]),))], kind="softmax"
                )
            case "Product", [a, b]:
                shape = step.attributes["shape"]
                sides = [(a, Mix(b.cells, shape, left=True)), (b, Mix(a.cells, shape, left=False))]
                varying = [(x, (mix,)) for x, mix in sides if self._program.value(x) is None]
                return Linear(list(varying), kind="product")
            case "Add" | "Sub", [a, b]:
                return Linear([(a, ()), (b, (_NEGATION,) * (step.op == "Sub"))])
            case "Mul", [a, b]:
                held = self._normalised(a, b, 1) or self._normalised(b, a, 1)
                return held or _product([(a, b), (b, a)])
            case "Div", [a, b]:
                return self._normalised(a, b, -1) or self._quotient(step, a, b)
            case "Max" | "Min", [a, b]:
                return self._winner_of(step, a, b)
            case "Where", [test, *_] if test is step.operands[0]:
                return self._guarded(step) or self._choice(test, *step.operands[1:])
            case "ArgMax" | "ArgMin", [x]:
                pool = SumPool(step.attributes["size"], step.width)
                return Linear([(x, (pool, _NOTHING))], kind="choice")
        if step.cellwise and step.dtype == bool:
            return Linear([(operand, (_NOTHING,)) for operand in step.inputs], kind="choice")
        return None

    def _selected(self, step: Step) -> Linear:
        terms: Terms = []
        shift = np.zeros(step.width)
        for owner, columns, places in self._program.owners(step.cells):
            if owner.op == "Constant":
                shift[places] = owner.constants[0][0, columns]
                continue
            if self._origins.is_source(owner):  # only the cells that are read become features
                cells = np.array(list(dict.fromkeys(step.cells[places].tolist())))
                owner, order = self._program.select(cells, step.node), np.argsort(cells)
                columns = order[np.searchsorted(cells, step.cells[places], sorter=order)]
            terms.append((owner, (Take(owner.width, columns, step.width, places),)))
        return Linear(terms, shift)

    def _winner_of(self, step: Step, *sides: Step) -> Linear:
        """Like `_winner_among`, between the cells of two steps."""
        tests = (self._like(step, "Equal", x, step, dtype=bool) for x in sides)
        wins = [self._like(step, "Cast", test) for test in tests]
        count = self._like(step, "Add", *wins)
        shares = ((Times(self._like(step, "Div", own, count).cells),) for own in wins)
        return Linear(list(zip(sides, shares, strict=True)), kind="choice")

    def _winner_among(self, step: Step, x: Step) -> Linear:
        """The largest passes with weight 1. Equals share that weight."""
        size = step.attributes["size"]
        wins = self._like(x, "Cast", self._like(x, "Equal", x, self._each(step, size), dtype=bool))
        count = self._like(step, "ReduceSum", wins, size=size)
        share = self._like(x, "Div", wins, self._each(count, size))
        return Linear([(x, (Times(share.cells), SumPool(size, step.width)))], kind="choice")

    def _quotient(self, step: Step, a: Step, b: Step) -> Linear:
        inverse = self._like(b, "Reciprocal", b)
        return _product([(a, inverse), (b, self._like(b, "Neg", self._like(b, "Div", step, b)))])

    def _choice(self, test: Step, a: Step | Array, b: Step | Array) -> Linear:
        """The side that a test takes passes with weight 1."""
        sides = [(a, test), (b, self._like(test, "Not", test))]
        terms: Terms = [(x, (Times(mask.cells),)) for x, mask in sides if isinstance(x, Step)]
        return Linear(terms, kind="choice", test=test)

    def _guarded(self, step: Step) -> Linear | None:
        """Flax's LayerNorm sets a whole row to 0 when it is constant: a gain of 0 or 1."""
        test, zero, value = step.operands
        if not isinstance(test, Step) or isinstance(zero, Step) or not isinstance(value, Step):
            return None
        if zero.any() or np.ptp(test.cells) or value.op != "Sub" or not _same_past(test, value):
            return None
        once = self._program.select(test.cells[:1], test.node)
        gain = self._like(
            once, "Where", once, *np.arange(2, dtype=step.dtype)[:, None], dtype=step.dtype
        )
        return Linear([(value, ())], gain=gain)

    def _normalised(self, value: Step, factor: Step, power: int) -> Linear | None:
        """`value * factor ** power`, if the factor is the value's own spread times a constant."""
        scale, places = np.ones(()), np.arange(factor.width)
        while len(factor.inputs) == 1 and factor.op in ("Mul", "Select"):
            if parts := affine(factor):
                scale = scale * np.broadcast_to(parts[0], factor.width)[places]
            else:
                places = factor.cells[places] - factor.inputs[0].cells[0]
            factor = factor.inputs[0]
        if not _is_spread(factor) or not _same_past(factor, value):
            return None
        once = not np.ptp(_unbroadcast(factor)[places])
        gain = self._program.select(factor.cells[places[:1] if once else places], factor.node)
        gain = self._like(gain, "Reciprocal", gain) if power < 0 else gain
        return Linear([(value, (Scale(scale**power),))], gain=gain)

    def _each(self, step: Step, times: int) -> Step:
        return self._program.select(np.repeat(step.cells, times), step.node)


def _product(sides: list[tuple[Step, Step]]) -> Linear:
    return Linear([(x, (Times(weight.cells),)) for x, weight in sides], kind="product")


def _is_spread(step: Step) -> bool:
    """Whether every cell of a step is a square root of sums over a row, or over a part of one."""

    def is_uniform(one: Step) -> bool:
        return one.op == "Select" or (one.cellwise and all(c.size == 1 for c in one.constants))

    steps = reached([step], lambda one: one.inputs if is_uniform(one) else ())
    return all(is_uniform(one) or one.op in _SUMS for one in steps) and any(
        one.op == "Sqrt" or (one.op == "Pow" and any(abs(c) == 0.5 for c in one.constants))
        for one in steps
    )


def _unbroadcast(spread: Step) -> Array:
    """For each cell of a spread, a number that it shares with the cells that repeat it."""
    while spread.op not in ("Select", *_SUMS):
        spread = spread.inputs[0]
    return spread.cells


def _same_past(first: Step, second: Step) -> bool:
    learned = [{s for s in ancestors([step]) if s.op == "Dense"} for step in (first, second)]
    return learned[0] == learned[1]
