"""The leave-one-out score of every k, from one search."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone, is_classifier
from sklearn.metrics import get_scorer

from nearkin.estimators.queries import check_enough_rows
from nearkin.estimators.supervised import NearestSupervised
from nearkin.predict.neighbourhoods import Neighbourhoods
from nearkin.runtime.arguments import check_count
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError

_DEFAULT_MOST_K = 50  # covers the usual best k, and keeps the one search short


class LeaveOneOutScores(NamedTuple):
    """A score for each k. As everywhere in scikit-learn, higher is better.

    Attributes
    ----------
    ks, scores : arrays of shape (ks,)
    best_k : int
        The k of the highest score; the least, if several share it.
    """

    ks: Ints
    scores: Floats

    @property
    def best_k(self) -> int:
        return int(self.ks[np.argmax(self.scores)])


def leave_one_out_scores(
    estimator: NearestSupervised,
    X: Any,
    y: ArrayLike,
    ks: Iterable[int] | None = None,
    *,
    scoring: Any = None,
    sample_weight: ArrayLike | None = None,
) -> LeaveOneOutScores:
    """Predict each row from all the others, and score those predictions for every k.

    Parameters
    ----------
    estimator : KNeighborsClassifier or KNeighborsRegressor
        Gives the metric and the weighting. It is not changed.
    ks : whole numbers, optional
        Returned in ascending order. By default 1 to 50, or as far as the rows allow.
    scoring : str or scorer, optional
        As in scikit-learn; by default accuracy or R2. It sees the predictions of all rows together.
    sample_weight : array, optional
        Weighs both the votes and the score.

    Examples
    --------
    >>> from nearkin import KNeighborsClassifier
    >>> X, y = [[0], [1], [2], [10], [11], [12]], [0, 0, 0, 1, 1, 1]
    >>> leave_one_out_scores(KNeighborsClassifier(), X, y, ks=[1, 3, 5])
    LeaveOneOutScores(ks=array([1, 3, 5]), scores=array([1., 1., 0.]))
    """
    if not isinstance(estimator, NearestSupervised):
        raise InputError(
            "leave_one_out_scores takes nearkin's KNeighborsClassifier or KNeighborsRegressor, "
            f"not {type(estimator).__module__}.{type(estimator).__name__}."
        )
    scorer = get_scorer(scoring or ("accuracy" if is_classifier(estimator) else "r2"))
    fitted = clone(estimator).set_params(n_neighbors=1).fit(X, y, sample_weight)
    if ks is None:
        ks = range(1, min(_DEFAULT_MOST_K, max(1, fitted._model.most_k_left_out)) + 1)
    if not isinstance(ks, Iterable):
        raise InputError(f"ks must list the values of k, such as range(1, 21), not {ks!r}.")
    ascending = sorted({check_count("Each k", k) for k in ks})
    if not ascending:
        raise InputError("ks is empty. Give at least one k.")
    check_enough_rows(ascending[-1], fitted._model.most_k_left_out)
    weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
    stand_in, scores = _ScoredAnswers(fitted, ascending), []
    for turn in range(len(ascending)):
        stand_in.turn = turn
        scores.append(scorer(stand_in, X, y, **weighted))
    return LeaveOneOutScores(np.array(ascending), np.array(scores))


class _ScoredAnswers:
    """Stands in for the estimator before a scorer, with the leave-one-out answers for `ks[turn]`."""

    turn = 0

    def __init__(self, estimator: Any, ks: list[int]) -> None:
        self._estimator, self._ks, self._settings = estimator, ks, estimator._settings(ks[-1])
        self.__sklearn_tags__ = estimator.__sklearn_tags__
        self.classes_ = getattr(estimator, "classes_", None)
        self._answers = cache(self._search)

    def _search(self, winners: bool) -> NDArray[Any]:
        """Every row's averages, or only its classes, which take less memory, as (ks, rows, ...)."""

        def answer(near: Neighbourhoods) -> NDArray[Any]:
            averages = near.averages(self._settings, self._ks)
            return near.classes(averages, self._settings.threshold) if winners else averages

        queries, leave_out = self._estimator._stored_queries()
        pieces = self._estimator._model.map(answer, queries, self._settings, leave_out, len(self._ks))
        return np.hstack(list(pieces))

    def predict(self, X: Any) -> Any:
        if self.classes_ is None:
            return self._estimator._finished(self._answers(winners=False)[self.turn])
        return self._estimator._labels(self._answers(winners=True)[self.turn])

    def predict_proba(self, X: Any) -> Any:
        averages = self._answers(winners=False)[self.turn]
        outputs = [averages[:, columns] for columns in self._estimator._model.outcomes.columns]
        return outputs if self._estimator.outputs_2d_ else outputs[0]
