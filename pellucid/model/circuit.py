"""A network's program, and where in it the network's parts are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pellucid.arrays import Array, Indices
from pellucid.model.emit import Runner
from pellucid.model.interface import Interface
from pellucid.model.program import Program, Step
from pellucid.structs import Label


@dataclass(frozen=True)
class Site:
    """Where some neurons of a layer are computed."""

    source: Step
    columns: Indices
    direction: Array
    sums: Step
    """Their weighted sums: those columns of `source`, times `direction`."""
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
    producer: str
    """The program that wrote the file. What its outputs mean can depend on that."""
    interface: Interface

    @cached_property
    def from_columns(self) -> Runner:
        return Runner(self.program, self.program.input, self.traced, self.dtype)

    @cached_property
    def sums(self) -> Runner:
        """From the wires, the weighted sums of every neuron."""
        return Runner(self.program, self.traced[0], [site.sums for site in self.sites], self.dtype)

    @cached_property
    def from_wires(self) -> Runner:
        return Runner(self.program, self.traced[0], self.traced, self.dtype)
