"""Compare: two models on one data set, or what has drifted between two data sets."""

from pellucid.methods.compare.analysis import Compare, compare
from pellucid.methods.compare.result import CompareOptions, CompareResult

__all__ = ["Compare", "CompareOptions", "CompareResult", "compare"]
