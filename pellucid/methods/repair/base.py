"""What the repairs share: held-out rows, and candidates that are judged as files."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from pellucid import __version__
from pellucid.arrays import Array, Floats, Indices
from pellucid.errors import DataError, ModelError
from pellucid.methods.analysis import Part, Progress
from pellucid.methods.compare import Compare, CompareOptions
from pellucid.methods.fairness.intervals import Means
from pellucid.methods.fairness.result import Estimate
from pellucid.methods.passes import sample
from pellucid.methods.repair.holdout import Holdout, OptionsT, ResultT
from pellucid.methods.repair.subset import Subset
from pellucid.methods.repair.trunk import Trunk, repairable
from pellucid.model.columns import Rows
from pellucid.model.editing import with_constants
from pellucid.model.export import to_onnx
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.model.program import Step
from pellucid.reader import read_network
from pellucid.structs import Struct, to_json

StructT = TypeVar("StructT", bound=Struct)

_LEAST_ROWS = 20
_SAMPLED_VALUES, _EXPLAINED_ROWS = 1 << 23, 64


class Repair(Holdout[OptionsT, ResultT]):
    """Each block makes a file, and measures it."""

    def __init__(self, network: Network, rows: Rows, options: OptionsT, threads: int = 1) -> None:
        super().__init__(network, rows, options, threads)
        self.trunk = repairable(network).without(np.zeros(0, np.intp))[0]
        if len(rows) < _LEAST_ROWS:
            raise DataError(
                f"A repair fits on some rows and is measured on others, so it needs at least "
                f"{_LEAST_ROWS}. The data has {len(rows)}."
            )

    @property
    def stored_bytes(self) -> int:
        return (self.blocks + 1) * 8 * sum(self.network.weight_counts) + 8 * len(self.rows)

    @abstractmethod
    def attempt(self, block: int, progress: Progress) -> tuple[bytes, Sequence[Struct]]:
        """A file, and the measures of all that was tried on the way to it, its own first."""

    def compute(self, block: int, progress: Progress) -> Part:
        with threadpool_limits(1, "blas"):  # or the rounding would depend on the machine
            file, tried = self.attempt(block, progress)
        texts = {"onnx": file} | {f"tried {k}": one.to_json() for k, one in enumerate(tried)}
        return {name: np.frombuffer(text, np.uint8) for name, text in texts.items()}

    @cached_property
    def sample(self) -> Floats:
        """The values of as many of the rows to fit on as can be held with all their activations."""
        most = max(512, _SAMPLED_VALUES // self.network.trace_width)
        values: Floats = self.split[0]["values"]
        return values[sample(len(values), min(most, 8192), self.options.seed)]

    def written(self, trunk: Trunk, constants: Mapping[Step, Floats]) -> tuple[bytes, Network]:
        """A candidate's file, and that file as an upload is read and checked."""
        origin = {"kind": self.kind, "version": __version__, "options": self.options.model_dump()}
        edited = with_constants(trunk.network, constants)
        file = to_onnx(edited, {"pellucid.repair": to_json(origin).decode()})
        network = read_network(file)
        if _outline(network) != _outline(trunk.network):
            raise ModelError(
                "The repaired file does not read as the original does, so it is not kept. Export "
                "the model again without graph optimisation, or report this.",
                code="unsupported_model",
            )
        return file, network

    def recoder(self, network: Network) -> Callable[[Array], Array]:
        """Gives values of the original's columns another file's codes for text."""
        old, new = (one.circuit.program.words for one in (self.network, network))
        if list(old) == list(new):
            return lambda values: values
        codes = np.array([new.get(word, -1) for word in old])
        texts = np.array([column.kind == "text" for column in self.network.columns])

        def recode(values: Array) -> Array:
            known, values = texts & (values >= 0), values.copy()
            values[known] = codes[values[known].astype(np.intp)]
            return values

        return recode

    def conclude(
        self,
        parts: Sequence[Part],
        progress: Progress,
        chosen: int | None,
        verdict: str,
        **own: object,
    ) -> ResultT:
        file = self.new_model = None if chosen is None else parts[chosen]["onnx"].tobytes()
        held = self.split[1]["row"]
        fields = dict(self.describe_input()) | {
            "verdict": verdict,
            "chosen": chosen,
            "sha256": file and sha256(file).hexdigest(),
            "held_out_rows": len(held),
            "held_out": held,
            "comparison": file
            and self._compare(read_network(file), self.table, held).run(progress),
            "options": self.options,
        }
        result = self.result_type.model_validate(fields | own)
        result._file = file
        progress(1.0)
        return result

    @cached_property
    def comparing_seconds(self) -> float:
        first = np.arange(min(len(self.rows), 2 * _EXPLAINED_ROWS))
        return self._compare(self.network, self.rows, first).seconds

    def _compare(self, network: Network, table: Rows, chosen: Indices) -> Compare:
        """The original against a network, whose columns take the names that the data gave."""
        pairs = zip(network.columns, self.rows.columns, strict=True)
        columns = [replace(own, name=c.name, named=c.named, former=c.former) for own, c in pairs]
        options = CompareOptions(
            head=self.head.name,
            threshold=self.options.threshold,
            seed=self.options.seed % 2**32,
            shapley_rows=_EXPLAINED_ROWS,
        )
        against = network, Subset(table, chosen, columns, self.recoder(network))
        rows = Subset(table, chosen, table.columns, self.recoder(self.network))
        return Compare(self.network, rows, options, self.threads, against=against)


def tried_in(part: Part, kind: type[StructT]) -> list[StructT]:
    return [kind.model_validate_json(part[f"tried {k}"].tobytes()) for k in range(len(part) - 1)]


def share(marked: Array, confidence: float, weights: Floats | None = None) -> Estimate:
    weights = np.ones(len(marked)) if weights is None else weights
    means = Means.of(marked, np.zeros(len(marked), np.intp), 1, weights)
    value, low, high = means.bounds(confidence).at(0)
    return Estimate(value=value, low=low, high=high)


def closeness(head: Head, found: Array, wanted: Array) -> float:
    """The share of equal decisions or, for a regression, R²."""
    if head.classes is not None:
        return float(np.mean(found == wanted))
    error, spread = np.mean(np.square(found - wanted, dtype=float)), np.var(wanted, dtype=float)
    return float(1 - error / spread if spread else error == 0)


def _outline(network: Network) -> tuple[object, ...]:
    heads = [(head.name, head.task, head.classes, head.threshold) for head in network.heads]
    return network.inputs, network.column_names, heads
