"""Locally weighted regression: choosing the neighbourhood, robust passes and standard errors."""

from functools import cached_property
from math import isqrt, sqrt

import numpy as np

from nearkin.numerics.ordering import middle_value
from nearkin.predict.weights import KERNELS
from nearkin.runtime.arguments import check_choice, check_count
from nearkin.runtime.arrays import Floats, Ints
from nearkin.runtime.errors import InputError, option
from nearkin.runtime.progress import stage
from nearkin.search.index import check_k
from nearkin.smoothing.extent import Extent
from nearkin.smoothing.fits import CurveSettings, Fits, local_fits
from nearkin.smoothing.polynomial import term_counts
from nearkin.smoothing.sites import Sites, WeightedSites
from nearkin.smoothing.sizes import checked_bandwidth, growing, rows_in_span

_SAMPLE_ON_A_LINE, _SAMPLE_IN_SPACE = 20_000, 2_000  # rows whose residuals are looked at
_MOST_CHOSEN_IN_SPACE = 2_000  # with several inputs, a fit's cost grows with k
_MOST_UNSORTED = 4_000  # more queries than this repay sorting, as neighbouring windows share the cache
_WIDEST_RANGE = 1e60  # in interquartile ranges; the fourth power of its inverse is still a float
_QUARTILE_ROWS = 1_000  # enough to estimate that range
_EXACT = 1e-12  # residuals this small, beside the outcomes' spread, are rounding
_PILOT_PASSES, _PILOT_CLIP = 4, 4  # of the first robust fit; the clip is in median residuals
_PILOT_ROWS, _FEWEST_CHOSEN = 6, 4  # for each term: outvote a few outliers in a row, and leave room to choose
_CLEARLY_WORSE = 1.01  # times the least loss
_PATIENCE, _CHEAP = 4, 100_000  # the search for k ends after so many worse counts, once k x rows exceeds this
_LEAST_FREEDOM = 1e-6  # for each row; less is rounding, and the curve passes through every row


