"""Stored rows with their outcomes: from the values of some rows to answers."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.model.cross_fit import NO_PART, CrossFit
from nearkin.model.recognising import NEW
from nearkin.model.stored_rows import StoredRows
from nearkin.predict.intervals import LEVEL, Intervals, Signs
from nearkin.predict.neighbour_model import Answers, NeighbourModel, join
from nearkin.predict.outcomes import Outcomes
from nearkin.predict.settings import Settings
from nearkin.runtime.arrays import Floats, Ints, places_in
from nearkin.runtime.errors import InputError, option
from nearkin.tables.columns import Column

_MOST_NUMBERS = 1 << 21  # of new rows at one time, which can have thousands of indicators or of classes


class Route(NamedTuple):
    """Some `queries` go to this `predictor`, each without its row of `leave_out`."""

    queries: Ints
    predictor: "Predictor"
    leave_out: Ints | None


@dataclass(frozen=True, eq=False, repr=False)
class Predictor:
    """`target` is a number, or a category whose levels are the classes. Of two, the last is positive.

    `outcomes` holds values or class codes. `about` is plain JSON data that is saved with the model.
    Without a `cross_fit`, every row is taken for a new one.
    """

    stored: StoredRows
    target: Column
    outcomes: Ints | Floats
    weights: Floats | None
    settings: Settings
    about: dict[str, Any] = field(default_factory=dict)
    cross_fit: CrossFit | None = None
    intervals: Intervals | None = None
    _versions: dict[int, tuple["Predictor", Ints]] = field(default_factory=dict, init=False)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.levels

    @cached_property
    def neighbour_model(self) -> NeighbourModel:
        outcomes = Outcomes.of_column(self.outcomes, len(self.classes), self.weights)
        return NeighbourModel(self.stored.index, outcomes, "votes")

    def recognise(self, values: Floats, ids: pl.Series | None = None) -> Ints:
        """For each row, the stored case that it is, or else NEW or UNDECIDED."""
        if self.cross_fit is None:
            return np.full(len(values), NEW)
        return self.stored.recogniser.find(values, ids, self.cross_fit.distinctive)

    def answer(self, values: Floats, own: Ints | None = None, level: float | None = LEVEL) -> Answers:
        """The answers for a matrix of inputs. Their `quantiles` are the ends of a regression's intervals.

        A row that is the stored case `own` gets its honest prediction. With no `level`, intervals are spared.
        """
        return join((answers for _, answers in self.batches(values, own, level)), len(values))

    def batches(
        self, values: Floats, own: Ints | None, level: float | None
    ) -> Iterator[tuple[slice, Answers]]:
        if level not in (LEVEL, None) and self.intervals is None:
            cause = "predicts classes, which have no" if self.classes else "was saved with only a 90%"
            remedy = "" if self.classes else ", or fit it again"
            raise InputError(f"This model {cause} interval. Leave out {option('level')}{remedy}.")
        size = _MOST_NUMBERS // max(self.stored.space.dimensions, len(self.classes)) + 1
        for start in range(0, max(len(values), 1), size):
            rows = slice(start, start + size)
            if own is None or (own[rows] < 0).all():
                yield rows, self.answer_without(values[rows], None, level)
            else:
                yield rows, self._answer_honestly(values[rows], own[rows], level)

    def routes(self, own: Ints) -> Iterator[Route]:
        """Who answers each row, given what `recognise` found."""
        if len(new := np.flatnonzero(own < 0)):
            yield Route(new, self, None)
        if self.cross_fit is not None:
            known = np.flatnonzero(own >= 0)
            parts = self.cross_fit.parts[own[known]]
            for part in np.unique(parts).tolist():
                (version, rows), queries = self._version(self.cross_fit, part), known[parts == part]
                yield Route(queries, version, places_in(rows, own[queries]))

    def answer_without(self, values: Floats, leave_out: Ints | None, level: float | None) -> Answers:
        settings, spreads = self.settings, self.intervals is not None and level is not None
        answers = self.neighbour_model.predict(
            self.stored.coordinates(values), settings, leave_out, spreads=spreads
        )
        if self.intervals is not None and level is not None:
            signs = Signs(answers.averages[:, 0], answers.nearest, answers.spreads[:, 0])
            return answers._replace(
                quantiles=self.intervals.ends(signs, level).clip(settings.lowest, settings.highest)
            )
        if settings.margin is not None and not self.classes:
            return answers._replace(quantiles=answers.averages + np.array([-1, 1]) * settings.margin)
        return answers

    def outcomes_of(self, answers: Answers) -> tuple[Ints | Floats, Floats | None, Floats | None]:
        """The predicted class codes; or the values, with the ends of their intervals if there are any."""
        if self.classes:
            return answers.classes[:, 0], None, None
        lower, upper = (None, None) if answers.quantiles is None else answers.quantiles.T
        return answers.averages[:, 0], lower, upper

    def _answer_honestly(self, values: Floats, own: Ints, level: float | None) -> Answers:
        routes = list(self.routes(own))
        pieces = (
            version.answer_without(values[queries], leave_out, level)
            for queries, version, leave_out in routes
        )
        order = np.concatenate([route.queries for route in routes]).argsort()
        return Answers(*(None if each is None else each[order] for each in join(pieces, len(own))))

    def _version(self, cross_fit: CrossFit, part: int) -> tuple["Predictor", Ints]:
        """The predictor for the stored cases of one part, and which of the stored rows it has."""
        if part == NO_PART:
            return self, np.arange(len(self.stored))
        if part not in self._versions:
            rows = np.flatnonzero((cross_fit.parts != part) | ~cross_fit.related)
            stored, intervals = (
                self.stored.take(rows) if len(rows) < len(self.stored) else self.stored,
                self.intervals,
            )
            if cross_fit.spaces:
                stored, intervals = replace(stored, space=cross_fit.spaces[part]), cross_fit.intervals
            weights = None if self.weights is None else self.weights[rows]
            version = Predictor(
                stored, self.target, self.outcomes[rows], weights, self.settings, intervals=intervals
            )
            self._versions[part] = version, rows
        return self._versions[part]
