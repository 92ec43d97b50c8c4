"""Locally weighted regression: choosing the neighbourhood, robust passes and standard errors."""

from functools import cached_property
from math import isqrt

import numpy as np

from nearkin.numerics.ordering import middle_value
from nearkin.predict.weights import KERNELS
from nearkin.runtime.arguments import check_choice, check_count
from nearkin.runtime.arrays import Floats, Ints, for_kernels
from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import stage
from nearkin.search.index import check_k
from nearkin.smoothing.extent import Extent
from nearkin.smoothing.fits import Fits, Shape, local_fits
from nearkin.smoothing.lines import Line
from nearkin.smoothing.polynomial import term_counts
from nearkin.smoothing.sites import Load, Sites
from nearkin.smoothing.sizes import checked_bandwidth, growing, rows_in_span

_SAMPLE_ON_A_LINE, _SAMPLE_IN_SPACE = 20_000, 2_000  # rows whose residuals are looked at
_MOST_CHOSEN_IN_SPACE = 2_000
_MOST_UNSORTED = 4_000
_WIDEST_RANGE = 1e60
_EXACT = 1e-12  # residuals this small, beside the outcomes' spread, are rounding


class Smoother:
    """A local polynomial regression of `y` on the rows of `X`. `LocalRegression` describes the settings."""

    def __init__(
        self,
        X: Floats,
        y: Floats,
        *,
        span: float | None = None,
        k: int | None = None,
        bandwidth: float | None = None,
        degree: int = 1,
        kernel: str = "tricube",
        robust_passes: int = 0,
        standardize: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.shape = _checked_shape(X, span, k, bandwidth, degree, kernel)
        check_count("The number of robust passes", robust_passes, least=0)
        self._X, self._outcomes, self._n_jobs = X.copy(), y.copy(), n_jobs
        self._standardize = standardize and X.shape[1] > 1
        self._short_cut = None
        if len(y) <= _MOST_UNSORTED and not robust_passes and (k := self.shape.short_window(X.shape[1])):
            # A small plain LOWESS is over before the rest could be set up, so that waits until it is needed.
            line = Line(self._X.ravel(), self._outcomes)
            if line.unevenness < _WIDEST_RANGE:
                self._short_cut = line, k
                return
        _check_scale(self._sites)
        if self.shape.k is None and self.shape.bandwidth is None:
            with stage("Choosing the neighbourhood"):
                self.shape = self.shape._replace(
                    k=self._best_count(self._tamed() if robust_passes else self._y)
                )
        self._load = self._plain_load
        if robust_passes:
            with stage("Weighing outliers down"):
                self._weigh_down(robust_passes)

    @cached_property
    def extent(self) -> Extent:
        return Extent(self._X, self._n_jobs)

    @property
    def trust(self) -> Floats:
        """Each row's weight after the robust passes, from 0 for an outlier to 1."""
        return self._load.weights

    def predict(self, queries: Floats) -> tuple[Floats, int]:
        """The fit at each query, and how many are NaN because no row lies within the bandwidth."""
        if self._short_cut is None:
            values = self._in_units(self._fits(self._coordinates(queries)).values)
            return values, int(np.count_nonzero(np.isnan(values)))
        line, k = self._short_cut
        values, undecided = line.fits(for_kernels(queries.ravel()), k, self._n_jobs)
        if undecided:
            rest = np.isnan(values)
            values[rest] = self._in_units(self._fits(self._coordinates(queries[rest])).values)
        return values, 0

    def predict_with_errors(self, queries: Floats) -> tuple[Floats, Floats]:
        """The fit and its standard error, for noise that is alike everywhere."""
        fits = self._fits(self._coordinates(queries), variances=True)
        errors = self._frame[1] * self._noise * np.sqrt(np.maximum(fits.variances, 0))
        return self._in_units(fits.values), errors

    @cached_property
    def _sites(self) -> Sites:
        return Sites(self._coordinates(self._X), self._n_jobs)

    @cached_property
    def _frame(self) -> tuple[float, float]:
        """(level, unit): centred outcomes keep their digits in a sum, and scaled ones can be squared."""
        level = middle_value(self._outcomes)
        return level, float(np.abs(self._outcomes - level).max()) or 1.0

    @cached_property
    def _y(self) -> Floats:
        return (self._outcomes - self._frame[0]) / self._frame[1]

    def _in_units(self, values: Floats) -> Floats:
        return self._frame[0] + self._frame[1] * values

    @cached_property
    def _plain_load(self) -> Load:
        return Load(self._sites, np.ones(len(self._y)), self._y)

    @cached_property
    def _load(self) -> Load:
        return self._plain_load

    @property
    def _terms(self) -> int:
        return sum(term_counts(self._X.shape[1], self.shape.degree))

    @cached_property
    def _exact(self) -> float:
        return _EXACT * (float(np.sort(np.abs(self._y))[len(self._y) * 9 // 10]) or 1.0)

    def _coordinates(self, rows: Floats) -> Floats:
        return np.array(self.extent.standardized(rows) if self._standardize else rows, np.float64, order="C")

    def _fits(self, queries: Floats, variances: bool = False) -> Fits:
        back = None
        # Sorted, they find their windows in the cache.
        if queries.shape[1] == 1 and len(queries) > _MOST_UNSORTED:
            distinct, back = np.unique(queries[:, 0], return_inverse=True)
            queries = distinct.reshape(-1, 1)
        fits = local_fits(self._load, queries, self.shape, variances=variances)
        if self._load is not self._plain_load and (empty := np.isnan(fits.values)).any():
            # All the neighbours were weighed down to 0.
            plain = local_fits(self._plain_load, queries[empty], self.shape, variances=variances)
            for column, filling in zip(fits, plain, strict=True):
                column[empty] = filling
        return fits if back is None else Fits(*(column[back] for column in fits))

    def _weigh_down(self, passes: int) -> Floats:
        """Make robust passes, and return the residuals that the last one saw."""
        for _ in range(passes):
            residuals = self._y - self._fits(self._sites.points).values[self._sites.of_row]
            self._load = Load(self._sites, _trust(residuals, self._exact), self._y)
        return residuals

    def _tamed(self) -> Floats:
        """The outcomes with outliers pulled in to a first robust fit, so that they do not choose the size."""
        self.shape = self.shape._replace(k=min(len(self._y), max(6 * self._terms, 2 * isqrt(len(self._y)))))
        residuals = self._weigh_down(4)
        limit = 4 * np.median(np.abs(residuals))
        return self._y - residuals + np.clip(residuals, -limit, limit)

    @cached_property
    def _sample(self) -> tuple[Ints, Floats]:
        """Rows spread evenly over the data, whatever its order, and their coordinates."""
        sites = self._sites
        X = sites.points[sites.of_row]
        # Among copies the order is that of the outcomes, so even steps take a fair sample of those too.
        rows = np.lexsort((self._y, *X.T))
        most = _SAMPLE_ON_A_LINE if sites.index is None else _SAMPLE_IN_SPACE
        if len(rows) > most:
            rows = rows[((np.arange(most) + 0.5) * len(rows) / most).astype(np.int64)]
        return rows, X[rows]

    def _best_count(self, y: Floats) -> int:
        """The count with the least leave-one-out error. The largest of equals wins."""
        rows, queries = self._sample
        others = len(self._y) - 1
        if others == 0:
            return 1
        load = Load(self._sites, np.ones(len(y)), y)
        most = (
            others if self._sites.index is None else min(others, max(_MOST_CHOSEN_IN_SPACE, 4 * self._terms))
        )
        best, least, worse = 0, np.inf, 0
        for k in growing(self._terms + 2, most):
            fits = local_fits(load, queries, self.shape._replace(k=k + 1), left_out=y[rows])
            loss = np.sqrt(np.mean((y[rows] - fits.values) ** 2))
            if loss <= least + self._exact:
                best, least = k, min(loss, least)
            worse = worse + 1 if loss > 1.01 * least else 0
            if worse >= 4 and k * len(rows) > 100_000:  # past the best, and each further count costs more
                break
        return best

    @cached_property
    def _noise(self) -> float:
        """The noise's standard deviation: residuals over their degrees of freedom. NaN if there are none."""
        rows, queries = self._sample
        fits, trust = self._fits(queries, variances=True), self.trust[rows]
        freedom = np.sum(1 - 2 * trust * fits.own_weights + fits.variances)
        # A robust fit moves as a plain one would under residuals of this size.
        slope = np.mean(5 * trust - 4 * np.sqrt(trust))
        residuals = trust * (self._y[rows] - fits.values) / slope
        return float(np.sqrt(np.square(residuals).sum() / freedom)) if freedom > 1e-6 * len(rows) else np.nan


def _checked_shape(
    X: Floats, span: float | None, k: int | None, bandwidth: float | None, degree: int, kernel: str
) -> Shape:
    if (span is not None) + (k is not None) + (bandwidth is not None) > 1:
        raise InputError(
            "Give only one of a span, a number of neighbours and a bandwidth: each sets the size."
        )
    if span is not None:
        k = rows_in_span(span, len(X))
    elif k is not None:
        k = check_k(k, len(X), leaving_out=False)
    term_counts(X.shape[1], degree)
    return Shape(
        k,
        None if bandwidth is None else checked_bandwidth(bandwidth),
        degree,
        check_choice("kernel", kernel, KERNELS),
    )


def _check_scale(sites: Sites) -> None:
    """Sums are taken in units of a column's range, in which the powers of tiny offsets would vanish."""
    some = np.sort(sites.points[:: 1 + len(sites.points) // 1000], axis=0)
    middle = some[3 * (len(some) - 1) // 4] - some[len(some) // 4]
    if len(lopsided := np.flatnonzero((middle > 0) & (middle < sites.units / _WIDEST_RANGE))):
        column = sites.points[:, lopsided[0]]
        raise InputError(
            f"An input holds {column[np.abs(column).argmax()]:.3g}, too far from its other values to fit "
            "with them. If that stands for a missing value, drop those rows."
        )


def _trust(residuals: Floats, exact: float) -> Floats:
    """Cleveland's bisquare weights, which reach 0 at six times the median residual."""
    sizes = np.abs(residuals)
    ordered = np.sort(sizes)
    limit = 3 * (ordered[(len(sizes) - 1) // 2] + ordered[len(sizes) // 2])
    if limit <= exact:
        # Most rows fit exactly. That limit would reject an outlier's neighbours along with it.
        limit = ordered[-1] if ordered[-1] > exact else np.inf
    trust: Floats = np.maximum(1 - (sizes / limit) ** 2, 0) ** 2
    return trust
