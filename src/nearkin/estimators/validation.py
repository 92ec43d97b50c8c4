"""scikit-learn's input checks for the estimators that take only dense numbers."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from nearkin.runtime.arrays import Floats


def is_plain(X: Any, ndim: int = 2) -> bool:
    """A NumPy array of numbers. scikit-learn's checks of it would take longer than a small job itself."""
    return type(X) is np.ndarray and X.ndim == ndim and X.size > 0 and X.dtype.kind in "fiub"


def _is_clean(X: Any, ndim: int = 2, allow_nan: bool = False) -> bool:
    if not is_plain(X, ndim) or X.dtype != np.float64:
        return False
    return not np.isinf(X).any() if allow_nan else bool(np.isfinite(X).all())


def _validated(estimator: Any, X: Any, allow_nan: bool, **checks: Any) -> Floats:
    finite = "allow-nan" if allow_nan else True
    return np.asarray(validate_data(estimator, X, dtype=np.float64, ensure_all_finite=finite, **checks))


def _record_columns(estimator: Any, X: Floats) -> None:
    vars(estimator).pop("feature_names_in_", None)
    estimator.n_features_in_ = X.shape[1]


def checked_pairs(estimator: Any, X: Any, y: Any) -> tuple[Floats, Floats]:
    if _is_clean(X) and _is_clean(y, 1) and len(X) == len(y):
        _record_columns(estimator, X)
        return X, y
    X, y = validate_data(estimator, X, y, dtype=np.float64, y_numeric=True)
    return X, np.asarray(y, np.float64)


def checked_rows(estimator: Any, X: Any, least: int, allow_nan: bool = False) -> Floats:
    if _is_clean(X, 2, allow_nan) and len(X) >= least:
        _record_columns(estimator, X)
        return np.asarray(X)
    return _validated(estimator, X, allow_nan, ensure_min_samples=least)


def checked_queries(estimator: Any, X: Any, allow_nan: bool = False) -> Floats:
    if _is_clean(X, 2, allow_nan) and fits_unnamed(estimator, X):
        return np.asarray(X)
    check_is_fitted(estimator)
    return _validated(estimator, X, allow_nan, reset=False)


def fits_unnamed(estimator: Any, X: Floats) -> bool:
    """Whether the estimator was fitted to as many columns as `X` has, and knows no names for them."""
    known = vars(estimator)
    return X.shape[1] == known.get("n_features_in_") and "feature_names_in_" not in known
