"""Regression by the mean of the neighbours."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin

from nearkin.estimators.supervised import NearestSupervised, RadiusSupervised, Supervised
from nearkin.estimators.validation import as_amounts
from nearkin.predict.outcomes import Outcomes
from nearkin.runtime.arrays import Floats
from nearkin.runtime.errors import InputError


class Regressor(RegressorMixin, Supervised):  # type: ignore[misc]
    """Numbers in; their mean, spread and quantiles among the neighbours out."""

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The weighted mean of each query's neighbours. With `X=None`, of each stored row without itself.

        `return_std` adds their weighted standard deviation: the spread of outcomes, not the mean's error.
        """
        answers = self._predict(X, spreads=return_std)
        means = self._finished(answers.averages)
        return (means, answers.spreads.reshape(means.shape)) if return_std else means

    def predict_quantiles(self, X: Any, quantiles: ArrayLike = (0.05, 0.5, 0.95)) -> Floats:
        """Weighted quantiles of the neighbours' targets, as (queries, quantiles) or (..., outputs).

        A single level drops the second axis. With few neighbours, extreme quantiles lie too close together.
        """
        levels = np.asarray(quantiles)
        if levels.dtype.kind not in "iuf" or levels.ndim > 1 or not np.all((levels >= 0) & (levels <= 1)):
            raise InputError(f"Quantiles must be numbers from 0 to 1, not {quantiles!r}.")
        found = self._predict(X, quantiles=levels.astype(np.float64).ravel()).quantiles
        return self._finished(found if levels.ndim else found[:, 0])

    def _finished(self, answers: Floats) -> Floats:
        """In the shape of `y`."""
        if np.isnan(answers).any():
            message = "One or more samples have no neighbors within specified radius; predicting NaN."
            warnings.warn(message, stacklevel=3)
        return answers[..., 0] if self._one_output else answers

    def _outcomes(self, y: NDArray[Any], weights: Floats | None) -> Outcomes:
        self._one_output = y.ndim == 1
        return Outcomes(as_amounts(y).reshape(len(y), -1), weights=weights)


@dataclass(eq=False, repr=False)
class KNeighborsRegressor(Regressor, NearestSupervised):
    """Predict the mean of the k nearest rows.

    Parameters
    ----------
    n_neighbors, weights, algorithm, leaf_size, p, metric, metric_params, n_jobs, ties, backend
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    n_neighbors_ : int
        The k in use.
    effective_metric_, effective_metric_params_, n_features_in_, feature_names_in_, n_samples_fit_
        As in scikit-learn.

    Examples
    --------
    >>> model = KNeighborsRegressor(n_neighbors=2).fit([[0], [1], [5]], [10, 20, 90])
    >>> model.predict([[0.2]], return_std=True)
    (array([15.]), array([5.]))
    >>> model.predict_quantiles([[0.2]], [0.1, 0.9])
    array([[10., 20.]])
    """


@dataclass(eq=False, repr=False)
class RadiusNeighborsRegressor(Regressor, RadiusSupervised):
    """Predict the mean of the rows within a radius. A query with none gets NaN, and a warning.

    Parameters
    ----------
    radius : float
        Also the bandwidth of kernel `weights`.
    weights, algorithm, leaf_size, p, metric, metric_params, n_jobs, backend
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_features_in_, feature_names_in_, n_samples_fit_
        As in scikit-learn.

    Examples
    --------
    >>> RadiusNeighborsRegressor(radius=1.5).fit([[0], [1], [5]], [10, 20, 90]).predict([[0.2], [4]])
    array([15., 90.])
    """
