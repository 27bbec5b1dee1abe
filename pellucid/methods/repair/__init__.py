"""Repairs: a new ONNX file that is fairer, or smaller, and how it compares with the original."""

from pellucid.methods.repair.mitigation import Mitigate, mitigate
from pellucid.methods.repair.options import MitigateOptions, PruneOptions
from pellucid.methods.repair.pruning import Prune, prune
from pellucid.methods.repair.result import MitigateResult, PruneResult

__all__ = [
    "Mitigate",
    "MitigateOptions",
    "MitigateResult",
    "Prune",
    "PruneOptions",
    "PruneResult",
    "mitigate",
    "prune",
]
