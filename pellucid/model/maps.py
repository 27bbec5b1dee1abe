"""The linear maps that lie between two layers. Some of them differ from instance to instance.

Each acts on an array of [cells, vectors, rows]: for every row, several vectors at once. `values`
is `Trace.values` as [columns, rows], from which a map reads what the instance makes of it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pellucid.arrays import Array, Indices

Shape = tuple[int, int, int, int]
"""Of a stack of matrix products: (stack, rows, inner, columns)."""
NO_VALUES = np.empty((0, 1))
"""In place of a trace, for maps that are the same for every instance."""


class Map(ABC):
    """`push` applies the map, and `pull` its transpose."""

    @abstractmethod
    def push(self, x: Array, values: Array) -> Array: ...

    def pull(self, y: Array, values: Array) -> Array:
        return self.push(y, values)

    def wiring(self) -> tuple[Indices, Indices, int] | None:
        """Which cells feed which, and how many cells come out. None when each feeds itself."""
        return None

    def absolute(self) -> Self:
        """The map with the size of each constant weight, without its sign."""
        return self

    def work(self, width: int) -> int:
        """The multiply-adds for one vector, which comes out with this width."""
        return width


@dataclass(frozen=True, eq=False)
class Scale(Map):
    """A constant factor, or one for each cell."""

    factor: Array

    def push(self, x: Array, values: Array) -> Array:
        product: Array = x * np.reshape(self.factor, (-1, 1, 1)).astype(x.dtype)
        return product

    def absolute(self) -> Self:
        return replace(self, factor=np.abs(self.factor))


@dataclass(frozen=True, eq=False)
class Take(Map):
    """Copies the cells `columns` of `source` cells to the `places` among `target` cells."""

    source: int
    columns: Indices
    target: int
    places: Indices

    def push(self, x: Array, values: Array) -> Array:
        taken = x[self._run]
        if len(self.places) == self.target:
            return taken
        out = np.zeros((self.target, *x.shape[1:]), x.dtype)
        out[self.places] = taken
        return out

    def pull(self, y: Array, values: Array) -> Array:
        order = np.argsort(self.columns, kind="stable")
        columns, starts = np.unique(self.columns[order], return_index=True)
        out, taken = np.zeros((self.source, *y.shape[1:]), y.dtype), y[self.places[order]]
        out[columns] = taken if len(starts) == len(order) else np.add.reduceat(taken, starts)
        return out

    def wiring(self) -> tuple[Indices, Indices, int]:
        return self.columns, self.places, self.target

    @cached_property
    def _run(self) -> slice | Indices:
        """A slice copies nothing."""
        whole = (np.diff(self.columns) == 1).all()
        return slice(self.columns[0], self.columns[-1] + 1) if whole else self.columns


@dataclass(frozen=True, eq=False)
class SumPool(Map):
    """Adds up each `size` neighbours, to give `target` cells."""

    size: int
    target: int

    def push(self, x: Array, values: Array) -> Array:
        total: Array = x.reshape(self.target, self.size, *x.shape[1:]).sum(axis=1)
        return total

    def pull(self, y: Array, values: Array) -> Array:
        return np.repeat(y, self.size, axis=0)

    def wiring(self) -> tuple[Indices, Indices, int]:
        cells = np.arange(self.target * self.size)
        return cells, cells // self.size, self.target


@dataclass(frozen=True, eq=False)
class Matrix(Map):
    """Constant weights, each matrix of which is shared by `rows` vectors."""

    weights: Array
    shape: Shape

    def push(self, x: Array, values: Array) -> Array:
        return self._times(self._stack.mT, x)

    def pull(self, y: Array, values: Array) -> Array:
        return self._times(self._stack, y)

    def wiring(self) -> tuple[Indices, Indices, int]:
        return _crossing(self.shape, left=True)

    def work(self, width: int) -> int:
        return width * self.shape[2]

    def absolute(self) -> Self:
        return replace(self, weights=np.abs(self.weights))

    @property
    def _stack(self) -> Array:
        return self.weights.reshape(self.shape[0], 1, *self.shape[2:])

    def _times(self, matrices: Array, x: Array) -> Array:
        product: Array = matrices @ x.reshape(*self.shape[:2], matrices.shape[-1], -1)
        return product.reshape(-1, *x.shape[1:])


@dataclass(frozen=True, eq=False)
class Varying(Map):
    """A map that reads some columns of the trace."""

    columns: Indices

    def reading(self, places: Indices) -> Self:
        """This map, once its columns have moved to these places."""
        return replace(self, columns=places[self.columns])


class Times(Varying):
    """A factor for each cell: the other side of a product, a norm's gain, a winner's mask."""

    def push(self, x: Array, values: Array) -> Array:
        product: Array = x * values[self.columns, None]
        return product


@dataclass(frozen=True, eq=False)
class Mix(Varying):
    """One side of a product of two computed matrices. The other side is its weights."""

    shape: Shape
    left: bool

    def push(self, x: Array, values: Array) -> Array:
        return self._product(x, values, transposed=False)

    def pull(self, y: Array, values: Array) -> Array:
        return self._product(y, values, transposed=True)

    def wiring(self) -> tuple[Indices, Indices, int]:
        return _crossing(self.shape, self.left)

    def work(self, width: int) -> int:
        return width * self.shape[2]

    def _product(self, x: Array, values: Array, *, transposed: bool) -> Array:
        (stack, rows, inner, columns), (_, vectors, count) = self.shape, x.shape
        sides = (inner, columns) if self.left else (rows, inner)
        other = np.ascontiguousarray(values[self.columns].T).reshape(count, stack, 1, *sides)
        other = other.mT if self.left != transposed else other
        by_row = np.ascontiguousarray(np.moveaxis(x, -1, 0))
        groups, size = rows if self.left else 1, other.shape[-1]
        product = other @ by_row.reshape(count, stack, groups, size, -1)
        return np.ascontiguousarray(np.moveaxis(product.reshape(count, -1, vectors), 0, -1))


@dataclass(frozen=True, eq=False)
class Softmax(Varying):
    """The Jacobian of a softmax over each `size` neighbours, whose results are the columns."""

    size: int

    def push(self, x: Array, values: Array) -> Array:
        shares = values[self.columns].reshape(-1, self.size, 1, x.shape[-1])
        grouped = x.reshape(-1, self.size, *x.shape[1:])
        # Measured from the winner, whose own share may have been rounded to 1.
        ahead: Array = grouped - np.take_along_axis(
            grouped, shares.argmax(axis=1, keepdims=True), axis=1
        )
        ahead -= (ahead * shares).sum(axis=1, keepdims=True)
        ahead *= shares
        return ahead.reshape(x.shape)

    def wiring(self) -> tuple[Indices, Indices, int]:
        return _crossing((1, len(self.columns) // self.size, self.size, self.size), left=True)

    def work(self, width: int) -> int:
        return 4 * width


def _crossing(shape: Shape, left: bool) -> tuple[Indices, Indices, int]:
    """In a matrix product, a cell of one side feeds a whole row or column of the result."""
    stack, rows, inner, columns = shape
    sides: tuple[Any, ...] = (stack, rows, inner, 1) if left else (stack, 1, inner, columns)
    senders = np.arange(np.prod(sides), dtype=np.int32).reshape(sides)
    receivers = np.arange(stack * rows * columns, dtype=np.int32).reshape(stack, rows, 1, columns)
    pairs = np.broadcast_arrays(senders, receivers)
    return pairs[0].ravel(), pairs[1].ravel(), receivers.size
