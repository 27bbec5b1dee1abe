"""Intervals that keep their coverage in small groups.

A share has Wilson's score interval, with Brown, Cai and DasGupta's correction next to 0 and 1, and
a mean has Student's. Those of a difference and of a ratio are recovered from the two intervals, by
the methods of Newcombe and of Donner and Zou. Every array has an entry for each group.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.fairness.result import Estimate

undefined_is_nan = np.errstate(divide="ignore", invalid="ignore")


class Bounds(NamedTuple):
    """Values with their intervals; NaN where undefined."""

    value: Floats
    low: Floats
    high: Floats

    def at(self, place: Any) -> "Bounds":
        return Bounds(*(array[place] for array in self))

    def estimate(self, place: Any) -> Estimate | None:
        value, low, high = map(or_none, self.at(place))
        return None if value is None else Estimate(value=value, low=low, high=high)


@dataclass(frozen=True)
class Means:
    """The mean of some values in each group. Of booleans, it is a share."""

    value: Floats
    variance: Floats
    """Of the mean."""
    size: Floats
    """The number of equally weighted rows that would tell as much."""
    is_share: bool

    @classmethod
    @undefined_is_nan
    def of(cls, values: Array, codes: Indices, groups: int, weights: Array) -> "Means":
        """Rows whose code is `groups` are in no group."""

        def add_up(amounts: Array) -> Floats:
            return np.bincount(codes, amounts, groups + 1).astype(float)

        total = add_up(weights)
        mean = add_up(weights * values) / total
        variance = add_up(np.square(weights * (values - mean[codes]))) / total**2
        size = total**2 / add_up(np.square(weights))
        if is_share := values.dtype == bool:  # heavy rows may be the ones that are marked
            size = np.fmin(size, mean * (1 - mean) / variance)
        return cls(mean[:groups], variance[:groups], size[:groups], is_share)

    @undefined_is_nan
    def bounds(self, confidence: float) -> Bounds:
        from scipy.special import stdtrit

        value, size = self.value, self.size
        if self.is_share:
            low, high = (
                _least_share(value, size, confidence),
                1 - _least_share(1 - value, size, confidence),
            )
            return Bounds(value, low, high)
        reach = stdtrit(size - 1, (1 + confidence) / 2) * np.sqrt(self.variance * size / (size - 1))
        return Bounds(value, value - reach, value + reach)


def _least_share(share: Floats, size: Floats, confidence: float) -> Floats:
    from scipy.special import gammaincinv, ndtri

    z, marked = ndtri((1 + confidence) / 2), share * size
    wilson = (marked + z**2 / 2 - z * np.sqrt(marked * (1 - share) + z**2 / 4)) / (size + z**2)
    poisson = gammaincinv(marked, 1 - confidence) / size
    few = marked < np.where(size > 50.5, 3.5, 2.5)
    return np.where(share == 0, 0, np.where(few, np.minimum(wilson, poisson), wilson))


def difference(first: Bounds, second: Bounds) -> Bounds:
    value = first.value - second.value
    below = np.hypot(first.value - first.low, second.high - second.value)
    above = np.hypot(first.high - first.value, second.value - second.low)
    return Bounds(value, value - below, value + above)


@undefined_is_nan
def ratio(first: Bounds, second: Bounds) -> Bounds:
    return Bounds(
        first.value / second.value, _least_ratio(first, second), 1 / _least_ratio(second, first)
    )


def _least_ratio(first: Bounds, second: Bounds) -> Floats:
    product = first.value * second.value
    above = first.low * (2 * first.value - first.low)
    below = second.high * (2 * second.value - second.high)
    root = np.sqrt(np.maximum(product**2 - above * below, 0))
    return np.where(first.value == 0, 0, above / (product + root))


def or_none(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None
