"""Intervals that keep their coverage in small groups.

A share has Wilson's score interval, with Brown, Cai and DasGupta's correction next to 0 and 1, and
a mean has Student's. Those of a difference and of a ratio are recovered from the two intervals, by
the methods of Newcombe and of Donner and Zou. Every array has an entry for each group.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.analysis import Part
from pellucid.methods.fairness.result import Estimate
from pellucid.methods.fairness.tallies import moments, unpack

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
    def of(cls, values: Array, codes: Indices, groups: int, weights: Floats) -> "Means":
        """Rows whose code is `groups` are in no group."""
        return cls.found(cls.tally("", values, codes, groups, weights), "")

    @staticmethod
    def tally(name: str, values: Array, codes: Indices, groups: int, weights: Floats) -> Part:
        """What `found` needs of some rows, in a form that joins."""
        if values.dtype == bool:
            both, shape = 2 * codes + values, (2, groups + 1, 2)
            sums = [np.bincount(both, own, 2 * groups + 2) for own in (weights, weights**2)]
            return {f"sum {name}": np.reshape(sums, shape)[:, :groups]}
        sums = [np.bincount(codes, own, groups + 1)[:groups] for own in (weights, weights * values)]
        spread = moments(codes, groups + 1, weights**2, values)[:, :groups]
        return {f"sum {name}": np.array(sums), f"moments {name}": spread}

    @classmethod
    @undefined_is_nan
    def found(cls, part: Part, name: str) -> "Means":
        first, second = part[f"sum {name}"]
        if f"moments {name}" in part:
            squares, centres, spreads = unpack(part[f"moments {name}"][0])
            mean = second / first
            variance = (spreads[:, 0, 0] + squares * (centres[:, 0] - mean) ** 2) / first**2
            return cls(mean, variance, first**2 / squares, False)
        total = first.sum(axis=1)
        mean = first[:, 1] / total
        variance = (second[:, 0] * mean**2 + second[:, 1] * (1 - mean) ** 2) / total**2
        # Heavy rows may be the ones that are marked.
        size = np.fmin(total**2 / second.sum(axis=1), mean * (1 - mean) / variance)
        return cls(mean, variance, size, True)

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
