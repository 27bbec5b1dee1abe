"""An analysis of one prediction that a model makes."""

from typing import TypeVar

from pellucid.arrays import Indices
from pellucid.methods.analysis import Analysis, HeadOptions, Result
from pellucid.model.heads import Head
from pellucid.model.network import Network, Trace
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


OptionsT = TypeVar("OptionsT", bound=AuditOptions)
ResultT = TypeVar("ResultT", bound=AuditResult)


class Audit(Analysis[OptionsT, ResultT]):
    """Its `head` is a classifier, or a regression of one number."""

    def describe_input(self) -> AuditResult:
        classes = None if self.head.classes is None else list(self.head.classes)
        return AuditResult(**dict(super().describe_input()), head=self.head.name, classes=classes)


def deciding_neurons(head: Head, trace: Trace) -> Indices:
    """Each row's neuron in the output layer: its predicted class's, or the head's only one."""
    return head.neurons.start + head.decide(trace) * (len(head.neurons) > 1)
