"""Which columns carry the gap between two groups' mean scores.

These are the Shapley values of the game in which a coalition of columns comes from a row of one
group, and the rest from a row of the other. Each pair of rows walks one random order of the columns
and its reverse: a mean over both groups needs many rows, and little precision in any one.
"""

import numpy as np

from pellucid.arrays import Array, Floats, Indices, runs
from pellucid.methods.cost import forward_seconds
from pellucid.methods.fairness.result import Carrier, ScoreGap
from pellucid.methods.shapley.players import Players
from pellucid.model.heads import Head
from pellucid.model.network import Network, Trace

MOST_GROUPS, LEAST_PAIRS = 5, 32
SCORES = "probability", "score", "prediction"

_MOST_PAIRS, _BUDGET_SECONDS = 4000, 1.0
_MIXED_VALUES, _MIXING_SECONDS = 1 << 19, 3e-9


def read_score(head: Head, favourable: Array | None, trace: Trace) -> tuple[str, Floats]:
    """What the groups are compared on, and each row's."""
    if favourable is None:
        return "prediction", head.predict(trace).copy()
    if (chances := head.probabilities(trace)) is not None:
        return "probability", chances[:, favourable].sum(axis=1)
    return "score", head.scores(trace)[:, -1] * (-1 if favourable[0] and not favourable[-1] else 1)


def plan(network: Network) -> tuple[int, float]:
    """How many pairs of rows one gap takes, and how many seconds."""
    columns = len(network.columns)
    pair = (
        2 * (len(Players.of(network)) + 1) * (forward_seconds(network) + columns * _MIXING_SECONDS)
    )
    pairs = int(np.clip(_BUDGET_SECONDS / pair, LEAST_PAIRS, _MOST_PAIRS))
    return pairs, pairs * pair


def spread(members: Indices, scores: Floats, weights: Floats, count: int) -> Indices:
    """`count` of these rows at even steps of weight through their scores, so the mean holds."""
    members = members[np.argsort(scores[members], kind="stable")]
    ends = weights[members].cumsum()
    chosen: Indices = members[ends.searchsorted((np.arange(count) + 0.5) / count * ends[-1])]
    return chosen


def split_gap(
    network: Network,
    head: Head,
    favourable: Array | None,
    own: Floats,
    other: Floats,
    gap: float,
    seed: int,
) -> ScoreGap:
    """`own` and `other` are equally many rows of the two groups, whose means differ by `gap`."""
    players, random = Players.of(network), np.random.default_rng(seed)
    other, steps, found = random.permutation(other), np.arange(len(players) + 1, dtype=np.int32), []
    own, other = (rows.astype(network.circuit.program.input.dtype) for rows in (own, other))
    for chunk in runs(len(own), _MIXED_VALUES / (2 * len(steps) * own.shape[1])):
        turns = random.random((len(own[chunk]), len(players))).argsort(axis=1)
        turns = np.stack([turns, len(players) - 1 - turns])
        taken = turns[:, :, players.owners].astype(np.int32) < steps[:, None, None, None]
        mixed = _mix(taken, own[chunk], other[chunk]).reshape(-1, own.shape[1])
        read = [read_score(head, favourable, trace) for _, trace in network.stream(mixed)]
        walks = np.concatenate([scores for _, scores in read], dtype=float).reshape(taken.shape[:3])
        found.append(
            np.take_along_axis(np.moveaxis(np.diff(walks, axis=0), 0, 2), turns, axis=2).mean(
                axis=0
            )
        )
    by_pair = np.concatenate(found)
    means, variances = by_pair.mean(axis=0), by_pair.var(axis=0, ddof=1) / len(by_pair)
    means += (gap - means.sum()) * variances / (variances.sum() or 1)  # what the sample leaves
    return ScoreGap(
        score=read[0][0],
        difference=gap,
        columns=[
            Carrier(name=players.names[i], contribution=means[i], error=variances[i] ** 0.5)
            for i in np.argsort(-np.abs(means), kind="stable")
        ],
    )


def _mix(taken: Array, own: Floats, other: Floats) -> Floats:
    """Like `np.where`, which would branch on each value and guess half of them wrongly."""
    ours, theirs = (rows.view(f"u{rows.itemsize}") for rows in (own, other))
    mixed = taken * (ours ^ theirs)
    mixed ^= theirs
    return np.asarray(mixed.view(own.dtype))
