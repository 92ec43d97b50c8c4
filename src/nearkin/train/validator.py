"""Honest predictions of the folds' queries: made without the row, in a space that did not learn from it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearkin.predict.intervals import Signs
from nearkin.predict.neighbour_model import NeighbourModel
from nearkin.predict.outcomes import Outcomes
from nearkin.predict.settings import Settings
from nearkin.runtime.arrays import Bools, Floats, Ints, frequencies, places_in
from nearkin.search.index import Index
from nearkin.search.rows import HandedOver
from nearkin.space.space import Space
from nearkin.space.training_rows import TrainingRows
from nearkin.train.tuning import CANDIDATE_KS, Trial, ValidationBatch

_BATCH_QUERIES, _BATCH_CELLS = 250, 2**21  # one thread's work on every k stays in the cache
_MOST_ENTRIES = 2**22  # of all validation lists, which are held at once
_COMPARED_QUERIES = 600  # give a variance to about a fifth
_CURVE_QUERIES = 1_000  # are enough to draw the training error


class Validation(NamedTuple):
    """The answers for the validation rows. `nearest` is the distance to the nearest row that voted."""

    averages: Floats
    nearest: Floats
    spreads: Floats
    """Of the neighbours' outcomes; 0 for classes."""

    @classmethod
    def of(cls, trial: Trial, settings: Settings) -> "Validation":
        def answer(batch: ValidationBatch) -> Validation:
            near = batch.near
            spreads = 0 * near.nearest if trial.classes else near.spreads(settings)[:, 0]
            return cls(near.averages(settings)[0], near.nearest, spreads)

        return cls(*map(np.concatenate, zip(*trial.each(answer), strict=True)))

    @property
    def signs(self) -> Signs:
        return Signs(self.averages[:, 0], self.nearest, self.spreads)


class Validator:
    """Searches for the same `rows` under any metric. If `timed`, only a fold's known rows vote."""

    def __init__(self, training: TrainingRows, timed: bool, fixed_k: int | None, backend: str) -> None:
        self.training, self._backend, folds = training, backend, training.folds
        may_vote = np.zeros(len(training.rows), np.bool_) if timed else _without_kin(training)
        self._voters = [
            np.flatnonzero(may_vote | np.isin(training.rows, fold.known, kind="table")) for fold in folds
        ]
        others = min(map(len, self._voters)) - int(may_vote.any())
        self.ks = np.unique(np.minimum([*CANDIDATE_KS, fixed_k or 1], max(others, 1)))
        most = _MOST_ENTRIES // int(self.ks[-1] * len(folds)) + 1
        self._queries = [training.sample(fold.queries, most) for fold in folds]
        self.rows = np.concatenate(self._queries)

    def search(self, space_of: Callable[[int], Space]) -> tuple[Trial, Trial]:
        """The validation rows, each in the space of its fold; and some stored rows that see themselves."""
        training, batches, last = self.training, [], None
        for fold, (queries, voters) in enumerate(zip(self._queries, self._voters, strict=True)):
            space = space_of(fold)
            if last is None or last[0] is not space or not np.array_equal(last[1], voters):
                model, last = self._neighbour_model(space, voters), (space, voters)
            points = space.coordinates(training.matrix[queries])
            own = places_in(voters, queries)
            batches += self._batches(model, queries, points, own if (own >= 0).any() else None)
        stored = training.sample(np.arange(len(voters)), _CURVE_QUERIES)
        seeing = self._batches(model, voters[stored], model.index.points_of(stored), None)
        return Trial(batches, self.ks), Trial(seeing, self.ks)

    def disagreement(self, spaces: list[Space], settings: Settings) -> float:
        """The variance of a row's answer between these spaces, on the scale of its squared error."""
        training, rows = self.training, self.training.sample(self.rows, _COMPARED_QUERIES)
        answers = [
            self._neighbour_model(space, training.rows).predict(None, settings, rows).averages
            for space in spaces
        ]
        variances = np.var(answers, axis=0, ddof=1).sum(axis=1) / (2 if training.n_classes == 2 else 1)
        return float(np.average(variances, weights=training.row_weights[rows]))

    def _neighbour_model(self, space: Space, voters: Ints) -> NeighbourModel:
        training = self.training
        index = Index(HandedOver(space.coordinates(training.matrix[voters])), backend=self._backend)
        outcomes = Outcomes.of_column(
            training.outcomes[voters], training.n_classes, training.row_weights[voters]
        )
        return NeighbourModel(index, outcomes, "votes")

    def _batches(
        self, model: NeighbourModel, rows: Ints, points: Floats, leave_out: Ints | None
    ) -> list[ValidationBatch]:
        training, near = self.training, model.search(Settings(int(self.ks[-1])), points, leave_out)
        size = min(_BATCH_QUERIES, _BATCH_CELLS // (len(CANDIDATE_KS) * max(1, training.n_classes)) + 1)
        parts = {first: rows[first : first + size] for first in range(0, len(rows), size)}
        return [
            ValidationBatch(
                near.part(first, first + size), training.outcomes[part], training.row_weights[part]
            )
            for first, part in parts.items()
        ]


def _without_kin(training: TrainingRows) -> Bools:
    """Such a row may vote in its own fold too: it need only be kept from itself."""
    return (
        np.ones(len(training.rows), np.bool_)
        if training.groups is None
        else frequencies(training.groups) == 1
    )
