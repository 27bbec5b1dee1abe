"""Rough Shapley values of many rows, for a caller that needs their mean."""

from functools import partial

import numpy as np

from pellucid.arrays import Floats, runs
from pellucid.methods.analysis import Progress
from pellucid.methods.passes import spans
from pellucid.methods.pool import Pool
from pellucid.methods.shapley.explainer import Explainer, abandoning
from pellucid.methods.shapley.tally import SUM
from pellucid.methods.shapley.walker import Walker, walkers

_LEAST_PAIRS = 100


class Sketcher(Explainer):
    """A sketch is one pair of walks from each reference row. Its errors are on the high side, since
    they count the spread between those rows too."""

    cheap_runs = 1 << 12

    def sketch(self, values: Floats, pool: Pool) -> Floats:
        """[2, rows, players]: contributions and their errors, for rows that the model can run.

        They are not finite where only `answer` will do.
        """
        if not self._plan.strata == len(self.reference) >= _LEAST_PAIRS:
            return np.full((2, len(values), len(self.players)), np.nan)
        tasks = [values[span] for span in spans(len(values), self._plan.seconds / 4)]
        with abandoning() as tick:
            return np.hstack(pool.map(partial(self._sketch, tick=tick), tasks))

    def _sketch(self, values: Floats, tick: Progress) -> Floats:
        rows, found = self._canonical(values), np.empty((2, len(values), len(self.players)))
        targets = self.head.decide(self.network.run(rows))
        with np.errstate(all="ignore"):
            for target in np.unique(targets).tolist():
                game, own = self._game(target), rows[targets == target]
                each = walkers(game, own, game.run(own), self.options.seed)
                pairs = np.stack([_pairs(walker, tick) for walker in each], axis=1)
                errors = pairs.std(axis=0, ddof=1) / len(pairs) ** 0.5
                found[:, targets == target] = pairs.mean(axis=0), errors
        return found


def _pairs(walker: Walker, tick: Progress) -> Floats:
    """[reference rows, players]: what each one's pair makes of the contributions."""
    game = walker.game
    totals, no_guesses = (
        np.zeros((game.strata, len(game.players), 3)),
        np.empty((game.strata, 0, 2)),
    )
    for part in runs(game.strata, game.pairs):
        tick(0)
        walker.walk(np.arange(part.start, part.stop), no_guesses, totals)
    return totals[..., SUM].copy()
