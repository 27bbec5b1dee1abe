"""CVT: which features and paths a network's decisions depend on, over a data set.

From "A copula-based visualization technique for a neural network" by Kubo, Komori, Okuyama and
Tokieda.
"""

from pellucid.methods.cvt.analysis import Cvt, cvt, warm_up
from pellucid.methods.cvt.options import CvtOptions
from pellucid.methods.cvt.result import CvtResult

__all__ = ["Cvt", "CvtOptions", "CvtResult", "cvt", "warm_up"]
