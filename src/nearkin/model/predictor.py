"""Stored rows with their outcomes: from the rows of a table to predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from nearkin.model.shifts import ShiftWatch
from nearkin.model.stored_rows import StoredRows
from nearkin.predict.neighbour_model import Answers, NeighbourModel, join
from nearkin.predict.outcomes import Outcomes
from nearkin.predict.settings import Settings
from nearkin.runtime.arrays import Floats, Ints
from nearkin.tables.columns import Column
from nearkin.tables.table import Table

_MOST_NUMBERS = 1 << 21  # of new rows at one time, which can have thousands of indicators or of classes


@dataclass(frozen=True, eq=False, repr=False)
class Predictor:
    """`target` is a number, or a category whose levels are the classes. Of two, the last is positive.

    `outcomes` holds values or class codes. `about` is plain JSON data that is saved with the model.
    """

    stored: StoredRows
    target: Column
    outcomes: Ints | Floats
    weights: Floats | None
    settings: Settings
    about: dict[str, Any] = field(default_factory=dict)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.levels

    @cached_property
    def neighbour_model(self) -> NeighbourModel:
        outcomes = Outcomes.of_column(self.outcomes, len(self.classes), self.weights)
        return NeighbourModel(self.stored.index, outcomes, "votes")

    def answer(self, values: Floats) -> Answers:
        """The answers for a matrix of inputs."""
        return join((answers for _, answers in self._batches(values)), len(values))

    def outcomes_of(self, answers: Answers) -> tuple[Ints | Floats, Floats | None, Floats | None]:
        """The predicted class codes; or the values, with the ends of their 90% intervals if there are any."""
        if self.classes:
            return answers.classes[:, 0], None, None
        values, margin = answers.averages[:, 0], self.settings.margin
        return (values, None, None) if margin is None else (values, values - margin, values + margin)

    def predict(self, table: Table, shifts: ShiftWatch | None = None) -> Iterator[pl.DataFrame]:
        """In batches, each row's id, prediction, probabilities or interval, and note."""
        values, name = table.matrix(self.stored.inputs), self.stored.id
        if shifts is not None:
            shifts.see(values)
        ids = table.written(name) if name is not None and table.has(name) else None
        for rows, answers in self._batches(values):
            columns = self._columns(answers)
            columns["note"] = self.stored.notes(values[rows], answers.nearest, self.settings.far)
            if ids is not None:
                columns = {f"id_{name}" if name in columns else str(name): ids[rows], **columns}
            yield pl.DataFrame(columns)

    def _batches(self, values: Floats) -> Iterator[tuple[slice, Answers]]:
        size = _MOST_NUMBERS // max(self.stored.space.dimensions, len(self.classes)) + 1
        for start in range(0, max(len(values), 1), size):
            rows = slice(start, start + size)
            yield rows, self.neighbour_model.predict(self.stored.coordinates(values[rows]), self.settings)

    def _columns(self, answers: Answers) -> dict[str, Any]:
        predictions, *ends = self.outcomes_of(answers)
        if not self.classes:
            lower, upper = (
                pl.Series(dtype=pl.Float64).clear(len(predictions)) if end is None else end for end in ends
            )
            return {"prediction": predictions, "lower": lower, "upper": upper}
        columns: dict[str, Any] = {"prediction": self.target.labels(predictions)}
        if len(self.classes) == 2:
            return columns | {"probability": answers.averages[:, 1]}
        names = (f"probability_{label}" for label in self.classes)
        return columns | dict(zip(names, np.ascontiguousarray(answers.averages.T), strict=True))
