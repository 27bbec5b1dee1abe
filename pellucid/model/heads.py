"""The predictions that a model makes, and the rule by which scores become a class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.errors import OptionError
from pellucid.phrases import listing, show
from pellucid.structs import Label

if TYPE_CHECKING:
    from pellucid.model.network import Trace

Task = Literal["classification", "multilabel", "regression"]
Scale = Literal["probability", "log-probability", "score"]


@dataclass(frozen=True)
class FileLabel:
    """An output in which the file makes the decision itself."""

    name: str
    places: range
    """Its entries in `Trace.labels`."""
    gloss: str = ""
    """What it comes to, where a clause can say so: "1 when the probability is above 0.2"."""


@dataclass(frozen=True)
class Head:
    """One prediction that the model makes. Most models have one.

    A classifier decides by `threshold` if it has one, else by `label`, else by its largest score.
    """

    name: str
    neurons: range
    """Its neurons in the output layer."""
    outputs: range
    """Its entries in the model's output."""
    task: Task = "regression"
    classes: tuple[Label, ...] | None = None
    """None for a regression. Each neuron stands for one class, or for one label of a multi-label
    head. A lone neuron stands for the last class, and its rise leads through them in order."""
    scale: Scale = "score"
    """What the neurons' activations are."""
    threshold: float | None = None
    label: FileLabel | None = None
    lowest_wins: bool = False
    """True when the scores are costs, so that a class's composition is its neuron's negation."""
    favourable: tuple[Label, ...] = ()
    """The classes that the metadata says people want to be given; 0 or 1 for each label."""

    @cached_property
    def rule(self) -> str:
        """How the prediction is made, in a sentence."""
        if self.classes is None:
            return f"The prediction is the value of {show(self.name)}."
        if self.threshold is not None:
            above = f"is above {self.threshold:.6g}"
            if self.task == "multilabel":
                return f"Each label is 1 when its {self.scale} {above}, and 0 otherwise."
            first, second = map(show, self.classes)
            score = "softmax probability" if self._has_rival_scores else self.scale
            return f"The prediction is {second} when its {score} {above}, and {first} otherwise."
        if self.label:
            gloss = f": {self.label.gloss}" if self.label.gloss else ""
            return f"The prediction is the file's own output {show(self.label.name)}{gloss}."
        return f"The prediction is the class with the largest {self.scale}."

    @property
    def targets(self) -> Sequence[Label]:
        """What can be explained: its classes or labels, or the places of a regression's numbers."""
        return self.classes or range(len(self.outputs))

    @property
    def parts(self) -> tuple["Head", ...]:
        """Itself, or a head for each label of a multi-label head or each number of a regression."""
        if self.task == "classification" or len(self.neurons) == 1:
            return (self,)
        return tuple(map(self._part, range(len(self.neurons))))

    def with_threshold(self, threshold: float | None) -> "Head":
        """This head, deciding by a user's threshold if there is one."""
        if threshold is None:
            return self
        if self.task != "multilabel" and len(self.classes or ()) != 2:
            has = f"has {len(self.classes)} classes" if self.classes else "is a regression"
            raise OptionError(
                f"A 'threshold' chooses between two classes, and output {show(self.name)} {has}."
            )
        if (self.scale == "probability" or self._has_rival_scores) and not 0 < threshold < 1:
            raise OptionError(
                f"The 'threshold' of output {show(self.name)} is a probability, so it lies "
                f"between 0 and 1: for 10%, give 0.1. It is {show(threshold)}."
            )
        if self.scale == "log-probability" and not self._has_rival_scores and threshold >= 0:
            raise OptionError(
                f"Output {show(self.name)} is the logarithm of a probability, so its 'threshold' "
                f"is below 0: for 10%, give -2.3026. It is {show(threshold)}."
            )
        return replace(self, threshold=threshold)

    def scores(self, trace: "Trace") -> Floats:
        """[rows, neurons]: the activations of its neurons."""
        return trace.layer(-1)[:, self.neurons.start : self.neurons.stop]

    def leaning(self, trace: "Trace") -> Floats:
        """For two classes: the number that a threshold is compared with."""
        if self._has_rival_scores:
            return self._softmax(trace)[:, 1]
        return self.scores(trace)[:, -1]

    def probabilities(self, trace: "Trace") -> Floats | None:
        """[rows, classes], or None where the scores do not say how likely a class is."""
        if self.task != "classification":
            return None
        if len(self.neurons) > 1:
            return self.scores(trace) if self.scale == "probability" else self._softmax(trace)
        if self.scale == "score" or len(self.classes or ()) != 2:
            return None
        second = self.scores(trace) if self.scale == "probability" else np.exp(self.scores(trace))
        return np.hstack([1 - second, second])

    def predict(self, trace: "Trace") -> Array:
        """Each row's class as an index, its [labels] of 0 and 1, or the value or values."""
        if self.classes is None:
            values = trace.output[:, self.outputs.start : self.outputs.stop]
            return values[:, 0] if len(self.outputs) == 1 else values
        if self.threshold is not None:
            scores = self.scores(trace) if self.task == "multilabel" else self.leaning(trace)
            chosen: Array = (scores if scores.ndim > 1 else scores[:, None]) > self.threshold
        elif self.label:
            chosen = trace.labels[:, self.label.places.start : self.label.places.stop]
        else:
            chosen = self.scores(trace).argmax(axis=1, keepdims=True)
        return (chosen if self.task == "multilabel" else chosen[:, -1]).astype(np.intp)

    def decide(self, trace: "Trace") -> Indices:
        """The class that each row is explained by, as an index into `classes`.

        That is the predicted one, the label with the highest score, or 0 for a regression.
        """
        if self.task == "classification":
            return self.predict(trace)
        if self.task == "regression":
            return np.zeros(len(trace.values), np.intp)
        highest: Indices = self.scores(trace).argmax(axis=1)
        return highest

    def spell(self, predicted: Array) -> list[Any]:
        """What `predict` gave, as users know it."""
        if self.task == "classification" and self.classes:
            return [self.classes[index] for index in predicted.tolist()]
        return list(predicted if self.task == "regression" else predicted.tolist())

    def composition(self, compositions: Floats, classes: Indices) -> Floats:
        """From the output layer's [rows, M, N], each row's [N] for its entry of `classes`.

        The first class of a lone neuron has the neuron's negation.
        """
        if self.classes is not None and len(self.neurons) == 1:
            own = compositions[:, self.neurons.start]
            return np.where(classes[:, None] > 0, own, 0 - own)
        own = compositions[np.arange(len(classes)), self.neurons.start + classes]
        return 0 - own if self.lowest_wins else own

    def find_class(self, label: Label) -> int:
        """The index of a class, or other of `targets`; "1" and 1 name the same one."""
        for index, known in enumerate(self.targets):
            if known == label or str(known) == str(label):
                return index
        has = f"Its classes are {listing(self.classes)}" if self.classes else "It is a regression"
        raise OptionError(f"Output {show(self.name)} has no class {show(label)}. {has}.")

    @property
    def _has_rival_scores(self) -> bool:
        """Of two scores that are not probabilities, one says nothing without the other."""
        two = self.task == "classification" and len(self.neurons) == 2
        return two and self.scale != "probability"

    def _softmax(self, trace: "Trace") -> Floats:
        scores = self.scores(trace).astype(float) * (-1 if self.lowest_wins else 1)
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        shares: Floats = weights / weights.sum(axis=1, keepdims=True)
        return shares

    def _part(self, index: int) -> "Head":
        one = slice(index, index + 1)
        name = f"{self.name}[{self.classes[index] if self.classes else index}]"
        part = replace(self, name=name, neurons=self.neurons[one], outputs=self.outputs[one])
        if self.classes is None:
            return part
        label = self.label and replace(self.label, places=self.label.places[one])
        return replace(part, task="classification", classes=(0, 1), label=label)
