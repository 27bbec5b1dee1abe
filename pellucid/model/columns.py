"""What a model takes: its raw columns, and rows of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from pellucid.structs import Label

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Column:
    """One value of an instance, before the model's own preprocessing."""

    name: str
    named: bool
    """False when neither the graph nor the metadata gave a name, and `name` is made up."""
    kind: Literal["number", "integer", "boolean", "text"]
    low: float
    high: float
    """The range that the graph takes: that of the input's type, or of an embedding's table."""
    categories: Mapping[Label, float] = field(default_factory=dict)
    """The values that the graph's encoder knows, each with the number that stands for it in
    `Rows.values`: a code for text, the value itself otherwise."""
    closed: bool = False
    """True when the graph rejects a value outside `categories`."""
    missing: float | None = None
    """The number (often NaN) that the graph imputes; None when it takes no missing value."""
    used: bool = True
    """False when the graph never reads it, so that an instance may leave it out."""


@dataclass(frozen=True)
class Input:
    """An ONNX input: a run of columns, in row-major order."""

    name: str
    dtype: str
    """The NumPy name of its type; "object" for text."""
    shape: tuple[int, ...]
    """Of one instance, without the batch axis."""
    start: int

    @property
    def columns(self) -> slice:
        return slice(self.start, self.start + prod(self.shape))


@dataclass(frozen=True)
class Rows:
    """Instances that are known to fit a model."""

    columns: Sequence[Column]
    values: NDArray[np.float64]
    """C-contiguous [rows, columns]. Text is coded as `Column.categories` says."""
    unknown: Sequence[str] = ()
    """Text that the graph does not know and does not reject. Entry i has the code -1 - i."""
    sources: Sequence[str] | None = None
    """For rows from a table: the table's column that fed each of the model's."""
    unused: "pa.Table | None" = None
    """For rows from a table: its other columns (a label, an id), kept for audits."""

    def __len__(self) -> int:
        return len(self.values)

    def typed(self, index: int) -> list[Label | None]:
        """One column as the user typed it; None stands for a missing value."""
        column, values = self.columns[index], self.values[:, index]
        if column.kind == "text":
            words: dict[float, Label] = {-1.0 - i: word for i, word in enumerate(self.unknown)}
            words |= {code: word for word, code in column.categories.items()}
            return [words.get(code) for code in values.tolist()]
        cast = {"number": float, "integer": int, "boolean": bool}[column.kind]
        return [cast(value) if value == value else None for value in values.tolist()]
