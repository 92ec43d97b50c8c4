"""The estimators' checks of `X`, `y`, weights and groups, in the words that scikit-learn expects."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError
from nearkin.search.rows import on_host
from nearkin.train.task import classes_and_codes


class Estimator(BaseEstimator):  # type: ignore[misc]
    """It counts as fitted only once `fit` has made the attribute that `_product` names."""

    _product: ClassVar[str] = "_model"

    def __sklearn_is_fitted__(self) -> bool:
        return self._product in vars(self)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():  # scikit-learn's check is slow beside a single query
            check_is_fitted(self)

    def _forget(self) -> None:
        """A fit that fails must not pair new columns with the old model."""
        self.__dict__.pop(self._product, None)


def skips_checks(estimator: Any, X: Any, *, reset: bool) -> bool:
    """Whether `X` is a plain array of numbers that fits: scikit-learn's checks take longer than a small job.

    With `reset`, its columns become the estimator's, as in `validate_data`.
    """
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub"):
        return False
    known = vars(estimator)
    if reset:
        known.pop("feature_names_in_", None)
        known["n_features_in_"] = X.shape[1]
    return X.shape[1] == known.get("n_features_in_") and "feature_names_in_" not in known


def checked_rows(
    estimator: Estimator, X: Any, *, reset: bool, least: int = 1, allow_nan: bool = False
) -> Floats:
    """Dense float64 rows: those to fit with `reset`, and otherwise queries."""
    if reset:
        estimator._forget()
    else:
        estimator._check_fitted()
    plain = skips_checks(estimator, X, reset=reset) and len(X) >= least
    if not (plain and (~np.isinf(X) if allow_nan else np.isfinite(X)).all()):
        finite = "allow-nan" if allow_nan else True
        X = validate_data(
            estimator, X, reset=reset, dtype=np.float64, ensure_all_finite=finite, ensure_min_samples=least
        )
    return np.asarray(X, np.float64)


def checked_y(estimator: Any, given: Any, rows: int, *, multi_output: bool = False) -> NDArray[Any]:
    if given is None:
        raise InputError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    y = np.asarray(given.toarray() if issparse(given) else on_host(given))
    if y.ndim not in (1, 2) or 0 in y.shape[1:] or y.dtype.kind == "c":
        raise InputError(f"y must hold a label or a real number for each row, not {y.dtype} {y.shape}.")
    if len(y) != rows:
        raise InputError(f"X and y have inconsistent numbers of samples: {rows} and {len(y)}.")
    return y if multi_output or y.ndim == 1 else np.asarray(column_or_1d(y, warn=True))


def as_amounts(y: NDArray[Any]) -> Floats:
    try:
        amounts = y.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"A regressor needs numbers in y ({error}). For labels, use a classifier.") from None
    if not np.isfinite(amounts).all():
        raise InputError("y contains NaN or infinity. Leave those rows out.")
    return amounts


def checked_weights(sample_weight: Any, rows: int) -> Floats:
    weights = np.full(rows, sample_weight) if np.isscalar(sample_weight) else on_host(sample_weight)
    checked: Floats = check_array(
        weights, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight"
    )
    if checked.shape != (rows,):
        raise InputError(f"sample_weight has shape {checked.shape}. Give one weight for each of {rows} rows.")
    if checked.min() < 0:
        raise InputError("Negative values in sample_weight have no meaning. Use 0 to leave a row out.")
    if not checked.any():
        raise InputError("Every row has a weight of zero. Give some a positive weight.")
    return checked


def group_codes(groups: Any, rows: int) -> Ints:
    try:
        return classes_and_codes(np.asarray(groups).reshape(rows), allow_fractions=True)[1]
    except ValueError:
        raise InputError(f"groups must hold a label for each of {rows} rows, all of one type.") from None
