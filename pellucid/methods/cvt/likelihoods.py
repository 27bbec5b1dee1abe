"""Quick log-likelihoods of two elliptical copulas, which tell when a fit cannot matter.

Every variable has the ranks 1 to n, so their quantiles are found once for all edges.
"""

from functools import cached_property

import numpy as np

from pellucid.arrays import Floats

LEAST_TAU = 0.01
"""pyvinecopulib fits Student's copula as if a smaller tau were this."""

_DEGREES = np.geomspace(2, 50, 12)


class Likelihoods:
    """Of [2, rows] ranks without ties, at the correlation that has a given tau."""

    def __init__(self, rows: int) -> None:
        self._rows = rows

    def gaussian(self, ranks: Floats, tau: float) -> float:
        (x, y), rho = self._normal[ranks.astype(np.intp) - 1], np.sin(np.pi / 2 * tau)
        spread = rho * (rho * (x @ x) - x @ y) / (1 - rho**2)
        return float(-self._rows / 2 * np.log1p(-(rho**2)) - spread)

    def student(self, ranks: Floats, tau: float) -> float:
        """The largest over a grid of degrees of freedom."""
        rho = np.sin(np.pi / 2 * max(abs(tau), LEAST_TAU) * (-1 if tau < 0 else 1))
        (first, second), best = ranks.astype(np.intp) - 1, -np.inf
        for degrees, (quantiles, constant) in zip(_DEGREES, self._student, strict=True):
            x, y = quantiles[first], quantiles[second]
            joint = np.log1p((x * x - 2 * rho * x * y + y * y) / (degrees * (1 - rho**2))).sum()
            best = max(best, constant - (degrees + 2) / 2 * joint)
        return float(best - self._rows / 2 * np.log1p(-(rho**2)))

    @cached_property
    def _normal(self) -> Floats:
        from scipy.special import ndtri

        quantiles: Floats = ndtri(np.arange(1, self._rows + 1) / (self._rows + 1))
        return quantiles

    @cached_property
    def _student(self) -> list[tuple[Floats, float]]:
        """By degrees of freedom, the quantiles and the terms that no pairing changes."""
        from scipy.stats import t

        shares = np.arange(1, self._rows + 1) / (self._rows + 1)
        return [
            (own, -self._rows * np.log(2 * np.pi) - 2 * t.logpdf(own, degrees).sum())
            for degrees in _DEGREES
            for own in [t.ppf(shares, degrees)]
        ]
