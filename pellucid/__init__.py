"""See inside a tabular neural network.

>>> from pellucid.demo import DATA, MODEL
>>> network = pellucid.load(MODEL)
>>> pellucid.fcp(network, DATA).compositions.shape
(150, 3, 4)
>>> len(pellucid.cvt(network, DATA).feature_importance)
4
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# onnxruntime reads this once, when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from pellucid.client import Client as Client
    from pellucid.errors import DataError as DataError
    from pellucid.errors import ModelError as ModelError
    from pellucid.errors import OptionError as OptionError
    from pellucid.errors import PellucidError as PellucidError
    from pellucid.figures import plot as plot
    from pellucid.figures import plots as plots
    from pellucid.figures import report as report
    from pellucid.methods.batch import batch as batch
    from pellucid.methods.compare import compare as compare
    from pellucid.methods.cvt import cvt as cvt
    from pellucid.methods.fairness import fairness as fairness
    from pellucid.methods.faithfulness import faithfulness as faithfulness
    from pellucid.methods.fcp import fcp as fcp
    from pellucid.methods.importance import importance as importance
    from pellucid.methods.repair import mitigate as mitigate
    from pellucid.methods.repair import prune as prune
    from pellucid.methods.shapley import shapley as shapley
    from pellucid.methods.validation import validation as validation
    from pellucid.model.network import Network as Network
    from pellucid.reader import load as load
    from pellucid.tables.read import read_table as read_table

__version__ = "0.2.0"

# Imported on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "Client": "client",
    "DataError": "errors",
    "ModelError": "errors",
    "Network": "model.network",
    "OptionError": "errors",
    "PellucidError": "errors",
    "batch": "methods.batch",
    "compare": "methods.compare",
    "cvt": "methods.cvt",
    "fairness": "methods.fairness",
    "faithfulness": "methods.faithfulness",
    "fcp": "methods.fcp",
    "importance": "methods.importance",
    "load": "reader",
    "mitigate": "methods.repair",
    "plot": "figures",
    "plots": "figures",
    "prune": "methods.repair",
    "read_table": "tables.read",
    "report": "figures",
    "shapley": "methods.shapley",
    "validation": "methods.validation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'pellucid' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"pellucid.{_HOMES[name]}"), name)
    return value
