"""A layer's weights as the linear map that they are for one instance.

For a dense layer that is its matrix. For a gate, attention or pooling, it is a few maps in a row,
and the matrix that they amount to is never formed.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pellucid.arrays import Array
from pellucid.model.maps import Map

Key = TypeVar("Key")


class Term(NamedTuple):
    """Some maps, applied in order to a layer or to an earlier stage of the same block."""

    source: int
    """A layer's index, or ~i for stage i."""
    width: int
    """That of the source."""
    maps: tuple[Map, ...]


@dataclass(frozen=True, eq=False)
class Block:
    """Stages that are each a sum of terms. The last gives the layer's weighted sums, less bias."""

    stages: tuple[tuple[Term, ...], ...]
    width: int

    @cached_property
    def sources(self) -> list[int]:
        return sorted({term.source for term in self._terms if term.source >= 0})

    def push(self, sources: Mapping[int, Array], values: Array) -> Array:
        """From [cells, vectors, rows] for each source layer, the same for this layer."""
        known = {source: sources[source] for source in self.sources}
        for index, stage in enumerate(self.stages):
            for term in stage:
                x = known[term.source]
                for one in term.maps:
                    x = one.push(x, values)
                _add(known, ~index, x)
            for term in stage:
                if self._last_readers[term.source] == index:
                    known.pop(term.source, None)
        return known[~(len(self.stages) - 1)]

    def pull(self, y: Array, values: Array) -> dict[int, Array]:
        """The transpose of `push`."""
        known = {~(len(self.stages) - 1): y}
        for index, stage in reversed(list(enumerate(self.stages))):
            arrived = known.pop(~index)
            for term in stage:
                y = arrived
                for one in reversed(term.maps):
                    y = one.pull(y, values)
                _add(known, term.source, y)
        return known

    def wiring(self, source: int) -> Any:
        """A sparse [from, to] matrix: which cells of a source can reach which neurons."""
        from scipy import sparse

        width = next(term.width for term in self._terms if term.source == source)
        known = {source: sparse.eye_array(width, dtype=bool, format="csr")}
        for index, stage in enumerate(self.stages):
            for term in (term for term in stage if term.source in known):
                reach = known[term.source]
                for senders, receivers, target in filter(None, (m.wiring() for m in term.maps)):
                    links = np.ones(len(senders), bool), (senders, receivers)
                    reach = reach @ sparse.csr_array(links, shape=(reach.shape[1], target))
                _add(known, ~index, reach)
        return known[~(len(self.stages) - 1)]

    @cached_property
    def work(self) -> int:
        """The multiply-adds for one vector."""
        widths = {term.source: term.width for term in self._terms}
        return sum(
            one.work(widths.get(~index, self.width))
            for index, stage in enumerate(self.stages)
            for term in stage
            for one in term.maps
        )

    @property
    def widest(self) -> int:
        return max(self.width, *(term.width for term in self._terms))

    @cached_property
    def _terms(self) -> list[Term]:
        return [term for stage in self.stages for term in stage]

    @cached_property
    def _last_readers(self) -> dict[int, int]:
        return {term.source: index for index, stage in enumerate(self.stages) for term in stage}


def _add(totals: dict[Key, Any], key: Key, value: Any) -> None:
    totals[key] = totals[key] + value if key in totals else value
