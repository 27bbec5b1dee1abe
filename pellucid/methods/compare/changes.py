"""Which raw columns differ, in their values or in what the model makes of them."""

from collections.abc import Sequence

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.compare.contributions import Values
from pellucid.methods.compare.result import Change, InputDrift, Shift
from pellucid.methods.compare.sides import Side, both_cells, shared_columns
from pellucid.methods.compare.significance import columns_differ, flagged, means_differ
from pellucid.methods.fairness.protected import is_encoded
from pellucid.model.columns import Rows

_ROUNDING, _SIDE_EFFECT = 1e-4, 0.2
"""Shares of all contributions, and of the largest change, below which a change is not flagged.

Columns interact, so a change in one moves the contributions of the others a little.
"""


def input_drifts(
    first: Side, second: Side, rows: Sequence[Rows], alpha: float
) -> dict[str, InputDrift]:
    """By player. That of several columns has the drift of the one that moved most."""
    found = {}
    for name in shared_columns(first, second):
        ours, theirs = both_cells(first, second, name, rows)
        if ours.dtype.kind == theirs.dtype.kind:
            column = first.network.column_names.index(name)
            found[column] = columns_differ(ours, theirs, is_encoded(first.network, column))
    flags = flagged([p_value for p_value, _, _ in found.values()], alpha).tolist()
    drifts: dict[str, InputDrift] = {}
    for flag, (_, distance, where), column in sorted(
        zip(flags, found.values(), found, strict=True), key=lambda e: (e[0], e[1][1])
    ):
        name, own = (
            first.players.names[first.players.owners[column]],
            first.network.column_names[column],
        )
        where = where if own == name else f"{own} {where}"
        drifts[name] = InputDrift(distance=distance, where=where, changed=flag)
    return drifts


def find_changes(
    names: Sequence[str],
    values: Sequence[Values],
    drifts: dict[str, InputDrift] | None,
    same_model: bool,
    alpha: float,
) -> list[Change]:
    """`drifts` is None for one data set, whose rows are then compared one by one.

    Under one model, the inputs that drifted are the cause, and the only columns called changed.
    """
    first, second = (own.contributions for own in values)
    means, sizes = (
        np.array([f(own).mean(axis=0) for own in (first, second)]) for f in (np.asarray, np.abs)
    )
    whole, paired = float(sizes.sum(axis=1).mean()) or 1.0, drifts is None
    shifts = np.abs([means[1] - means[0], sizes[1] - sizes[0]])
    p_values = [means_differ(first, second, paired), means_differ(abs(first), abs(second), paired)]
    if paired:
        moved = np.abs(second - first).mean(axis=0)
        shifts, p_values = np.vstack([shifts, moved]), [*p_values, _beyond_errors(*values)]
    least = max(_ROUNDING * whole, _SIDE_EFFECT * shifts.max())
    flags = flagged(np.concatenate(p_values), alpha).reshape(shifts.shape) & (shifts > least)
    explained = same_model and any(drift.changed for drift in (drifts or {}).values())
    changes = []
    for index, name in enumerate(names):
        drift = (drifts or {}).get(name)
        size = shifts[:, index].max() / (1 if paired else whole)
        changes.append(
            Change(
                name=name,
                changed=bool(
                    (drift and drift.changed) or (flags[:, index].any() and not explained)
                ),
                size=max(size, drift.distance if drift else 0),
                input=drift,
                contribution=_shift(means[:, index], flags[0, index]),
                importance=_shift(sizes[:, index], flags[1, index]),
            )
        )
    return sorted(changes, key=lambda change: (not change.changed, -change.size))


def _beyond_errors(first: Values, second: Values) -> Floats:
    """Whether a column's values differ, row by row, by more than their standard errors explain."""
    from scipy.special import chdtrc

    noise = np.hypot(first.errors, second.errors)
    gaps = second.contributions - first.contributions
    # An error that was estimated from rare events can be far too small for one row.
    noise = np.hypot(noise, np.sqrt(np.mean(noise**2, axis=0))) + 1e-30
    p_values: Floats = chdtrc(len(gaps), np.square(gaps / noise).sum(axis=0))
    return p_values


def _shift(values: Floats, changed: Array) -> Shift:
    return Shift(values=(values[0], values[1]), changed=bool(changed))
