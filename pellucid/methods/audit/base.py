"""An analysis of one prediction that a model makes."""

from dataclasses import replace
from typing import TypeVar

from pellucid.arrays import Array, Indices
from pellucid.methods.analysis import Analysis, Result
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network, Trace
from pellucid.structs import Label, Options


class AuditOptions(Options):
    """What every audit takes."""

    head: str | None = None
    """For a model with several outputs, the one to audit. By default, the first. Each number of a
    regression with several is an output of its own, such as "price[1]"."""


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

    def __init__(self, network: Network, rows: Rows, options: OptionsT, threads: int = 1) -> None:
        super().__init__(network, rows, options, threads)
        self.head = _find_head(network, options.head)

    def describe_input(self) -> AuditResult:
        classes = None if self.head.classes is None else list(self.head.classes)
        return AuditResult(**dict(super().describe_input()), head=self.head.name, classes=classes)


def predict(head: Head, trace: Trace) -> Array:
    """Each row's class as an index, or the value of a regression."""
    if head.classes is None:
        return trace.output[:, head.outputs.start].astype(float)
    return head.decide(trace)


def deciding_neurons(head: Head, trace: Trace) -> Indices:
    """Each row's neuron in the output layer: its predicted class's, or the head's only one."""
    return head.neurons.start + head.decide(trace) * (len(head.neurons) > 1)


def _find_head(network: Network, name: str | None) -> Head:
    for head in network.heads:
        if head.classes is not None:
            continue
        for neuron, output in zip(head.neurons, head.outputs, strict=False):
            own = network.output_names[neuron]
            if name == own or name == head.name or (name is None and head is network.heads[0]):
                neurons, outputs = range(neuron, neuron + 1), range(output, output + 1)
                return replace(head, name=own, neurons=neurons, outputs=outputs)
    return network.head(name)
