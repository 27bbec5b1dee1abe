"""An analysis of one prediction that a model makes."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from pellucid.arrays import Array, Indices
from pellucid.methods.analysis import Analysis, HeadOptions, Part, Progress, Result
from pellucid.methods.audit.statistics import varies
from pellucid.methods.passes import gather, row_blocks, spans, sweep
from pellucid.methods.pool import Pool
from pellucid.model.heads import Head
from pellucid.model.network import Network, Trace
from pellucid.phrases import show
from pellucid.structs import Label


class AuditOptions(HeadOptions):
    """What every audit takes."""

    def find_head(self, network: Network) -> Head:
        """An audit is of one decision or one number: the first, if the output has several."""
        return super().find_head(network).parts[0]


class AuditResult(Result):
    """What every audit reports."""

    head: str
    """The output that was audited."""
    classes: list[Label] | None
    """Its classes; null for a regression."""
    sole_decision: Label | None = None
    """The class that every row is given, if there is one."""

    def remarks(self) -> list[str]:
        remarks = super().remarks()
        if self.sole_decision is not None:
            remarks.append(
                f"Every row gets the same decision, {show(self.sole_decision)}. If decisions are "
                "made at another cut-off, give that as the 'threshold'."
            )
        return remarks


OptionsT = TypeVar("OptionsT", bound=AuditOptions)
ResultT = TypeVar("ResultT", bound=AuditResult)
AnyOptionsT = TypeVar("AnyOptionsT", bound=HeadOptions)
AnyResultT = TypeVar("AnyResultT", bound=Result)


class Audit(Analysis[OptionsT, ResultT]):
    """Its `head` is a classifier, or a regression of one number."""

    def describe(self, predicted: Array) -> AuditResult:
        """The fields that every audit's result has, given each prediction that occurs."""
        head = self.head
        return AuditResult(
            **dict(self.describe_input()),
            classes=None if head.classes is None else list(head.classes),
            sole_decision=head.classes[predicted[0]]
            if head.classes and not varies(predicted)
            else None,
        )


class RowPass(Analysis[AnyOptionsT, AnyResultT]):
    """An analysis that starts with a pass over the rows, which splits into blocks."""

    @property
    def length(self) -> int:
        """How many rows the pass has."""
        return len(self.rows)

    @property
    @abstractmethod
    def row_seconds(self) -> float:
        """What `visit` takes for each row."""

    @property
    def sum_bytes(self) -> int:
        """The size of the sums in a part, where they are large."""
        return 0

    @abstractmethod
    def visit(self, span: slice) -> Part:
        """What some rows yield, in the form that `join` takes."""

    def join(self, parts: Iterable[Part]) -> Part:
        """What several runs of rows yield, as one."""
        return gather(parts)

    def in_order(self, part: Part) -> Part:
        """Sees what each visit yields, in the order of the rows, and returns what to keep of it."""
        return part

    @property
    def blocks(self) -> int:
        return len(self._blocks) if len(self._blocks) > 1 else 0

    def compute(self, block: int, progress: Progress) -> Part:
        return self._visit_all(self._blocks[block], Pool(self.threads, progress))

    def all_rows(self, parts: Sequence[Part], pool: Pool) -> Part:
        """From the first parts or, if the rows are not split, by visiting them now."""
        if len(self._blocks) == 1:
            return self._visit_all(self._blocks[0], pool)
        return self.join(parts[block] for block in range(len(self._blocks)))

    def _visit_all(self, rows: slice, pool: Pool) -> Part:
        visits = sweep(pool, self.visit, spans(rows, self.row_seconds), self.sum_bytes)
        return self.join(map(self.in_order, visits))

    @cached_property
    def _blocks(self) -> list[slice]:
        return row_blocks(self.length, self.row_seconds, self.sum_bytes)


class RowAudit(Audit[OptionsT, ResultT], RowPass[OptionsT, ResultT]):
    """An audit that starts with a `RowPass`."""


def deciding_neurons(head: Head, trace: Trace) -> Indices:
    """Each row's neuron in the output layer: its predicted class's, or the head's only one."""
    return head.neurons.start + head.decide(trace) * (len(head.neurons) > 1)
