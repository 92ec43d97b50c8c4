"""A fitted predictor: from the rows of a table to predictions, notes and explanations."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from nearkin.model.cases import Cases, Schema
from nearkin.model.explaining import Explainer, Queries
from nearkin.model.explanation import MOST_LISTED, Explanation
from nearkin.model.notes import Doubts
from nearkin.model.rule import Answers, Rule
from nearkin.model.shifts import Bins, ShiftWatch, stored_bins
from nearkin.predict.settings import Settings
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.blas import one_blas_thread
from nearkin.runtime.errors import InputError
from nearkin.search.rows import HandedOver
from nearkin.space.space import Space
from nearkin.tables.table import Table

_MOST_COORDINATES = 1 << 22  # of new rows at one time: a narrow table can have hundreds of indicators


@dataclass(frozen=True, eq=False, repr=False)
class Predictor:
    """`about` is plain JSON data that is saved with the model, such as its evaluation."""

    schema: Schema
    space: Space
    cases: Cases
    settings: Settings
    about: dict[str, Any] = field(default_factory=dict)
    backend: str = "auto"
    n_jobs: int | None = None

    @cached_property
    def rule(self) -> Rule:
        cases = self.cases
        return Rule(
            HandedOver(self.space.coordinates(cases.inputs, self.n_jobs)),
            cases.outcomes,
            len(self.schema.classes),
            self.settings,
            cases.weights,
            backend=self.backend,
            n_jobs=self.n_jobs,
        )

    def answer(self, inputs: Floats) -> Answers:
        """The answers for a matrix of inputs, as arrays."""
        pieces = np.array_split(inputs, len(inputs) * self.space.dimensions // _MOST_COORDINATES + 1)
        answers = [self.rule.answer(self.space.coordinates(piece, self.n_jobs)) for piece in pieces]
        fields = zip(*answers, strict=True)
        return Answers._make(None if parts[0] is None else np.concatenate(parts) for parts in fields)

    def watch_shifts(self) -> ShiftWatch:
        """A watch to pass to `predict` with each batch, and then to ask for its warnings."""
        return ShiftWatch(self._bins)

    def predict(self, table: Table, shifts: ShiftWatch | None = None) -> pl.DataFrame:
        """A row for each row of `table`: its id, prediction, probabilities or interval, and note."""
        inputs = table.matrix(self.schema.inputs)
        if shifts is not None:
            shifts.see(inputs)
        answers = self.answer(inputs)
        columns = {**self._answer_columns(answers), "note": self._doubts.notes(inputs, answers.nearest)}
        if (name := self.schema.id) is not None and table.has(name):
            columns = {f"id_{name}" if name in columns else name: table.written(name), **columns}
        return pl.DataFrame(columns)

    def explain(
        self, table: Table, *, most: int = MOST_LISTED, first_row: int = 1, only: int | None = None
    ) -> list[Explanation]:
        """An explanation for each row of `table`, numbered from `first_row`, or `only` for that number.

        The nearest `most` neighbours are listed singly, and the rest in total.
        """
        if most < 0:
            raise InputError(f"The number of neighbours to list must be 0 or more, not {most}.")
        inputs = table.matrix(self.schema.inputs)
        if only is not None:  # cut out after reading: other rows may show what "1,234" means
            inputs, table, first_row = inputs[[only - first_row]], table.take([only - first_row]), only
        points = self.space.coordinates(inputs, self.n_jobs)
        answers = self.rule.answer(points)
        notes = self._doubts.notes(inputs, answers.nearest).to_list()
        explainer = Explainer(self.schema, self.space, self.cases, self.rule, most)
        with one_blas_thread():
            return list(explainer.explain(Queries(table, first_row, inputs, points, answers, notes)))

    def _answer_columns(self, answers: Answers) -> dict[str, Any]:
        if answers.probabilities is None:
            ends = {"lower": answers.lower, "upper": answers.upper}
            unknown = pl.repeat(None, len(answers.prediction), dtype=pl.Float64, eager=True)
            return {"prediction": answers.prediction} | {
                name: unknown if end is None else end for name, end in ends.items()
            }
        columns: dict[str, Any] = {"prediction": self.schema.target.labels(answers.prediction)}
        if len(self.schema.classes) == 2:
            return columns | {"probability": answers.probabilities[:, 1]}
        names = (f"probability_{label}" for label in self.schema.classes)
        return columns | dict(zip(names, np.ascontiguousarray(answers.probabilities.T), strict=True))

    @cached_property
    def _doubts(self) -> Doubts:
        return Doubts(self.schema.inputs, self.cases.inputs, self._level_counts, self.settings.far)

    @cached_property
    def _bins(self) -> list[Bins]:
        return stored_bins(self.schema.inputs, self.cases, self._level_counts)

    @cached_property
    def _level_counts(self) -> dict[int, Ints]:
        return self.cases.level_counts(self.schema.inputs)
