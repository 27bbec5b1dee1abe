"""Bootstrap intervals from counts, at a cost that does not grow with the rows.

Resampling a group's n rows and counting the k marked ones gives a binomial draw with n trials and
the chance k / n, so that is drawn directly. Each group keeps its size.
"""

from dataclasses import dataclass

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.fairness.options import FairnessOptions
from pellucid.methods.fairness.result import Estimate


@dataclass(frozen=True, eq=False)
class Draws:
    """A measure: first its value in the data, then in each resample. NaN where undefined."""

    values: Floats
    confidence: float

    @property
    def value(self) -> float:
        return float(self.values[0])

    def __sub__(self, other: "Draws") -> "Draws":
        return Draws(self.values - other.values, self.confidence)

    def __truediv__(self, other: "Draws") -> "Draws":
        with np.errstate(divide="ignore", invalid="ignore"):
            return Draws(self.values / other.values, self.confidence)

    def estimate(self) -> Estimate | None:
        """The value with its percentile interval."""
        if not np.isfinite(self.value):
            return None
        resampled, tail = self.values[1:], (1 - self.confidence) / 2
        ends = np.quantile(resampled[~np.isnan(resampled)], [tail, 1 - tail], method="nearest")
        low, high = (end if np.isfinite(end) else None for end in ends.tolist())
        return Estimate(value=self.value, low=low, high=high)


class Bootstrap:
    """Draws the resamples of one protected column."""

    def __init__(self, options: FairnessOptions) -> None:
        self._random = np.random.default_rng(options.seed)
        self._resamples, self._confidence = options.resamples, options.confidence

    def shares(self, marked: Array, rows: Array) -> list[Draws]:
        """For each group, the share that `marked` is of `rows`."""
        return [self.share(int(k), int(n)) for k, n in zip(marked, rows, strict=True)]

    def share(self, marked: int, rows: int) -> Draws:
        if not rows:
            return self._draws(np.nan, np.full(self._resamples, np.nan))
        counts = self._random.binomial(rows, marked / rows, self._resamples)
        return self._draws(marked / rows, counts / rows)

    def mean(self, values: Floats) -> Draws:
        """A mean has no counts, so its resamples come from the normal law that they tend to."""
        mean, error = values.mean(), values.std() / np.sqrt(len(values))
        return self._draws(mean, self._random.normal(mean, error, self._resamples))

    def _draws(self, value: float, resampled: Floats) -> Draws:
        return Draws(np.append(value, resampled), self._confidence)
