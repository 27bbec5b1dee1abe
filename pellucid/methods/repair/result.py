"""What the repairs report. Every figure is of a written file, on the rows that were held out."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import PrivateAttr, WithJsonSchema

from pellucid.errors import OptionError
from pellucid.methods.analysis import Result
from pellucid.methods.compare import CompareResult
from pellucid.methods.fairness.result import Estimate, Gap
from pellucid.methods.repair.options import MitigateOptions, PruneOptions
from pellucid.structs import Label, Struct, Vector

Chooser = Literal["greedy", "cvt"]
_INTEGERS = {"type": "array", "items": {"type": "integer"}}


class RepairResult(Result):
    """What both repairs report."""

    verdict: str
    """Which candidate became the new model, or why none did."""
    chosen: int | None
    """Its index in `candidates`."""
    new_model_id: str | None = None
    """The id under which the service has stored it. Null if no candidate was good enough."""
    sha256: str | None
    """Of the new file."""
    head: str
    """The output that the request was about. All others are held close to the original's."""
    held_out_rows: int
    held_out: Annotated[Vector, WithJsonSchema(_INTEGERS)] | None = None
    """Which rows those are, counted from 0."""
    comparison: CompareResult | None
    """The original against the new model, on those rows."""
    _file: bytes | None = PrivateAttr(None)

    @property
    def onnx(self) -> bytes:
        """The new model's file."""
        if self._file is None:
            stored = (
                "This result was read back. The service has the file, under its `new_model_id`."
            )
            raise OptionError(self.verdict if self.chosen is None else stored)
        return self._file

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the new model's file."""
        Path(path).write_bytes(self.onnx)


class GroupOutcome(Struct):
    """How a model treats one protected group."""

    label: Label
    rows: int
    selection_rate: Estimate | None
    """The share that gets a favourable class."""
    gained: int
    """How many get it from this model and not from the original."""
    lost: int


class ColumnOutcome(Struct):
    """How a model treats the groups of one protected column."""

    name: str
    impact_ratio: Gap | None
    """The lowest selection rate over the highest, as the fairness audit's `widest` gives it."""
    flips: Estimate | None
    """The share of rows whose class changes with this column alone; null if it is no input."""
    composition: float | None
    """Its mean absolute composition in the neuron of the predicted class, on up to 4,096 rows."""
    groups: list[GroupOutcome]


class Tuned(Struct):
    """A candidate of mitigation, or the original."""

    strength: float | None
    """Null for the original."""
    accuracy: Estimate
    """Against the labels, or else against the original's decisions."""
    changed_decisions: int
    selection_rate: float
    protected: list[ColumnOutcome]
    clear: bool
    """Whether every impact ratio's interval lies above `min_ratio`, while some rows get a
    favourable class and some do not."""
    others: dict[str, float | None] = {}  # noqa: RUF012
    """For each of the model's other outputs, its agreement with the original's."""

    @property
    def weakest(self) -> ColumnOutcome:
        """The column whose impact ratio's interval starts lowest."""
        return min(self.protected, key=lambda c: (c.impact_ratio and c.impact_ratio.low) or 0)


class MitigateResult(RepairResult):
    """Accuracy against impact ratio and flips, at several strengths."""

    favourable: list[Label]
    original: Tuned
    candidates: list[Tuned]
    options: MitigateOptions


class ClassAgreement(Struct):
    """The rows to which the original gives one class."""

    label: Label
    rows: int
    agreement: Estimate


class OutputAgreement(Struct):
    """How closely one decision or number follows the original's."""

    name: str
    measure: Literal["share of decisions", "R²"]
    value: float
    low: float | None = None
    high: float | None = None
    changed_decisions: int | None = None
    classes: list[ClassAgreement] = []  # noqa: RUF012


class Size(Struct):
    """A network's size, and its fit to the labels."""

    widths: list[int]
    """Of the hidden layers."""
    multiply_adds: int
    """For one row."""
    accuracy: float | None
    """With a `label`: the share of right decisions, or a regression's R²."""

    @property
    def neurons(self) -> int:
        return sum(self.widths)


class Pruned(Size):
    """A candidate of pruning."""

    chooser: Chooser
    """How its neurons were chosen."""
    agreement: float
    """The lowest among `outputs`."""
    outputs: list[OutputAgreement]


class PruneResult(RepairResult):
    """The greedy choice of neurons beside CVT's."""

    layers: list[str]
    """The names of the hidden layers."""
    original: Size
    candidates: list[Pruned]
    """The best of each way to choose."""
    tried: list[Pruned]
    """Every size that was tried, the candidates included."""
    options: PruneOptions
