"""From what the `Survey` gives for each of some rows to what the report needs of them."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from pellucid.arrays import Array, Floats, Indices
from pellucid.methods.analysis import Part
from pellucid.methods.fairness import carriers, proxies
from pellucid.methods.fairness.intervals import Means
from pellucid.methods.fairness.outcomes import Decisions
from pellucid.methods.fairness.population import Population
from pellucid.methods.fairness.protected import Protected
from pellucid.methods.fairness.scores import (
    choose_thresholds,
    steps_of,
    tally_calibration,
    tally_steps,
)
from pellucid.methods.fairness.survey import UNDECIDED, Survey
from pellucid.methods.fairness.tallies import at, counts, moments, scrambled, taken_from
from pellucid.model.columns import Rows
from pellucid.model.network import Trace

POINTS = 1000

_SPARE = 4
"""This many times more rows are drawn than will be used."""
_DRAWN_VALUES = 1 << 23


class Ledger:
    """Its parts `join`. They hold sums over all rows, and some rows drawn for each column.

    Of data that the census saw whole, all rows are drawn, and `close` reads them. Of more, what is
    drawn must bring its values, and the sweep's thresholds must be chosen ahead.
    """

    def __init__(self, survey: Survey, population: Population, seed: int) -> None:
        self._survey, self._population, self._census = survey, population, population.census
        self._categories = proxies.categories(survey.network)
        self._salt = scrambled(np.array([seed]))
        self._groups = sum(len(column.labels) for column in population.protected)
        self.pairs = carriers.plan(survey.network)[0]
        """Of rows, for a gap between two groups' scores."""
        if not self._census.is_whole:
            room = _DRAWN_VALUES // (_SPARE * self._groups * len(survey.network.columns))
            self.pairs = min(self.pairs, max(room, carriers.LEAST_PAIRS))

    @property
    def drawn_bytes(self) -> int:
        """What the drawn rows take in all parts together."""
        rows, columns = len(self._census.rows), len(self._population.protected)
        if self._census.is_whole:
            return rows * (25 + 56 * columns)
        drawn = min(rows * columns, _SPARE * self.pairs * self._groups)
        return 8 * drawn * (3 + len(self._survey.network.columns)) + 24 * _SPARE * POINTS * columns

    def visit(self, span: slice) -> Part:
        population, survey, rows = self._population, self._survey, self._census.rows
        part = rows.part(span.start, span.stop)
        protected = [column.of(part) for column in population.protected]
        found = survey.visit(part.values, span.start, protected)
        decisions = Decisions(
            found["predicted"],
            population.truth(part),
            population.weights(part),
            survey.favourable,
            found.get("probability"),
        )
        [scores] = (found[name] for name in carriers.SCORES if name in found)
        luck = scrambled(np.arange(span.start, span.stop, dtype=np.uint64) ^ self._salt) * 2.0**-64
        categories = {name: keys(part) for name, keys in self._categories.items()}
        kept = dict(self._sweep(found, decisions, protected))
        for place, column in enumerate(protected):
            own = taken_from(found, place)
            tally = {
                **{name: own[name] for name in own if name.startswith("sum")},
                **{name: proxies.cross(column, keys) for name, keys in categories.items()},
                **_outcomes(column, decisions, scores),
                **_flips(column, decisions, own),
                **_compositions(column, decisions, own, part),
                **self._draw_pairs(place, column, part, luck, scores, decisions.weights),
            }
            if column.is_number and column.features:
                drawn = column.known & (luck < self._rates[place][1])
                points = part.values[:, column.columns[0]], own["in predicted"], decisions.classes
                tally["points"] = np.column_stack([values[drawn] for values in points])
            kept |= at(tally, place)
        return kept

    def close(self, found: Part, place: int) -> Part:
        """What all rows gave for a column, with the "distinct thresholds" of a sweep."""
        own, column = dict(taken_from(found, place)), self._population.protected[place]
        if "leaning" in found:
            thresholds = choose_thresholds(found["leaning"], self._gives_probabilities)
            steps = steps_of(thresholds, found["leaning"], found.get("deserves"))
            weights = self._population.sampled_weights
            own["sum steps"] = tally_steps(column, thresholds, steps, weights)
            return own | {"distinct thresholds": thresholds[None]}
        return own | {name: found[name] for name in found if name == "distinct thresholds"}

    def values(self, found: Part, drawn: Indices) -> Floats:
        """Of some of a column's "drawn" rows."""
        if "values" in found:
            return np.asarray(found["values"][drawn])
        return self._census.rows[found["numbers"][drawn]]

    def _sweep(
        self, found: Part, decisions: Decisions, protected: list[Protected]
    ) -> Iterator[tuple[str, Array]]:
        if (leaning := found.get("leaning")) is None:
            return
        if self._census.is_whole:
            yield "leaning", leaning
            if decisions.deserves is not None:
                yield "deserves", decisions.deserves
            return
        steps = steps_of(self._thresholds, leaning, decisions.deserves)
        yield "distinct thresholds", self._thresholds[None]
        for place, column in enumerate(protected):
            table = tally_steps(column, self._thresholds, steps, decisions.weights)
            yield from at({"sum steps": table}, place).items()

    def _draw_pairs(
        self,
        place: int,
        column: Protected,
        part: Rows,
        luck: Floats,
        scores: Floats,
        weights: Floats,
    ) -> Part:
        """A row's chance follows its share of its group's weight, so it stands for others."""
        rates = self._rates[place][0][column.codes]
        rows = np.flatnonzero(column.known & (weights > 0))
        chances = np.minimum(rates[rows] * weights[rows], 1)
        rows, chances = rows[lucky := luck[rows] < chances], chances[lucky]
        drawn = {
            "drawn": np.column_stack([column.codes[rows], scores[rows], weights[rows] / chances])
        }
        if self._census.is_whole:
            return drawn | {"numbers": rows + part.first_row - self._census.rows.first_row}
        return drawn | {"values": part.values[rows]}

    @cached_property
    def _rates(self) -> list[tuple[Floats, float]]:
        """By column: the chance for a unit of weight in each group, and for a point of the plot.

        A group that the census's sample missed has all its rows drawn.
        """
        census, weights = self._census, self._population.sampled_weights
        scale = np.inf if census.is_whole else _SPARE * census.size / len(census.rows)
        with np.errstate(divide="ignore"):
            return [
                (
                    np.append(scale * self.pairs / column.add_up(weights), 0),
                    np.divide(scale * POINTS, column.known.sum()),
                )
                for column in self._population.protected
            ]

    @cached_property
    def _thresholds(self) -> Floats:
        network, head = self._survey.network, self._survey.head
        runs = (
            network.circuit.from_columns(self._census.typical[rows])
            for rows in network.chunks(len(self._census.typical))
        )
        leaning = np.concatenate([head.leaning(Trace(network, values)).copy() for values in runs])
        # A row that makes the model overflow is named by the block that has it.
        return choose_thresholds(np.nan_to_num(leaning), self._gives_probabilities)

    @cached_property
    def _gives_probabilities(self) -> bool:
        survey = self._survey
        return survey.head.probabilities(survey.network.run(survey.first)) is not None


