"""Fairness: how a network treats the groups of a protected column, and where it holds them."""

from pellucid.methods.fairness.analysis import Fairness, fairness
from pellucid.methods.fairness.options import FairnessOptions
from pellucid.methods.fairness.result import FairnessResult

__all__ = ["Fairness", "FairnessOptions", "FairnessResult", "fairness"]
