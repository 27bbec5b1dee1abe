"""Two ways to run the model on rows that are mixed from two: by columns, and by running sums."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from pellucid.arrays import Floats, Indices
from pellucid.methods.fcp.simd import PADDING
from pellucid.methods.shapley.chain import as_chain, is_one_matrix
from pellucid.methods.shapley.kernel import mix_columns, mix_sums
from pellucid.model.emit import Evaluator
from pellucid.model.network import Network
from pellucid.model.program import Program, Step, ancestors

_KEPT_BYTES = 24 << 20
_MIXED = -1
_LARGEST_SUM = 1e9


@dataclass(eq=False)
class Columns:
    """Runs the program from the raw columns to some steps. It suits every network."""

    program: Program
    wanted: list[Step]
    owners: Indices
    """Each raw column's player."""
    run: Evaluator = field(init=False)

    def __post_init__(self) -> None:
        # Having seen a block this large freed, glibc keeps the batches' memory between runs.
        # Otherwise each run may fault it all in again, which takes longer than the arithmetic.
        np.empty(_KEPT_BYTES, np.uint8)
        self.dtype = np.result_type(np.float32, *(step.dtype for step in self.wanted))
        self.run = Evaluator(self.program, self.program.input, self.wanted, self.dtype)

    def mix(
        self, row: Floats, reference: Floats, picks: Indices, orders: Indices, lengths: Indices
    ) -> Floats:
        """The wanted steps for the lines of some pairs."""
        return self.run(mix_columns(row, reference, picks, orders, lengths, self.owners))

    def places(self, cells: Indices) -> Indices:
        """Where some cells are in what `run` and `mix` give."""
        return np.searchsorted(np.concatenate([step.cells for step in self.wanted]), cells)

    @cached_property
    def shortcut(self) -> "Sums | None":
        """The same by running sums, if all goes through dense steps that see each player apart."""
        steps = ancestors(self.wanted)
        cut = _first_sums(steps, _owners(self.program, steps, self.owners))
        if not cut or self.program.input in ancestors(self.wanted, until=[s.end for s in cut]):
            return None
        return Sums(self, cut)


def columns_to(network: Network, cells: Indices, owners: Indices) -> Columns:
    """The mixer that gives some cells. Its sessions live as long as the network's own."""
    steps = {step for step, _, _ in network.circuit.program.runs(cells)}
    wanted = sorted(steps, key=lambda step: step.order)
    known, key = _MIXERS.setdefault(network.circuit, {}), (*wanted, owners.tobytes())
    if key not in known:
        known[key] = Columns(network.circuit.program, wanted, owners)
    return known[key]


_MIXERS: WeakKeyDictionary[object, dict[object, Columns]] = WeakKeyDictionary()


@dataclass(frozen=True)
class _FirstSums:
    dense: Step
    end: Step
    """The dense step, or the one that adds its bias."""
    owners: Indices
    """The player of each wire that it reads."""


class Sums:
    """Along a walk, one player changes at a time, so the first layer's sums need few products.

    The rest of the network is the program's own, run from those sums on.
    """

    def __init__(self, columns: Columns, cut: Sequence[_FirstSums]) -> None:
        program, ends = columns.program, [part.end for part in cut]
        dtype = np.result_type(columns.dtype, *(step.dtype for step in ends))
        given = replace(ends[0], cells=np.concatenate([step.cells for step in ends]))
        self._front = Evaluator(program, program.input, [p.dense.inputs[0] for p in cut], dtype)
        lone = len(ends) == len(columns.wanted) == 1 and dtype == np.float32
        chain = as_chain(ancestors(columns.wanted, until=ends)) if lone else None
        self._back = chain or Evaluator(program, given, columns.wanted, dtype)
        self._like, self._width = np.empty(0, dtype), given.width

        owners = np.concatenate([part.owners for part in cut])
        weights = np.zeros((len(owners) + 1, given.width + -given.width % PADDING))
        wire = neuron = 0
        for part in cut:
            wires = slice(wire, wire := wire + len(part.owners))
            neurons = slice(neuron, neuron := neuron + part.end.width)
            weights[wires, neurons] = part.dense.constants[0].reshape(len(part.owners), -1)
            weights[-1, neurons] = 0 if part.end is part.dense else part.end.constants[0]
        self._order = np.argsort(owners, kind="stable")
        self._weights, self._bias = weights[self._order], weights[-1].copy()
        self._starts = np.searchsorted(owners[self._order], np.arange(columns.owners.max() + 2))

    def describe(self, values: Floats) -> Floats:
        """Each row's sums, then its wires. BLAS would round differently with more threads."""
        wires = self._front(values).take(self._order, axis=1).astype(float)
        return np.hstack([np.einsum("rw,wn->rn", wires, self._weights) + self._bias, wires])

    def suits(self, described: Floats) -> bool:
        """Whether these rows' sums can be taken away again with no error that float32 shows."""
        return bool(np.abs(described[..., : self._width]).max() < _LARGEST_SUM)

    def mix(
        self, row: Floats, reference: Floats, picks: Indices, orders: Indices, lengths: Indices
    ) -> Floats:
        layer = self._starts, self._weights, self._width, self._like
        return self._back(mix_sums(row, reference, picks, orders, lengths, *layer))


def _first_sums(steps: Sequence[Step], owners: dict[Step, Indices]) -> list[_FirstSums]:
    found = []
    for dense in (step for step in steps if is_one_matrix(step)):
        wires = owners.get(dense.inputs[0])
        if wires is None or _MIXED in wires or dense.dtype not in (np.float32, np.float64):
            continue
        reader, *others = [step for step in steps if dense in step.inputs] or [dense]
        biased = not others and reader.op == "Add" and len(reader.constants) == 1
        found.append(
            _FirstSums(dense, reader if biased and reader.width == dense.width else dense, wires)
        )
    return found


def _owners(program: Program, steps: Sequence[Step], columns: Indices) -> dict[Step, Indices]:
    """For each step of preprocessing, the one player that each of its cells depends on."""
    owners = {program.input: columns}
    for step in steps:
        if not step.inputs or not all(source in owners for source in step.inputs):
            continue
        if step.op == "Select":
            parts = [owners[source][places] for source, places, _ in program.runs(step.cells)]
            owners[step] = np.concatenate(parts)
        elif step.op == "Lookup":
            owners[step] = owners[step.inputs[0]].repeat(step.width // step.inputs[0].width)
        elif step.cellwise and step.op != "Rounded":
            sources = np.array([np.broadcast_to(owners[s], step.width) for s in step.inputs])
            owners[step] = np.where((sources == sources[0]).all(axis=0), sources[0], _MIXED)
    return owners