def _outcomes(column: Protected, decisions: Decisions, scores: Floats) -> Part:
    groups, weights = len(column.labels), decisions.weights
    tally = decisions.tally(column.codes, groups) | {
        "sum decisions": counts(column.codes, decisions.classes, (groups + 1, decisions.width)),
        "sum scores": np.array([column.add_up(weights), column.add_up(weights * scores)]),
    }
    if decisions.chance is not None and decisions.deserves is not None:
        tally |= tally_calibration(column, decisions.chance, decisions.deserves, weights)
    return tally


def _flips(column: Protected, decisions: Decisions, found: Part) -> Part:
    """The "sum swaps" are by [kind, the group whose value is given, group]: any may be largest."""
    if (after := found.get("flipped")) is None:
        return {}
    before, weights, groups = decisions.predicted[:, None], decisions.weights, len(column.labels)
    if (favourable := decisions.favourable) is None:
        change = np.abs(after - before).max(axis=1)
        moves = [(after - before) * weights[:, None]]
    else:
        change = (after != before).any(axis=1)
        had, has = favourable[before], favourable[after]
        moves = [has & ~had, had & ~has]
    return {
        **Means.tally("flips", change, (~column.known).astype(np.intp), 1, weights),
        "sum flipped": column.add_up(change),
        "sum swaps": np.array([[column.add_up(own[:, k]) for k in range(groups)] for own in moves]),
    }


def _compositions(column: Protected, decisions: Decisions, found: Part, part: Rows) -> Part:
    if not column.features:
        return {}
    groups, width, decided = len(column.labels), decisions.width, found["decided"]
    classes, own = np.where(column.known, decisions.classes, width), found["in predicted"]
    verdicts = 1 * (decided != UNDECIDED) + (decided == classes)
    tally = {
        "sum compositions": np.array(
            [column.add_up(found["in favourable"]), column.add_up(abs(own))]
        ),
        "sum decided": counts(column.codes, decided - UNDECIDED, (groups + 1, width + 1))[:-1],
        "sum agreement": counts(classes, verdicts, (width + 1, 3))[:-1],
    }
    if column.is_number:
        numbers = np.where(column.known, part.values[:, column.columns[0]], 0)
        tally["moments pairs"] = moments(classes, width + 1, np.ones(len(own)), numbers, own)[
            :, :-1
        ]
    return tally
