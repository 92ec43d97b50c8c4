"""What the neighbour estimators share: scikit-learn's parameters and input checks, turned into an `Index`."""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.neighbors import VALID_METRICS, BallTree, KDTree
from sklearn.utils.validation import check_array, validate_data

from nearkin.estimators.validation import Estimator, skips_checks
from nearkin.runtime.arguments import check_choice, check_count
from nearkin.runtime.errors import InputError
from nearkin.search.index import Index
from nearkin.search.rows import on_host

_TREES = ("ball_tree", "kd_tree")
_NAMED_POWERS = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}


def is_index(X: Any) -> bool:
    """Whether `X` is an `Index` or a `ShardedIndex`, and not a frame with a column named "excerpt"."""
    return isinstance(X, Index) or hasattr(type(X), "excerpt")


@dataclass(eq=False, repr=False, kw_only=True)
class NeighboursBase(Estimator):
    """Builds the index and checks queries. A dataclass's fields are an estimator's parameters."""

    _product = "_index"

    algorithm: str = "auto"
    leaf_size: int = 30
    p: float | None = 2
    metric: Any = "minkowski"
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None
    backend: str = "auto"

    def _fit_index(self, X: Any) -> Any:
        """Store `X`. Returns its rows as a checked matrix, or None if it came as a ready-made index."""
        self._forget()
        check_count("leaf_size", self.leaf_size)
        self.effective_metric_, self.effective_metric_params_ = self._effective_metric()
        self._check_algorithm()
        self.__dict__.pop("feature_names_in_", None)
        X = on_host(X)
        if isinstance(X, NeighboursBase):
            X._check_fitted()
            X = X._index
        elif isinstance(X, KDTree | BallTree):
            X = np.asarray(X.data)
        if is_index(X):
            if self.effective_metric_ not in ("euclidean", X.metric):
                raise InputError(
                    f"The index measures {X.metric!r}, but the estimator asks for "
                    f"{self.effective_metric_!r}. Build the index with that metric."
                )
            self._index: Any = X
            self.effective_metric_, rows = X.metric, None
        else:
            rows = self._checked(X, reset=True)
            self._index = self._new_index(rows)
        self.n_samples_fit_, self.n_features_in_ = self._index.shape
        self._fitted_sparse = issparse(rows)
        return rows

    def _check_algorithm(self) -> None:
        """Refuse what scikit-learn's trees refuse, so that settings mean the same in both libraries."""
        check_choice("algorithm setting", self.algorithm, ("auto", "brute", *_TREES))
        metric, params = self.effective_metric_, self.effective_metric_params_
        fractional = metric == "minkowski" and params["p"] < 1
        if self.algorithm in _TREES and (
            fractional
            or (isinstance(metric, str) and metric not in VALID_METRICS[self.algorithm])
            or (self.algorithm == "kd_tree" and params.get("w") is not None)
        ):
            raise InputError(
                f"algorithm={self.algorithm!r} does not take this {metric} distance. Use 'auto'."
            )
        if fractional:
            warnings.warn("With p below 1, Minkowski distances break the triangle inequality.", stacklevel=4)

    def _new_index(self, X: Any) -> Index:
        params = self.effective_metric_params_
        return Index(X, self.effective_metric_, self.backend, n_jobs=self.n_jobs, **params)

    def _effective_metric(self) -> tuple[Any, dict[str, Any]]:
        params = dict(self.metric_params or {})
        if "p" in params and self.p is not None:
            message = (
                "metric_params holds p, so the estimator's own p is ignored. Set p=None to silence this."
            )
            warnings.warn(message, SyntaxWarning, stacklevel=4)
        if self.metric == "pyfunc" and "func" in params:
            return params.pop("func"), params
        if self.metric not in ("minkowski", "p"):
            return self.metric, params
        p, w = params.pop("p", self.p), params.pop("w", None)
        if not isinstance(p, Real) or not float(p) > 0:
            raise InputError(f"p must be a number above 0, not {p!r}.")
        if w is None and float(p) in _NAMED_POWERS:
            return _NAMED_POWERS[float(p)], params
        return "minkowski", {**params, "p": p, "w": w}

    def _checked(self, X: Any, *, reset: bool) -> Any:
        if skips_checks(self, X, reset=reset):
            return X
        if hasattr(X, "columns"):  # wrong names explain a bad frame best, so they are checked first
            return self._as_matrix(validate_data(self, X, reset=reset, skip_check_array=True))
        return validate_data(self, self._as_matrix(X), reset=reset, skip_check_array=True)

    def _as_matrix(self, X: Any) -> Any:
        if self.effective_metric_ == "precomputed" and issparse(X) and X.format in ("bsr", "dia", "dok"):
            raise TypeError(
                f"A {X.format} matrix cannot tell a distance of 0 from a missing one. Build it as CSR."
            )
        if self.effective_metric_ == "haversine" and issparse(X):
            raise InputError(
                "haversine takes latitudes and longitudes as a dense array. Call toarray() first."
            )
        finite = "allow-nan" if self.effective_metric_ == "nan_euclidean" else True
        return check_array(X, accept_sparse="csr", ensure_all_finite=finite, estimator=self, input_name="X")

    def _queries(self, X: Any) -> Any:
        """`X` as a matrix that the index takes. None stays None: the stored rows."""
        self._check_fitted()
        if self.n_jobs is not None:
            self._index.n_jobs = self.n_jobs
        if (X := on_host(X)) is None:
            return None
        if self.algorithm in _TREES and issparse(X) and not self._fitted_sparse:
            raise InputError(f"algorithm={self.algorithm!r} does not take sparse queries. Use 'auto'.")
        return self._checked(X, reset=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags
