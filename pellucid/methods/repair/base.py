"""What the repairs share: held-out rows, and candidates that are judged as files."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from pellucid import __version__
from pellucid.arrays import Array, Floats, Indices
from pellucid.errors import DataError, ModelError
from pellucid.methods.analysis import Analysis, Part, Progress, ignore_progress
from pellucid.methods.compare import Compare, CompareOptions
from pellucid.methods.fairness.intervals import Means
from pellucid.methods.fairness.result import Estimate
from pellucid.methods.passes import sample, traces
from pellucid.methods.repair.options import MitigateOptions, PruneOptions
from pellucid.methods.repair.result import RepairResult
from pellucid.methods.repair.trunk import Trunk, repairable
from pellucid.model.columns import Rows
from pellucid.model.editing import with_constants
from pellucid.model.export import to_onnx
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.model.program import Step
from pellucid.reader import read_network
from pellucid.structs import Struct, to_json

OptionsT = TypeVar("OptionsT", bound=MitigateOptions | PruneOptions)
ResultT = TypeVar("ResultT", bound=RepairResult)
StructT = TypeVar("StructT", bound=Struct)

_LEAST_ROWS, _BAND_ROWS = 20, 32
_SAMPLED_VALUES, _EXPLAINED_ROWS = 1 << 23, 64


class Repair(Analysis[OptionsT, ResultT]):
    """Each block makes a file, and measures it."""

    def __init__(self, network: Network, rows: Rows, options: OptionsT, threads: int = 1) -> None:
        super().__init__(network, rows, options, threads)
        self.trunk = repairable(network).without(np.zeros(0, np.intp))[0]
        own = {part.name: part for part in self.head.parts}
        self.parts = [own.get(part.name, part) for head in network.heads for part in head.parts]
        """Each decision or number that the model gives, under the request's rule."""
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

    @property
    def strata(self) -> list[Array]:
        """By which the rows are sorted before they are dealt out, the most important last."""
        return []

    @cached_property
    def split(self) -> tuple[Indices, Indices]:
        """The rows to fit on, and those that are held out.

        They are dealt out within bands of the original's score, so that both parts are alike.
        """
        head, random = self.head.parts[0], np.random.default_rng(self.options.seed)
        runs = traces(self.network, self.rows.values, slice(0, len(self.rows)))
        scores, decided = np.hstack([[head.scores(t)[:, -1], head.decide(t)] for _, t in runs])
        bands = scores.argsort(kind="stable").argsort() // _BAND_ROWS
        order = np.lexsort([random.random(len(scores)), bands, decided, *self.strata])
        dealt = np.floor(random.random() + self.options.holdout * np.arange(len(order) + 1))
        held = np.diff(dealt) > 0
        return np.sort(order[~held]), np.sort(order[held])

    @cached_property
    def sample(self) -> Floats:
        """The values of as many of the rows to fit on as can be held with all their activations."""
        fitted, most = self.split[0], max(512, _SAMPLED_VALUES // self.network.trace_width)
        return self.rows.values[fitted[sample(len(fitted), min(most, 8192), self.options.seed)]]

    @cached_property
    def held_out(self) -> Floats:
        return self.rows.values[self.split[1]]

    @cached_property
    def before(self) -> list[Array]:
        """What the original predicts for the held-out rows, by part."""
        return self.predictions(self.network, ignore_progress)

    def predictions(self, network: Network, progress: Progress) -> list[Array]:
        """For the held-out rows, by part."""
        values, found = self.recoded(network, self.held_out), []
        for rows, trace in network.stream(values):
            found.append([same_head(network, p).predict(trace).copy() for p in self.parts])
            progress(rows.stop / len(values))
        return [np.concatenate(own) for own in zip(*found, strict=True)]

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

    def recoded(self, network: Network, values: Array, columns: Sequence[int] = ()) -> Array:
        """Values of the original's columns, or of some, with another file's codes for text."""
        old, new = (one.circuit.program.words for one in (self.network, network))
        if list(old) == list(new):
            return values
        codes, values = np.array([new.get(word, -1) for word in old]), values.copy()
        for place, column in enumerate(columns or range(values.shape[1])):
            if self.network.columns[column].kind == "text":
                known = values[:, place] >= 0
                values[known, place] = codes[values[known, place].astype(np.intp)]
        return values

    def conclude(
        self,
        parts: Sequence[Part],
        progress: Progress,
        chosen: int | None,
        verdict: str,
        **own: object,
    ) -> ResultT:
        file = self.new_model = None if chosen is None else parts[chosen]["onnx"].tobytes()
        fields = dict(self.describe_input()) | {
            "verdict": verdict,
            "chosen": chosen,
            "sha256": file and sha256(file).hexdigest(),
            "head": self.head.name,
            "held_out_rows": len(self.split[1]),
            "held_out": self.split[1].tolist(),
            "comparison": file and self._compare(read_network(file), self.held_out).run(progress),
            "options": self.options,
        }
        result = self.result_type.model_validate(fields | own)
        result._file = file
        progress(1.0)
        return result

    @cached_property
    def comparing_seconds(self) -> float:
        return self._compare(self.network, self.rows.values[: 2 * _EXPLAINED_ROWS]).seconds

    def _compare(self, network: Network, values: Array) -> Compare:
        """The original against a network, whose columns take the names that the data gave."""
        pairs = zip(network.columns, self.rows.columns, strict=True)
        columns = [replace(own, name=c.name, named=c.named, former=c.former) for own, c in pairs]
        options = CompareOptions(
            head=self.head.name,
            threshold=self.options.threshold,
            seed=self.options.seed % 2**32,
            shapley_rows=_EXPLAINED_ROWS,
        )
        against = network, Rows(columns, self.recoded(network, values), self.rows.unknown)
        rows = Rows(self.rows.columns, values, self.rows.unknown)
        return Compare(self.network, rows, options, self.threads, against=against)


def tried_in(part: Part, kind: type[StructT]) -> list[StructT]:
    return [kind.model_validate_json(part[f"tried {k}"].tobytes()) for k in range(len(part) - 1)]


def same_head(network: Network, head: Head) -> Head:
    """The counterpart in a candidate of one of the original's heads, with its rule."""
    return replace(network.head(head.name), threshold=head.threshold, favourable=head.favourable)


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
