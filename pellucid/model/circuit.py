"""A network's program, and where in it the network's parts are."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pellucid.arrays import Array
from pellucid.model.emit import Evaluator
from pellucid.model.metadata import Metadata
from pellucid.model.program import Program, Step
from pellucid.structs import Label


@dataclass(frozen=True)
class Site:
    """Where some neurons of a layer are computed."""

    source: Step
    """The step at which their activation starts."""
    sums: Step
    """Their weighted sums, with the sign with which the activations rise."""
    values: Step
    read: Step
    scale: Array
    """Later steps read `read`, which is `values` times `scale`."""


@dataclass(frozen=True, eq=False)
class Output:
    """An output of the file that depends on the instance."""

    name: str
    step: Step
    own: Array
    """Shaped as the whole batch's output, and true at the first row's cells."""
    keys: tuple[Label, ...] = ()
    """The names that a ZipMap gives to its cells."""


@dataclass(frozen=True, eq=False)
class Interface:
    """What the callers of a file rely on, and a file that takes its place must keep."""

    producer: str
    """The program that wrote the file. What its outputs mean can depend on that."""
    batch: int | None
    """How many rows the file was read with; None when its inputs have no axis for rows."""
    outputs: Mapping[str, int]
    """All the file's outputs in order, each with its ONNX element type, or 0 if none is given."""
    constants: Mapping[str, Array]
    """The outputs that are the same for every instance."""
    properties: Mapping[str, str]
    metadata: Metadata


@dataclass(frozen=True, eq=False)
class Circuit:
    """What runs when a `Network` does."""

    program: Program
    traced: tuple[Step, ...]
    """The steps that make up `Trace.values`, the wires first."""
    gains: tuple[Step, ...]
    """Those of `traced` that are `Trace.gains`."""
    sites: tuple[Site, ...]
    """One for each hidden layer, then one for each head."""
    outputs: tuple[Output, ...]
    dtype: np.dtype[Any]
    interface: Interface

    @cached_property
    def from_columns(self) -> Evaluator:
        return Evaluator(self.program, self.program.input, self.traced, self.dtype)

    @cached_property
    def sums(self) -> Evaluator:
        """From the wires, the weighted sums of every neuron."""
        return Evaluator(
            self.program, self.traced[0], [site.sums for site in self.sites], self.dtype
        )

    @cached_property
    def from_wires(self) -> Evaluator:
        return Evaluator(self.program, self.traced[0], self.traced, self.dtype)
