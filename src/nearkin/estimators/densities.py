"""Density estimators."""

from dataclasses import KW_ONLY, dataclass
from math import isqrt
from typing import Any, Literal, Self

from sklearn.base import DensityMixin

from nearkin.estimators.validation import Estimator, checked_rows
from nearkin.runtime.arrays import Floats
from nearkin.smoothing.kernel_density import CountDensity, KernelSum


class _Density(DensityMixin, Estimator):  # type: ignore[misc]
    _model: CountDensity | KernelSum

    def score_samples(self, X: Any) -> Floats:
        """The log density at each row."""
        queries = checked_rows(self, X, reset=False)
        return self._model.log_density(queries)

    def score(self, X: Any, y: Any = None) -> float:
        """The total log density of the rows."""
        return float(self.score_samples(X).sum())


@dataclass(eq=False, repr=False)
class KNeighborsDensity(_Density):
    """k rows over n times the volume of the ball that reaches the k-th nearest.

    Where all k are copies of one row, the ball grows to the next distinct row, so the density stays finite.

    >>> import numpy as np
    >>> np.exp(KNeighborsDensity(n_neighbors=2).fit([[0], [1], [2], [3]]).score_samples([[1.5]]))
    array([0.5])

    Parameters
    ----------
    n_neighbors : int or "sqrt"
        k, or the square root of the number of rows.
    n_jobs : int, optional

    Attributes
    ----------
    n_neighbors_ : int
    """

    n_neighbors: int | Literal["sqrt"] = "sqrt"
    _: KW_ONLY
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the rows `X`. `y` is ignored."""
        rows = checked_rows(self, X, reset=True, least=2)
        k = isqrt(len(rows)) if self.n_neighbors == "sqrt" else self.n_neighbors
        self._model, self.n_neighbors_ = CountDensity(rows, k, self.n_jobs), k
        return self


@dataclass(eq=False, repr=False)
class KernelDensity(_Density):
    """The mean of one kernel around each row, with no approximation.

    >>> KernelDensity(bandwidth=1).fit([[0]]).score_samples([[0], [1000]]).round(3).tolist()
    [-0.919, -500000.919]

    Parameters
    ----------
    bandwidth : float, "auto", "scott" or "silverman"
        A Gaussian's standard deviation, or another kernel's reach. A rule follows each column's spread.
        "auto" is Scott's rule, which leave-one-out may narrow if there is one column.
    kernel : "gaussian", "epanechnikov", "tricube", "triangular" or "uniform"
    n_jobs : int, optional

    Attributes
    ----------
    bandwidth_ : float or ndarray of shape (columns,)
        An array where a rule chose the widths of several columns.
    """

    bandwidth: float | str = "auto"
    kernel: str = "gaussian"
    _: KW_ONLY
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the rows `X`, and choose the bandwidth if a rule was given. `y` is ignored."""
        by_rule = isinstance(self.bandwidth, str)
        self._model = KernelSum(
            checked_rows(self, X, reset=True, least=1 + by_rule), self.bandwidth, self.kernel, self.n_jobs
        )
        widths = self._model.bandwidths
        self.bandwidth_ = widths.copy() if by_rule and len(widths) > 1 else float(widths[0])
        return self
