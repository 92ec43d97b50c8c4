"""From labelled rows to a predictor. `nearkin.fit` and the table estimators both come here."""

from dataclasses import replace
from typing import NamedTuple

from nearkin.model.predictor import Predictor
from nearkin.model.stored_rows import StoredRows
from nearkin.runtime.arrays import Bools, first_with_key
from nearkin.runtime.errors import unknown_name
from nearkin.train.counters import predicting_counters
from nearkin.train.cross_fitting import cross_fit
from nearkin.train.duplicates import with_copies_grouped
from nearkin.train.problem import Problem, require_variety
from nearkin.train.request import Request
from nearkin.train.sample import Sample
from nearkin.train.selection import Choice, choose


class Trained(NamedTuple):
    problem: Problem
    """With its inputs settled."""
    rows: Sample
    choice: Choice
    predictor: Predictor
    """It stores just those `rows`."""

    def on_all_rows(self) -> Predictor:
        sample = self.problem.sample
        honest = cross_fit(sample, self.problem.copies, self.rows, self.choice)
        return replace(with_rows(self.predictor, sample, self.problem.ids), cross_fit=honest)


def train(problem: Problem, kept: Bools | None = None) -> Trained:
    """Settle the inputs, the metric and the settings on the `kept` rows of the sample, or on all."""
    rows = _training_rows(problem, kept)
    require_variety(rows, problem.target, "the training rows")
    if problem.roles.counters:
        problem = problem.with_counters(predicting_counters(problem, rows))
        rows = replace(
            rows, values=problem.sample.values[problem.sample.positions.searchsorted(rows.positions)]
        )
    inputs, request = problem.roles.inputs, _with_input_names(problem)
    choice = choose(rows, inputs, len(problem.target.classes), request)
    settings = choice.settings
    if request.costs:
        settings = replace(settings, threshold=request.costs[0] / sum(request.costs))
    stored = StoredRows(
        inputs, choice.space, rows.values, rows.positions, request.id, None, request.backend, request.jobs
    )
    predictor = Predictor(
        stored, problem.target.predicted, rows.outcomes, rows.weights, settings, intervals=choice.intervals
    )
    return Trained(problem, rows, choice, with_rows(predictor, rows, problem.ids))


def with_rows(predictor: Predictor, rows: Sample, ids: list[str | None] | None = None) -> Predictor:
    """The same metric and settings on other stored rows. `ids` has an entry for every row of their table."""
    named = None if ids is None else [ids[position] for position in rows.positions.tolist()]
    stored = replace(predictor.stored, values=rows.values, source_rows=rows.positions + 1, ids=named)
    settings = predictor.settings if predictor.classes else predictor.settings.keeping_sign(rows.outcomes)
    return replace(
        predictor,
        stored=stored,
        settings=settings,
        outcomes=rows.outcomes,
        weights=rows.weights,
        cross_fit=None,
    )


def _training_rows(problem: Problem, kept: Bools | None) -> Sample:
    """Copies share a group, so that none vouches for another."""
    sample = problem.sample
    if kept is None:
        return with_copies_grouped(sample, problem.copies)
    if sample.groups is None and sample.times is None:
        return with_copies_grouped(sample, problem.copies).take(kept)
    # A split by group or time may have parted a row from the first of its copies.
    copies = None if problem.copies is None else first_with_key(problem.copies[kept])
    return with_copies_grouped(sample.take(kept), copies)


def _with_input_names(problem: Problem) -> Request:
    weights = {
        problem.table.find(name): weight for name, weight in (problem.request.column_weights or {}).items()
    }
    names = [column.name for column in problem.roles.inputs]
    if stray := [name for name in weights if name not in names]:
        raise unknown_name("input", stray[0], names)
    return replace(problem.request, column_weights=weights or None)
