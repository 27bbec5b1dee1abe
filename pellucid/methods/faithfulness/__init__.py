"""Faithfulness: whether the features that a ranking puts first are the ones that a network needs.

The test is the feature flipping of "Forward Composition Propagation for Explainable Neural
Reasoning" by Grau, Nápoles, Bello, Salgueiro and Jastrzebska, Section IV-D.
"""

from pellucid.methods.faithfulness.analysis import Faithfulness, faithfulness
from pellucid.methods.faithfulness.options import FaithfulnessOptions
from pellucid.methods.faithfulness.result import FaithfulnessResult

__all__ = ["Faithfulness", "FaithfulnessOptions", "FaithfulnessResult", "faithfulness"]
