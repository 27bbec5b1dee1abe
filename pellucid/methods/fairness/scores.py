"""What lies behind the decisions: the outcomes at other thresholds, and calibration."""

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.fairness.intervals import Means, or_none, undefined_is_nan
from pellucid.methods.fairness.outcomes import Decisions
from pellucid.methods.fairness.protected import Protected
from pellucid.methods.fairness.result import CalibrationBin, Sweep

_QUANTILES, _BINS = np.linspace(0.025, 0.975, 39), 10


@undefined_is_nan
def sweep_threshold(protected: Protected, decisions: Decisions) -> Sweep | None:
    if (leaning := decisions.scores.get("leaning")) is None or decisions.favourable is None:
        return None
    cuts = [float(f"{cut:.4g}") for cut in np.quantile(leaning, _QUANTILES)]
    if decisions.chance is not None and 0 <= leaning.min() <= leaning.max() <= 1:
        cuts = [cut for cut in cuts if 0 < cut < 1] + [step / 20 for step in range(1, 20)]
    thresholds, groups = np.unique(cuts), len(protected.labels)
    cells = protected.codes * (len(thresholds) + 1) + thresholds.astype(leaning.dtype).searchsorted(
        leaning
    )
    wants_first = decisions.favourable[0]

    def selected(among: Array | bool) -> tuple[Floats, Floats]:
        """The weight that is selected, by [group, threshold], and each group's whole weight."""
        weights = np.bincount(
            cells, decisions.weights * among, (groups + 1) * (len(thresholds) + 1)
        )
        below = weights.reshape(groups + 1, -1)[:groups].cumsum(axis=1, dtype=float)
        return below[:, :-1] if wants_first else below[:, -1:] - below[:, :-1], below[:, -1:]

    def listed(values: Floats) -> list[float | None]:
        return list(map(or_none, values))

    def widest(rates: Floats, compare: np.ufunc = np.subtract) -> list[float | None]:
        gaps = compare(np.fmin.reduce(rates), np.fmax.reduce(rates))
        return listed(np.where(np.isfinite(rates).sum(axis=0) > 1, gaps, np.nan))

    chosen, whole = selected(True)
    rates = chosen / whole
    sweep = Sweep(
        thresholds=thresholds.tolist(),
        selection_rate=listed(chosen.sum(axis=0) / whole.sum()),
        group_selection_rates=list(map(listed, rates)),
        impact_ratio=widest(rates, np.divide),
        parity_difference=widest(rates),
    )
    if decisions.truth is not None:
        deserves = decisions.favourable[decisions.truth]
        (right, positive), (wrong, negative) = selected(deserves), selected(~deserves)
        sweep.accuracy = listed((right + negative - wrong).sum(axis=0) / whole.sum())
        sweep.equal_opportunity_difference = widest(right / positive)
        sweep.false_positive_difference = widest(wrong / negative)
    return sweep


def calibrate(
    protected: Protected, decisions: Decisions, confidence: float
) -> list[list[CalibrationBin]] | None:
    """For each group, the tenths of probability that it has rows in."""
    if decisions.chance is None or decisions.truth is None or decisions.favourable is None:
        return None
    tenths = np.searchsorted(np.arange(1, _BINS) / _BINS, decisions.chance)
    cells = len(protected.labels) * _BINS
    codes = np.minimum(protected.codes * _BINS + tenths, cells)
    rows = np.bincount(codes, minlength=cells)
    predicted = Means.of(decisions.chance, codes, cells, decisions.weights).value
    outcomes = Means.of(decisions.favourable[decisions.truth], codes, cells, decisions.weights)
    observed = outcomes.bounds(confidence)
    return [
        [
            CalibrationBin(rows=int(rows[cell]), predicted=predicted[cell], observed=estimate)
            for cell in range(start, start + _BINS)
            if (estimate := observed.estimate(cell))
        ]
        for start in range(0, cells, _BINS)
    ]
