"""Tells the steps after the preprocessing apart: linear maps, activations and all else."""

from pellucid.model.program import Program, Step, affine
from pellucid.reader.linear import Linear, Rules
from pellucid.reader.origins import Origins


class Algebra:
    """The families of a program's steps.

    A family is a step, its root, and all that is computed from it alone, cell by cell. A member
    is *bent* once something other than a scale or shift lies on the way: that is an activation,
    whatever operators spell it.
    """

    def __init__(self, program: Program, steps: list[Step]) -> None:
        self.program = program
        self.origins = Origins(program, steps)
        self._rules = Rules(program, self.origins)
        self._roots: dict[Step, Step] = {}
        self._bent: set[Step] = set()
        self._linear: dict[Step, Linear | None] = {}
        for step in steps:
            roots = {self.root(operand) for operand in step.inputs}
            if step.cellwise and len(roots) == 1 and step not in self.origins:
                self._roots[step] = roots.pop()
                if affine(step) is None or self.bent(step.inputs[0]):
                    self._bent.add(step)

    def root(self, step: Step) -> Step:
        return self._roots.get(step, step)

    def bent(self, step: Step) -> bool:
        return step in self._bent

    def linear(self, step: Step) -> Linear | None:
        """The linear map that a step is for an instance, unless it is part of an activation."""
        if step not in self._linear:
            inside = self.bent(step) and affine(step) is None
            self._linear[step] = None if inside else self._rules.read(step)
        return self._linear[step]
