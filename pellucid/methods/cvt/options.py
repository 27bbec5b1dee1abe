"""What a caller of CVT may choose."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from pellucid.methods.analysis import AxisOptions

TauFamily = Literal["indep", "gaussian", "student", "clayton", "gumbel", "frank", "joe"]
Family = Literal[TauFamily, "bb1", "bb6", "bb7", "bb8", "tawn", "tll"]

TAU_FAMILIES: tuple[Family, ...] = get_args(TauFamily)
"""The families that can be fitted by inverting Kendall's tau."""


class CvtOptions(AxisOptions):
    """How to measure dependence, and how many paths to report."""

    top_k: int = Field(10, ge=1)
    """How many of the best paths to report."""
    estimator: Literal["kendall", "copula", "spearman", "pearson"] = "kendall"
    """The dependence on an edge: the exact sample tau-b, the tau of a fitted pair copula,
    Spearman's rho or Pearson's r."""
    bins: int | None = Field(None, ge=2, le=100_000)
    """First replace each neuron by its histogram CDF with this many bins. The paper uses 20."""
    families: list[Family] = Field(list(TAU_FAMILIES), min_length=1)
    """For the copula estimator: the families among which AIC chooses."""
    fit: Literal["itau", "mle"] = "itau"
    """For the copula estimator: invert Kendall's tau, or maximise the likelihood (slower)."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Seeds the samples that paths are probed on, and the copula estimator's order of ties."""
    probe_paths: bool = True
    """Say what each path's neurons are made of, and what changes when they are held still."""

    @model_validator(mode="after")
    def _families_suit_the_fit(self) -> Self:
        others = [family for family in self.families if family not in TAU_FAMILIES]
        if others and self.fit == "itau":
            raise ValueError(f"The family '{others[0]}' needs fit 'mle'")
        return self