class Smoother:
    """A local polynomial regression of `y` on the rows of `X`. `LocalRegression` describes the settings."""

    def __init__(
        self,
        X: Floats,
        y: Floats,
        settings: CurveSettings,
        passes: int,
        standardize: bool,
        n_jobs: int | None,
    ) -> None:
        check_count(option("robust_iterations", flag="robust").rstrip("="), passes, least=0)
        self.settings, self.extent = settings, Extent(X.copy(), n_jobs)
        self._standardize = standardize and X.shape[1] > 1
        self._terms = sum(term_counts(X.shape[1], settings.degree))
        self._sites = Sites(self._coordinates(X), n_jobs)
        _check_scale(self._sites)
        # Centred outcomes keep their digits in a sum, and scaled ones can be squared.
        self._level = middle_value(y)
        self._unit = float(np.abs(y - self._level).max()) or 1.0
        self._y = (y - self._level) / self._unit
        self._weighted = self._plain = WeightedSites(self._sites, np.ones(len(y)), self._y)
        if settings.k is None and settings.bandwidth is None:
            with stage("Choosing the neighbourhood"):
                self.settings = settings._replace(k=self._best_count(self._clipped() if passes else self._y))
        if passes:
            with stage("Weighing outliers down"):
                self._weigh_down(passes)

    @property
    def robustness_weights(self) -> Floats:
        return self._weighted.weights

    def predict(self, queries: Floats, errors: bool = False) -> tuple[Floats, Floats]:
        """The fit, or NaN where no row is within the bandwidth; and with `errors`, its standard error."""
        values, _, variances = self._fits(self._coordinates(queries), errors)
        spreads = self._unit * self._noise * np.sqrt(np.maximum(variances, 0)) if errors else variances
        return self._level + self._unit * values, spreads

    @cached_property
    def _exact(self) -> float:
        return _EXACT * (float(np.sort(np.abs(self._y))[len(self._y) * 9 // 10]) or 1.0)

    def _coordinates(self, rows: Floats) -> Floats:
        return np.array(self.extent.standardized(rows) if self._standardize else rows, np.float64, order="C")

    def _fits(self, queries: Floats, variances: bool = False) -> Fits:
        back = None
        if queries.shape[1] == 1 and len(queries) > _MOST_UNSORTED:
            distinct, back = np.unique(queries[:, 0], return_inverse=True)
            queries = distinct.reshape(-1, 1)
        fits = local_fits(self._weighted, queries, self.settings, variances=variances)
        if self._weighted is not self._plain and (empty := np.isnan(fits.values)).any():
            # All the neighbours were weighed down to 0.
            plain = local_fits(self._plain, queries[empty], self.settings, variances=variances)
            for column, filling in zip(fits, plain, strict=True):
                column[empty] = filling
        return fits if back is None else Fits(*(column[back] for column in fits))

    def _weigh_down(self, passes: int) -> Floats:
        """Make robust passes, and return the residuals that the last one saw."""
        self._weighted = self._plain
        for _ in range(passes):
            residuals = self._y - self._fits(self._sites.points).values[self._sites.of_row]
            self._weighted = WeightedSites(self._sites, _bisquare(residuals, self._exact), self._y)
        return residuals

    def _clipped(self) -> Floats:
        """The outcomes with outliers pulled in to a first robust fit, so that they do not choose the size."""
        wide_enough = max(_PILOT_ROWS * self._terms, 2 * isqrt(len(self._y)))
        self.settings = self.settings._replace(k=min(len(self._y), wide_enough))
        residuals = self._weigh_down(_PILOT_PASSES)
        limit = _PILOT_CLIP * np.median(np.abs(residuals))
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
        stored = WeightedSites(self._sites, np.ones(len(y)), y)
        in_space = min(others, max(_MOST_CHOSEN_IN_SPACE, _FEWEST_CHOSEN * self._terms))
        most = others if self._sites.index is None else in_space
        best, least, worse = 0, np.inf, 0
        for k in growing(self._terms + 2, most):
            fits = local_fits(stored, queries, self.settings._replace(k=k + 1), left_out=y[rows])
            loss = np.sqrt(np.mean((y[rows] - fits.values) ** 2))
            if loss <= least + self._exact:
                best, least = k, min(loss, least)
            worse = worse + 1 if loss > _CLEARLY_WORSE * least else 0
            if worse >= _PATIENCE and k * len(rows) > _CHEAP:
                break
        return best

    @cached_property
    def _noise(self) -> float:
        """The noise's standard deviation: residuals over their degrees of freedom. NaN if there are none."""
        rows, queries = self._sample
        fits, weights = self._fits(queries, variances=True), self.robustness_weights[rows]
        freedom = np.sum(1 - 2 * weights * fits.own_weights + fits.variances)
        # Dividing by the bisquare's mean slope gives residuals that would move a plain fit as much.
        slope = np.mean(5 * weights - 4 * np.sqrt(weights))
        residuals = weights * (self._y[rows] - fits.values) / slope
        return sqrt(np.square(residuals).sum() / freedom) if freedom > _LEAST_FREEDOM * len(rows) else np.nan


def checked_settings(
    rows: int, span: float | None, k: int | None, bandwidth: float | None, degree: int, kernel: str
) -> CurveSettings:
    if (span is not None) + (k is not None) + (bandwidth is not None) > 1:
        raise InputError("Give only one of span=, n_neighbors= and bandwidth=: each sets the size.")
    if span is not None:
        k = rows_in_span(span, rows)
    elif k is not None:
        k = check_k(k, rows, leaving_out=False)
    width = None if bandwidth is None else checked_bandwidth(bandwidth)
    return CurveSettings(k, width, degree, check_choice("kernel", kernel, KERNELS))


def _check_scale(sites: Sites) -> None:
    """Sums are taken in units of a column's range, in which the powers of tiny offsets would vanish."""
    some = np.sort(sites.points[:: 1 + len(sites.points) // _QUARTILE_ROWS], axis=0)
    middle = some[3 * (len(some) - 1) // 4] - some[len(some) // 4]
    if len(lopsided := np.flatnonzero((middle > 0) & (middle < sites.units / _WIDEST_RANGE))):
        column = sites.points[:, lopsided[0]]
        raise InputError(
            f"An input holds {column[np.abs(column).argmax()]:.3g}, too far from its other values to fit "
            "with them. If that stands for a missing value, drop those rows."
        )


def _bisquare(residuals: Floats, exact: float) -> Floats:
    """Cleveland's bisquare weights, which reach 0 at six times the median residual."""
    sizes = np.abs(residuals)
    ordered = np.sort(sizes)
    limit = 3 * (ordered[(len(sizes) - 1) // 2] + ordered[len(sizes) // 2])
    if limit <= exact:
        # Most rows fit exactly, and a limit near 0 would reject an outlier's neighbours along with it.
        limit = ordered[-1] if ordered[-1] > exact else np.inf
    weights: Floats = np.maximum(1 - (sizes / limit) ** 2, 0) ** 2
    return weights
