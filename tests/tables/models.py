"""Models that have only what binding looks at: columns and inputs."""

from dataclasses import dataclass

import numpy as np

from pellucid.model.columns import Column, Input

FLOAT32 = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False)
class Model:
    columns: tuple
    inputs: tuple


def number(name, kind="number", *, named=True, low=-FLOAT32, high=FLOAT32, **rest):
    return Column(name, named, kind, low, high, **rest)


def text(name, *words, **rest):
    return number(name, "text", categories={w: float(i) for i, w in enumerate(words)}, **rest)


def model(*columns, shape=None):
    """One input that holds every column; a bare name stands for a numeric column."""
    columns = tuple(number(c) if isinstance(c, str) else c for c in columns)
    return Model(columns, (Input("input", "float32", shape or (len(columns),), 0),))


def unnamed(width, shape=None, **rest):
    return model(*(number(f"x{i}", named=False, **rest) for i in range(width)), shape=shape)


def column_values(rows, name):
    from pellucid.tables.lookup import column_codes  # the rest of this file needs no PyArrow

    labels, codes = column_codes(rows, name)
    return [labels[code] for code in codes]


def typed(rows):
    columns = [rows.typed(index) for index in range(len(rows.columns))]
    return [list(row) for row in zip(*columns, strict=True)]
