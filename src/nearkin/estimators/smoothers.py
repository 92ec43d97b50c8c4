"""Locally weighted and binned regression."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import RegressorMixin

from nearkin.estimators.validation import Estimator, as_amounts, checked_rows, checked_y
from nearkin.runtime.arrays import Bools, Floats
from nearkin.runtime.errors import InputError
from nearkin.smoothing.bins import Bins, best_bins
from nearkin.smoothing.extent import Extent
from nearkin.smoothing.smoother import Smoother, checked_settings


class _Smoothing(RegressorMixin, Estimator):  # type: ignore[misc]
    _extent: Extent

    def extrapolates(self, X: Any) -> Bools:
        """Whether each row lies outside the training rows.

        That is beyond an input's range, or further out by Mahalanobis distance than any of them.
        """
        queries = checked_rows(self, X, reset=False)
        return self._extent.excludes(queries)


@dataclass(eq=False, repr=False)
class LocalRegression(_Smoothing):
    """Locally weighted regression (LOWESS): a polynomial fitted afresh around each query.

    >>> x = np.arange(11.0).reshape(-1, 1)
    >>> line = LocalRegression(span=0.5).fit(x, 100 + 2 * x.ravel())
    >>> line.predict([[4.5], [30]]), line.extrapolates([[4.5], [30]])
    (array([109., 160.]), array([False,  True]))

    Parameters
    ----------
    span, n_neighbors, bandwidth : float, int, float, optional
        At most one: the kernel reaches that share of the rows, that many rows, or that distance. With
        none, leave-one-out chooses the number of rows.
    degree : 0, 1 or 2
        A weighted mean, a line or a parabola.
    kernel : "tricube", "epanechnikov", "triangular", "uniform" or "gaussian"
        A Gaussian's standard deviation is the bandwidth; with a span or a count it ends at the last row.
    robust_iterations : int
        Passes that weigh down rows with large residuals.
    standardize : bool or "auto"
        Whether several inputs are measured in their standard deviations. "auto": when no size is given.
    n_jobs : int, optional
        Threads; by default every core that the process may use.

    Attributes
    ----------
    n_neighbors_, bandwidth_ : int or None, float or None
        The size in use. The other is None.
    robustness_weights_ : ndarray of shape (rows,)
        Each training row's weight after the robust passes, from 0 for an outlier to 1.
    """

    span: float | None = None
    n_neighbors: int | None = None
    bandwidth: float | None = None
    degree: int = 1
    kernel: str = "tricube"
    robust_iterations: int = 0
    _: KW_ONLY
    standardize: bool | Literal["auto"] = "auto"
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any) -> Self:
        """Store the rows `X` and their outcomes `y`, and choose the size if none was given."""
        if self.standardize not in (True, False, "auto"):
            raise InputError(f"standardize must be True, False or 'auto', not {self.standardize!r}.")
        X = checked_rows(self, X, reset=True)
        y = as_amounts(checked_y(self, y, len(X)))
        sizes = self.span, self.n_neighbors, self.bandwidth
        settings = checked_settings(len(X), *sizes, self.degree, self.kernel)
        standardize = sizes == (None, None, None) if self.standardize == "auto" else bool(self.standardize)
        self._model = smoother = Smoother(X, y, settings, self.robust_iterations, standardize, self.n_jobs)
        self.n_neighbors_, self.bandwidth_ = smoother.settings.k, smoother.settings.bandwidth
        self._extent, self.robustness_weights_ = smoother.extent, smoother.robustness_weights
        return self

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The fit at each row of `X`.

        Returns
        -------
        fit : ndarray of shape (rows,)
            NaN, with a warning, for a row that has no training row within the bandwidth.
        standard_error : ndarray of shape (rows,)
            Only with `return_std`. It assumes that the noise is alike everywhere.
        """
        queries = checked_rows(self, X, reset=False)
        values, errors = self._model.predict(queries, return_std)
        if empty := np.count_nonzero(np.isnan(values)):
            warnings.warn(
                f"{empty} of {len(values)} rows have no training row within the bandwidth, so they "
                "get NaN. Use a larger bandwidth=, or span=.",
                stacklevel=2,
            )
        return (values, errors) if return_std else values


@dataclass(eq=False, repr=False)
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
        Bins for each input. By default leave-one-out chooses.
    degree : 0, 1 or 2
        A mean, a line or a parabola.
    strategy : "uniform" or "quantile"
        Bins of equal width or of equal count.

    Attributes
    ----------
    n_bins_ : int
    bin_edges_ : list of ndarray
        The edges of each input's bins.
    """

    n_bins: int | None = None
    degree: int = 1
    strategy: str = "uniform"

    def fit(self, X: Any, y: Any) -> Self:
        """Fit each bin's polynomial to the outcomes `y` of its rows of `X`."""
        X = checked_rows(self, X, reset=True)
        y = as_amounts(checked_y(self, y, len(X)))
        if self.n_bins is None:
            self._model = best_bins(X, y, self.degree, self.strategy)
        else:
            self._model = Bins(X, y, self.n_bins, self.degree, self.strategy)
        self._extent, self.n_bins_, self.bin_edges_ = Extent(X.copy()), self._model.count, self._model.edges
        return self

    def predict(self, X: Any) -> Floats:
        """The fit at each row of `X`."""
        queries = checked_rows(self, X, reset=False)
        return self._model.predict(queries)
