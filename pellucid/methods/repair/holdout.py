"""Deals a table's rows into those to fit on and those to measure on, a run of them at a time."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from pellucid.arrays import Array, Floats, Indices, runs
from pellucid.methods.analysis import Analysis, Part
from pellucid.methods.passes import gather, sweep
from pellucid.methods.pool import Pool
from pellucid.methods.repair.options import MitigateOptions, PruneOptions
from pellucid.methods.repair.result import RepairResult
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network, Trace

OptionsT = TypeVar("OptionsT", bound=MitigateOptions | PruneOptions)
ResultT = TypeVar("ResultT", bound=RepairResult)

_RUN_VALUES, _LEAST_RUN, _LONGEST_RUN = 1 << 24, 1 << 14, 1 << 18
_BAND_ROWS = 32


class Holdout(Analysis[OptionsT, ResultT]):
    """Of a large table it holds the values of a sample, and a few numbers for each held-out row."""

    @cached_property
    def parts(self) -> list[Head]:
        """Each decision or number that the model gives, under the request's rule."""
        own = {part.name: part for part in self.head.parts}
        return [own.get(part.name, part) for head in self.network.heads for part in head.parts]

    @abstractmethod
    def facts(self, rows: Rows) -> dict[str, Array]:
        """What the data says of each of a run of rows, such as its "truth"."""

    def strata(self, facts: Part) -> list[Array]:
        """By which the rows are sorted before they are dealt out, the most important last."""
        return []

    def worth(self, facts: Part) -> Floats:
        """Where not all rows can be kept to fit on, their chances are in proportion to this."""
        return np.ones(len(facts["row"]))

    def predicted(self, trace: Trace) -> dict[str, Array]:
        """By the original or by a candidate, under the `key` of each of `parts`."""
        return {key(p): same_head(trace.network, p).predict(trace).copy() for p in self.parts}

    @cached_property
    def split(self) -> tuple[Part, Part]:
        """Of the rows to fit on, and of those held out: each "row", its `facts`, and what the
        original `predicted`. The former also have their "values", and their "chance" to be kept."""
        random = np.random.default_rng(self.options.seed)
        dealt = [self._split(run, random) for run in runs(len(self.rows), self._run_rows)]
        fitted, held = map(gather, zip(*dealt, strict=True))
        return fitted, held

    @cached_property
    def table(self) -> Rows:
        """The rows. A short table is bound once, and not for each pass."""
        return self.rows.part(0) if len(self.rows) <= self._run_rows else self.rows

    def held_out(self, rows: slice | Indices) -> Floats:
        """The values of some of the held-out rows."""
        return self.table[self.split[1]["row"][rows]]

    def over_held_out(self, visit: Callable[[slice, Floats], Part], pool: Pool) -> Part:
        """What `visit` makes of each chunk of them, and of its values."""
        chunks = self.network.chunks(len(self.split[1]["row"]))
        return gather(sweep(pool, lambda chunk: visit(chunk, self.held_out(chunk)), chunks))

    @property
    def _run_rows(self) -> int:
        """How many rows are dealt at a time, and about the most that are kept to fit on."""
        return min(max(_RUN_VALUES // len(self.rows.columns), _LEAST_RUN), _LONGEST_RUN)

    def _split(self, run: slice, random: np.random.Generator) -> tuple[Part, Part]:
        head, rows, seen = self.head.parts[0], self.table.part(run.start, run.stop), []
        for chunk in self.network.chunks(len(rows)):
            trace = self.network.run(rows[chunk], run.start + chunk.start)
            own = {"score": head.scores(trace)[:, -1].copy(), "decided": head.decide(trace)}
            seen.append(own | self.predicted(trace))
        facts = {"row": np.arange(run.start, run.stop), **self.facts(rows), **gather(seen)}
        strata = [facts.pop("decided"), *self.strata(facts)]
        held = deal(facts.pop("score"), strata, self.options.holdout, random)

        fitted, room = _among(facts, ~held), self._run_rows * len(rows) / len(self.rows)
        chances = np.ones(len(fitted["row"]))
        if len(chances) > room:
            chances = np.minimum(room * (worth := self.worth(fitted)) / (worth.sum() or 1), 1)
        kept = _among({**fitted, "chance": chances}, random.random(len(chances)) < chances)
        return {**kept, "values": rows[kept["row"] - run.start]}, _among(facts, held)


def deal(
    scores: Floats, strata: Sequence[Array], share: float, random: np.random.Generator
) -> Array:
    """Which rows are held out: a like share of each stratum, and of each band of scores in it."""
    bands = scores.argsort(kind="stable").argsort() // _BAND_ROWS
    order, held = (
        np.lexsort([random.random(len(scores)), bands, *strata]),
        np.empty(len(scores), bool),
    )
    held[order] = np.diff(np.floor(random.random() + share * np.arange(len(order) + 1))) > 0
    return held


def _among(facts: Part, rows: Array) -> Part:
    return {name: own[rows] for name, own in facts.items()}


def key(part: Head) -> str:
    return f"predicted {part.name}"


def same_head(network: Network, head: Head) -> Head:
    """The counterpart in a candidate of one of the original's heads, with its rule."""
    return replace(network.head(head.name), threshold=head.threshold, favourable=head.favourable)
