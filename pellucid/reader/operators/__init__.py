"""The operators that a model may use, each reduced to the operations of `Call`.

This table is also the allow-list: no other operator is ever run.
"""

from pellucid.reader.operators import (  # noqa: F401  (each registers its own)
    arithmetic,
    attention,
    encoders,
    linear_models,
    movement,
    normalisation,
    products,
    quantisation,
    recurrence,
    windows,
)
from pellucid.reader.operators.registry import OPERATORS

__all__ = ["OPERATORS"]
