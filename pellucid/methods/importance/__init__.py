"""Importance: FCP over a data set, for the decisions and for every neuron."""

from pellucid.methods.importance.analysis import Importance, importance
from pellucid.methods.importance.result import ImportanceOptions, ImportanceResult

__all__ = ["Importance", "ImportanceOptions", "ImportanceResult", "importance"]
