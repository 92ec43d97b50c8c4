"""What the classifiers and regressors share: checking outcomes, and asking the neighbour model."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkin.estimators.base import NeighboursBase
from nearkin.estimators.queries import NearestQueries, RadiusQueries, check_enough_rows
from nearkin.estimators.validation import checked_weights, checked_y
from nearkin.predict.neighbour_model import Answers, NeighbourModel
from nearkin.predict.outcomes import Outcomes
from nearkin.predict.settings import Settings
from nearkin.predict.weights import WEIGHTINGS
from nearkin.runtime.arguments import check_choice
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.search.index import checked_radii
from nearkin.train.tuning import least_error_k


@dataclass(eq=False, repr=False, kw_only=True)
class Supervised(NeighboursBase, ABC):
    _product = "_model"

    weights: Any = "uniform"

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Store the rows and their targets.

        Parameters
        ----------
        X : array, sparse matrix, Index or ShardedIndex
        y : array of shape (rows,) or (rows, outputs)
        sample_weight : array of shape (rows,), optional
            A row of weight 3 acts as three copies of it, and a row of weight 0 as none. Other weights
            multiply the row's vote, and it fills the nearest whole number of places, but at least one.
        """
        self._settings(1)
        rows = self._fit_index(X)
        weights = None if sample_weight is None else checked_weights(sample_weight, self.n_samples_fit_)
        outcomes = self._outcomes(checked_y(self, y, self.n_samples_fit_, multi_output=True), weights)
        index, self._voters = self._index, None
        if not outcomes.masses.all():  # a row of weight 0 must not fill a place, so the others get an index
            voters = np.flatnonzero(outcomes.masses)
            if not len(voters):
                raise InputError("With these class weights, every row has a weight of zero. Raise some.")
            if rows is None:
                raise InputError("Some rows have a weight of zero. Leave them out when you build the index.")
            self._voters, self._rows = voters, rows.copy()
            index, outcomes = self._new_index(self._among_voters(rows[voters])), outcomes.take(voters)
        self._model = NeighbourModel(index, outcomes, "places")
        self._fit_neighbourhood()
        return self

    @abstractmethod
    def _outcomes(self, y: NDArray[Any], weights: Floats | None) -> Outcomes: ...

    @abstractmethod
    def _fit_neighbourhood(self) -> None: ...

    @abstractmethod
    def _current_settings(self, leaving_out: bool) -> Settings:
        """As in scikit-learn, parameters may be changed without fitting again."""

    def _settings(self, k: int, **more: Any) -> Settings:
        weighting = "uniform" if self.weights is None else self.weights
        if not callable(weighting):
            check_choice("weights setting", weighting, WEIGHTINGS)
        return Settings(k, weighting, **more)

    def _predict(self, X: Any, **wanted: Any) -> Answers:
        queries = self._queries(X)
        queries, leave_out = self._stored_queries() if X is None else (self._among_voters(queries), None)
        return self._model.predict(queries, self._current_settings(X is None), leave_out, **wanted)

    def _stored_queries(self) -> tuple[Any, Ints]:
        """Every stored row as a query, and the voter that each leaves out."""
        if self._voters is None:
            return None, np.arange(self.n_samples_fit_)
        own = np.full(self.n_samples_fit_, -1)
        own[self._voters] = np.arange(len(self._voters))
        return self._among_voters(self._rows), own

    def _among_voters(self, queries: Any) -> Any:
        """Precomputed distances have a column for each stored row."""
        return (
            queries[:, self._voters] if self._voters is not None and self.metric == "precomputed" else queries
        )


@dataclass(eq=False, repr=False)
class NearestSupervised(Supervised, NearestQueries):
    """Consults the k nearest rows."""

    _: KW_ONLY
    ties: str = "share"

    def _settings(self, k: int, **more: Any) -> Settings:
        return super()._settings(
            k, share_ties=check_choice("ties setting", self.ties, ("share", "first")) == "share"
        )

    def _fit_neighbourhood(self) -> None:
        if self.n_neighbors == "auto":
            self.n_neighbors_ = least_error_k(self._model, self._settings(1))
        else:
            self._fit_k(self._model.n_places)
            check_enough_rows(self.n_neighbors_, self._model.n_places)

    def _current_settings(self, leaving_out: bool) -> Settings:
        check_enough_rows(self._k, self._model.most_k_left_out if leaving_out else self._model.n_places)
        return self._settings(self._k)


@dataclass(eq=False, repr=False)
class RadiusSupervised(Supervised, RadiusQueries):
    """Consults the rows within a radius."""

    def _fit_neighbourhood(self) -> None:
        checked_radii(self.radius, np.size(self.radius))

    def _current_settings(self, leaving_out: bool) -> Settings:
        return self._settings(0, radius=self.radius)
