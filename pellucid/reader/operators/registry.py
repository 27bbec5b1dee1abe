"""The table of operators."""

from collections.abc import Callable
from typing import Any

from pellucid.reader.symbolic import Call

Lowering = Callable[[Call], Any]
"""Returns the node's output, or a tuple of its outputs. Some input of the node is `Tensor`."""

OPERATORS: dict[str, Lowering] = {}


def operator(names: str) -> Callable[[Lowering], Lowering]:
    """Register a lowering for the operators with these space-separated names."""

    def register(lowering: Lowering) -> Lowering:
        OPERATORS.update(dict.fromkeys(names.split(), lowering))
        return lowering

    return register
