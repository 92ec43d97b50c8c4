"""The leave-one-out score of every k, from one search."""

from collections.abc import Callable, Iterable
from functools import cached_property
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

_DEFAULT_MOST_K = 50


class LeaveOneOutScores(NamedTuple):
    """A score for each k. As everywhere in scikit-learn, higher is better."""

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
    sweep = _Sweep(fitted, ascending)
    weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
    scores = [scorer(_Predictions(sweep, place), X, y, **weighted) for place in range(len(ascending))]
    return LeaveOneOutScores(np.array(ascending), np.array(scores))


class _Sweep:
    """Every stored row's leave-one-out answers as (ks, rows, ...) arrays, once a scorer asks for them."""

    def __init__(self, estimator: Any, ks: list[int]) -> None:
        self.estimator, self._ks, self._settings = estimator, ks, estimator._settings(ks[-1])

    @cached_property
    def averages(self) -> NDArray[Any]:
        return self._gather(lambda near: near.averages(self._settings, self._ks))

    @cached_property
    def winners(self) -> NDArray[Any]:
        return self._gather(
            lambda near: near.classes(near.averages(self._settings, self._ks), self._settings.threshold)
        )

    def _gather(self, task: Callable[[Neighbourhoods], NDArray[Any]]) -> NDArray[Any]:
        queries, leave_out = self.estimator._stored_queries()
        return np.hstack(
            list(self.estimator._model.map(task, queries, self._settings, leave_out, len(self._ks)))
        )


class _Predictions:
    """Stands in for the estimator before a scorer, with the leave-one-out answers for one k."""

    def __init__(self, sweep: _Sweep, place: int) -> None:
        self._sweep, self._place = sweep, place

    def predict(self, X: Any) -> Any:
        estimator = self._sweep.estimator
        if is_classifier(estimator):
            return estimator._labels(self._sweep.winners[self._place])
        return estimator._finished(self._sweep.averages[self._place])

    def predict_proba(self, X: Any) -> Any:
        averages = self._sweep.averages[self._place]
        outputs = [averages[:, columns] for columns in self._sweep.estimator._model.outcomes.columns]
        return outputs if self._sweep.estimator.outputs_2d_ else outputs[0]

    @property
    def classes_(self) -> Any:
        return self._sweep.estimator.classes_

    def __sklearn_tags__(self) -> Any:
        return self._sweep.estimator.__sklearn_tags__()
