"""What lies behind the decisions: the outcomes at other thresholds, and calibration."""

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.analysis import Part
from pellucid.methods.fairness.intervals import Means, or_none, undefined_is_nan
from pellucid.methods.fairness.protected import Protected
from pellucid.methods.fairness.result import CalibrationBin, Sweep

_QUANTILES, _BINS = np.linspace(0.025, 0.975, 39), 10


def choose_thresholds(leaning: Floats, is_probability: bool) -> Floats:
    """In order. Some may be equal, so that their number depends on no rounding."""
    cuts = [float(f"{cut:.4g}") for cut in np.quantile(leaning, _QUANTILES)]
    if is_probability and 0 <= leaning.min() <= leaning.max() <= 1:
        cuts = [cut if 0 < cut < 1 else 0.5 for cut in cuts] + [step / 20 for step in range(1, 20)]
    return np.sort(cuts)


def steps_of(thresholds: Floats, leaning: Floats, deserves: Array | None) -> Indices:
    """For each row, twice the number of thresholds under it, and 1 if its label is favourable."""
    steps = 2 * thresholds.astype(leaning.dtype).searchsorted(leaning)
    return steps if deserves is None else steps + deserves


def tally_steps(
    protected: Protected, thresholds: Floats, steps: Indices, weights: Floats
) -> Floats:
    """The weight by [group, thresholds under it, whether the label is favourable]."""
    groups, width = len(protected.labels) + 1, 2 * (len(thresholds) + 1)
    table = np.bincount(protected.codes * width + steps, weights, groups * width)
    return table.reshape(groups, -1, 2)[:-1].astype(float)


@undefined_is_nan
def sweep_threshold(thresholds: Floats, table: Floats, wants_first: bool, labelled: bool) -> Sweep:
    """`thresholds` has a line for each of the runs of rows that `table` adds up.

    Workers on different processors may round one differently, and then it is left out.
    """
    agreed = np.flatnonzero((thresholds == thresholds[0]).all(axis=0))
    shown, places = np.unique(thresholds[0, agreed], return_index=True)

    def selected(weights: Floats) -> tuple[Floats, Floats]:
        """The weight that is selected, by [group, threshold], and each group's whole weight."""
        below = weights.cumsum(axis=1)
        own, whole = below[:, agreed[places]], below[:, -1:]
        return own if wants_first else whole - own, whole

    def listed(values: Floats) -> list[float | None]:
        return list(map(or_none, values))

    def widest(rates: Floats, compare: np.ufunc = np.subtract) -> list[float | None]:
        gaps = compare(np.fmin.reduce(rates), np.fmax.reduce(rates))
        return listed(np.where(np.isfinite(rates).sum(axis=0) > 1, gaps, np.nan))

    chosen, whole = selected(table.sum(axis=2))
    rates = chosen / whole
    sweep = Sweep(
        thresholds=shown.tolist(),
        selection_rate=listed(chosen.sum(axis=0) / whole.sum()),
        group_selection_rates=list(map(listed, rates)),
        impact_ratio=widest(rates, np.divide),
        parity_difference=widest(rates),
    )
    if labelled:
        (right, positive), (wrong, negative) = selected(table[..., 1]), selected(table[..., 0])
        sweep.accuracy = listed((right + negative - wrong).sum(axis=0) / whole.sum())
        sweep.equal_opportunity_difference = widest(right / positive)
        sweep.false_positive_difference = widest(wrong / negative)
    return sweep


def tally_calibration(
    protected: Protected, chance: Floats, deserves: Array, weights: Floats
) -> Part:
    cells = len(protected.labels) * _BINS
    tenths = np.searchsorted(np.arange(1, _BINS) / _BINS, chance)
    codes = np.minimum(protected.codes * _BINS + tenths, cells)
    sums = [np.bincount(codes, own, cells + 1)[:cells] for own in (None, weights, weights * chance)]
    return {
        "sum tenths": np.array(sums),
        **Means.tally("observed", deserves, codes, cells, weights),
    }


def calibrate(found: Part, code: int, confidence: float) -> list[CalibrationBin] | None:
    """The tenths of probability that a group has rows in."""
    if "sum tenths" not in found:
        return None
    own = slice(code * _BINS, (code + 1) * _BINS)
    observed = Means.found({"sum ": found["sum observed"][:, own]}, "").bounds(confidence)
    return [
        CalibrationBin(rows=int(rows), predicted=chances / weight, observed=estimate)
        for tenth, (rows, weight, chances) in enumerate(found["sum tenths"][:, own].T)
        if (estimate := observed.estimate(tenth))
    ]
