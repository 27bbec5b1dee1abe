"""How a row is worked out, and what that costs. Nothing here depends on the machine."""

import math
from dataclasses import dataclass

from pellucid.errors import LimitError
from pellucid.methods.cost import forward_seconds
from pellucid.model.network import Network

ROW_SECONDS = 900
"""The most that one row may be expected to take."""

_MOST_EXACT_PLAYERS = 22
_CHEAP_SECONDS = 0.1
_MOST_STRATA = 1024
_LEAST_PAIRS = 128
"""Fewer would give too poor an estimate of the error."""
_PAIR_ERRORS = {False: 0.6, True: 1.0}
"""The typical relative error of one pair on trained networks, by whether the score is steep."""
_LEAST_PATIENCE, _MOST_PATIENCE, _PATIENT_SECONDS = 4, 32, 60
"""Sampling stops at so many times the expected work, with whatever error is left."""
_OVERHEAD_SECONDS, _LEAST_RUN_SECONDS = 3e-4, 1e-7


@dataclass(frozen=True)
class Plan:
    seconds: float
    """Expected for one row, on one core."""
    strata: int = 0
    """0 when every coalition is enumerated."""
    least_rounds: int = 0
    most_rounds: int = 0


def plan(
    network: Network, players: int, reference: int, cheap_runs: int, error: float, steep: bool
) -> Plan:
    """Enumerate if that is cheap or was asked for, else sample. Refuse what takes too long.

    A `steep` score is a probability.
    """
    run = max(forward_seconds(network, traced=False), _LEAST_RUN_SECONDS)
    runs = reference * 2.0**players if players <= _MOST_EXACT_PLAYERS else math.inf
    chosen = Plan(runs * run + _OVERHEAD_SECONDS)
    if error and (runs > cheap_runs or runs * run > _CHEAP_SECONDS):
        pair = 2 * max(players - 1, 1) * run
        pairs = (_PAIR_ERRORS[steep] / max(error, 1e-9)) ** 2
        strata = min(reference, _MOST_STRATA, max(_LEAST_PAIRS, int(pairs)))
        least = 2 * math.ceil(_LEAST_PAIRS / 2 / strata)
        rounds = max(least, pairs / strata)
        seconds = rounds * strata * pair + _OVERHEAD_SECONDS
        if seconds < chosen.seconds:
            most = rounds * min(_MOST_PATIENCE, max(_LEAST_PATIENCE, _PATIENT_SECONDS / seconds))
            chosen = Plan(seconds, strata, least, math.ceil(most))
    if chosen.seconds > ROW_SECONDS:
        raise LimitError(_refusal(players, error), limit=ROW_SECONDS)
    return chosen


def _refusal(players: int, error: float) -> str:
    if not error and players > _MOST_EXACT_PLAYERS:
        return (
            f"Exact Shapley values are for up to {_MOST_EXACT_PLAYERS} columns, and the model has "
            f"{players}. Give an 'error' above 0."
        )
    advice = (
        "Allow a larger 'error'" if error else "Give an 'error' above 0 or fewer reference rows"
    )
    return (
        f"The Shapley values of one row would take more than {ROW_SECONDS // 60} minutes. {advice}."
    )
