"""Locally weighted and binned regression."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from nearkin.estimators.validation import checked_pairs, checked_queries
from nearkin.runtime.arrays import Bools, Floats
from nearkin.runtime.errors import InputError
from nearkin.smoothing.bins import Bins, best_bins
from nearkin.smoothing.extent import Extent
from nearkin.smoothing.smoother import Smoother


class _Smoothing(RegressorMixin, BaseEstimator, ABC):  # type: ignore[misc]
    @property
    @abstractmethod
    def _extent(self) -> Extent: ...

    def extrapolates(self, X: Any) -> Bools:
        """Whether each row lies outside the training rows.

        That is beyond an input's range, or further out by Mahalanobis distance than any of them.
        """
        queries = checked_queries(self, X)
        return self._extent.excludes(queries)


class LocalRegression(_Smoothing):
    """Locally weighted regression (LOWESS): a polynomial fitted afresh around each query.

    >>> x = np.arange(11.0).reshape(-1, 1)
    >>> line = LocalRegression(span=0.5).fit(x, 100 + 2 * x.ravel())
    >>> line.predict([[4.5], [30]]), line.extrapolates([[4.5], [30]])
    (array([109., 160.]), array([False,  True]))

    Parameters
    ----------
    span, n_neighbors, bandwidth
        At most one: the kernel reaches that share of the rows, that many rows, or that distance. With
        none, leave-one-out chooses `n_neighbors_`.
    degree : 0, 1 or 2
        A weighted mean, a line or a parabola.
    kernel : "tricube", "epanechnikov", "triangular", "uniform" or "gaussian"
        A Gaussian's standard deviation is the bandwidth; with a span or a count it ends at the last row.
    robust_iterations : int
        Passes that weigh down rows with large residuals; see `robustness_weights_`.
    standardize : bool or "auto"
        Whether several inputs are measured in their standard deviations. "auto": when no size is given.
    n_jobs : int, optional
        Threads; by default every core that the process may use.
    """

    def __init__(
        self,
        span: float | None = None,
        n_neighbors: int | None = None,
        bandwidth: float | None = None,
        degree: int = 1,
        kernel: str = "tricube",
        robust_iterations: int = 0,
        *,
        standardize: bool | Literal["auto"] = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.span = span
        self.n_neighbors = n_neighbors
        self.bandwidth = bandwidth
        self.degree = degree
        self.kernel = kernel
        self.robust_iterations = robust_iterations
        self.standardize = standardize
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        if self.standardize not in (True, False, "auto"):
            raise InputError(f"standardize must be True, False or 'auto', not {self.standardize!r}.")
        unsized = self.span is None and self.n_neighbors is None and self.bandwidth is None
        self._smoother = Smoother(
            *checked_pairs(self, X, y),
            span=self.span,
            k=self.n_neighbors,
            bandwidth=self.bandwidth,
            degree=self.degree,
            kernel=self.kernel,
            robust_passes=self.robust_iterations,
            standardize=unsized if self.standardize == "auto" else bool(self.standardize),
            n_jobs=self.n_jobs,
        )
        self.n_neighbors_, self.bandwidth_, _, _ = self._smoother.shape
        return self

    @property
    def robustness_weights_(self) -> Floats:
        """Each training row's weight after the robust passes, from 0 for an outlier to 1."""
        check_is_fitted(self)
        return self._smoother.trust

    @property
    def _extent(self) -> Extent:
        return self._smoother.extent

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The fit at each row and, on request, its standard error if the noise is alike everywhere.

        A row with no training row within the bandwidth gets NaN, and a warning.
        """
        queries = checked_queries(self, X)
        if return_std:
            values, errors = self._smoother.predict_with_errors(queries)
            empty = int(np.count_nonzero(np.isnan(values)))
        else:
            values, empty = self._smoother.predict(queries)
        if empty:
            warnings.warn(
                f"{empty} of {len(values)} rows have no training row within the bandwidth, so they "
                "get NaN. Use a larger bandwidth, or a span.",
                stacklevel=2,
            )
        return (values, errors) if return_std else values


class BinnedRegression(_Smoothing):
    """One polynomial in each of h bins; with several inputs, in each cell of the grid of their bins.

    A bin with too few rows (under 3 for a line, 5 for a parabola, 1 for a mean) is joined with its
    neighbour, and that pair with the next, until there are enough. Bins that had enough keep their own fit.

    >>> x = np.arange(10.0).reshape(-1, 1)
    >>> BinnedRegression(n_bins=2).fit(x, abs(x.ravel() - 4.5)).predict([[2.5], [7.5]])
    array([2., 3.])

    Parameters
    ----------
    n_bins : int, optional
        Bins for each input. By default leave-one-out chooses `n_bins_`.
    degree : 0, 1 or 2
    strategy : "uniform" or "quantile"
        Bins of equal width or of equal count. `bin_edges_` has an array of edges for each input.
    """

    def __init__(self, n_bins: int | None = None, degree: int = 1, strategy: str = "uniform") -> None:
        self.n_bins = n_bins
        self.degree = degree
        self.strategy = strategy

    def fit(self, X: Any, y: Any) -> Self:
        X, y = checked_pairs(self, X, y)
        if self.n_bins is None:
            self._bins = best_bins(X, y, self.degree, self.strategy)
        else:
            self._bins = Bins(X, y, self.n_bins, self.degree, self.strategy)
        self._covered, self.n_bins_, self.bin_edges_ = Extent(X.copy()), self._bins.count, self._bins.edges
        return self

    @property
    def _extent(self) -> Extent:
        return self._covered

    def predict(self, X: Any) -> Floats:
        queries = checked_queries(self, X)
        return self._bins.predict(queries)
